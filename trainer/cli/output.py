"""Prints results to standard output, as an aligned table or as JSON."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Line breaks would break a table, and escape sequences would command the terminal.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def print_json(result: Any) -> None:
    print(as_json(result))


def as_json(result: Any) -> str:
    """Strict JSON: NumPy's types become Python's, and NaN and infinity become null."""
    return json.dumps(_plain(result), indent=2, allow_nan=False)


def as_neighbours(pairs: Iterable[tuple[str, float]]) -> list[dict[str, Any]]:
    """As JSON lists them."""
    return [{"word": word, "cosine": cosine} for word, cosine in pairs]


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, numbers to the right. Nothing is wrapped or cut."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = [list(row) for row in rows]
    table = Table(box=None, pad_edge=False, show_header=bool(header), header_style=None)
    for at, title in enumerate(header or [""] * len(body[0])):
        numeric = all(isinstance(_plain(row[at]), int | float | None) for row in body)
        table.add_column(Text(show(title)), justify="right" if numeric else "left")
    for row in body:
        table.add_row(*(Text(show(value)) for value in row))
    for line in Console(width=2**20).render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())


def show(value: Any) -> str:
    """One value as one line of text."""
    value = _plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.3f}"
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
