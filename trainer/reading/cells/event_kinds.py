"""Weighs a value column that holds words, such as `view` and `buy`."""

import collections
import shlex
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.event_weights import normalize_kind
from trainer.errors import InputError
from trainer.reading.cells.fields import map_distinct, matches
from trainer.reading.cells.missing import is_missing_category
from trainer.reading.report import shown

# A column with more distinct words than this holds something else than kinds of event.
_MOST_KINDS = 50
_SHOWN_KINDS = 12


class EventKinds:
    """Gives a table's kinds of event their weights, and tallies the words that have none.

    Args:
        weights: by `normalize_kind`; empty if the user gave none.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights
        self._lines_by_word: collections.Counter[str] = collections.Counter()

    def weigh(self, kinds: pa.Array) -> np.ndarray:
        """Returns the `[kinds]` weights of some strings; NaN for one that has none."""
        weights = map_distinct(self._weight_of, kinds)
        self._tally(kinds.filter(np.isnan(weights)))
        return weights

    def note(self, cells: pa.Array) -> None:
        """Takes some strings that stand in place of numbers."""
        self._tally(cells.filter(matches(cells, r"^\s*\pL\D*$")))

    def check(self, name: str, lines: int) -> None:
        """Refuses a kind without a weight, once all the `lines` of the table `name` are read."""
        words = self._lines_by_word
        commonest = [word for word, _ in words.most_common(_SHOWN_KINDS)]
        listing = ", ".join(f"{shown(word)} ({words[word]:,})" for word in commonest)
        if len(words) > len(commonest):
            listing += " and others"
        if self.weights and words:
            raise InputError(
                f"{name} has kinds of event that --events gives no weight: {listing}. Add each, "
                f"as in {shlex.quote(commonest[0] + '=1')}; a weight of 0 ignores a kind."
            )
        if len(words) <= _MOST_KINDS and words.total() > lines / 2:
            example = shlex.quote(",".join(f"{word}=1" for word in commonest))
            raise InputError(
                f"The values of {name} are words, not numbers: {listing}. If they are kinds of "
                f"event, weigh each, as in --events {example}. If not, pick other --columns, or "
                "give --input baskets."
            )

    def _weight_of(self, cell: str) -> float:
        kind = normalize_kind(cell)
        return self.weights.get(kind, self.weights.get(kind.removesuffix(".0"), np.nan))

    def _tally(self, cells: pa.Array) -> None:
        if len(self._lines_by_word) > _MOST_KINDS:
            return
        for entry in pc.value_counts(cells).to_pylist():
            if not is_missing_category(entry["values"]):
                self._lines_by_word[normalize_kind(entry["values"])] += entry["counts"]
