"""Indexes texts. They and their vectors go to temporary files if they are large."""

import collections
import itertools
from collections.abc import Iterable

import numpy as np
from bm25s import BM25
from scipy import sparse

from trainer.counting.paging import ArrayBuilder
from trainer.errors import InputError
from trainer.model.side import Side
from trainer.reading.text.texts import Texts
from trainer.text.embedding import embed_texts
from trainer.text.search import words
from trainer.text.search.index import (
    NO_TERM,
    Documents,
    Index,
    Neighbours,
    Postings,
    Vocabulary,
    Wording,
)
from trainer.text.search.language import Language, language_of, stems_of
from trainer.text.search.neighbours import nearest_texts

# A text with fewer terms leans less on its neighbours, which share little with it but the very
# words that a query has. Tuned on the STS Benchmark's sentences.
_TERMS_TO_LEAN_FULLY = 20


def build_index(side: Side, batches: Iterable[Texts]) -> Index:
    """Indexes what `read_texts` gives, for the model with these words."""
    documents, spellings, spelling_ids, starts = _read(side, batches)
    distinct_words, wording = _wording(spellings, spelling_ids, starts)
    counts = dict(zip(distinct_words, np.diff(wording.place_starts).tolist(), strict=True))
    language = language_of(counts)
    vocabulary = _vocabulary(distinct_words, language)
    weights = _bm25_weights(wording, vocabulary)
    postings = Postings(
        weights.indptr.astype(np.int64), weights.indices.astype(np.uint32), weights.data
    )
    neighbours = _neighbours(weights)
    for part in (wording, postings, neighbours, documents):
        for array in part.to_arrays().values():
            array.flags.writeable = False  # as when stored, so that numba compiles once for both
    known_share = _known_share(side, counts, language)
    return Index(
        side, language.name, known_share, documents, vocabulary, wording, postings, neighbours
    )


def _read(
    side: Side, batches: Iterable[Texts]
) -> tuple[Documents, list[str], np.ndarray, np.ndarray]:
    """The documents, their distinct spellings, the ids of all in order, and each text's start."""
    ids_by_spelling: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    vectors, letters, spelling_ids = ArrayBuilder(), ArrayBuilder(), ArrayBuilder()
    lines: list[int] = []
    byte_counts: list[int] = []
    word_counts: list[int] = []
    for batch in batches:
        vectors.append(embed_texts(side, batch.texts, first=len(lines)))
        lines += batch.lines
        texts = [text if isinstance(text, str) else " ".join(text) for text in batch.texts]
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
        letters.append(np.frombuffer(b"".join(encoded), np.uint8))
        byte_counts += map(len, encoded)

        spellings = list(map(words.spellings_of, words.cleaned(texts)))
        ids = map(ids_by_spelling.__getitem__, itertools.chain.from_iterable(spellings))
        spelling_ids.append(np.fromiter(ids, np.int32))
        word_counts += map(len, spellings)
    if not lines:
        raise InputError("The input is empty: it holds no texts.")
    documents = Documents(np.array(lines), _starts(byte_counts), letters.build(), vectors.build())
    return documents, list(ids_by_spelling), spelling_ids.build(), _starts(word_counts)


def _wording(
    spellings: list[str], spelling_ids: np.ndarray, starts: np.ndarray
) -> tuple[list[str], Wording]:
    """The distinct words, and where each stands."""
    distinct_words, word_of_spelling = _numbered(map(words.word_of, spellings))
    word_ids = word_of_spelling[spelling_ids]
    shapes = np.fromiter(map(words.shape_of, spellings), np.uint8)[spelling_ids]
    places = np.argsort(word_ids, kind="stable").astype(np.uint32)
    return distinct_words, Wording(starts, word_ids, shapes, _starts(np.bincount(word_ids)), places)


def _vocabulary(distinct_words: list[str], language: Language) -> Vocabulary:
    has_term = np.array([word not in language.stop_words for word in distinct_words], bool)
    kept_words = list(itertools.compress(distinct_words, has_term))
    terms = np.full(len(distinct_words), NO_TERM, np.int32)
    stems, terms[has_term] = _numbered(stems_of(kept_words, language.name))
    return Vocabulary(distinct_words, stems, sorted(language.stop_words), terms)


def _bm25_weights(wording: Wording, vocabulary: Vocabulary) -> sparse.csc_array:
    """`[texts, terms]`, by the library's defaults. Empty texts change no weight."""
    shape = len(wording.starts) - 1, len(vocabulary.stems)
    if not vocabulary.stems:
        return sparse.csc_array(shape, dtype=np.float32)
    terms = vocabulary.terms[wording.words]
    places = np.flatnonzero(terms != NO_TERM)
    starts = np.searchsorted(places, wording.starts)
    filled = np.flatnonzero(np.diff(starts))
    in_order = terms[places].data  # a view's slices take far less memory than lists
    corpus = [in_order[starts[text] : starts[text + 1]] for text in filled]
    scores = BM25(csc_backend="scipy").build_index_from_ids(
        list(range(len(vocabulary.stems))), corpus, show_progress=False
    )
    texts = filled.astype(np.int32)[scores["indices"]]
    return sparse.csc_array((scores["data"], texts, scores["indptr"]), shape)


def _neighbours(weights: sparse.csc_array) -> Neighbours:
    positions, cosines = nearest_texts(weights)
    term_counts = np.bincount(weights.indices, minlength=len(positions))
    leaning = np.minimum(term_counts / _TERMS_TO_LEAN_FULLY, 1)
    totals = np.maximum(cosines.sum(axis=1), np.finfo(np.float32).eps)
    shares = cosines * (leaning / totals)[:, None]
    return Neighbours(positions, shares.astype(np.float32))


def _known_share(side: Side, counts: dict[str, int], language: Language) -> float:
    kept = {word: count for word, count in counts.items() if word not in language.stop_words}
    known = sum(count for word, count in kept.items() if word in side.positions)
    return known / max(sum(kept.values()), 1)


def _numbered(strings: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings, and the position of each string among them."""
    ids: dict[str, int] = {}
    positions = np.array([ids.setdefault(string, len(ids)) for string in strings], np.int32)
    return list(ids), positions


def _starts(lengths: list[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
