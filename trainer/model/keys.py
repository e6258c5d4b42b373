"""Takes a query's keys, which may be one string or several."""

from collections.abc import Iterable

from trainer.errors import InputError

Keys = str | Iterable[str]


def is_list(keys: Keys) -> bool:
    return isinstance(keys, Iterable) and not isinstance(keys, str)


def listed(keys: Keys) -> list[str]:
    return list(keys) if is_list(keys) else [str(keys)]


def paired(rows: Keys, columns: Keys) -> tuple[list[str], list[str]]:
    """A single key is paired with all the others."""
    first, second = listed(rows), listed(columns)
    if len(first) == 1:
        return first * len(second), second
    if len(second) not in (1, len(first)):
        raise InputError(
            f"There are {len(first)} rows for {len(second)} columns. Give as many of each."
        )
    return first, second * len(first) if len(second) == 1 else second
