"""Tells the user how a table was read, and which of its rows were left out."""

import collections
import dataclasses
import logging
import os
from collections.abc import Callable, Sequence

import numpy as np

from trainer.errors import InputError

logger = logging.getLogger(__name__)


def describe(parts: Sequence[object]) -> str:
    """What to call the files of one input, or the object in memory."""
    name = str(parts[0]) if isinstance(parts[0], str | os.PathLike) else "the table"
    return name if len(parts) == 1 else f"{name} and {len(parts) - 1:,} more"


def shown(cell: object) -> str:
    """A cell on one short line."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclasses.dataclass
class Report:
    """Filled in as a table is read.

    Attributes:
        layout: how it is read, as in `pairs: rows from 'user', ...`.
        headings: the table's own name for `row`, `column` and `value`, where it has one.
        first: the first sound record.
        rows: the number of records.
        unused: how many sound records add nothing, by reason.
        remedies: what else than `--skip-bad-rows` might mend the bad rows.
    """

    name: str
    layout: str = ""
    headings: dict[str, str] = dataclasses.field(default_factory=dict)
    first: str = ""
    rows: int = 0
    unused: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    remedies: dict[str, None] = dataclasses.field(default_factory=dict)
    _bad: int = 0
    _causes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    _examples: dict[str, str] = dataclasses.field(default_factory=dict)

    def add(self, faults: dict[str, np.ndarray], example: Callable[[int], str]) -> np.ndarray:
        """Count a batch of records, given a mask of them for each fault. Returns the sound ones."""
        bad = np.logical_or.reduce(list(faults.values()))
        self.rows += len(bad)
        self._bad += int(np.count_nonzero(bad))
        for cause, mask in faults.items():
            if count := int(np.count_nonzero(mask)):
                self._causes[cause] += count
                if cause not in self._examples:
                    self._examples[cause] = example(int(mask.argmax()))
        return ~bad

    def finish(self, skip_bad_rows: bool) -> None:
        """Refuse bad rows, or say what was read."""
        causes = "; ".join(
            f"{count:,} with {cause} ({self._examples[cause].removeprefix(self.name + ', ')})"
            for cause, count in self._causes.items()
        )
        if self._causes.total() > self._bad:
            causes += "; some with both" if len(self._causes) == 2 else "; some with several"
        share = f"{self._bad:,} of {self.rows:,} rows"
        if self._bad and (not skip_bad_rows or self._bad == self.rows):
            skip = ", or leave them out with --skip-bad-rows" if self._bad < self.rows else ""
            remedies = " ".join([f"Correct them{skip}.", *self.remedies])
            raise InputError(f"{share} of {self.name} cannot be used: {causes}. {remedies}")
        if self.first:
            logger.info("Read %s as %s. The first is %s.", self.name, self.layout, self.first)
        if self._bad:
            logger.warning("Left out %s: %s.", share, causes)
        for reason, count in (+self.unused).items():
            logger.warning("Left out %s of %s rows, %s", f"{count:,}", f"{self.rows:,}", reason)
