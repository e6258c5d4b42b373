"""How well each column was selling at some time."""

from collections.abc import Iterator

import numpy as np

from trainer.recommend.order.sequences import Sequences

# Each signal counts the latest events, as many as this share of the log. Shares, unlike days, hold
# across a pause.
_WINDOWS = {"season": 1 / 8, "trend": 1 / 64}
_LEAST_WINDOW = 100
# Visitors share the demand of the start of their period, which has this share of the log's events.
_PERIOD = 1 / 64


class Demand:
    """The signals of columns that depend on time. A table of sequences has none."""

    def __init__(self, sequences: Sequences, width: int) -> None:
        order = np.argsort(sequences.times, kind="stable")
        self._times, self._columns = sequences.times[order], sequences.columns[order]
        self._windows = _WINDOWS if sequences.is_dated else {}
        self.width = width

    def now(self) -> dict[str, np.ndarray]:
        """The `[width]` signals at the end of the log, by name."""
        return self._before(np.inf)

    def periods(self, times: np.ndarray) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Yields the positions of some of `[n]` times, and the signals from before all of them."""
        length = max(_PERIOD * len(self._times), _LEAST_WINDOW)
        periods = np.searchsorted(self._times, times) // length
        for period in np.unique(periods):
            members = np.flatnonzero(periods == period)
            yield members, self._before(times[members].min())

    def _before(self, time: float) -> dict[str, np.ndarray]:
        stop = int(np.searchsorted(self._times, time))
        signals = {}
        for name, share in self._windows.items():
            start = max(0, stop - max(int(share * len(self._times)), _LEAST_WINDOW))
            if stop:  # a window divides no moment, whose events are in the order of their rows
                start = int(np.searchsorted(self._times, self._times[start]))
            sales = np.bincount(self._columns[start:stop], minlength=self.width)
            signals[name] = np.log1p(sales, dtype=np.float32)
        return signals
