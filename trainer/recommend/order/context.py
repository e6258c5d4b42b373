"""What is known of some visitors before their next events, and how much each event counts."""

import dataclasses
from typing import Any, Self

import numpy as np

from trainer.model import ops
from trainer.recommend.order.sequences import Sequences

LONGEST = 1000
"""A context has at most this many of a visitor's latest events."""

# The events that each way of weighing reaches. Longer reaches gained nothing on the validation
# items of Beauty and of the shop, and a request follows the links of every event within them.
_QUICK_REACH = 8
_RECENT_REACH = 20
_VISIT_REACH = 50
_TASTE_REACH = 100


@dataclasses.dataclass(frozen=True)
class Context:
    """The `n` events of some visitors, as arrays or as tensors.

    Attributes:
        count: the number of visitors.
        owners: `[n]`, each event's visitor, counted from 0.
        columns: `[n]`, each event's column.
        weights: `[n]` float32 arrays, by the name of a way to weigh the events. See `of_ages`.
    """

    count: Any
    owners: Any
    columns: Any
    weights: dict[str, Any]

    @classmethod
    def of_ages(cls, count: Any, owners: Any, columns: Any, ages: Any, in_visit: Any) -> Self:
        """Weighs some events.

        Args:
            ages: `[n]` float32, how many of its visitor's events follow each; below `LONGEST`.
            in_visit: `[n]` float32, 1 for the events of a visitor's latest visit, and else 0.
        """

        def within(reach: int) -> Any:
            return ops.minimum(ops.maximum(reach - ages, 0.0), 1.0)

        def evenly(marks: Any) -> Any:
            totals = ops.maximum(ops.sums_by(marks, owners, count), 1.0)
            return marks / ops.take(ops.sqrt(totals), owners)

        weights = {
            "last": within(1),
            "quick": within(_QUICK_REACH) * 0.5**ages,
            "recent": within(_RECENT_REACH) / (1 + ages),
            "visit": evenly(in_visit * within(_VISIT_REACH)),
            "taste": evenly(within(_TASTE_REACH)),
            "whole visit": in_visit,
            "whole past": within(LONGEST),
        }
        return cls(count, owners, columns, weights)

    @classmethod
    def up_to(cls, sequences: Sequences, lasts: np.ndarray) -> Self:
        """The visitors whose latest events are at `[count]` positions, each with its row's past.

        The events of one moment share their weights equally.
        """
        firsts = sequences.row_starts[sequences.rows[lasts]]
        sizes = np.minimum(lasts + 1 - firsts, LONGEST)
        owners = np.repeat(np.arange(len(lasts)), sizes)
        ages = np.cumsum(sizes)[owners] - 1 - np.arange(len(owners))
        events = lasts[owners] - ages
        in_visit = sequences.visits[events] == sequences.visits[lasts][owners]
        marks = ages.astype(np.float32), in_visit.astype(np.float32)
        context = cls.of_ages(len(lasts), owners, sequences.columns[events], *marks)

        opens_moment = sequences.opens_moment[events] | (ages == sizes[owners] - 1)
        if opens_moment.all():
            return context
        moments = np.cumsum(opens_moment) - 1
        shares = 1 / np.bincount(moments)
        shared = {
            name: (np.bincount(moments, weights) * shares).astype(np.float32)[moments]
            for name, weights in context.weights.items()
        }
        return dataclasses.replace(context, weights=shared)

    def direction(self, sources: Any) -> Any:
        """`[count, dim]`: the unit sum of the `[columns, dim]` vectors of the recent events."""
        owners, columns, weights = self.weighed("recent")
        sums = ops.sums_by(ops.take(sources, columns) * weights[:, None], owners, self.count)
        return sums / ops.sqrt(ops.maximum(ops.paired_products(sums, sums), 1e-12))[:, None]

    def weighed(self, name: str) -> tuple[Any, Any, Any]:
        """The owners, columns and weights of the events that one way of weighing counts."""
        weights = self.weights[name]
        counted = ops.nonzero(weights)
        return (
            ops.take(self.owners, counted),
            ops.take(self.columns, counted),
            ops.take(weights, counted),
        )
