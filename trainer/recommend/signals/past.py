"""The signals that follow from what some rows have had. For arrays and tensors alike."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from trainer.counting.cells import codes_of
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.parts import Part
from trainer.reading.table import DAY
from trainer.recommend.signals.blend import Blend

OWN = ("times", "lately", "just")
"""A row's events with a column: all, those within about a half-life, and the very last ones."""

_JUST = 1 / 6  # of the half-life
# A row whose past has faded is rare in the future, but not impossible.
_LEAST_ACTIVITY = 0.1
_LEAST_SHARE = 0.05  # of an average column's


class Links(NamedTuple):
    """Column `j` leads to `columns[starts[j]:starts[j + 1]]`, with those `weights`."""

    starts: Any
    columns: Any
    weights: Any


@dataclasses.dataclass(frozen=True)
class StoredLinks(Part):
    """A model's links between columns, by their kind."""

    prefix = "links"

    by_kind: dict[str, Links]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{kind}.{field}": array
            for kind, links in self.by_kind.items()
            for field, array in links._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        by_kind = {}
        for kind in dict.fromkeys(name.partition(".")[0] for name in arrays):
            by_kind[kind] = Links(*(arrays[f"{kind}.{field}"] for field in Links._fields))
        return cls(by_kind)


@dataclasses.dataclass(frozen=True)
class StoredPast(Part):
    """What a model knows of each cell in `seen`: its `weight` and, in a log, those of `OWN`."""

    prefix = "past"

    by_name: dict[str, np.ndarray]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.by_name

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(dict(arrays))


@dataclasses.dataclass(frozen=True)
class Past:
    """The filled cells of `count` rows: their `owners` from 0, `columns`, and `numbers` by name."""

    count: Any
    owners: Any
    columns: Any
    numbers: Mapping[str, Any]

    def signals(self, links: Mapping[str, Links], width: int) -> dict[str, Any]:
        """`[count, width]` each. They are 0 for a column that nothing in the past leads to."""
        cells, shape = (self.owners, self.columns), (self.count, width)
        signals = {
            name: ops.log1p(ops.sparse_product(*cells, self.numbers["weight"], own, shape))
            for name, own in links.items()
        }
        own = {name: self.numbers[name] for name in OWN if name in self.numbers}
        return signals | {name: ops.spread(*cells, x, shape) for name, x in own.items()}

    def taste(self, factors: Any) -> Any:
        """`[count, dim]`: the weighted sum of these columns' `factors`."""
        weighted = ops.take(factors, self.columns) * self.numbers["weight"][:, None]
        return ops.sums_by(weighted, self.owners, self.count)


def links_of(model: Factorization) -> dict[str, Links]:
    """By their kind. A model without signals has none."""
    stored = model.part(StoredLinks)
    return stored.by_kind if stored else {}


def past_values(model: Factorization) -> dict[str, np.ndarray]:
    """Those of `StoredPast`. A model without signals has none."""
    stored = model.part(StoredPast)
    return stored.by_name if stored else {}


def past_of(model: Factorization, rows: np.ndarray, own: bool = True) -> Past:
    """Of the rows at some positions. Without `own`, it says nothing of repeats."""
    assert model.seen is not None
    owners, places = ops.spans(model.seen[0], rows)
    numbers = {name: x[places] for name, x in past_values(model).items() if own or name == "weight"}
    return Past(len(rows), owners, model.seen[1][places], numbers)


def weigh(owners: Any, values: Any, count: Any, freshness: Any = 1.0) -> Any:
    """How much each of a row's columns says of its taste: more if it is large, or recent."""
    sizes, ones = ops.log1p(values), 0 * values + 1
    mean = ops.sums_by(sizes, owners, count) / ops.maximum(ops.sums_by(ones, owners, count), 1.0)
    weights = freshness * ops.sqrt(sizes / ops.take(mean, owners))
    totals = ops.maximum(ops.sums_by(weights, owners, count), 1.0)
    return weights / ops.take(ops.sqrt(totals), owners)


def recall(
    cells: np.ndarray, events: np.ndarray | None, count: int, blend: Blend
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The numbers of each of some rows' `cells`, and of each row. Both are in the cells' order."""
    rows, values = cells["row"], cells["value"]
    of_rows = {"breadth": np.log1p(np.bincount(rows, minlength=count))}
    if events is None or blend.half_life is None:
        of_cells = {"weight": weigh(rows, values, count)}
    else:
        places = np.cumsum(np.diff(codes_of(events), prepend=-1) != 0) - 1
        lately, just = (
            np.bincount(places, faded(events, blend, blend.half_life * x)) for x in (1, _JUST)
        )
        of_cells = dict(zip(OWN, np.log1p([np.bincount(places), lately, just]), strict=True))
        of_cells["weight"] = weigh(rows, values, count, np.minimum(lately, 1))
        of_rows["activity"] = np.log(_LEAST_ACTIVITY + np.bincount(rows, lately, count))
    of_cells, of_rows = ({n: x.astype("f4") for n, x in own.items()} for own in (of_cells, of_rows))
    return of_cells, of_rows


def faded(events: np.ndarray, blend: Blend, half_life: float) -> np.ndarray:
    """What is left of each event now."""
    return np.exp2(np.minimum(events["time"] - blend.now, 0) / (half_life * DAY))


def relative(amounts: np.ndarray) -> np.ndarray:
    """The logarithm of each column's share, which a sample of the rows leaves as it is."""
    return np.log(amounts / max(amounts.mean(), 1e-300) + _LEAST_SHARE).astype(np.float32)
