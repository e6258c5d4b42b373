"""A table's lines in pieces, which stay in memory while they are few and are spilled when not.

A step of counting is a function of one piece, which runs on any worker. Steps that need all the
lines of a pair follow `Pieces.by_pair`. No regrouping changes the order among a pair's lines, so
sums of floats do not depend on how the work was cut.
"""

import contextlib
import dataclasses
import functools
import itertools
import sys
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import fsspec
import numpy as np

from trainer.config.counting import ResourceOptions
from trainer.counting.cells import Array, codes_of, make_cells
from trainer.counting.history import STEP
from trainer.counting.progress import Progress
from trainer.counting.workers import Workers, read_into, start_workers
from trainer.process import release_memory

Result = TypeVar("Result")
Step = Callable[[Array], Array]

LINE = np.dtype([*STEP.descr, ("export", "<i8")])
"""A step, with the number of the file that it was read from. Without dates, that is 0."""

# A line is allowed this much memory: for itself, a copy, and the arrays that sort it.
_BYTES_A_LINE = 256
# Larger pieces are slower to sort. With smaller ones, a regrouping makes too many small reads.
_MOST_LINES_A_PIECE = 2**21
_SMALLEST_TASK_BYTES = 2**28
# Ranges that are chosen from so many samples each differ in size by about 6%.
_SAMPLES_A_RANGE = 256
# Any odd number whose bits look random will do. This is 2**64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclasses.dataclass(frozen=True)
class Space:
    """Where pieces are kept and worked on. By default that is the caller's memory and thread.

    Attributes:
        folder: the URL of a folder for spills, which the `workers` reach.
        piece_lines: about how many lines one task can take.
        held_lines: a table with more lines than this is spilled.
    """

    workers: Workers | None = None
    folder: str = ""
    piece_lines: int = sys.maxsize
    held_lines: int = sys.maxsize
    progress: Progress = dataclasses.field(default_factory=Progress)

    def map(
        self, label: str, task: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Yields `task(*arguments)` for each of `calls` in order, and shows the progress."""
        if self.workers is None or (self.workers.are_threads and len(calls) == 1):
            return itertools.starmap(task, calls)
        return self.progress.shown(self.workers.map(task, calls), label, len(calls))


@contextlib.contextmanager
def open_space(resources: ResourceOptions) -> Iterator[Space]:
    """The space that `--memory`, `--threads`, `--scheduler` and `--scratch` give."""
    with start_workers(resources, _SMALLEST_TASK_BYTES) as (workers, folder):
        task_lines = workers.task_bytes // _BYTES_A_LINE
        held_lines = task_lines * workers.slots if workers.are_threads else 0
        yield Space(workers, folder, min(task_lines, _MOST_LINES_A_PIECE), held_lines)
    release_memory()


@dataclasses.dataclass(frozen=True)
class _Spill:
    """Some consecutive lines of a file."""

    name: str
    dtype: np.dtype
    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> "_Spill":
        return _Spill(self.name, self.dtype, self.positions[part])


@dataclasses.dataclass(frozen=True)
class _Piece:
    """Lines in memory or in a file, and the steps that change them as they are read."""

    stored: Array | _Spill
    steps: tuple[Step, ...] = ()

    def read(self, stride: int = 1) -> Array:
        """The lines, or a sample of every so many."""
        lines = self.stored
        if isinstance(lines, _Spill):
            spill, lines = lines, np.empty(len(lines), lines.dtype)
            read_into(spill.name, spill.positions.start, lines)
        lines = lines[::stride]
        for step in self.steps:
            lines = step(lines)
        return lines


class _Files:
    """Names the spills of one stage. They are removed once nothing refers to this object."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._names: list[str] = []
        weakref.finalize(self, _remove, self._names)

    def name_if_over(self, total_lines: int) -> str | None:
        """A new file's name, or `None` if a stage of so many lines stays in memory."""
        if total_lines <= self._space.held_lines:
            return None
        self._names.append(f"{self._space.folder}/lines-{uuid.uuid4().hex}")
        return self._names[-1]


@dataclasses.dataclass(frozen=True)
class Pieces:
    """Arrays of `LINE` or of other records: one at least. No task may change the one it is given.

    The `label` of a method says what is being done, for the user who waits.
    """

    space: Space
    _pieces: tuple[_Piece, ...]
    _files: tuple[_Files, ...]

    @classmethod
    def of(cls, parts: Iterable[Array], space: Space) -> "Pieces":
        """Takes in arrays of any length. Once they are too many for memory, all are spilled."""
        files = _Files(space)
        stored: list[Array | _Spill] = []
        spilled = total = 0
        for part in parts:
            for start in range(0, len(part), space.piece_lines):
                stored.append(part[start : start + space.piece_lines])
            total += len(part)
            while spilled < len(stored) and (name := files.name_if_over(total)):
                stored[spilled] = _store(_Piece(stored[spilled]).read(), name)
                spilled += 1
        return cls(space, tuple(map(_Piece, stored or [np.empty(0, LINE)])), (files,))

    def __len__(self) -> int:
        """The number of lines, with any that a step of `changed` leaves out."""
        return sum(len(piece.stored) for piece in self._pieces)

    def __add__(self, later: "Pieces") -> "Pieces":
        return Pieces(self.space, self._pieces + later._pieces, self._files + later._files)

    def read(self, label: str) -> Iterator[Array]:
        """Yields each piece's lines, in this process."""
        for piece in self.space.progress.shown(self._pieces, label, len(self._pieces)):
            yield piece.read()

    def map(self, label: str, task: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """Yields `task(lines, *arguments)` for each piece, in order."""
        calls = [(piece, task, *arguments) for piece in self._pieces]
        yield from self.space.map(label, _apply, calls)

    def changed(self, step: Callable[..., Array], **arguments: Any) -> "Pieces":
        """The pieces after a cheap `step(lines, **arguments)` on each line, at each reading."""
        bound = functools.partial(step, **arguments)
        pieces = (_Piece(piece.stored, (*piece.steps, bound)) for piece in self._pieces)
        return Pieces(self.space, tuple(pieces), self._files)

    def rewritten(self, label: str, step: Callable[..., Array], **arguments: Any) -> "Pieces":
        """As `changed`, but the step runs once, now."""
        groups = [[piece] for piece in self._pieces]
        return self._gathered(label, groups, functools.partial(step, **arguments))

    def by_pair(self) -> "Pieces":
        """The same lines, with all those of any one pair in one piece."""
        return self.by_key("Grouping the pairs", codes_of)

    def by_key(self, label: str, key: Step) -> "Pieces":
        """The same lines, with those whose int64 `key(lines)` is equal in one piece."""
        count = self._group_count
        return self._regrouped(label, functools.partial(_hashed, key=key, count=count), count)

    def in_order(self, label: str, sort: Step, key: Step = codes_of) -> "Pieces":
        """The lines in order: by default, by row and then by column.

        Args:
            sort: orders a piece, in which no value of `key` is divided.
            key: gives each line an int64 that never falls in that order.
        """
        starts = np.empty(0, np.int64)
        if self._group_count > 1:
            stride = max(1, self.space.piece_lines // _SAMPLES_A_RANGE)
            calls = [(piece, stride, key) for piece in self._pieces]
            sampled = self.space.map("Sampling the cells", _sampled_codes, calls)
            samples = np.sort(np.concatenate(list(sampled)))
            samples_a_range = self.space.piece_lines // stride
            starts = np.unique(samples[samples_a_range::samples_a_range])
        range_of = functools.partial(_range_of, starts=starts, key=key)
        return self._regrouped(label, range_of, len(starts) + 1, sort)

    @property
    def _group_count(self) -> int:
        return max(1, -(-len(self) // self.space.piece_lines))

    def _regrouped(
        self, label: str, group_of: Step, count: int, finish: Step | None = None
    ) -> "Pieces":
        """A piece for each of `count` groups, among which `group_of(lines)` divides the lines."""
        if count == 1:
            return self._gathered(label, [self._pieces], finish)
        files, total = _Files(self.space), len(self)
        calls = [(piece, group_of, count, files.name_if_over(total)) for piece in self._pieces]
        divided = list(self.space.map(f"{label} (1 of 2)", _divide, calls))
        groups = [
            [_Piece(stored[starts[group] : starts[group + 1]]) for stored, starts in divided]
            for group in range(count)
        ]
        return self._gathered(f"{label} (2 of 2)", groups, finish)

    def _gathered(
        self, label: str, groups: Sequence[Sequence[_Piece]], finish: Step | None
    ) -> "Pieces":
        files, total = _Files(self.space), len(self)
        calls = [(group, finish, files.name_if_over(total)) for group in groups]
        stored = self.space.map(label, _gather, calls)
        return Pieces(self.space, tuple(map(_Piece, stored)), (files,))


def as_lines(records: Array) -> Array:
    """Cells, events or steps as an array of `LINE`, of export 0."""
    lines = np.zeros(len(records), LINE)
    for field in records.dtype.names or ():
        lines[field] = records[field]
    return lines


def as_cells(lines: Array) -> Array:
    """The lines as `CELL`, which is a third as much to regroup and to spill."""
    return make_cells(lines["row"], lines["column"], lines["value"])


def moved(lines: Array, exports: int, positions: int = 0) -> Array:
    """The lines as if so many more exports, and so many more lines, had been read before them."""
    lines = lines.copy()
    lines["export"] += exports
    lines["position"] += positions
    return lines


def rows_of(lines: Array) -> Array:
    """A key that keeps each row's lines together."""
    return lines["row"].astype(np.int64)


def _apply(piece: _Piece, task: Callable[..., Result], *arguments: Any) -> Result:
    return task(piece.read(), *arguments)


def _divide(
    piece: _Piece, group_of: Step, count: int, name: str | None
) -> tuple[Array | _Spill, Array]:
    """Stores a piece's lines by group. Also returns the `[count + 1]` starts of the groups."""
    lines = piece.read()
    groups = group_of(lines).astype(np.min_scalar_type(count))  # short integers sort by radix
    starts = np.concatenate([[0], np.bincount(groups, minlength=count).cumsum()])
    return _store(lines.take(np.argsort(groups, kind="stable")), name), starts


def _gather(pieces: Sequence[_Piece], finish: Step | None, name: str | None) -> Array | _Spill:
    if len(pieces) == 1:
        lines = pieces[0].read()
    else:
        lines = np.concatenate([piece.read() for piece in pieces])
    return _store(finish(lines) if finish else lines, name)


def _store(lines: Array, name: str | None) -> Array | _Spill:
    """Writes the lines to a spill, if one is named. A task that is run again writes it again."""
    if name is None:
        return lines
    with fsspec.open(name, "wb") as file:
        file.write(lines.view(np.uint8).data)
    return _Spill(name, lines.dtype, range(len(lines)))


def _remove(names: list[str]) -> None:
    for name in names:
        system, path = fsspec.url_to_fs(name)
        with contextlib.suppress(OSError):  # the whole folder may be gone
            system.rm_file(path)


def _hashed(lines: Array, key: Step, count: int) -> Array:
    half = np.uint64(32)
    mixed = key(lines).view(np.uint64) * _MIXER
    mixed = (mixed ^ (mixed >> half)) * _MIXER
    return (mixed >> half) * np.uint64(count) >> half


def _sampled_codes(piece: _Piece, stride: int, key: Step) -> Array:
    return key(piece.read(stride))


def _range_of(lines: Array, starts: Array, key: Step) -> Array:
    return np.searchsorted(starts, key(lines), side="right")
