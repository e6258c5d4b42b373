"""Options of the table readers."""

import dataclasses

from trainer.errors import InputError
from trainer.options import Options, option

TABLE_INPUTS = ("pairs", "matrix", "lists", "baskets")
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclasses.dataclass(frozen=True)
class TableOptions(Options):
    """How to read a table. What is left as `None` is worked out from the file."""

    columns: str | None = option(
        None,
        "the columns that hold the pairs, by name or by position from 1",
        metavar="ROW,COLUMN[,VALUE]",
    )
    time: str | None = option(
        None, "the column that says when: dates, dates with times, or Unix time", metavar="COLUMN"
    )
    date_order: str | None = option(
        None, "how to read a date such as 01/02/03, if that is open", choices=("dmy", "mdy", "ymd")
    )
    name_column: str | None = option(
        None, "the column that holds the names to show for the items", metavar="COLUMN"
    )
    delimiter: str | None = option(
        None, "what separates fields: tab, space, or the character itself", metavar="CHAR"
    )
    decimal: str | None = option(
        None, "the decimal mark; the other one then groups thousands", choices=("point", "comma")
    )
    header: bool | None = option(None, "whether the first row names the columns")
    row_names: bool | None = option(None, "whether a dense table's first column names the rows")
    keep_spaces: bool = option(False, "keep the spaces around identifiers in a text table")
    skip_bad_rows: bool = option(
        False, "leave out rows with an empty identifier or an unusable count, and report them"
    )
    row_labels: str | None = option(None, "a matrix's row identifiers, one a line", metavar="FILE")
    column_labels: str | None = option(
        None, "a matrix's column identifiers, one a line", metavar="FILE"
    )

    def __post_init__(self) -> None:
        if isinstance(self.columns, list | tuple):
            object.__setattr__(self, "columns", ",".join(map(str, self.columns)))
        for name in ("time", "name_column"):
            if isinstance(getattr(self, name), int):
                object.__setattr__(self, name, str(getattr(self, name)))
        super().__post_init__()
        if self.separator is not None and (
            not self.separator or set(self.separator) & set('"\r\n')
        ):
            raise InputError(f"--delimiter cannot be {self.delimiter!r}. Try tab, space or ';'.")

    @property
    def further_columns(self) -> dict[str, str]:
        """Those beside the pairs', by role."""
        given = {"time": self.time, "name": self.name_column}
        return {role: column for role, column in given.items() if column is not None}

    @property
    def separator(self) -> str | None:
        """The characters that `delimiter` stands for."""
        return self.delimiter and _NAMED_DELIMITERS.get(self.delimiter, self.delimiter)
