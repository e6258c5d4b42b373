"""Makes one table of several exports: in one run, or of a model's own and a new one."""

import dataclasses
import logging
from collections.abc import Iterator

import numpy as np

from trainer.counting import paging
from trainer.counting.cells import Array, codes_of, order_of
from trainer.counting.history import STEP
from trainer.counting.npy import in_parts
from trainer.counting.tables.guests import of_both
from trainer.counting.tables.lines import TableLines, pieces_of
from trainer.counting.tables.overlap import without_repeats
from trainer.counting.tables.pieces import Pieces, Space, moved
from trainer.counting.tables.returns import is_of_same_pair, netted
from trainer.counting.tables.sequences import without_restated
from trainer.counting.tables.strays import redated
from trainer.errors import EmptyInputError, InputError

# Counts without times are a later export of the same table if they have this share of its cells.
_NEARLY_ALL = 0.95
_FEWEST_ALIKE = 20
# The `export` of a model's own lines, and of its originals until they replace some of those.
_OLD = 0
_ORIGINAL = -1
_SIDES = ("row", "column")
_NUMBERS = ("value", "time", "session", "position")
_LABEL = "Joining the new lines"

logger = logging.getLogger(__name__)


def joined(old: TableLines, new: TableLines, overlap: bool | None = None) -> TableLines:
    """The lines that both tables would have given in one run, under the old keys and then the new.

    Args:
        old: as `settled` gave it, all of export 0.
        new: as it was read.
        overlap: see `without_repeats`.

    Returns:
        A table that is grouped `by_pair`, and settled.
    """
    earlier = _with_originals(old)
    both = appended(earlier, _read_after(earlier, new)).by_pair()
    both = dataclasses.replace(both, exports=new.exports + 1, date_order=new.date_order)
    if new.is_real:
        return both if overlap is False else _without_known_values(both, len(old.lines))
    if old.is_sequence:
        both = without_restated(both, len(old.column_keys), overlap)
    if not new.is_dated and overlap is not False:
        _refuse_if_cumulative(both.lines, len(old.lines), len(both.lines) - len(old.lines))
    if old.originals is not None:
        both = both.with_lines(both.lines.rewritten(_LABEL, _as_read))

    both = without_repeats(both, overlap)
    added, returns = np.sum(list(both.lines.map(_LABEL, _count_new)), axis=0)
    if not added:
        raise EmptyInputError("The model has all these events already.")
    if returns:
        message = "%s negative counts are returns, and are taken off their pairs' earlier counts."
        logger.info(message, f"{returns:,}")
    return settled(both)


def appended(first: TableLines, second: TableLines) -> TableLines:
    """The first table, with the lines, the further keys, the names and the guests of the second."""
    second = second.numbered_after(first.row_keys, first.column_keys)
    return dataclasses.replace(
        first,
        row_keys=second.row_keys,
        column_keys=second.column_keys,
        lines=first.lines + second.lines,
        names=first.names | second.names,
        guests=of_both(first.guests, second.guests),
    )


def settled(table: TableLines) -> TableLines:
    """A table of counts with its returns netted and its strays redated, under the same keys.

    A log keeps the `originals` of the pairs that this changes. A later export may repeat their
    lines, or show that a late event was no stray.

    Args:
        table: grouped `by_pair`, as the result is too.
    """
    lines, originals = netted(table.lines), None
    if table.is_dated and len(lines):
        lines, span = redated(lines)
        if lines is not table.lines:
            changed = table.lines.rewritten("Keeping the originals", _of_changed_pairs, span=span)
            originals = _spelled_out(table, changed.in_order("Keeping the originals", _by_cell))
    return dataclasses.replace(table, lines=lines, originals=originals)


def unsettled(log: TableLines) -> TableLines:
    """The inverse of `settled`: a log's lines as they were read, grouped `by_pair`."""
    if log.originals is None:
        return log.by_pair()
    both = _with_originals(log).by_pair()
    return dataclasses.replace(both, lines=both.lines.rewritten(_LABEL, _as_read), originals=None)


def originals_of(log: TableLines) -> TableLines | None:
    """A log's `originals`, as a table of their own."""
    return None if log.originals is None else _read_back(log.originals, log.lines.space)


def _read_after(old: TableLines, new: TableLines) -> TableLines:
    """The new table, as if it had been read in one run with the old one."""
    last = 0
    if old.is_ordered:
        every_line = old.lines + old.guests.lines if old.guests else old.lines
        last = max(every_line.map(_LABEL, _last_position))
    lines = new.lines.changed(moved, exports=1, positions=last)
    return dataclasses.replace(new, lines=lines, guests=new.guests and new.guests.moved(1, last))


def _last_position(lines: Array) -> int:
    return int(lines["position"].max(initial=0))


def _count_new(lines: Array) -> tuple[int, int]:
    """The numbers of new lines, and of the returns among them."""
    values = lines["value"][lines["export"] != _OLD]
    return len(values), int((values < 0).sum())


def _without_known_values(both: TableLines, old_lines: int) -> TableLines:
    """Real values, without the new lines whose pair had that very value in the old ones."""
    lines = both.lines.rewritten(_LABEL, _without_known)
    if len(lines) == old_lines:
        raise EmptyInputError("The model has all these values already.")
    if known := len(both.lines) - len(lines):
        logger.info("The model has %s of the values already.", f"{known:,}")
    return both.with_lines(lines)


def _without_known(lines: Array) -> Array:
    order = order_of(lines, lines["value"])  # which leaves a value's old lines before its new ones
    ordered = lines.take(order)
    is_new_pair = np.diff(codes_of(ordered), prepend=-1) != 0
    is_first = is_new_pair | (np.diff(ordered["value"], prepend=0) != 0)
    is_old_value = (ordered["export"][is_first] == _OLD)[np.cumsum(is_first) - 1]
    return np.delete(lines, order[is_old_value & (ordered["export"] != _OLD)])


def _refuse_if_cumulative(both: Pieces, old_lines: int, new_lines: int) -> None:
    """Stops if the new lines are the whole table again, with more in it."""
    if new_lines < _NEARLY_ALL * old_lines or old_lines < _FEWEST_ALIKE:
        return
    pairs, not_smaller, alike = np.sum(list(both.map(_LABEL, _compare_sums)), axis=0)
    if not_smaller / pairs >= _NEARLY_ALL and alike / pairs > 0.5:
        raise InputError(
            "The new table has nearly all of the model's counts again, and would double them. "
            "Train on it alone, or give --no-overlap if they did all happen again."
        )


def _compare_sums(lines: Array) -> tuple[int, int, int]:
    """The numbers of old pairs: all, those whose new sum is no smaller, and those with the same."""
    _, ids = np.unique(codes_of(lines), return_inverse=True)
    is_old = lines["export"] == _OLD
    old = np.bincount(ids, lines["value"] * is_old)
    new = np.bincount(ids, lines["value"] * ~is_old)
    gains = (new - old)[old > 0]
    return len(gains), int((gains >= 0).sum()), int((gains == 0).sum())


def _with_originals(log: TableLines) -> TableLines:
    """A log with its originals among its lines, for `_as_read`."""
    originals = originals_of(log)
    if originals is None:
        return log
    marked = originals.lines.changed(moved, exports=_ORIGINAL)
    return appended(log, originals.with_lines(marked))


def _as_read(lines: Array) -> Array:
    """A pair's originals take the place of its old lines."""
    is_replaced = is_of_same_pair(lines, lines["export"] == _ORIGINAL) & (lines["export"] == _OLD)
    lines = lines.compress(~is_replaced)
    lines["export"] = np.maximum(lines["export"], _OLD)
    return lines


def _of_changed_pairs(lines: Array, span: tuple[float, float]) -> Array:
    """The lines of the pairs that have a return, or a time outside the `span`."""
    is_stray = (lines["time"] < span[0]) | (lines["time"] > span[1])
    return lines.compress(is_of_same_pair(lines, is_stray | (lines["value"] < 0)))


def _by_cell(lines: Array) -> Array:
    return lines.take(order_of(lines))


def _spelled_out(table: TableLines, lines: Pieces) -> Array:
    """Some lines with their keys in UTF-8, as a cancelled pair may have none in a model."""
    used = {side: np.empty(0, np.int32) for side in _SIDES}
    for piece in lines.read("Keeping the originals"):
        used = {side: np.union1d(ids, piece[side]) for side, ids in used.items()}
    keys = {"row": table.row_keys, "column": table.column_keys}
    spellings = {
        side: np.array([keys[side][position].encode() for position in ids.tolist()])
        for side, ids in used.items()
    }
    fields = [(side, spellings[side].dtype) for side in _SIDES]
    dtype = np.dtype([*fields, *((name, STEP[name]) for name in _NUMBERS)])

    def spelled(piece: Array) -> Array:
        originals = np.empty(len(piece), dtype)
        for side in _SIDES:
            originals[side] = spellings[side][np.searchsorted(used[side], piece[side])]
        for name in _NUMBERS:
            originals[name] = piece[name]
        return originals

    return paging.joined(map(spelled, lines.read("Keeping the originals")))


def _read_back(originals: Array, space: Space) -> TableLines:
    """The inverse of `_spelled_out`."""
    spellings = {side: np.empty(0, originals.dtype[side]) for side in _SIDES}
    for part in in_parts(originals):
        spellings = {side: np.union1d(keys, part[side]) for side, keys in spellings.items()}

    def numbered() -> Iterator[Array]:
        for part in in_parts(originals):
            steps = np.zeros(len(part), STEP)
            for side in _SIDES:
                steps[side] = np.searchsorted(spellings[side], part[side])
            for name in set(_NUMBERS) & set(part.dtype.names or ()):  # a release had fewer
                steps[name] = part[name]
            yield steps

    rows, columns = (np.char.decode(spellings[side], "utf-8").tolist() for side in _SIDES)
    return TableLines(rows, columns, pieces_of(numbered(), space), is_dated=True)
