"""Joins neighbouring lines into documents, for a text that does not say what its documents are.

The lines of one speech repeat its topic. If they counted as independent, chance would pass for
change. So a word's uses that lie close together form a run, and its runs lie a gap apart.

The gap is the shortest at which the typical word has not changed. Where lines are independent, that
is none, and the test loses no power. Where most words have changed, it is the longest.

Among a few dozen speeches, a long one holds several of even the longest runs. Still longer ones
would leave too few to test. So the test then also ignores how alike neighbouring runs are.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.usage.sampling import Uses
from trainer.usage.transcript import Transcript

# The gaps that are tried are the smaller period's length over each of these. The last leaves a
# common word about 17 runs there. It and `_SPAN_IN_GAPS` were tuned on the State of the Union
# addresses, in sets of 24 to 237.
_GAPS_PER_PERIOD = (1600, 800, 400, 200, 140, 100, 70, 50)
# A run is at most this many gaps long.
_SPAN_IN_GAPS = 2
# The reaches that are tried next, as multiples of the longest gap. Tuned on sets of 60 addresses.
_REACHES_IN_GAPS = (3, 6)
# Files or rows of so many words on average are whole texts, and no paragraphs or pages.
_WHOLE_TEXT_WORDS = 1000


class Spacing(NamedTuple):
    """How far apart a word's documents are kept, in words.

    Attributes:
        gap: between two runs, or 0 to keep the stored documents.
        reach: runs of one period that begin nearer than this may be alike without any change.
    """

    gap: int
    reach: int = 0


ADJOINING = Spacing(gap=0)


@dataclasses.dataclass(frozen=True)
class Runs:
    """Where the stored documents of two periods lie. Each is a line, a row or a file.

    Attributes:
        offsets: `[documents]`, how many words of its own period come before each.
        is_second: `[documents]`, whether each lies in the second period.
        gaps: those worth trying, in words, from the shortest up.
    """

    offsets: Array
    is_second: Array
    gaps: list[int]

    @classmethod
    def of(cls, text: Transcript, periods: tuple[int, int]) -> Self:
        """Those of a text in which each document follows the one before it."""
        line_lengths = np.diff(np.flatnonzero(text.tokens < 0)) - 1
        lengths = np.bincount(text.documents, line_lengths, len(text.periods)).astype(np.int64)
        offsets = np.zeros_like(lengths)
        totals, means = [], []
        for period in periods:
            is_in_period = (text.periods == period) & (lengths > 0)
            period_lengths = lengths[is_in_period]
            offsets[is_in_period] = np.cumsum(period_lengths) - period_lengths
            totals.append(int(period_lengths.sum()))
            means.append(period_lengths.mean())
        gaps = [min(totals) // divisor for divisor in _GAPS_PER_PERIOD]
        gaps = [gap for gap in gaps if min(means) < min(gap, _WHOLE_TEXT_WORDS)]
        return cls(offsets, text.periods == periods[1], gaps)

    def join(self, uses: Uses, gap: int) -> Uses:
        """The uses with runs for documents, and without those that fall into a gap."""
        if not gap:
            return uses
        firsts = _first_documents(uses.starts, uses.documents, self.offsets, self.is_second, gap)
        return dataclasses.replace(uses, documents=firsts).only(firsts >= 0)

    def choose_spacing(self, test: Callable[[Spacing], Array]) -> Spacing:
        """The narrowest at which the median p-value is that of chance, or else the widest.

        Args:
            test: gives the p-values of a sample of the words, with NaN for one that is too rare.
        """
        # The stored documents stay unless they clearly fail. Once they have, doubt favours length.
        if not self.gaps or _excess_of_small(test(ADJOINING)) < 2:
            return ADJOINING
        longest = self.gaps[-1]
        spacings = [Spacing(gap) for gap in self.gaps]
        spacings += [Spacing(longest, reach * longest) for reach in _REACHES_IN_GAPS]
        for spacing in spacings[:-1]:
            if _excess_of_small(test(spacing)) <= 0:
                return spacing
        return spacings[-1]


def _excess_of_small(p_values: Array) -> float:
    """By how many standard errors more than half of the p-values are below one half."""
    tested = p_values[~np.isnan(p_values)]
    below = np.count_nonzero(tested < 0.5)
    return (2 * below - len(tested)) / math.sqrt(max(len(tested), 1))


@compiled
def _first_documents(
    starts: Array, documents: Array, offsets: Array, is_second: Array, gap: int
) -> Array:
    """For each of the `[uses]`, the first document of its run, or -1 if it falls into a gap."""
    firsts = np.full(len(documents), -1, np.int32)
    for word in range(len(starts) - 1):
        for period in (False, True):
            first = last = -1
            for use in range(starts[word], starts[word + 1]):
                document = documents[use]
                if is_second[document] != period:
                    continue
                if last < 0 or offsets[document] - offsets[last] >= gap:
                    first = document
                if offsets[document] - offsets[first] < _SPAN_IN_GAPS * gap:
                    firsts[use] = first
                    last = document
    return firsts
