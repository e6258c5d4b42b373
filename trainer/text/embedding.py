"""A vector for any text, without TensorFlow. See `model.keys.lexicon`."""

import itertools
import logging
import operator
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from trainer import threads
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.keys import lexicon
from trainer.model.keys.ngrams import NgramIndex
from trainer.model.side import Side
from trainer.reading.text.tokens import WordRules

Text = str | Sequence[str]
"""Raw text, or its words."""

# Texts are embedded in batches of about this length, which bounds the memory of their tokens.
_CHARACTERS_AT_ONCE = 2**22
# A thread is given at least this many texts, or unseen words.
_ROWS_A_THREAD = 256

logger = logging.getLogger(__name__)


def embed(model: Factorization, texts: str | Iterable[Text]) -> np.ndarray:
    """Embeds whole texts, including words that the model has not seen.

    Args:
        texts: a string, or several texts, each a string or a list of tokens.

    Returns:
        float32 unit vectors: `[n, dim]` for several texts, and `[dim]` for one string. A text with
            no known word or subword gets zeros.
    """
    side = words_of(model)
    if isinstance(texts, str):
        return embed_texts(side, [texts])[0]
    is_table = isinstance(texts, Mapping) or hasattr(texts, "columns")
    if is_table or isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise InputError(f"Give a string or a list of them, not a {type(texts).__name__}.")
    return embed_texts(side, list(texts))


def similarity(model: Factorization, one: str | Iterable[Text], other: str | Iterable[Text]) -> Any:
    """The cosine similarity of two texts, or the `[n]` similarities of two lists of texts.

    Args:
        one: texts, as `embed` takes them. A single string is paired with all of `other`.
        other: the texts to compare them with, in the same form.
    """
    first, second = embed(model, one), embed(model, other)
    if first.ndim == second.ndim == 2 and len(first) != len(second):
        raise InputError(f"There are {len(first)} texts for {len(second)}. Give as many of each.")
    empty = sum(np.count_nonzero(~vectors.any(axis=-1)) for vectors in (first, second))
    if empty:
        logger.warning("%s of the texts have no word with a vector: their cosines are 0.", empty)
    cosines = np.clip(np.vecdot(first, second), -1, 1)
    return cosines if cosines.ndim else float(cosines)


def words_of(model: Factorization) -> Side:
    """The words of a model of text. Raises `InputError` for a model of a table."""
    model.specification.kind.require_text("This")
    return model.rows


def query_vector(side: Side, text: str) -> np.ndarray:
    """The `[dim]` unit vector of a text. Raises `InputError` if it has none."""
    vector = embed_texts(side, [text])[0]
    if not vector.any():
        raise InputError(
            f"{reprlib.repr(text)} has no word that the model knows, or that is spelled like one."
        )
    return vector


def embed_texts(side: Side, texts: Sequence[Text], first: int = 0) -> np.ndarray:
    """`[texts, dim]` unit vectors, or zeros for a text with nothing to go by.

    Args:
        side: the words of a model of text.
        first: the index that an error message gives to the first text.
    """
    out = np.zeros((len(texts), side.vectors.shape[1]), np.float32)
    has_phrases = bool(side.lexicon.phrase_starts)
    start = 0
    for batch in _batches(texts):
        tokens: list[str] = []
        bounds = [0]
        for words in _words_of_texts(side, batch, first + start):
            tokens += side.with_phrases(words) if has_phrases else words
            bounds.append(len(tokens))
        _pool(side, tokens, np.array(bounds), out[start : start + len(batch)])
        start += len(batch)
    return out


def _batches(texts: Sequence[Text]) -> Iterator[Sequence[Text]]:
    start = characters = 0
    for stop, text in enumerate(texts, 1):
        characters += operator.length_hint(text)
        if characters >= _CHARACTERS_AT_ONCE or stop == len(texts):
            yield texts[start:stop]
            start, characters = stop, 0


def _words_of_texts(side: Side, texts: Sequence[Text], first: int) -> Iterator[list[str]]:
    """Strings are split, all in one call. Lists of tokens are only normalized."""
    rules = side.word_rules or WordRules()
    split = side.split([text for text in texts if isinstance(text, str)])
    for index, text in enumerate(texts, first):
        yield next(split) if isinstance(text, str) else _normalized_tokens(text, rules, index)


def guess(side: Side, words: Sequence[str]) -> np.ndarray:
    """`[words, dim]` unit vectors from the spelling alone, or zeros."""
    from trainer.text.kernels import add_guesses  # other queries cannot wait for numba

    out = np.zeros((len(words), side.vectors.shape[1]), np.float32)
    if not words:  # before the index is built, which takes a while
        return out
    index = side.lexicon.ngrams
    if not len(index.hashes):
        return out
    bounds, ngrams = _indexed_ngrams(index, words)
    _on_threads(
        add_guesses,
        bounds,
        out,
        ngrams,
        index.starts,
        index.positions,
        side.lexicon.scales,
        lexicon.LEAST_SCORE,
        side.vectors,
        side.norms,
    )
    return out


def _indexed_ngrams(index: NgramIndex, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """`bounds` and `ngrams`: word `w` has `ngrams[bounds[w]:bounds[w + 1]]` of the index."""
    from trainer.text.kernels import find_ngrams

    padded = [f" {word} " if len(word) <= lexicon.LONGEST_GUESSED else "" for word in words]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    return find_ngrams(letters, np.array(list(map(len, padded))), index.hashes)


def _normalized_tokens(text: Any, rules: WordRules, index: int) -> list[str]:
    is_list = isinstance(text, list | tuple | np.ndarray)
    if not is_list or not all(isinstance(token, str) for token in text):
        raise InputError(
            f"texts[{index}] is {reprlib.repr(text)}. Give a string or a list of tokens, and '' "
            "for a missing text."
        )
    return [rules.normalize(token) for token in text]


def _pool(side: Side, tokens: list[str], bounds: np.ndarray, out: np.ndarray) -> None:
    """Fills `out[t]` with the vector of the text `tokens[bounds[t]:bounds[t + 1]]`."""
    from trainer.text.kernels import add_tokens

    positions = map(side.positions.get, tokens, itertools.repeat(-1))
    ids = np.fromiter(positions, np.int64, len(tokens))

    # The distinct unseen words get the ids after the known ones.
    missed = np.flatnonzero(ids < 0)
    unseen: dict[str, int] = {}
    ids[missed] = [unseen.setdefault(tokens[at], len(unseen)) for at in missed.tolist()]
    ids[missed] += len(side)
    guesses = guess(side, list(unseen))

    weights = side.lexicon.weights
    _on_threads(add_tokens, bounds, out, ids, weights, side.vectors, side.norms, guesses)


def _on_threads(
    kernel: Callable[..., None], bounds: np.ndarray, out: np.ndarray, *shared: Any
) -> None:
    """Calls `kernel(bounds, out, *shared)`, with some of the rows of `out` on each thread."""
    most_threads = len(out) // _ROWS_A_THREAD
    if most_threads < 2:
        kernel(bounds, out, *shared)
        return
    parts = min(threads.cores(), most_threads)
    edges = [len(out) * part // parts for part in range(parts + 1)]
    calls = [
        (bounds[start : stop + 1], out[start:stop], *shared)
        for start, stop in itertools.pairwise(edges)
    ]
    threads.run_all(kernel, calls)
