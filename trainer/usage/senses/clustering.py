"""Finds the senses of every word of a trained model, and gives each sense a vector."""

import logging

import numpy as np

from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.model import sphere
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.usage.discriminants import find_axes, find_axes_with_grammar
from trainer.usage.options import UseOptions
from trainer.usage.sampling import sample_uses
from trainer.usage.senses.mixtures import FEWEST_USES, Mixtures
from trainer.usage.senses.splitting import WordSenses, WordUses, single_sense, split_into_senses
from trainer.usage.transcript import Transcript
from trainer.usage.use_vectors import for_all_words, use_vectors
from trainer.usage.uses import Axes

# A more frequent word is judged on a sample of about so many uses.
_MAX_USES = 1000
# Senses are told apart on few axes, as more only add noise. Their vectors need many.
_MAX_AXES = 60
_MAX_DETAIL_AXES = 200
# A sense's variance, in units of the usual variance of a word's uses. One sense varies more in
# some directions than in others, and with less room a word would be cut up along those.
_BREADTH = 1.5
_MIN_PRECISION = 8.0
# A whole corpus may be one line. Without `--document`, a document has at most so many tokens.
_MAX_DOCUMENT_TOKENS = 2000
# The ridge of the regression from uses to vectors, as a share of the uses' mean variance.
_DECODER_RIDGE = 1e-2

logger = logging.getLogger(__name__)


def with_senses(model: Factorization, counts: Counts) -> Factorization:
    """The model with its words' mixtures, from counts that were made with `--senses`."""
    words = model.rows
    text = Transcript.of(counts)
    axes = find_axes_with_grammar(words, text, min(_MAX_AXES, model.dim // 2 + 1))
    detail_axes = find_axes(words, text, _MAX_DETAIL_AXES)
    found = _find_senses(words, text, axes, detail_axes, counts.config[UseOptions])
    mixtures = _make_mixtures(words, found, axes, detail_axes)
    logger.info(
        "%s words have several senses, of the %s that occur %s times or more.",
        f"{np.count_nonzero(np.diff(mixtures.starts)):,}",
        f"{np.count_nonzero(words.frequencies >= FEWEST_USES):,}",
        FEWEST_USES,
    )
    return model.with_parts(mixtures)


def _precision(axes: Axes) -> np.float32:
    """That of a sense's uses about its centre."""
    return np.float32(max(axes.basis.shape[2] / _BREADTH, _MIN_PRECISION))


def _find_senses(
    words: Side, text: Transcript, axes: Axes, detail_axes: Axes, options: UseOptions
) -> dict[int, WordSenses]:
    """The senses of each word that is frequent enough to be tried, in the order of the words."""
    contexts = axes.contexts(words)
    detail_contexts = detail_axes.contexts(words)
    # In a small text rarer words are tried too, as the decoder needs more words than it has axes.
    enough_to_decode = np.median(words.frequencies[: 4 * detail_contexts.shape[2]])
    is_tried = words.frequencies >= min(FEWEST_USES, enough_to_decode)
    sample = sample_uses(text, is_tried * _MAX_USES / np.maximum(words.frequencies, 1))
    documents = sample.documents
    if options.document is None:
        documents = documents + sample.places // _MAX_DOCUMENT_TOKENS

    def read_uses(word: int) -> WordUses:
        """Those of the word's sampled uses that have a direction on both sets of axes."""
        places = sample.places[sample.of_word(word)]
        points, has_point = use_vectors(text.tokens, places, contexts)
        details, has_detail = use_vectors(text.tokens, places[has_point], detail_contexts)
        kept_documents = documents[sample.of_word(word)][has_point][has_detail]
        return WordUses(points[has_detail], details, kept_documents)

    found: dict[int, WordSenses] = {}
    max_senses = options.senses or 1

    def fit(first: int, end: int) -> None:
        for word in range(first, end):
            uses = read_uses(word)
            if len(uses.points) >= FEWEST_USES:
                found[word] = split_into_senses(uses, max_senses, _precision(axes), seed=word)
            elif len(uses.points):
                found[word] = single_sense(uses)

    for_all_words(fit, int(np.flatnonzero(is_tried)[-1]) + 1, "Senses")
    return {word: found[word] for word in sorted(found)}


def _make_mixtures(
    words: Side, found: dict[int, WordSenses], axes: Axes, detail_axes: Axes
) -> Mixtures:
    """Stores the words that have several senses.

    A sense's vector departs from its word's as its mean use departs from the word's mean use.
    """
    width = detail_axes.basis.shape[2]
    tried = list(found)
    word_means = [senses.shares @ senses.details for senses in found.values()]
    mean_uses = np.reshape(word_means, (-1, width))
    decoder = _fit_decoder(mean_uses, sphere.unit(words.vectors[tried]))

    split = {word: senses for word, senses in found.items() if len(senses.shares) > 1}
    sizes = np.zeros(len(words), np.int64)
    sizes[list(split)] = [len(senses.shares) for senses in split.values()]
    owners = np.repeat(np.arange(len(words)), sizes)
    shares = _concatenate([senses.shares for senses in split.values()])
    centres = _concatenate([senses.centres for senses in split.values()], axes.basis.shape[2])
    details = _concatenate([senses.details for senses in split.values()], width)

    moves = (details - mean_uses[np.searchsorted(tried, owners)]) @ decoder
    vectors = words.vectors[owners] + words.norms[owners, None] * moves
    precision = _precision(axes)
    return Mixtures(
        starts=np.append(0, np.cumsum(sizes)),
        shares=shares,
        vectors=vectors.astype(np.float32),
        slopes=precision * centres,
        intercepts=np.log(shares) - precision * np.vecdot(centres, centres) / 2,
        centre=axes.centre,
        basis=axes.basis,
    )


def _concatenate(arrays: list[Array], *row_shape: int) -> Array:
    """Like `np.concatenate`, but there may be no arrays."""
    return np.concatenate([np.empty((0, *row_shape), np.float32), *arrays])


def _fit_decoder(mean_uses: Array, vectors: Array) -> Array:
    """The linear map that best gives a word's vector from its mean use (Arora et al. 2018)."""
    gram = (mean_uses.T @ mean_uses).astype(np.float64)
    ridge = _DECODER_RIDGE * np.trace(gram) / len(gram) + 1e-9
    decoder = np.linalg.solve(gram + ridge * np.eye(len(gram)), mean_uses.T @ vectors)
    return decoder.astype(np.float32)
