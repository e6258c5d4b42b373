"""Reads a list that is written in one cell, as Python, NumPy, R, JSON or a database spells it."""

import ast
import json
import re

import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.cells.fields import Place, is_text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(
    rf"""{_QUOTED}|[-\d.]++(?= +[-\d][-\d. ]{{0,999}}$)|[^\s,'"\[{{:][^,'"\[{{:]*+"""
)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*+)\)")
# `[unknown]`, `{4F2A-11}` and `(1, 2)` may well be identifiers.
_LIKELY_A_LIST = re.compile(r"""[\[{(] *(['"]|np\.)|\[\d*\]|\[[\d ]+\]|[\[{].*,""")
_NESTED = re.compile(r"""\[[\[{]['"\d]""")
_SAMPLED_CELLS = 100


def split_list(cell: str) -> list[str] | None:
    """Returns the items of a cell such as `['tea', 'jam']`; `None` if it is no flat list."""
    cell = cell[1:] if cell.startswith('c("') else cell  # R's
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return None
    inner = _NUMPY_SCALAR.sub(r"\1", cell[1:-1])
    if _ITEM.sub("", inner).replace(",", "").strip():
        return None
    items = (item.strip() for item in _ITEM.findall(inner))
    try:
        return [_unquoted(item) for item in items if item not in ("None", "null", "NULL", "nan")]
    except (ValueError, SyntaxError):
        return None


def parse_lists(cells: pa.Array, place: Place) -> pa.Array:
    """Returns a column of lists if its texts spell them, and otherwise the same column."""
    sample = list(filter(None, cells[:_SAMPLED_CELLS].to_pylist())) if is_text(cells) else []
    lists = [cell for cell in sample if split_list(cell) is not None or _NESTED.match(cell)]
    are_most = len(lists) > len(sample) / 2 and any(map(_LIKELY_A_LIST.match, lists))
    if not are_most and not any(cell.startswith(("['", '["', 'c("')) for cell in lists):
        return cells
    parsed = []
    for index, cell in enumerate(cells.fill_null("").to_pylist()):
        items = split_list(cell or "[]")
        if items is None and cell.startswith("["):
            raise InputError(f"{place(index)}: {cell[:40]!r} is not a flat list of identifiers.")
        parsed.append([cell] if items is None else items)
    return pa.array(parsed, pa.list_(pa.string()))


def refuse_listed_rows(keys: pa.Array, where: str) -> None:
    """Refuses rows that are named by lists, as the columns then stand in another order."""
    if str(keys[0]).startswith(("['", '["')) and split_list(str(keys[0])):
        raise InputError(f"{where}: a list stands in place of the row. Give --columns ROW,LIST.")


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" not in item:
        return item[1:-1]
    text = json.loads(item) if item[0] == '"' else ast.literal_eval(item)
    return text.encode(errors="replace").decode()  # Arrow takes no half of an emoji
