"""Makes one table of several exports: in one run, or of a model's own and a new one."""

import dataclasses
import logging

import numpy as np

from trainer.counting.overlap import without_repeats
from trainer.counting.returns import netted
from trainer.counting.strays import redated
from trainer.errors import EmptyInputError, InputError
from trainer.reading.table import Table

# Counts without times are a later export of the same table if they have this share of its cells.
_NEARLY_ALL = 0.95
_FEWEST_ALIKE = 20

logger = logging.getLogger(__name__)


def joined(old: Table, new: Table, overlap: bool | None = None) -> Table:
    """The cells that both tables would have given in one run, under the old keys and then the new.

    Args:
        old: as `settled` gave it.
        new: as it was read.
        overlap: see `without_repeats`.
    """
    if new.times is None:
        both = appended(old, new)
        if new.is_real:
            return both if overlap is False else _without_known_values(both, len(old.values))
        if overlap is not False:
            _refuse_if_cumulative(both, len(old.values))
    earlier = _as_read(old)
    new_files = np.zeros(len(new.values), np.int32) if new.files is None else new.files
    files = np.concatenate([np.full(len(earlier.values), -1, np.int32), new_files])
    both = without_repeats(dataclasses.replace(appended(earlier, new), files=files), overlap)
    added = both.values[len(earlier.values) :]
    if not len(added):
        raise EmptyInputError("The model has all these events already.")
    if returns := np.count_nonzero(added < 0):
        message = "%s negative counts are returns, and are taken off their pairs' earlier counts."
        logger.info(message, f"{returns:,}")
    return settled(both).trimmed(keeping=(len(old.row_keys), len(old.column_keys)))


def appended(first: Table, second: Table) -> Table:
    """All the lines of both, under the keys of the first and then those of the second."""
    row_keys, row_ids = _extended(first.row_keys, second.row_keys)
    column_keys, column_ids = _extended(first.column_keys, second.column_keys)
    times = None
    if first.times is not None and second.times is not None:
        times = np.concatenate([first.times, second.times])
    return dataclasses.replace(
        second,
        row_keys=row_keys,
        column_keys=column_keys,
        rows=np.concatenate([first.rows, row_ids[second.rows]]),
        columns=np.concatenate([first.columns, column_ids[second.columns]]),
        values=np.concatenate([first.values, second.values]),
        times=times,
        names=first.names | second.names,
        files=None,
        originals=first.originals,
    )


def settled(table: Table) -> Table:
    """A table of counts with its returns netted and its strays redated, under the same keys.

    A log keeps the `originals` of the pairs that this changes. A later export may repeat their
    lines, or show that a late event was no stray.
    """
    net = netted(table)
    dated = redated(net)
    if table.times is None or dated is table:
        return dataclasses.replace(dated, originals=None)
    pairs = table.pair_codes()
    changed = np.concatenate([pairs[table.values < 0], net.pair_codes()[dated.times != net.times]])
    return dataclasses.replace(dated, originals=_spelled_out(table.only(np.isin(pairs, changed))))


def _without_known_values(both: Table, old_lines: int) -> Table:
    """Real values, without the new lines whose pair had that very value in the old ones."""
    values = np.asarray(both.values, np.float64).view(np.int64)
    _, ids = np.unique(np.column_stack([both.pair_codes(), values]), axis=0, return_inverse=True)
    is_known = np.isin(ids.ravel()[old_lines:], ids[:old_lines])
    if is_known.all():
        raise EmptyInputError("The model has all these values already.")
    if is_known.any():
        logger.info("The model has %s of the values already.", f"{is_known.sum():,}")
    return both.only(np.concatenate([np.ones(old_lines, bool), ~is_known]))


def _refuse_if_cumulative(both: Table, old_lines: int) -> None:
    """Stops if the new lines are the whole table again, with more in it."""
    if len(both.values) - old_lines < _NEARLY_ALL * old_lines or old_lines < _FEWEST_ALIKE:
        return
    pairs, ids = np.unique_inverse(both.pair_codes())
    old = np.bincount(ids[:old_lines], both.values[:old_lines], len(pairs))
    new = np.bincount(ids[old_lines:], both.values[old_lines:], len(pairs))
    gains = (new - old)[old > 0]
    if np.mean(gains >= 0) >= _NEARLY_ALL and np.mean(gains == 0) > 0.5:
        raise InputError(
            "The new table has nearly all of the model's counts again, and would double them. "
            "Train on it alone, or give --no-overlap if they did all happen again."
        )


def _as_read(log: Table) -> Table:
    """The inverse of `settled`."""
    originals = log.originals
    if originals is None:
        return log
    row_keys, rows = np.unique_inverse(originals["row"])
    column_keys, columns = np.unique_inverse(originals["column"])
    keys = np.char.decode(row_keys, "utf-8").tolist(), np.char.decode(column_keys, "utf-8").tolist()
    both = appended(log, Table(*keys, rows, columns, originals["value"], times=originals["time"]))
    pairs = both.pair_codes()
    is_original = np.arange(len(pairs)) >= len(log.values)
    return both.only(is_original | ~np.isin(pairs, pairs[is_original]))


def _spelled_out(log: Table) -> np.ndarray:
    """The lines with their keys in UTF-8, as a pair that was cancelled may have none in a model."""
    log = log.trimmed()
    fields = {
        "row": np.array([key.encode() for key in log.row_keys])[log.rows],
        "column": np.array([key.encode() for key in log.column_keys])[log.columns],
        "value": log.values,
        "time": np.asarray(log.times),
    }
    lines = np.empty(len(log.values), [(name, field.dtype) for name, field in fields.items()])
    for name, field in fields.items():
        lines[name] = field
    return lines


def _extended(old: list[str], new: list[str]) -> tuple[list[str], np.ndarray]:
    """All the keys, and the position of each new one."""
    keys = list(dict.fromkeys([*old, *new]))
    positions = {key: position for position, key in enumerate(keys)}
    return keys, np.array([positions[key] for key in new], np.int32)
