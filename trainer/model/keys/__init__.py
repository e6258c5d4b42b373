"""Keys: the strings that name a model's rows and columns.

This module takes the keys of a query, which may be one string or several. `index` finds them,
and `suggestions` offers others for one that is unknown. For words, `lexicon` and `ngrams` hold what
turns any text into a vector.
"""

from collections.abc import Iterable

from trainer.errors import InputError

Keys = str | Iterable[str]


def is_list(keys: Keys) -> bool:
    """Whether several keys were given, and not a single one."""
    return isinstance(keys, Iterable) and not isinstance(keys, str)


def listed(keys: Keys) -> list[str]:
    """One key or several, as a list."""
    return list(keys) if is_list(keys) else [str(keys)]


def paired(rows: Keys, columns: Keys) -> tuple[list[str], list[str]]:
    """Two lists of the same length. A single key is paired with all those of the other side."""
    row_keys = listed(rows)
    column_keys = listed(columns)
    if len(row_keys) == 1:
        return row_keys * len(column_keys), column_keys
    if len(column_keys) == 1:
        return row_keys, column_keys * len(row_keys)
    if len(row_keys) != len(column_keys):
        raise InputError(
            f"There are {len(row_keys)} rows for {len(column_keys)} columns. Give as many of each."
        )
    return row_keys, column_keys
