"""Draws the cells that the signals' weights are fitted to.

They are all the test cells of some rows, and a sample of those rows' empty cells. An empty cell is
more likely to be drawn where its score is likely to be high.
"""

import dataclasses

import numpy as np

from trainer.counting.cells import codes_of, make_cells
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.recommend.signals.past import past_of
from trainer.recommend.signals.stored import links_of
from trainer.recommend.tuning.splits import Validation

# These bound the rows that are drawn from, by all their cells and by their filled cells. With
# half of the shop's rows, its NDCG@10 with repeats differed by 0.007 from one draw to the next.
_MOST_CELLS = 2**25
_MOST_FILLED = 400_000
# About this many empty cells are drawn.
_DRAWS = 80_000
# Baskets get this share of `_MOST_CELLS` and of `_DRAWS`.
_BASKET_EFFORT = 1 / 2
_SCORES_AT_ONCE = 2**20
# Cells are drawn by the softmax of a rough score, in which each link has this weight.
_LINK_WEIGHT = 0.7
_INVERSE_TEMPERATURE = 0.7
# A cell counts by its probability of being drawn, to this power. At 0 the fit is of all cells
# alike, and spends itself on those that no list would show.
_EMPHASIS = 0.4


@dataclasses.dataclass(frozen=True)
class Cases:
    """The `n` cells of a regression.

    Attributes:
        rows, columns: `[n]` positions.
        filled: `[n]`, whether each is filled in the test.
        weights: `[n]`, how much each counts.
        groups: for each group of `Weights`, whether each of the `[n]` cells belongs to it.
    """

    rows: np.ndarray
    columns: np.ndarray
    filled: np.ndarray
    weights: np.ndarray
    groups: dict[str, np.ndarray]


def row_cases(model: Factorization, split: Validation) -> Cases:
    """The cases for the rows of a model with signals. In a log, they include a row's own cells."""
    rows = _choose_rows(model, model, _MOST_CELLS)
    seen, tested = _seen_and_tested(model, split, rows)
    if split.horizon:
        drawn = _draw(model, rows, np.union1d(tested, seen), split.hidden, _DRAWS)
    else:
        drawn = _without(_draw(model, rows, tested, split.hidden, _DRAWS), seen)
    return _as_cases(drawn, seen, tested, model, split.hidden)


def basket_cases(baskets: Factorization, trained: Factorization, split: Validation) -> Cases:
    """The cases for `baskets`, each of which stands for the same row of `trained`."""
    rows = _choose_rows(baskets, trained, int(_BASKET_EFFORT * _MOST_CELLS))
    seen, tested = _seen_and_tested(trained, split, rows)
    drawn = _draw(baskets, rows, tested, split.hidden, _BASKET_EFFORT * _DRAWS)
    return _as_cases(_without(drawn, seen), seen, tested, trained, split.hidden)


def _choose_rows(model: Factorization, trained: Factorization, most_cells: int) -> np.ndarray:
    """As many random rows of `model` as the bounds allow, of those with cells in `trained`."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(trained.rows.frequencies))
    filled_so_far = np.cumsum(model.rows.frequencies[shuffled])
    most_by_filled = int(np.searchsorted(filled_so_far, _MOST_FILLED))
    most_by_cells = most_cells // len(model.columns)
    return np.sort(shuffled[: 1 + min(most_by_filled, most_by_cells)])


def _seen_and_tested(
    trained: Factorization, split: Validation, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The codes of these rows' training cells, and the sorted codes of their test cells."""
    past = past_of(trained, rows)
    seen = rows[past.owners] << 32 | past.columns
    test = split.test.all_cells()
    tested = np.unique(codes_of(test[np.isin(test["row"], rows)]))
    return seen, tested


def _without(cells: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return cells[~np.isin(codes_of(cells), codes)]


def _draw(
    model: Factorization, rows: np.ndarray, certain: np.ndarray, hidden: np.ndarray, draws: float
) -> np.ndarray:
    """Draws cells of some rows. A cell's value is its weight.

    Args:
        certain: the sorted codes of the cells that must be drawn.
        hidden: `[columns]`, whether each stands for a new one. These get draws of their own.
        draws: about how many other cells to draw.
    """
    random = np.random.default_rng(1)
    width = len(model.columns)
    all_columns = model.columns.encode(slice(None))
    draws_per_row = max(draws / len(rows), 1)
    batch_size = max(1, _SCORES_AT_ONCE // width)
    drawn = []
    for batch in np.split(rows, range(batch_size, len(rows), batch_size)):
        cells = model.specification.scorer.grid(model.rows.encode(batch), all_columns, {})
        links = past_of(model, batch).without_repeats().signals(links_of(model), width)
        probabilities = _draw_probabilities(cells.paired(links), draws_per_row)
        probabilities[:, hidden] += min(1, draws_per_row / 2 / max(1, hidden.sum()))

        is_certain = _as_grid(certain, batch, width)
        is_drawn = is_certain | (random.random(probabilities.shape, np.float32) < probabilities)
        owners, columns = np.divmod(np.flatnonzero(is_drawn), width)
        probability = np.clip(probabilities[owners, columns], 1e-9, 1)
        true_probability = np.where(is_certain[owners, columns], 1, probability)
        drawn.append(make_cells(batch[owners], columns, probability**_EMPHASIS / true_probability))
    return np.concatenate(drawn)


def _draw_probabilities(cells: Cells, draws_per_row: float) -> np.ndarray:
    """`[rows, columns]`. Each row sums to `draws_per_row`, so an entry may exceed 1."""
    rough_scores = cells.products + cells.column["bias"]
    for link in cells.pair.values():
        rough_scores += _LINK_WEIGHT * link
    below_best = rough_scores - rough_scores.max(axis=1, keepdims=True)
    odds = np.exp(_INVERSE_TEMPERATURE * below_best)
    return odds * (draws_per_row / odds.sum(axis=1, keepdims=True))


def _as_grid(codes: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
    """`[rows, width]`: whether each cell of these sorted rows is among the sorted `codes`."""
    start, stop = np.searchsorted(codes, [rows[0] << 32, (rows[-1] + 1) << 32])
    codes = codes[start:stop]
    grid = np.zeros((len(rows), width), bool)
    grid[np.searchsorted(rows, codes >> 32), codes & 0xFFFFFFFF] = True
    return grid


def _as_cases(
    drawn: np.ndarray,
    seen: np.ndarray,
    tested: np.ndarray,
    trained: Factorization,
    hidden: np.ndarray,
) -> Cases:
    """Groups and weighs the drawn cells whose columns were trained on, or hidden on purpose."""
    is_judged = (trained.columns.frequencies > 0) | hidden
    drawn = drawn[is_judged[drawn["column"]]]
    is_seen = np.isin(codes_of(drawn), seen)
    is_filled = np.isin(codes_of(drawn), tested)
    is_new = hidden[drawn["column"]]
    groups = {"other": ~is_new & ~is_seen, "own": is_seen, "new": is_new}

    weights = np.where(is_seen, 1, drawn["value"])
    for members in groups.values():  # against the prior, a test cell counts once on average
        if (members & is_filled).any():
            weights[members] /= weights[members & is_filled].mean()
    return Cases(drawn["row"], drawn["column"], is_filled, weights, groups)
