"""Finds the senses of every word of a trained model, and gives each sense a vector."""

import logging
from collections.abc import Iterable

import numpy as np

from trainer.counting.cells import Array
from trainer.counting.counts import Counts
from trainer.model import sphere
from trainer.model.factorization import Factorization
from trainer.usage.options import UseOptions
from trainer.usage.senses import telling
from trainer.usage.senses.merged_pairs import calibrate
from trainer.usage.senses.mixtures import FEWEST_USES, Examples, Mixtures
from trainer.usage.senses.sample import Sample
from trainer.usage.senses.splitting import WordSenses, single_sense, split_into_senses
from trainer.usage.transcript import Transcript
from trainer.usage.use_vectors import for_all_words

# The ridge of the regression from uses to vectors, as a share of the uses' mean variance.
_DECODER_RIDGE = 1e-2

logger = logging.getLogger(__name__)


def with_senses(model: Factorization, counts: Counts) -> Factorization:
    """The model with its words' mixtures, from counts that were made with `--senses`."""
    options = counts.config[UseOptions]
    sample = Sample(model.rows, Transcript.of(counts), options.document is not None)
    found, told = _find_senses(sample, options.senses or 1)
    logger.info(
        "%s words have several senses, of the %s that occur %s times or more.",
        f"{len(told):,}",
        f"{np.count_nonzero(model.rows.frequencies >= FEWEST_USES):,}",
        FEWEST_USES,
    )
    contexts = _concatenate(
        (of_word.contexts for of_word in told), telling.CONTEXTS, dtype=np.int32
    )
    example_shape = telling.EXAMPLES, 2 * telling.REACH + 1
    examples = _concatenate((of_word.examples for of_word in told), *example_shape, dtype=np.int32)
    return model.with_parts(_make_mixtures(sample, found, contexts), Examples(examples))


def _find_senses(
    sample: Sample, max_senses: int
) -> tuple[dict[int, WordSenses], list[telling.Telling]]:
    """The senses of each word that is tried, and what tells of those that have several.

    Both are in the order of the words.
    """
    found: dict[int, WordSenses] = {}
    told: dict[int, telling.Telling] = {}

    def fit(first: int, end: int) -> None:
        for word in range(first, end):
            uses = sample.read(*sample.of_word(word))
            if len(uses.points) >= FEWEST_USES:
                found[word] = split_into_senses(uses, max_senses, sample.precision, seed=word)
                if len(found[word].shares) > 1:
                    told[word] = telling.tell_apart(sample, uses, found[word])
            elif len(uses.points):
                found[word] = single_sense(uses)

    for_all_words(fit, sample.tried, "Senses")
    return {word: found[word] for word in sorted(found)}, [told[word] for word in sorted(told)]


def _make_mixtures(sample: Sample, found: dict[int, WordSenses], contexts: Array) -> Mixtures:
    """Stores the words that have several senses, and the mean uses of the other frequent ones."""
    words, axes, precision = sample.words, sample.axes, sample.precision
    mean_details = [senses.shares @ senses.details for senses in found.values()]
    units = sphere.unit(words.vectors[list(found)])
    decoder = _fit_decoder(np.reshape(mean_details, (-1, sample.width)), units)

    split = {word: senses for word, senses in found.items() if len(senses.shares) > 1}
    sizes = np.zeros(len(words), np.int64)
    sizes[list(split)] = [len(senses.shares) for senses in split.values()]
    owners = np.repeat(np.arange(len(words)), sizes)
    shares = _concatenate(senses.shares for senses in split.values())
    centres = _concatenate((senses.centres for senses in split.values()), axes.basis.shape[2])
    moves = _concatenate((senses.moves(decoder) for senses in split.values()), units.shape[1])
    vectors = words.vectors[owners] + words.norms[owners, None] * moves

    is_frequent = words.frequencies >= FEWEST_USES
    unsplit = [word for word in found if is_frequent[word] and word not in split]
    mean_uses = np.zeros((max(unsplit, default=-1) + 1, axes.basis.shape[2]), np.float16)
    for word in unsplit:
        mean_uses[word] = found[word].centres[0]

    return Mixtures(
        starts=np.append(0, np.cumsum(sizes)),
        shares=shares,
        vectors=vectors.astype(np.float32),
        slopes=precision * centres,
        intercepts=np.log(shares) - precision * np.vecdot(centres, centres) / 2,
        centre=axes.centre,
        basis=axes.basis,
        calibration=np.array(calibrate(sample, np.array(unsplit, int), decoder), np.float32),
        contexts=contexts,
        mean_uses=mean_uses,
    )


def _concatenate(arrays: Iterable[Array], *row_shape: int, dtype: type = np.float32) -> Array:
    """Like `np.concatenate`, but there may be no arrays."""
    return np.concatenate([np.empty((0, *row_shape), dtype), *arrays])


def _fit_decoder(mean_uses: Array, vectors: Array) -> Array:
    """The linear map that best gives a word's vector from its mean use (Arora et al. 2018)."""
    gram = (mean_uses.T @ mean_uses).astype(np.float64)
    ridge = _DECODER_RIDGE * np.trace(gram) / len(gram) + 1e-9
    decoder = np.linalg.solve(gram + ridge * np.eye(len(gram)), mean_uses.T @ vectors)
    return decoder.astype(np.float32)
