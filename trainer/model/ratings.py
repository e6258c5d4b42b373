"""Tells ratings from counts, by the heading of a table's values and by their histogram.

True counts thin out as they grow, and have no top. Ratings lie on a few steps, gather in the upper
half, and end abruptly.
"""

import re
from typing import NamedTuple

import numpy as np

from trainer.config.counting import TableHeadings
from trainer.counting.counts import Counts
from trainer.model.likelihoods.statistics import distinct_values, sample_values
from trainer.model.range import Range

_RATING_WORDS = re.compile(r"ratings?|stars?|overall")
_COUNT_WORDS = re.compile(
    r"quantit(y|ies)|qty|\w*counts?|cnt|n|num|number|freq|frequency|times|copies|sold|bought"
    r"|(amount|weight|unit|play|listen|click|view|visit|purchase|order)s?"
)
_USUAL_TOPS = (5, 7, 10)

# None of these is fitted to a table.
_MOST_STEPS = 20  # of a scale of ratings
_FEWEST_LINES = 100  # of a table whose histogram says anything
_MOST_SUMS = 0.05  # the share of the cells that are above the top, as a pair was rated again
_PILE = 0.02  # the share of the values at an end that makes a scale look cut off there
_SURE_PILE = 0.05
_FEWEST_IN_A_PILE = 5


class Scale(NamedTuple):
    """What a table's values seem to be on.

    Attributes:
        ends: `None` if the values are on no few steps.
        is_sure: if not, they may be counts after all.
    """

    ends: Range | None
    is_sure: bool


def find_scale(counts: Counts) -> Scale | None:
    """The scale of a table's values, if they may be ratings."""
    if counts.config.table.events:
        return None
    words = _words_of_heading(counts)
    says_count = any(map(_COUNT_WORDS.fullmatch, words))
    says_rating = any(map(_RATING_WORDS.fullmatch, words))
    if says_count and (not says_rating or "count" in words):
        return None
    is_named = says_rating and not says_count  # `num_stars` may be either, so its values decide
    values, frequencies = _histogram(counts)
    is_zero = (values == 0) & counts.kind.absent_is_zero
    rated, of_rated = values[~is_zero], frequencies[~is_zero]
    if len(rated) < (2 if is_named else 3):
        return None
    step = Range(values[0], values[-1]).step_of(values) if len(rated) <= _MOST_STEPS + 1 else 0
    if not step or np.ptp(values) > (_MOST_STEPS + 0.5) * step:
        median = values[np.searchsorted(frequencies.cumsum(), frequencies.sum() / 2)]
        has_long_tail = median - values[0] < np.ptp(values) / 5
        return Scale(None, not has_long_tail) if is_named else None

    lines = of_rated.sum()
    top = values[-1]
    # Nobody may have given the lowest rating yet.
    starts_above_one = values[0] > 1 and top <= max(_USUAL_TOPS) and not (values % 0.5).any()
    ends = Range(1 if starts_above_one else values[0], top)
    thins_out = of_rated[0] >= 1.5 * of_rated[len(of_rated) // 2 :].max()
    zero_may_be_unrated = frequencies[is_zero].sum() > max(2 * of_rated[0], lines / 10)
    if is_named:
        return Scale(ends, not (zero_may_be_unrated or (thins_out and lines >= _FEWEST_LINES)))

    is_cut_off = of_rated[-1] >= max(_PILE * lines, _FEWEST_IN_A_PILE)
    is_a_log = np.mean(sample_values(counts) > top) > _MOST_SUMS
    if lines < _FEWEST_LINES or thins_out or not is_cut_off or is_a_log:
        return None
    rises = of_rated.max() >= 2 * of_rated[0]
    if top not in _USUAL_TOPS:
        return Scale(ends, is_sure=False) if rises else None
    is_sure = (rises or step < 1) and of_rated[-1] >= _SURE_PILE * lines
    return Scale(ends, is_sure and not zero_may_be_unrated)


def find_range(counts: Counts) -> Range | None:
    """The ends of real values that are ratings, or that pile up at both."""
    scale = find_scale(counts)
    if scale and scale.ends:
        low, high = scale.ends.low, scale.ends.high
    else:
        values, frequencies = _histogram(counts)
        is_piled = frequencies[[0, -1]] >= max(_PILE * frequencies.sum(), _FEWEST_IN_A_PILE)
        if len(values) < 3 or frequencies.sum() < _FEWEST_LINES or not is_piled.all():
            return None
        low, high = values[[0, -1]]
    every_value = distinct_values(counts)  # the histogram may be that of a sample
    return Range(low, high) if low <= every_value[0] and every_value[-1] <= high else None


def has_every_line(counts: Counts) -> bool:
    """Whether each line is a cell of these counts: none was 0, and none was added to another."""
    lines = counts.line_values
    if lines is None:  # older counts cannot tell
        return True
    values, frequencies = lines
    if not len(values) or values[0] <= 0:
        return False
    if counts.config.counting.min_count or counts.config.counting.max_vocab:  # they drop lines too
        return bool(np.isin(distinct_values(counts), values).all())
    return bool(frequencies.sum() == counts.filled)


def _words_of_heading(counts: Counts) -> list[str]:
    heading = (counts.config[TableHeadings].headings or {}).get("value", "")
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)]


def _histogram(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values and their frequencies: of the lines if those are known, or the cells."""
    lines = counts.line_values
    if lines is not None and lines.size:
        return lines[0], lines[1]
    return np.unique_counts(sample_values(counts.whole()))
