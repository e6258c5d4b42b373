"""The options of periods and senses."""

from collections.abc import Iterable
from typing import Annotated, Any

from trainer.config.options import Help, Options, column_name
from trainer.errors import InputError

FILES = "files"
"""In place of a column: each input is a period, or each file a document."""


def _spell_cuts(cuts: Any) -> str:
    if isinstance(cuts, str):
        return cuts
    if isinstance(cuts, Iterable):
        return ",".join(map(str, cuts))
    return str(cuts)


class UseOptions(Options, frozen=True):
    """What is learned from each use of a word, and so makes the counts keep their text."""

    title = "periods and senses"

    periods: Annotated[
        str | None,
        Help(
            "learn a vector for each word in each period; the periods are this column's "
            "values, or with `files` the inputs",
            metavar="COLUMN|files",
            spell=column_name,
        ),
    ] = None
    cuts: Annotated[
        str | None,
        Help(
            "the numbers or dates of that column at which a new period starts",
            metavar="A,B,...",
            spell=_spell_cuts,
        ),
    ] = None
    document: Annotated[
        str | None,
        Help(
            "the column that identifies each document (default: files, or runs of "
            "neighbouring lines)",
            metavar="COLUMN|files",
            spell=column_name,
        ),
    ] = None
    senses: Annotated[
        int | None, Help("find up to N senses of each word", minimum=2, maximum=10)
    ] = None

    def check(self) -> None:
        if self.cuts is not None and self.periods in (None, FILES):
            raise InputError("--cuts divides a column of numbers or dates. Name it with --periods.")
        if self.document is not None and not self.keeps_text:
            raise InputError("--document applies to --periods and --senses. Leave it out.")

    @property
    def keeps_text(self) -> bool:
        """Whether the counts keep the order of the words."""
        return self.periods is not None or self.senses is not None


class PeriodOptions(Options, frozen=True):
    """How the periods' vectors are trained."""

    title = UseOptions.title

    period_prior: Annotated[
        float | None,
        Help(
            "with --periods: the precision of the prior on each period's offsets (default: "
            "tuned on validation data)",
            advanced=True,
            minimum=1e-3,
            maximum=1e6,
            decides_weights=True,
        ),
    ] = None
