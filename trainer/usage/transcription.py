"""Keeps the order of a corpus's words beside its counts, and counts each period apart.

It holds one piece in memory at a time, and a few numbers for each line.
"""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec
import numpy as np

from trainer.compiled import compiled
from trainer.config import Config
from trainer.counting.cells import Array
from trainer.counting.counts import period_prefix, shard_name
from trainer.counting.text import pairs
from trainer.counting.text.kernels import BREAK, MARK_BITS, MARKED_WORD
from trainer.counting.text.steps import Corpus, CountingStep, CountPairs
from trainer.counting.text.words import Piece
from trainer.errors import InputError
from trainer.usage.options import UseOptions
from trainer.usage.origins import Origins
from trainer.usage.transcript import FEWEST_DOCUMENTS

logger = logging.getLogger(__name__)


class KeepText(CountingStep):
    """Notes each line's document and period, and stores the words in their order."""

    def __init__(self, config: Config) -> None:
        self._counting = config.counting
        self._origins = Origins(config[UseOptions], config.table)

    def read(self, sources: list[Any]) -> Iterator[str]:
        options = self._counting
        if options.text_column is not None:
            return self._origins.read_column(sources, options.text_column, options.encoding)
        return self._origins.read_text(sources, options.encoding, options.input == "text")

    def check_token_lists(self) -> None:
        if self._origins.is_noting:
            name = "document" if self._origins.options.periods is None else "periods"
            raise InputError(f"{name} does not apply to lists of tokens. Give files or a frame.")

    def after_reading(self) -> None:
        self._origins.settle()

    def write(
        self, corpus: Corpus, count_pairs: CountPairs, folder: Path
    ) -> tuple[Config, list[int]]:
        return _keep_text(corpus, self._origins, count_pairs, folder)


def _keep_text(
    corpus: Corpus, origins: Origins, count_pairs: CountPairs, folder: Path
) -> tuple[Config, list[int]]:
    """Write into the counts' `folder`. Returns further options, and each period's shards."""
    lengths = _write_tokens(corpus, folder / "tokens.npy")
    if origins.is_noting:
        documents, periods = np.append(origins.documents, np.int32(0)), origins.periods
        assert len(documents) == len(lengths), "the reader and the tokenizer disagree on lines"
    else:
        documents = np.arange(len(lengths), dtype=np.int32)
        periods = np.zeros_like(documents)
    np.save(folder / "documents.npy", documents)
    np.save(folder / "periods.npy", periods)
    if not (names := origins.calendar.period_names):
        return Config(), []

    sizes = np.bincount(periods[np.unique(documents[lengths > 0])], minlength=len(names)).tolist()
    for empty in np.setdiff1d(np.arange(len(names)), periods[documents[lengths > 1]]):
        raise InputError(
            f"The period {names[empty]} has no text with two kept words in a line. "
            "Leave it out, join it to another, or lower --min-count."
        )
    shards: list[int] = []
    (inner := folder / "period").mkdir()
    places = [f"{corpus.folder}/period-{at}" for at in range(len(names))]
    pieces, frequencies = _deal(corpus, periods[documents], places)
    for at in range(len(names)):
        shards.append(count_pairs(places[at], pieces[at], inner))
        for shard in map(shard_name, range(shards[-1])):
            (inner / shard).rename(folder / (period_prefix(at) + shard))
        np.save(folder / f"{period_prefix(at)}frequencies.npy", frequencies[at])
    inner.rmdir()
    _announce(names, sizes)
    calendar = dataclasses.replace(origins.calendar, period_documents=sizes)
    return Config.of(calendar), shards


def _write_tokens(corpus: Corpus, path: Path) -> Array:
    """Returns the number of tokens in each line."""
    edge, size, lengths = np.array([BREAK], np.int32), 1, [np.zeros(1, np.int64)]
    with path.open("wb") as file:

        def write_header() -> None:  # NumPy leaves room in it for any length
            header = {"descr": "<i4", "fortran_order": False, "shape": (size + 1,)}
            np.lib.format.write_array_header_1_0(file, header)

        write_header()
        file.write(edge.data)
        for index in range(len(corpus.sizes)):
            tokens = _numbered(Piece(corpus.folder, index), corpus.words)
            tokens = tokens[: _with_phrases(tokens)] if corpus.words.phrases else tokens
            size += file.write(tokens.data) // 4
            own = np.diff(np.flatnonzero(tokens == BREAK), prepend=-1, append=len(tokens)) - 1
            own[0] += lengths[-1][-1]  # a line may go on in the next piece
            lengths[-1:] = lengths[-1][:-1], own
        file.write(edge.data)
        file.seek(0)
        write_header()
    return np.concatenate(lengths)


def _deal(corpus: Corpus, of_lines: Array, places: list[str]) -> tuple[list[list[int]], Array]:
    """Store each period's lines as pieces. Returns their sizes, and `[periods, keys]` counts."""
    sizes: list[list[int]] = [[] for _ in places]
    frequencies, line = np.zeros((len(places), len(corpus.words.words))), 0
    for place in places:
        system, inner = fsspec.url_to_fs(place)
        system.makedirs(inner, exist_ok=True)
    for index in range(len(corpus.sizes)):
        words, stream = Piece(corpus.folder, index).read()
        lengths = np.diff(np.flatnonzero(stream == BREAK), prepend=-1, append=len(stream) - 1)
        periods = np.repeat(of_lines[line : line + len(lengths)], lengths)
        line += len(lengths) - 1
        for at in np.flatnonzero(np.bincount(periods)):
            piece, own = Piece(places[at], len(sizes[at])), stream[periods == at]
            piece.write(words, own)
            sizes[at].append(len(own))
            keys = _numbered(piece, corpus.words) >> (MARK_BITS if corpus.words.phrases else 0)
            frequencies[at] += np.bincount(keys + 1, minlength=frequencies.shape[1] + 1)[1:]
    return sizes, frequencies


def _numbered(piece: Piece, vocabulary: pairs.Vocabulary) -> Array:
    return pairs.numbered(piece, dataclasses.replace(vocabulary, keep=None))


@compiled
def _with_phrases(marked: Array) -> int:
    """Make a marked stream its tokens, in place: see `model.lexicon`. Returns their number."""
    size, covered, longest, phrase = 0, 0, 1, 0
    for item in marked:
        if item & MARKED_WORD != MARKED_WORD:  # of those that start at a word, the longest is last
            longest, phrase = item & MARKED_WORD, item >> MARK_BITS
            continue
        if longest > covered:
            marked[size] = phrase if longest > 1 else item >> MARK_BITS
            size, covered = size + 1, longest
        covered, longest = covered - 1, 1
    return size


def _announce(names: list[str], documents: list[int]) -> None:
    listed = ", ".join(f"{name!r} ({size:,})" for name, size in zip(names, documents, strict=True))
    logger.info("The periods, with their numbers of documents: %s.", listed)
    if few := [
        name for name, size in zip(names, documents, strict=True) if size < FEWEST_DOCUMENTS
    ]:
        message = "`lambert change` cannot test %s: a period needs %s documents."
        logger.warning(message, ", ".join(map(repr, few)), FEWEST_DOCUMENTS)
