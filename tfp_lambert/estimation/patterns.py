"""Finds what a regression's line misses: a bend, an uneven spread, a row that decides a slope."""

import numpy as np
from scipy import special

from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.tables import p_text

_FALSE_ALARM = 0.002  # the probability that one check finds a pattern in residuals that have none
_DECISIVE_LEVERAGE = 0.8


def find_patterns(
    design: Design, places: np.ndarray, fitted: np.ndarray, levels: np.ndarray
) -> list[str]:
    """A sentence on each finding.

    Args:
        places: `[m]`, the rows of the data that are at no point mass.
        fitted: `[m]`, the line there.
        levels: `[m]`, the fitted probability below each value. An outlier's is just 0 or 1.
    """
    x, weights = design.x[places], design.data.weights[places]
    white, weights = design.whiten(x), weights / weights.sum()
    names, directions = list(map(repr, design.predictors.names)), x / design.whiten.units
    if len(names) > 1:
        names.append("the fitted values")
        directions = np.column_stack([directions, fitted / design.spread])
    directions = directions - weights @ directions
    squares = directions**2 - weights @ directions**2
    bends = squares - white @ ((white.T * weights) @ squares)
    # A square that the predictors already hold, as that of a 0/1 column, cannot be tested.
    bends[:, bends.std(axis=0) <= 1e-6 * np.mean(directions**2, axis=0)] = 0.0

    distances = np.abs(levels - np.median(levels))
    checks = (
        (bends, levels, "The residuals curve along {} ({}): try a square or a logarithm."),
        (directions, distances, "The spread changes with {} ({}): try network=True."),
    )
    sentences = _decisive_row(design, x, white, weights)
    for columns, scores, sentence in checks:
        index, p_value = _most_related(columns * weights[:, None], scores)
        if p_value < _FALSE_ALARM:
            sentences.append(sentence.format(names[index], p_text(p_value)))
    return sentences


def _most_related(columns: np.ndarray, scores: np.ndarray) -> tuple[int, float]:
    """Which centered column correlates most with `scores`, and the Bonferroni p-value of that."""
    scores = (scores - scores.mean()) / scores.std()
    sizes = np.nan_to_num(np.abs(scores @ columns) / np.linalg.norm(columns, axis=0))
    return int(sizes.argmax()), float(2.0 * len(sizes) * special.ndtr(-sizes.max()))


def _decisive_row(
    design: Design, x: np.ndarray, white: np.ndarray, weights: np.ndarray
) -> list[str]:
    """Such a row pulls the line to itself, so its residual shows nothing."""
    leverages = (1.0 + np.sum(white**2, axis=1)) * weights
    if leverages.max() < max(_DECISIVE_LEVERAGE, 5.0 * leverages.mean()):
        return []
    row, scaled = leverages.argmax(), (x - design.whiten.means) / design.whiten.units
    at = np.nanargmax(np.abs(scaled[row]) / scaled.std(axis=0))
    name, value = design.predictors.names[at], x[row, at]
    return [f"The row where {name!r} is {value:.12g} decides a slope alone: check it."]
