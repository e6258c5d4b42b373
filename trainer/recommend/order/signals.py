"""The signals whose weighted sum is a column's score as the next event.

Beside those of `SIGNALS`, there are a column's `Transitions.levels` and its `MATCH`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from trainer.model import ops

MATCH = "match"
"""The cosine of a context's direction with the vector of what comes before a column."""

SAME = "same"
"""The kind of link that leads from each column to itself alone. It is not stored."""


def _any(sums: Any) -> Any:
    return ops.minimum(sums, 1.0)


class Signal(NamedTuple):
    """The sum of the links that lead from a context's events to a column, squashed.

    Attributes:
        weighing: the name of the events' weights in a `Context`.
        kind: that of the links.
        squash: maps 0 to 0.
    """

    weighing: str
    kind: str
    squash: Callable[[Any], Any] = ops.log1p


SIGNALS = {
    "next": Signal("last", "next"),
    "chain": Signal("last", "chain"),
    "soon_after": Signal("quick", "after"),
    "after": Signal("recent", "after"),
    "before": Signal("recent", "before"),
    "later": Signal("recent", "later"),
    "visit": Signal("visit", "same_visit"),
    "taste": Signal("taste", "same_row"),
    "kinship": Signal("recent", "kinship"),
    "new_kinship": Signal("recent", "new_kinship"),
    "again": Signal("last", SAME),
    "lately": Signal("recent", SAME, ops.sqrt),
    "in_visit": Signal("whole visit", SAME, _any),
    "had": Signal("whole past", SAME, _any),
    "times": Signal("whole past", SAME),
}
