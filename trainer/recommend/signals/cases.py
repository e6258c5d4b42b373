"""Draws the cells that the signals' weights are fitted to."""

import dataclasses

import numpy as np

from trainer.counting.cells import codes_of, make_cells
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells
from trainer.recommend.signals.past import links_of, past_of

# These bound the rows that are drawn from, by their cells and by their filled cells.
_MOST_CELLS, _MOST_FILLED = 2**25, 100_000
_DRAWS, _AT_ONCE = 80_000, 2**20
_SOFTNESS, _OF_LINKS = 0.7, 0.7
# A cell counts by its chance to be drawn, to this power. At 0 the fit is of all cells alike, and
# spends itself on those that no list would show.
_EMPHASIS = 0.4


@dataclasses.dataclass(frozen=True)
class Cases:
    """`[n]` cells. `filled` ones are in the test, and `groups` are those of `Weights`."""

    rows: np.ndarray
    columns: np.ndarray
    filled: np.ndarray
    weights: np.ndarray
    groups: dict[str, np.ndarray]


def draw_cases(
    model: Factorization,
    trained: Factorization,
    test: np.ndarray,
    hidden: np.ndarray,
    repeats: bool,
    effort: float = 1.0,
) -> Cases:
    """All the test cells of some rows, and empty cells drawn where the score is likely to be high.

    Args:
        model: has signals. Its rows are those of `trained`, or baskets that stand for them.
        hidden: the columns that stand for new ones.
        repeats: whether a row's own cells are judged too.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(trained.rows.frequencies))
    affordable = int(np.searchsorted(np.cumsum(model.rows.frequencies[rows]), _MOST_FILLED))
    rows = np.sort(rows[: 1 + min(affordable, int(effort * _MOST_CELLS) // len(model.columns))])
    past = past_of(trained, rows)
    seen, wanted = (
        rows[past.owners] << 32 | past.columns,
        codes_of(test[np.isin(test["row"], rows)]),
    )
    sure = np.union1d(wanted, seen) if repeats else np.unique(wanted)
    drawn = _draw(model, rows, sure, hidden, max(effort * _DRAWS / len(rows), 1))

    is_seen = np.isin(codes_of(drawn), seen)
    is_judged = ((trained.columns.frequencies > 0) | hidden)[drawn["column"]] & (repeats | ~is_seen)
    drawn, is_seen = drawn[is_judged], is_seen[is_judged]
    is_new, filled = hidden[drawn["column"]], np.isin(codes_of(drawn), wanted)
    groups = {"other": ~is_new & ~is_seen, "own": is_seen, "new": is_new}
    weights = np.where(is_seen, 1, drawn["value"])
    for members in groups.values():  # against the prior, a test cell counts once on average
        weights[members] /= weights[members & filled].mean() if (members & filled).any() else 1
    return Cases(drawn["row"], drawn["column"], filled, weights, groups)


def _draw(
    model: Factorization, rows: np.ndarray, sure: np.ndarray, hidden: np.ndarray, each: float
) -> np.ndarray:
    """The `sure` cells and about `each` others a row. A value is the cell's weight."""
    random, width, found = np.random.default_rng(1), len(model.columns), []
    step, columns = max(1, _AT_ONCE // width), model.columns.encode(slice(None))
    for own in np.split(rows, range(step, len(rows), step)):
        cells = model.specification.scorer.grid(model.rows.encode(own), columns, {})
        signals = past_of(model, own, own=False).signals(links_of(model), width)
        chances = _chances(cells.paired(signals), each)
        chances[:, hidden] += min(1, each / 2 / max(1, hidden.sum()))
        is_sure = np.zeros(chances.shape, bool)
        codes = sure[slice(*np.searchsorted(sure, [own[0] << 32, (own[-1] + 1) << 32]))]
        is_sure[np.searchsorted(own, codes >> 32), codes & 0xFFFFFFFF] = True
        is_drawn = is_sure | (random.random(chances.shape, np.float32) < chances)
        i, j = np.divmod(np.flatnonzero(is_drawn), width)
        chance = np.clip(chances[i, j], 1e-9, 1)
        found.append(make_cells(own[i], j, chance**_EMPHASIS / np.where(is_sure[i, j], 1, chance)))
    return np.concatenate(found)


def _chances(cells: Cells, each: float) -> np.ndarray:
    rough = cells.products + cells.column["bias"]
    for signal in cells.pair.values():
        rough += _OF_LINKS * signal
    chances = np.exp(_SOFTNESS * (rough - rough.max(axis=1, keepdims=True)))
    return chances * (each / chances.sum(axis=1, keepdims=True))
