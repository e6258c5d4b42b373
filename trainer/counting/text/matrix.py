"""Divides the counting of pairs into tasks for the workers, and gathers their shards."""

import dataclasses
import itertools
import shutil
from pathlib import Path

import fsspec
import numpy as np

from trainer.config.counting import TextOptions
from trainer.counting.counts import shard_name
from trainer.counting.progress import shown
from trainer.counting.text import pairs
from trainer.counting.text.earlier import EarlierCells
from trainer.counting.text.words import Piece
from trainer.counting.workers import Workers
from trainer.counting.writing import SHARD_CELLS
from trainer.errors import InputError

# Tuned on 64 million words, which two threads count in a fifth less time than with half of this.
_MOST_TOKENS_A_TASK = 2**25
# Positions in a text are int32, and its lines' ends and its phrases take some too.
_MOST_SHARED_TOKENS = 2**28
# The memory that a task is allowed for each of its tokens.
_BYTES_A_TOKEN = 24
_NO_PAIRS = "No line holds two kept words. Windows never cross the end of a line."


@dataclasses.dataclass(frozen=True)
class PairCounter:
    """Counts the pairs of a vocabulary's keys in stored pieces of text.

    Attributes:
        earlier: counts of other text, to add to the result.
        first_row: the rows before this one are left out.
        prefix: what the names of the shards start with.
    """

    vocabulary: pairs.Vocabulary
    options: TextOptions
    workers: Workers
    earlier: EarlierCells | None = None
    first_row: int = 0
    prefix: str = ""

    def count(self, scratch: str, sizes: list[int], out: Path) -> int:
        """Writes the shards of one matrix, and returns their number.

        Args:
            scratch: the folder that holds the pieces. Spills go there too.
            sizes: each piece's number of tokens.
            out: the folder for the shards.
        """
        fits_in_memory = self.workers.are_threads and _rounds(sizes, self.workers) == 1
        if fits_in_memory and sum(sizes) <= _MOST_SHARED_TOKENS and not self.earlier:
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
        shards = self._plan_shards(row_costs)
        calls = ((text, rows, out / name, self.options) for name, rows in shards.items())
        shard_sizes = self.workers.map(pairs.count_shard, calls)
        self._check_filled(sum(shown(shard_sizes, "Counting", len(shards))))
        return len(shards)

    def _spill(self, scratch: str, sizes: list[int]) -> tuple[list[str], np.ndarray]:
        """Returns the names of the spills, and each row's total number of entries in them."""
        tasks = plan_tasks(sizes, self.workers)
        calls = (
            (scratch, pieces, self.vocabulary, self.first_row, self.options) for pieces in tasks
        )
        results = self.workers.map(pairs.count_pairs, calls)
        spills = []
        row_lengths = np.zeros(len(self.vocabulary.words), np.int64)
        for spill, lengths in shown(results, "Counting", len(tasks)):
            spills.append(spill)
            row_lengths += lengths

        if self.earlier:
            words, name = self.vocabulary.words, f"{scratch}/{self.prefix}earlier"
            for spill, lengths in self.earlier.spill(words, self.first_row, name, self.options):
                spills.append(spill)
                row_lengths += lengths
        self._check_filled(row_lengths.sum())
        return spills, row_lengths

    def _merge(self, scratch: str, spills: list[str], row_lengths: np.ndarray, out: Path) -> int:
        """Sums the spills into shards in `scratch`, and moves each to `out`."""
        row_costs = row_lengths + len(spills)  # a row also costs an offset in each spill
        shards = self._plan_shards(row_costs)
        calls = ((spills, rows, f"{scratch}/{name}", self.options) for name, rows in shards.items())
        results = self.workers.map(pairs.merge_spills, calls)
        system, folder = fsspec.url_to_fs(scratch)
        fetch = shutil.move if "file" in system.protocol else system.get_file
        for name, _ in zip(shards, shown(results, "Merging", len(shards)), strict=True):
            fetch(f"{folder}/{name}", str(out / name))
        return len(shards)

    def _plan_shards(self, row_costs: np.ndarray) -> dict[str, range]:
        """Each shard's name and rows, from the `[keys]` costs of all rows."""
        all_rows = range(self.first_row, len(row_costs))
        runs = _cut(row_costs[self.first_row :], SHARD_CELLS)
        return {
            self.prefix + shard_name(index): all_rows[run.start : run.stop]
            for index, run in enumerate(runs)
        }

    def _check_filled(self, cells: int) -> None:
        """Refuses a whole matrix without a cell. Some of its rows may well have none."""
        if not cells and not self.first_row:
            raise InputError(_NO_PAIRS)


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
