"""A vector for any text, without TensorFlow. `model.lexicon` has the recipe."""

import itertools
import logging
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from trainer.config.counting import ResourceOptions
from trainer.errors import InputError
from trainer.model import lexicon
from trainer.model.factorization import Factorization
from trainer.model.ngrams import hashed_ngrams
from trainer.model.side import Side
from trainer.reading.tokens import WordRules

Text = str | Sequence[str]
"""Raw text, or its words."""

_CHARACTERS_AT_ONCE = 2**22
_CORES, _ROWS_A_THREAD = ResourceOptions().cores, 256

logger = logging.getLogger(__name__)


def embed(model: Factorization, texts: str | Iterable[Text]) -> np.ndarray:
    """float32 unit vectors: `[n, dim]` for several texts, and `[dim]` for one string.

    A text is a string, or a list of tokens. One with nothing to go by gets zeros.
    """
    side = words_of(model)
    if isinstance(texts, str):
        return embed_texts(side, [texts])[0]
    if (
        isinstance(texts, bytes | Mapping)
        or hasattr(texts, "columns")
        or not isinstance(texts, Iterable)
    ):
        raise InputError(f"Give a string or a list of them, not a {type(texts).__name__}.")
    return embed_texts(side, list(texts))


def similarity(model: Factorization, one: str | Iterable[Text], other: str | Iterable[Text]) -> Any:
    """The cosine of two texts, or `[n]` cosines of two lists. One string is paired with all."""
    first, second = embed(model, one), embed(model, other)
    if first.ndim == second.ndim == 2 and len(first) != len(second):
        raise InputError(f"There are {len(first)} texts for {len(second)}. Give as many of each.")
    if empty := sum(np.count_nonzero(~own.any(axis=-1)) for own in (first, second)):
        logger.warning("%s of the texts have no word with a vector: their cosines are 0.", empty)
    cosines = np.clip(np.vecdot(first, second), -1, 1)
    return cosines if cosines.ndim else float(cosines)


def words_of(model: Factorization) -> Side:
    if not model.specification.kind.symmetric:
        raise InputError("This needs a model of text, and that one is of a table.")
    return model.rows


def query_vector(side: Side, text: str) -> np.ndarray:
    """The vector of a text that must have one."""
    if not (vector := embed_texts(side, [text])[0]).any():
        raise InputError(
            f"{reprlib.repr(text)} has no word that the model knows, or that is spelled like one."
        )
    return vector


def embed_texts(side: Side, texts: Sequence[Text], first: int = 0) -> np.ndarray:
    """`[texts, dim]`. A message calls the first text by the number `first`."""
    out = np.zeros((len(texts), side.vectors.shape[1]), np.float32)
    rules, has_phrases = side.word_rules or WordRules(), bool(side.lexicon.phrase_starts)
    tokens: list[str] = []
    bounds, start, size = [0], 0, 0
    for index, text in enumerate(texts):
        words = rules.split(text) if isinstance(text, str) else _given(text, rules, first + index)
        tokens += side.with_phrases(words) if has_phrases else words
        bounds.append(len(tokens))
        size += len(text)
        if size >= _CHARACTERS_AT_ONCE or index == len(texts) - 1:
            _pool(side, tokens, np.array(bounds), out[start : index + 1])
            tokens, bounds, start, size = [], [0], index + 1, 0
    return out


def guess(side: Side, words: Sequence[str]) -> np.ndarray:
    """`[words, dim]` unit vectors from the spelling alone, or zeros."""
    from trainer.text.kernels import add_guesses  # other queries cannot wait for numba

    out = np.zeros((len(words), side.vectors.shape[1]), np.float32)
    if not words or not len((index := side.lexicon.ngrams).hashes):
        return out
    words = [word if len(word) <= lexicon.LONGEST_GUESSED else "" for word in words]
    owners, hashes = map(np.concatenate, zip(*hashed_ngrams(words), strict=True))
    order = np.argsort(hashes)  # a search for sorted values stays in the cache
    owners, hashes = owners[order], hashes[order]
    ngrams = np.searchsorted(index.hashes[:-1], hashes)
    found = np.flatnonzero(index.hashes[ngrams] == hashes)
    owners, ngrams = np.divmod(np.sort(owners[found] * np.int64(2**32) + ngrams[found]), 2**32)
    _on_threads(
        add_guesses,
        np.searchsorted(owners, np.arange(len(words) + 1)),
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


def _given(text: Any, rules: WordRules, index: int) -> list[str]:
    if not isinstance(text, list | tuple | np.ndarray) or not all(isinstance(x, str) for x in text):
        raise InputError(
            f"texts[{index}] is {reprlib.repr(text)}. Give a string or a list of tokens, and '' "
            "for a missing text."
        )
    return [rules.normalize(word) for word in text]


def _pool(side: Side, words: list[str], bounds: np.ndarray, out: np.ndarray) -> None:
    from trainer.text.kernels import add_tokens

    tokens = np.fromiter(map(side.positions.get, words, itertools.repeat(-1)), np.int64, len(words))
    missed, unseen = np.flatnonzero(tokens < 0), dict[str, int]()
    tokens[missed] = [
        len(side) + unseen.setdefault(words[at], len(unseen)) for at in missed.tolist()
    ]
    guesses = guess(side, list(unseen))
    tables = side.lexicon.weights, side.vectors, side.norms, guesses
    _on_threads(add_tokens, bounds, out, tokens, *tables)


def _on_threads(loop: Callable[..., None], bounds: np.ndarray, out: np.ndarray, *rest: Any) -> None:
    """Give each thread some rows of `out`, and their `bounds`."""
    if (parts := min(_CORES, len(out) // _ROWS_A_THREAD)) < 2:
        return loop(bounds, out, *rest)
    edges = itertools.pairwise(len(out) * part // parts for part in range(parts + 1))
    own, *others = ((bounds[first : end + 1], out[first:end], *rest) for first, end in edges)
    with ThreadPoolExecutor(parts - 1) as pool:
        running = [pool.submit(loop, *call) for call in others]
        loop(*own)
    for other in running:
        other.result()
