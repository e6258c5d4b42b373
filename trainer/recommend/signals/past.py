"""The signals that follow from the columns that a row has had."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from trainer.counting import paging
from trainer.counting.cells import codes_of
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.reading.table import DAY
from trainer.recommend.signals.blend import Blend
from trainer.recommend.signals.stored import Links, past_values

REPEAT_SIGNALS = ("times", "lately", "just")
"""A row's events with a column: all, those within about a half-life, and the very last ones."""

# The half-life of `just`, as a share of that of `lately`.
_JUST = 1 / 6
_STEPS_IN_A_HORIZON = 4
# A row whose past has faded is rare in the future, but not impossible.
_LEAST_ACTIVITY = 0.1
# Every column counts as selling at least this share of what an average one sells.
_LEAST_SHARE = 0.05
# A query for fewer rows is answered before numba would have been imported.
_FEWEST_COMPILED_ROWS = 32


@dataclasses.dataclass(frozen=True)
class Past:
    """The `n` filled cells of some rows, as arrays or as tensors.

    Attributes:
        count: the number of rows.
        owners: `[n]`, each cell's row, counted from 0.
        columns: `[n]`, each cell's column.
        parameters: `[n]` arrays by name: `weight` and, in a log, the `REPEAT_SIGNALS`.
    """

    count: Any
    owners: Any
    columns: Any
    parameters: Mapping[str, Any]

    def without_repeats(self) -> Self:
        """Without the `REPEAT_SIGNALS`, which only the scores of the rows' own columns need."""
        kept = {
            name: array for name, array in self.parameters.items() if name not in REPEAT_SIGNALS
        }
        return dataclasses.replace(self, parameters=kept)

    def signals(self, links: Mapping[str, Links], width: int) -> dict[str, Any]:
        """The `[count, width]` signals of these rows with every column, by name.

        A signal is 0 for a column that nothing in the row's past leads to.
        """
        shape = self.count, width
        signals = {kind: self._follow(links[kind], shape) for kind in links}
        for name in REPEAT_SIGNALS:
            if name in self.parameters:
                signals[name] = ops.spread(self.owners, self.columns, self.parameters[name], shape)
        return signals

    def _follow(self, links: Links, shape: tuple[Any, int]) -> Any:
        """`[count, width]`: `log1p` of the weighted links from a row's columns to each column."""
        cells = self.owners, self.columns, self.parameters["weight"]
        if not isinstance(self.owners, np.ndarray) or self.count < _FEWEST_COMPILED_ROWS:
            return ops.log1p(ops.sparse_product(*cells, links, shape))
        from trainer.recommend.signals.following import follow_links

        sums = follow_links(*cells, links, shape)
        sums += 1  # most processors have a vectorized `log` in NumPy, and no such `log1p`
        return np.log(sums, out=sums)

    def taste(self, factors: Any) -> Any:
        """`[count, dim]`: each row's weighted sum of its columns' `[columns, dim]` factors."""
        weighted = ops.take(factors, self.columns) * self.parameters["weight"][:, None]
        return ops.sums_by(weighted, self.owners, self.count)


def past_of(model: Factorization, rows: np.ndarray) -> Past:
    """The past of a model's rows at these positions."""
    assert model.seen is not None
    starts, columns = model.seen
    owners, places = ops.spans(starts, rows)
    values = {name: paging.take(array, places) for name, array in past_values(model).items()}
    return Past(len(rows), owners, paging.take(columns, places), values)


def cell_weights(owners: Any, values: Any, count: Any, freshness: Any = 1.0) -> Any:
    """How much each cell says of its row's taste: more if it is large, or recent.

    Args:
        owners, values: `[n]` arrays or tensors, each cell's row and its positive value.
        count: the number of rows.
        freshness: `[n]`, from 0 for a cell that has faded to 1 for a recent one.
    """
    sizes = ops.log1p(values)
    ones = 0 * values + 1
    cells_by_row = ops.maximum(ops.sums_by(ones, owners, count), 1.0)
    mean_sizes = ops.sums_by(sizes, owners, count) / cells_by_row
    weights = freshness * ops.sqrt(sizes / ops.take(mean_sizes, owners))
    totals = ops.maximum(ops.sums_by(weights, owners, count), 1.0)
    return weights / ops.take(ops.sqrt(totals), owners)


def summarize_past(
    cells: np.ndarray, events: np.ndarray | None, count: int, blend: Blend
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Computes what a model keeps of the past of `count` rows.

    Args:
        cells: their distinct filled cells, in order.
        events: in a log, the events of those cells, in the same order.

    Returns:
        The `[cells]` arrays of a `StoredPast`, and the rows' `[count]` signals, both by name.
    """
    rows, values = cells["row"], cells["value"]
    of_rows = {"breadth": np.log1p(np.bincount(rows, minlength=count))}
    if events is None or blend.half_life is None:
        of_cells = {"weight": cell_weights(rows, values, count)}
        return _as_float32(of_cells), _as_float32(of_rows)

    starts_a_cell = np.diff(codes_of(events), prepend=-1) != 0
    cell_of_event = np.cumsum(starts_a_cell) - 1
    ages = _ages(events, blend)
    lately = np.bincount(cell_of_event, np.exp2(-ages / blend.half_life))
    just = np.bincount(cell_of_event, np.exp2(-ages / (blend.half_life * _JUST)))
    of_cells = {
        "times": np.log1p(np.bincount(cell_of_event)),
        "lately": np.log1p(lately),
        "just": np.log1p(just),
        "weight": cell_weights(rows, values, count, freshness=np.minimum(lately, 1)),
    }
    of_rows["activity"] = np.log(_LEAST_ACTIVITY + np.bincount(rows, lately, count))
    return _as_float32(of_cells), _as_float32(of_rows)


def faded(events: np.ndarray, blend: Blend, half_life: float) -> np.ndarray:
    """The share of each event that is left at `blend.now`, with a `half_life` in days."""
    return np.exp2(-_ages(events, blend) / half_life)


def _ages(events: np.ndarray, blend: Blend) -> np.ndarray:
    """The days from each event to `blend.now`, rounded if the blend has a `time_step`."""
    ages = np.maximum(blend.now - events["time"], 0) / DAY
    return blend.time_step * _middles_of_spans(ages / blend.time_step) if blend.time_step else ages


def time_step_of(blend: Blend) -> float:
    """The finest step of time, in days, that the signals of a log's blend need to tell apart."""
    return min(days for days in (blend.horizon, blend.half_life) if days) / _STEPS_IN_A_HORIZON


def _middles_of_spans(ages: np.ndarray) -> np.ndarray:
    """Rounds ages to the middles of the spans between 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on.

    A model is shipped, and the faded weight of a pair's only event would give away its exact time.
    """
    widths = np.exp2(np.floor(np.log2(np.maximum(ages, 2))) - 1)
    return (np.floor(ages / widths) + 0.5) * widths


def log_shares(amounts: np.ndarray) -> np.ndarray:
    """The logarithm of each amount over their mean, which a sample of the rows leaves as it is."""
    return np.log(amounts / max(amounts.mean(), 1e-300) + _LEAST_SHARE).astype(np.float32)


def _as_float32(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in arrays.items()}
