"""Divides the counting of pairs into tasks for the workers, and gathers their shards."""

import dataclasses
import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import fsspec
import numpy as np
from tqdm import tqdm

from trainer.config.counting import TextOptions
from trainer.counting.counts import Counts, shard_name
from trainer.counting.text import pairs
from trainer.counting.text.earlier import spill_counts
from trainer.counting.text.words import Piece
from trainer.counting.text.workers import Workers
from trainer.counting.writing import SHARD_CELLS
from trainer.errors import InputError

Result = TypeVar("Result")

# Past this, a task's words no longer stay near the processor, and counting slows down.
_MOST_TOKENS_A_TASK = 2**24
# The memory that a task is allowed for each of its tokens.
_BYTES_A_TOKEN = 24
_NO_PAIRS = "No line holds two kept words. Windows never cross the end of a line."


@dataclasses.dataclass(frozen=True)
class PairCounter:
    """Counts the pairs of a vocabulary's keys in stored pieces of text.

    Attributes:
        earlier: counts of other text, to add to the result.
    """

    vocabulary: pairs.Vocabulary
    options: TextOptions
    workers: Workers
    earlier: Counts | None = None

    def count(self, scratch: str, sizes: list[int], out: Path) -> int:
        """Writes the shards of one matrix, and returns their number.

        Args:
            scratch: the folder that holds the pieces. Spills go there too.
            sizes: each piece's number of tokens.
            out: the folder for the shards.
        """
        fits_in_memory = self.workers.are_threads and _rounds(sizes, self.workers) == 1
        if fits_in_memory and not self.earlier:
            return self._count_in_memory(scratch, sizes, out)
        spills, row_lengths = self._spill(scratch, sizes)
        return self._merge(scratch, spills, row_lengths, out)

    def _count_in_memory(self, scratch: str, sizes: list[int], out: Path) -> int:
        """The threads share the whole text, and each counts some rows straight into a shard."""
        pieces = ((Piece(scratch, index), self.vocabulary) for index in range(len(sizes)))
        streams = self.workers.map(pairs.numbered, pieces)
        text = pairs.Occurrences(np.empty(0, np.int32), streams, self.vocabulary)

        # A frequent word's row is short, but takes long.
        all_rows = range(len(self.vocabulary.words))
        row_costs = text.most_cells(all_rows, self.options.window) + text.frequencies
        tasks = _cut(row_costs, SHARD_CELLS)
        calls = (
            (text, rows, out / shard_name(index), self.options) for index, rows in enumerate(tasks)
        )
        shard_sizes = self.workers.map(pairs.count_shard, calls)
        if not sum(_with_progress(shard_sizes, "Counting", len(tasks))):
            raise InputError(_NO_PAIRS)
        return len(tasks)

    def _spill(self, scratch: str, sizes: list[int]) -> tuple[list[str], np.ndarray]:
        """Returns the names of the spills, and each row's total number of entries in them."""
        tasks = plan_tasks(sizes, self.workers)
        calls = ((scratch, pieces, self.vocabulary, self.options) for pieces in tasks)
        results = self.workers.map(pairs.count_pairs, calls)
        spills = []
        row_lengths = np.zeros(len(self.vocabulary.words), np.int64)
        for spill, lengths in _with_progress(results, "Counting", len(tasks)):
            spills.append(spill)
            row_lengths += lengths
        if not row_lengths.any():
            raise InputError(_NO_PAIRS)

        if self.earlier:
            words = self.vocabulary.words
            for spill, lengths in spill_counts(self.earlier, words, scratch, self.options):
                spills.append(spill)
                row_lengths += lengths
        return spills, row_lengths

    def _merge(self, scratch: str, spills: list[str], row_lengths: np.ndarray, out: Path) -> int:
        """Sums the spills into shards in `scratch`, and moves each to `out`."""
        row_costs = row_lengths + len(spills)  # a row also costs an offset in each spill
        tasks = _cut(row_costs, SHARD_CELLS)
        calls = (
            (spills, rows, f"{scratch}/{shard_name(index)}", self.options)
            for index, rows in enumerate(tasks)
        )
        results = self.workers.map(pairs.merge_spills, calls)
        system, folder = fsspec.url_to_fs(scratch)
        fetch = shutil.move if "file" in system.protocol else system.get_file
        for index, _ in enumerate(_with_progress(results, "Merging", len(tasks))):
            fetch(f"{folder}/{shard_name(index)}", str(out / shard_name(index)))
        return len(tasks)


def plan_tasks(sizes: list[int], workers: Workers, at_once: int = 1) -> list[range]:
    """Groups consecutive pieces into tasks of about equal size.

    Args:
        sizes: each piece's number of tokens.
        at_once: how many such tasks must fit in one worker's memory together.
    """
    tasks = at_once * _rounds(sizes, workers) * workers.slots
    return _cut(np.array(sizes), sum(sizes) / tasks)


def _rounds(sizes: list[int], workers: Workers) -> int:
    """How many times the corpus fills all the workers' memory."""
    tokens_a_task = min(_MOST_TOKENS_A_TASK, workers.task_bytes // _BYTES_A_TOKEN)
    return -(-sum(sizes) // (tokens_a_task * workers.slots))


def _cut(sizes: np.ndarray, target: float) -> list[range]:
    """Consecutive runs whose sizes add up to about `target`."""
    midpoints = np.cumsum(sizes) - sizes / 2
    run_starts = np.flatnonzero(np.diff(midpoints // target)) + 1
    edges = [0, *run_starts, len(sizes)]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _with_progress(results: Iterable[Result], label: str, total: int) -> Iterable[Result]:
    return tqdm(results, label, total, disable=None, leave=False)
