"""The options of reading and counting."""

import os
import re
from typing import Annotated, Any, Literal

import msgspec

from trainer.config.event_weights import parse_weights, spell_weights
from trainer.config.options import Help, Options, column_name
from trainer.errors import InputError

TEXT_MIN_COUNT = 5
SMALLEST_MEMORY = 2**30
DEFAULT_MEMORY = "2G"
TABLE_INPUTS = ("pairs", "matrix", "lists", "sequences", "baskets")

_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class CountOptions(Options, frozen=True):
    """What is read, and which of its keys are kept."""

    title = "input"

    input: Annotated[
        Literal["text", "pairs", "matrix", "glove", "lists", "sequences", "baskets"] | None,
        Help(
            "the input format (default: from the file extension). In lists, a line is a user "
            "and their items; in sequences, the same in time order; in baskets, only items",
            in_update=True,
        ),
    ] = None
    text_column: Annotated[
        str | None,
        Help(
            "read the text from this column of a CSV, TSV, Parquet, Excel or JSON Lines file",
            spell=column_name,
            in_update=True,
        ),
    ] = None
    encoding: Annotated[str, Help("the input's text encoding", in_update=True)] = "utf-8"
    min_count: Annotated[
        int | None,
        Help(
            f"drop rarer words (default: {TEXT_MIN_COUNT}), or a table's rows and columns with "
            "fewer filled cells (default: none)",
            minimum=0,
            in_update=True,
        ),
    ] = None
    max_vocab: Annotated[
        int | None,
        Help("keep only the N most frequent words, or rows and columns", minimum=1, in_update=True),
    ] = None

    def check(self) -> None:
        if self.text_column is not None and self.input not in (None, "text"):
            raise InputError(f"--text-column reads text, not {self.input}. Leave out --input.")


class TextOptions(Options, frozen=True):
    """How text becomes co-occurrence counts."""

    title = "text"

    window: Annotated[
        int, Help("the number of context words on each side", minimum=1, maximum=1000)
    ] = 10
    weighting: Annotated[
        Literal["harmonic", "flat"], Help("weight a context word by 1/distance, or by 1")
    ] = "harmonic"
    subsample: Annotated[
        float,
        Help(
            "keep a word of relative frequency f with probability sqrt(X / f); 0 keeps all",
            minimum=0,
            maximum=1,
        ),
    ] = 0.0
    tokenizer: Annotated[
        Literal["words", "whitespace"],
        Help("tokens are runs of letters and digits, or are split at whitespace"),
    ] = "words"
    keep_case: Annotated[bool, Help("do not lower-case the text")] = False
    verbatim: Annotated[
        bool, Help("do not join wrapped lines, strip markup, or segment languages without spaces")
    ] = False


def _comma_separated(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _table_help(text: str, **more: Any) -> Help:
    """An update reads a table too, so it takes every option of the table readers."""
    return Help(text, in_update=True, **more)


class TableOptions(Options, frozen=True):
    """How to read a table. What is left as `None` is worked out from the file."""

    title = "tables"

    columns: Annotated[
        str | None,
        _table_help(
            "the fields that hold the row (user), the column (item) and the value, by name or"
            " by position from 1",
            metavar="ROW,COLUMN[,VALUE]",
            spell=_comma_separated,
        ),
    ] = None
    time: Annotated[
        str | None,
        _table_help(
            "the timestamp column: dates, dates with times, or Unix time",
            metavar="COLUMN",
            spell=column_name,
        ),
    ] = None
    session: Annotated[
        str | None,
        _table_help(
            "the column of session or order identifiers",
            metavar="COLUMN",
            spell=column_name,
        ),
    ] = None
    events: Annotated[
        str | None,
        _table_help(
            "the weight of each event type in the value column, as in view=1,cart=3,buy=10",
            metavar="KIND=WEIGHT,...",
            spell=spell_weights,
        ),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        _table_help("how to read an ambiguous date such as 01/02/03"),
    ] = None
    name_column: Annotated[
        str | None,
        _table_help(
            "the column of the items' display names",
            metavar="COLUMN",
            spell=column_name,
        ),
    ] = None
    sheet: Annotated[
        str | None,
        _table_help(
            "the sheet of a workbook (default: the first table, and all with its headings)",
            metavar="NAME",
            spell=str,
        ),
    ] = None
    delimiter: Annotated[
        str | None,
        _table_help("the field separator: tab, space, or the character itself", metavar="CHAR"),
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None,
        _table_help("the decimal mark; the other one then groups thousands"),
    ] = None
    header: Annotated[bool | None, _table_help("whether the first row names the columns")] = None
    row_names: Annotated[
        bool | None, _table_help("whether a dense table's first column names the rows")
    ] = None
    keep_spaces: Annotated[
        bool, _table_help("keep the spaces around identifiers in a text table")
    ] = False
    skip_bad_rows: Annotated[
        bool,
        _table_help("skip rows with an empty identifier or an invalid count, and report them"),
    ] = False
    overlap: Annotated[
        bool | None,
        _table_help(
            "whether lines that appear in several input files are duplicates, if that is ambiguous"
        ),
    ] = None
    row_labels: Annotated[
        str | None, _table_help("a matrix's row identifiers, one per line", metavar="FILE")
    ] = None
    column_labels: Annotated[
        str | None, _table_help("a matrix's column identifiers, one per line", metavar="FILE")
    ] = None

    def check(self) -> None:
        _ = self.event_weights
        if self.separator is None:
            return
        if not self.separator or set(self.separator) & set('"\r\n'):
            raise InputError(f"--delimiter cannot be {self.delimiter!r}. Try tab, space or ';'.")

    @property
    def event_weights(self) -> dict[str, float]:
        """`events` by kind; empty without it."""
        return {} if self.events is None else parse_weights(self.events)

    @property
    def further_columns(self) -> dict[str, str]:
        """The columns to read beside those of the pairs, by their role."""
        given = {"time": self.time, "session": self.session, "name": self.name_column}
        return {role: column for role, column in given.items() if column is not None}

    @property
    def separator(self) -> str | None:
        """The characters that `delimiter` stands for."""
        return self.delimiter and _NAMED_DELIMITERS.get(self.delimiter, self.delimiter)


class TableHeadings(msgspec.Struct, frozen=True):
    """A counted table's own name for its `row`, `column`, `value`, `time`, `session` and `name`.

    Attributes:
        swapped: true if the headings made the table's second column the rows.
    """

    headings: dict[str, str] | None = None
    swapped: bool | None = None


class Lifetime(msgspec.Struct, frozen=True):
    """Counts that are `temporary` serve one training, and so keep nothing for an update."""

    temporary: bool = False


class ResourceOptions(Options, frozen=True):
    """Where the work runs. None of these changes the counts."""

    title = "resources"

    threads: Annotated[
        int | None, Help("the number of CPU cores to use (default: all)", minimum=1, in_update=True)
    ] = None
    memory: Annotated[
        str | None,
        Help(
            f"cap on the memory that counting uses (default: {DEFAULT_MEMORY})",
            metavar="SIZE",
            in_update=True,
        ),
    ] = None
    scheduler: Annotated[
        str | None, Help("count on this Dask cluster", metavar="ADDRESS", in_update=True)
    ] = None
    scratch: Annotated[
        str | None,
        Help(
            "folder for temporary files, which every Dask worker must reach (default: TMPDIR)",
            metavar="DIR",
            in_update=True,
        ),
    ] = None

    def check(self) -> None:
        if self.memory_bytes < SMALLEST_MEMORY:
            raise InputError(f"--memory must be at least 1G, not {self.memory}.")

    @property
    def memory_bytes(self) -> int:
        """`memory` as a number."""
        size = re.fullmatch(
            r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", (self.memory or DEFAULT_MEMORY).upper()
        )
        if not size:
            raise InputError(f"--memory must be a size such as 1500M or 4G, not {self.memory!r}.")
        number, prefix = size.groups()
        return int(float(number) * 1024 ** " KMGT".index(prefix or " "))

    @property
    def cores(self) -> int:
        """`threads`, or else all the cores that this process may use."""
        if self.threads:
            return self.threads
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
