"""Counts the pairs of each period apart."""

import dataclasses
import logging
from pathlib import Path

import fsspec
import numpy as np

from trainer.counting.cells import Array
from trainer.counting.counts import period_prefix, shard_name
from trainer.counting.text.kernels import BREAK, MARK_BITS
from trainer.counting.text.steps import Corpus, CountPairs
from trainer.counting.text.words import Piece
from trainer.errors import InputError
from trainer.usage.origins import Origins
from trainer.usage.token_file import all_keys
from trainer.usage.transcript import FEWEST_DOCUMENTS, Calendar

logger = logging.getLogger(__name__)


def count_periods(
    corpus: Corpus, origins: Origins, line_lengths: Array, count_pairs: CountPairs, folder: Path
) -> tuple[Calendar, list[int]]:
    """Writes each period's shards and frequencies into the counts' `folder`.

    Args:
        line_lengths: the number of kept tokens in each line.

    Returns:
        The calendar with its numbers of documents, and each period's number of shards.
    """
    names = origins.calendar.period_names
    line_periods = origins.periods[origins.documents]
    empty = np.setdiff1d(np.arange(len(names)), line_periods[line_lengths > 1])
    if len(empty):
        raise InputError(
            f"The period {names[empty[0]]} has no text with two kept words in a line. "
            "Leave it out, join it to another, or lower --min-count."
        )

    places = [f"{corpus.folder}/period-{period}" for period in range(len(names))]
    piece_sizes, frequencies = _split_by_period(corpus, line_periods, places)
    staging = folder / "period"
    staging.mkdir()
    shard_counts = []
    for period, place in enumerate(places):
        shards = count_pairs(place, piece_sizes[period], staging)
        prefix = period_prefix(period)
        for name in map(shard_name, range(shards)):
            (staging / name).rename(folder / (prefix + name))
        np.save(folder / f"{prefix}frequencies.npy", frequencies[period])
        shard_counts.append(shards)
    staging.rmdir()

    with_words = np.unique(origins.documents[line_lengths > 0])
    documents = np.bincount(origins.periods[with_words], minlength=len(names)).tolist()
    _report(dict(zip(names, documents, strict=True)))
    return dataclasses.replace(origins.calendar, period_documents=documents), shard_counts


def _split_by_period(
    corpus: Corpus, line_periods: Array, places: list[str]
) -> tuple[list[list[int]], Array]:
    """Stores each period's lines as pieces in its place.

    Returns:
        The sizes of each period's pieces, and the `[periods, keys]` frequencies.
    """
    for place in places:
        file_system, path = fsspec.url_to_fs(place)
        file_system.makedirs(path, exist_ok=True)
    piece_sizes: list[list[int]] = [[] for _ in places]
    frequencies = np.zeros((len(places), len(corpus.words.words)))
    first_line = 0
    for index in range(len(corpus.sizes)):
        words, stream = Piece(corpus.folder, index).read()
        lengths = np.diff(np.flatnonzero(stream == BREAK), prepend=-1, append=len(stream) - 1)
        token_periods = np.repeat(line_periods[first_line : first_line + len(lengths)], lengths)
        first_line += len(lengths) - 1  # the last line may go on in the next piece
        for period in np.flatnonzero(np.bincount(token_periods)):
            tokens = stream[token_periods == period]
            piece = Piece(places[period], len(piece_sizes[period]))
            piece.write(words, tokens)
            piece_sizes[period].append(len(tokens))
            frequencies[period] += _key_frequencies(piece, corpus)
    return piece_sizes, frequencies


def _key_frequencies(piece: Piece, corpus: Corpus) -> Array:
    keys = all_keys(piece, corpus.words)
    if corpus.words.phrases:
        keys = keys >> MARK_BITS
    # The first bin takes the breaks, which are -1.
    return np.bincount(keys + 1, minlength=len(corpus.words.words) + 1)[1:]


def _report(documents: dict[str, int]) -> None:
    listed = ", ".join(f"{name!r} ({size:,})" for name, size in documents.items())
    logger.info("The periods, with their numbers of documents: %s.", listed)
    too_small = [repr(name) for name, size in documents.items() if size < FEWEST_DOCUMENTS]
    if too_small:
        message = "`lambert change` cannot test %s: a period needs %s documents."
        logger.warning(message, ", ".join(too_small), FEWEST_DOCUMENTS)
