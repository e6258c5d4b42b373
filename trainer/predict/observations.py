"""What the training data held for some pairs, as far as the model knows."""

import numpy as np

from trainer.counting.cells import codes_of, make_cells
from trainer.model import ops
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.record import Record
from trainer.model.side import Side


def observed_values(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The `[pairs]` values of the cells at these positions, or NaN where that is not known.

    A count is 0 only if the data is known to lack the pair. A real value that was observed several
    times is their mean.
    """
    # The counts of a key that was carried over from an earlier model stayed with that model.
    carried = model.config[Carried]
    is_carried = _is_carried(model.rows, rows, carried.rows)
    is_carried |= _is_carried(model.columns, columns, carried.columns)
    return np.where(is_carried, np.nan, _stored_values(model, rows, columns))


def _is_carried(side: Side, positions: np.ndarray, carried: slice) -> np.ndarray:
    """Rows that are folded in may stand in the same places, but they have cells."""
    is_within = (carried.start <= positions) & (positions < carried.stop)
    return is_within & (side.frequencies[positions] == 0)


def _stored_values(model: Factorization, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if model.strongest is not None:
        # A text keeps the lower triangle, and of that only the counts above a floor.
        is_complete = not model.strongest.floor[0]
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
        return _look_up(model.strongest.cells, rows, columns, 0.0 if is_complete else np.nan)
    if model.seen is None:
        return np.full(len(rows), np.nan)
    if_absent = model.specification.kind.absent_value
    return _look_up(_cells_of_rows(model, np.unique(rows)), rows, columns, if_absent)


def _cells_of_rows(model: Factorization, rows: np.ndarray) -> np.ndarray:
    """The filled cells of some rows of a table. Without the model's data, the values are NaN."""
    assert model.seen is not None
    starts, columns = model.seen
    owners, places = ops.spans(starts, rows)
    record = model.part_at_hand(Record)
    values = record.values[places] if record else np.full(len(places), np.nan)
    return make_cells(rows[owners], columns[places], values)


def _look_up(
    cells: np.ndarray, rows: np.ndarray, columns: np.ndarray, if_absent: float
) -> np.ndarray:
    """Each pair's mean value among `cells`, or `if_absent`."""
    codes, inverse = np.unique_inverse(codes_of(cells))
    means = np.bincount(inverse, cells["value"]) / np.bincount(inverse)
    wanted = codes_of(make_cells(rows, columns, np.zeros(len(rows))))
    places = np.searchsorted(codes, wanted)
    is_found = np.append(codes, -1)[places] == wanted
    return np.where(is_found, np.append(means, np.nan)[places], if_absent)
