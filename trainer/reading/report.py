"""Tells the user how a table was read, and which of its rows were left out."""

import collections
import logging
import os
from collections.abc import Callable, Sequence

import numpy as np

from trainer.errors import EmptyInputError, InputError

NO_ROW = "an empty row identifier"
"""The fault of a guest's purchase. On a quiet day all lines may have it."""

_MAX_SHOWN_CHARACTERS = 60

logger = logging.getLogger(__name__)


def describe(parts: Sequence[object]) -> str:
    """Returns what to call the files of one input, or the object in memory."""
    name = str(parts[0]) if isinstance(parts[0], str | os.PathLike) else "the table"
    return name if len(parts) == 1 else f"{name} and {len(parts) - 1:,} more"


def shown(cell: object) -> str:
    """Returns a cell in quotes, on one short line."""
    text = str(cell)
    if len(text) > _MAX_SHOWN_CHARACTERS:
        text = text[: _MAX_SHOWN_CHARACTERS - 3] + "..."
    return repr(text)


class Report:
    """Is filled in as a table is read, so that one message can cover the whole of it.

    Attributes:
        name: what to call the table.
        layout: how it is read, as in `pairs: rows from 'user', ...`.
        headings: the table's own name for `row`, `column` and `value`, where it has one.
        is_swapped: whether the headings made the second column the rows.
        has_lists: whether the cells of its columns are lists.
        first: the first sound record.
        rows: the number of records.
        unused: how many sound records add nothing, by reason.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.layout = ""
        self.headings: dict[str, str] = {}
        self.is_swapped = False
        self.has_lists = False
        self.first = ""
        self.rows = 0
        self.unused: collections.Counter[str] = collections.Counter()
        self._remedies: list[str] = []
        self._has_unknown_spelling = False
        self._bad_rows = 0
        self._rows_by_cause: collections.Counter[str] = collections.Counter()
        self._examples: dict[str, str] = {}

    def add(self, faults: dict[str, np.ndarray], example: Callable[[int], str]) -> np.ndarray:
        """Counts a batch of records.

        Args:
            faults: for each cause, the `[records]` mask of those that have it.
            example: shows the record at an index, and where it stands.

        Returns:
            The `[records]` mask of the sound ones.
        """
        is_bad = np.logical_or.reduce(list(faults.values()))
        self.rows += len(is_bad)
        self._bad_rows += int(np.count_nonzero(is_bad))
        for cause, mask in faults.items():
            if count := int(np.count_nonzero(mask)):
                self._rows_by_cause[cause] += count
                if cause not in self._examples:
                    self._examples[cause] = example(int(mask.argmax()))
        return ~is_bad

    def advise(self, remedy: str) -> None:
        """Notes what else than `--skip-bad-rows` might mend the bad rows."""
        if remedy not in self._remedies:
            self._remedies.append(remedy)

    def advise_respelling(self, remedy: str) -> None:
        """The same for sound rows in a spelling that we do not read, which nobody should skip."""
        self._has_unknown_spelling = True
        self.advise(remedy)

    def finish(self, skip_bad_rows: bool) -> None:
        """Refuses bad rows unless they may be skipped, and logs what was read and left out."""
        share = f"{self._bad_rows:,} of {self.rows:,} rows"
        all_are_bad = self._bad_rows == self.rows
        if self._bad_rows and skip_bad_rows and self._rows_by_cause[NO_ROW] == self.rows:
            raise EmptyInputError(f"{share} of {self.name} cannot be used: {self._causes()}.")
        if self._bad_rows and (all_are_bad or not skip_bad_rows):
            must_stay = all_are_bad or self._has_unknown_spelling
            skip = "" if must_stay else ", or leave them out with --skip-bad-rows"
            remedies = " ".join([f"Correct them{skip}.", *self._remedies])
            raise InputError(f"{share} of {self.name} cannot be used: {self._causes()}. {remedies}")

        if self.first:
            logger.info("Read %s as %s. The first is %s.", self.name, self.layout, self.first)
        if self.is_swapped:
            logger.info(
                "By their headings the first two columns are swapped, so that each %r is "
                "recommended a %r. --columns sets another order.",
                self.headings["row"],
                self.headings["column"],
            )
        if self._bad_rows:
            logger.warning("Left out %s: %s.", share, self._causes())
        for reason, count in self.unused.items():
            if count:
                logger.warning("Left out %s of %s rows, %s", f"{count:,}", f"{self.rows:,}", reason)

    def _causes(self) -> str:
        causes = []
        for cause, count in self._rows_by_cause.items():
            example = self._examples[cause].removeprefix(f"{self.name}, ")
            causes.append(f"{count:,} with {cause} ({example})")
        if self._rows_by_cause.total() > self._bad_rows:
            causes.append("some with both" if len(causes) == 2 else "some with several")
        return "; ".join(causes)
