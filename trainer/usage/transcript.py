"""What `--periods` and `--senses` keep of a corpus, beside its counts: the order of its words."""

import dataclasses
from typing import Self

import numpy as np

from trainer.counting.counts import Counts
from trainer.model.parts import Part

FEWEST_DOCUMENTS = 5
"""A test needs so many in each period. With four, no permutation is rarer than 1 in 35."""


@dataclasses.dataclass(frozen=True)
class Transcript(Part):
    """The kept words and phrases, as `embed` would split the text. All arrays are int32.

    Attributes:
        tokens: positions among the keys, with -1 before each line and after the last.
        documents: each line's document.
        periods: each document's period.
    """

    prefix = "transcript"
    is_private = True

    tokens: np.ndarray
    documents: np.ndarray
    periods: np.ndarray

    @classmethod
    def of(cls, counts: Counts) -> Self:
        """The transcript of a text which was counted with `--periods` or `--senses`."""
        return cls(
            tokens=counts.array("tokens.npy"),
            documents=counts.array("documents.npy"),
            periods=counts.array("periods.npy"),
        )


@dataclasses.dataclass(frozen=True)
class Calendar:
    """The periods of a corpus. These fields stand among the options of its counts and its model.

    Attributes:
        period_order: whether each period follows the one before it.
        period_documents: each one's number of documents with a kept word.
        period_cuts: where each but the first starts, if they are spans: numbers or Unix times.
        period_dates: whether those are times.
    """

    period_names: list[str] = dataclasses.field(default_factory=list)
    period_order: bool = False
    period_documents: list[int] = dataclasses.field(default_factory=list)
    period_cuts: list[float] | None = None
    period_dates: bool | None = None

    def __len__(self) -> int:
        return len(self.period_names)
