"""Prints results to standard output, as an aligned table or as JSON."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trainer.store.strict_json import as_json, plain

# Line breaks would break a table, and escape sequences would command the terminal.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 2**20


class Rounded(float):
    """A number that `show` gives so many decimal places, and not three."""

    digits: int

    def __new__(cls, value: float, digits: int) -> "Rounded":
        number = super().__new__(cls, value)
        number.digits = digits
        return number


def print_json(result: Any) -> None:
    """Prints `as_json(result)`."""
    print(as_json(result))


def as_neighbours(pairs: Iterable[tuple[str, float]]) -> list[dict[str, Any]]:
    """`(word, cosine)` pairs as the JSON of a command lists them."""
    return [{"word": word, "cosine": cosine} for word, cosine in pairs]


def as_records(columns: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """A dict for each row, from named columns of one length."""
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Prints aligned columns, with numbers to the right. Nothing is wrapped or cut."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = [list(row) for row in rows]
    titles = header or ["" for _ in body[0]]
    table = Table(box=None, pad_edge=False, show_header=bool(header), header_style=None)
    for index, title in enumerate(titles):
        is_numeric = all(isinstance(plain(row[index]), int | float | None) for row in body)
        table.add_column(Text(show(title)), justify="right" if is_numeric else "left")
    for row in body:
        table.add_row(*(Text(show(value)) for value in row))
    for line in Console(width=_UNLIMITED_WIDTH).render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())


def show(value: Any) -> str:
    """One value as one line of text."""
    value = plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.{value.digits if isinstance(value, Rounded) else 3}f}"
    return _UNPRINTABLE.sub(_escape, str(value))


def _escape(character: re.Match[str]) -> str:
    return ascii(character[0]).strip("'")
