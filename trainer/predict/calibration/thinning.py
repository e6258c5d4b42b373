"""Makes keys with few cells, for a table whose validation has too few of them.

A dense table has no row with one cell, but its model may be asked about one that was folded in. So
some keys are fitted again to a few of their cells, and tested on their unseen ones.
"""

import dataclasses

import numpy as np

from trainer.counting.cells import make_cells
from trainer.model.factorization import Factorization, as_lists
from trainer.model.folding.fitter import RowFitter
from trainer.predict.calibration.knots import knots_of_cells, weights_of_cells
from trainer.predict.calibration.validation import Fold, Validation, numbered_side, some_keys

# A knot without validation cells gets this many thinned keys. One with this many cells gets none,
# as keys that are sparse by nature differ from thinned ones.
_KEYS_PER_KNOT = 100
# The errors of one key go together, so each is tested on only a few cells.
_TESTS_PER_KEY = 4
# Keys with more cells than this are slow to fit, and their errors hardly change any more.
_MOST_KEPT = 27
# Further steps of the search move a key by far less than its error.
_SEARCH_STEPS = 15
# About this many columns stand for all those that a thinned row of counts lacks.
_EMPTY_COLUMNS = 300


def thinned(fold: Fold, natural: Validation) -> list[Validation]:
    """Thinned rows, and thinned columns, at the numbers of cells that `natural` lacks."""
    rows = _thinned_rows(fold, natural)
    other_way = Fold(_transposed(fold.validation), _swapped(fold.training), fold.is_dated)
    columns = _thinned_rows(other_way, _transposed(natural))
    return [*rows, *map(_transposed, columns)]


def _thinned_rows(fold: Fold, natural: Validation) -> list[Validation]:
    """Their validation, or nothing if none is needed."""
    model, unseen = fold.validation.model, fold.validation.cells
    # A new row's cells are in columns that the model knows.
    unseen = unseen[model.columns.trained_cells(unseen["column"]) > 0]
    random = np.random.default_rng(0)
    unseen_by_row = _CellsByRow(unseen, len(model.rows))
    seen_by_row = _CellsByRow(fold.training, len(model.rows))
    row_sizes = model.rows.trained_cells(unseen["row"])

    given, tested = [], []
    for kept, wanted in _shortfalls(natural).items():
        candidates = unseen["row"][row_sizes > kept]
        for row in random.permutation(candidates)[:wanted]:
            fresh = random.permutation(unseen_by_row.of(row))
            test_count = min(_TESTS_PER_KEY, len(fresh) - kept if len(fresh) > kept else len(fresh))
            # The columns have been fitted to the seen cells, so those say too much, and come last.
            spare = fresh[:0] if fold.is_dated else fresh[test_count:]
            seen = random.permutation(seen_by_row.of(row))
            given.append(np.concatenate([spare, seen])[:kept])
            tested.append(fresh[:test_count])
    if not given:
        return []
    return [Validation(_folded_in(model, given, fold.is_dated), _renumbered(tested))]


def _shortfalls(natural: Validation) -> dict[int, int]:
    """How many thinned rows each knot needs, by the cells of its rows."""
    row_cells = natural.model.rows.trained_cells(natural.cells["row"])
    knots = knots_of_cells(row_cells.max())
    supports = weights_of_cells(row_cells, knots).sum(axis=0)
    most = min(_KEYS_PER_KNOT, len(row_cells) / 10)  # they must not drown a small table's cells
    missing_shares = np.maximum(1 - supports / most, 0)
    return {
        int(knot): round(most * share**2)
        for knot, share in zip(knots, missing_shares, strict=True)
        if knot <= min(_MOST_KEPT, np.median(row_cells))
    }


class _CellsByRow:
    def __init__(self, cells: np.ndarray, count: int) -> None:
        self._starts, self._cells = as_lists(cells["row"], cells, count)

    def of(self, row: int) -> np.ndarray:
        return self._cells[self._starts[row] : self._starts[row + 1]]


def _renumbered(cells_by_row: list[np.ndarray]) -> np.ndarray:
    """All the cells, in rows that are counted from 0."""
    cells = np.concatenate(cells_by_row)
    cells["row"] = np.repeat(np.arange(len(cells_by_row)), list(map(len, cells_by_row)))
    return cells


def _folded_in(model: Factorization, given: list[np.ndarray], is_dated: bool) -> Factorization:
    """The model with new rows in place of its own, each of which has some `given` cells."""
    cells = _renumbered(given)
    sizes = np.array(list(map(len, given)))
    reduced, cells["column"] = _with_fewer_columns(model, cells["column"])
    fitter = RowFitter(reduced, is_dated, _SEARCH_STEPS)
    extras = fitter.fit(cells, np.append(0, np.cumsum(sizes)))
    # The most probable bias of a row of counts without any would be minus infinity.
    biases = np.where(sizes > 0, extras.pop("bias"), np.median(model.rows.biases))
    rows = numbered_side(extras.pop("factors"), biases, sizes, extras)
    return dataclasses.replace(model, rows=rows)


def _with_fewer_columns(
    model: Factorization, columns: np.ndarray
) -> tuple[Factorization, np.ndarray]:
    """The model with these columns and a sample of the rest, and their new positions.

    The biases of the sample are raised, so that its empty cells cost what all of them would.
    """
    used, positions = np.unique_inverse(columns)
    rest = np.setdiff1d(np.arange(len(model.columns)), used)
    step = 1 + len(rest) // _EMPTY_COLUMNS
    side = some_keys(model.columns, np.concatenate([used, rest[step // 2 :: step]]))
    side.biases[len(used) :] += np.log(step)
    return dataclasses.replace(model, columns=side), positions


def _transposed(validation: Validation) -> Validation:
    model = validation.model
    transposed = Factorization(model.columns, model.rows, model.specification)
    return Validation(transposed, _swapped(validation.cells))


def _swapped(cells: np.ndarray) -> np.ndarray:
    return make_cells(cells["column"], cells["row"], cells["value"])
