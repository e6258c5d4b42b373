"""Draws a regression's residuals."""

import importlib.util
from typing import Any, NamedTuple

import numpy as np
from scipy import special

_POINTS, _TREND = "#0072b2", "#d55e00"
_MOST_VECTOR_POINTS = 2000  # more are drawn as an image, also in an SVG or a PDF


class Residuals(NamedTuple):
    """`[n]` each. `scores` are the residuals as a standard normal's values."""

    fitted: np.ndarray
    values: np.ndarray
    scores: np.ndarray
    weights: np.ndarray


def draw(figure: Any, rows: Residuals, band: np.ndarray, link: str) -> Any:
    """`band` holds 95% of errors. It, the fitted values and the residuals are on `link`'s scale."""
    fitted, residuals, scores, weights = rows
    # The line is not the median where a bound cuts the errors, and may then pass that bound.
    label = "fitted line" if link == "identity" else f"fitted line, as a {link}"
    if figure is None:
        if not importlib.util.find_spec("matplotlib"):
            raise ImportError(
                'Plots need matplotlib. In the tfp-lambert folder: pip install ".[plot]"'
            )
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(12, 3.8), layout="constrained")
    line, spread, quantiles = figure.subplots(1, 3)
    size = len(fitted)
    dots = {
        "color": _POINTS,
        "markersize": 5 if size < 1000 else 2,
        "markeredgewidth": 0,
        "rasterized": size > _MOST_VECTOR_POINTS,
    }
    faint = {**dots, "alpha": float(np.clip(20 / np.sqrt(size), 0.1, 0.7))}

    line.axhspan(*band, color="0.92", label="95% of errors")
    line.axhline(0.0, color="0.6", linewidth=1)
    line.plot(fitted, residuals, "o", **faint)
    _draw_trend(line, fitted, residuals)
    line.set(xlabel=label, ylabel="residual")
    line.legend(frameon=False, ncols=2, loc="upper left", borderpad=0)
    line.margins(y=0.15)

    spread.axhline(special.ndtri(0.75), color="0.6", linewidth=1)
    spread.plot(fitted, np.abs(scores), "o", **faint)
    _draw_trend(spread, fitted, np.abs(scores))
    spread.set(xlabel=label, ylabel="size of the residual, as a normal score")

    ordered = weights[np.argsort(scores)]
    expected = special.ndtri((ordered.cumsum() - 0.5 * ordered) / ordered.sum())
    quantiles.plot(expected[[0, -1]], expected[[0, -1]], color="0.6", linewidth=1)
    quantiles.plot(expected, np.sort(scores), "o", **dots)
    quantiles.set(xlabel="expected normal score", ylabel="residual, as a normal score")

    titles = "Residuals", "Spread", "Q-Q plot"
    for axes, title in zip((line, spread, quantiles), titles, strict=True):
        axes.set_title(title, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_trend(axes: Any, x: np.ndarray, y: np.ndarray) -> None:
    """Join the medians of some stretches of `x`, each with as many points."""
    parts = np.array_split(np.argsort(x), int(np.clip(len(x) // 25, 2, 12)))
    medians = np.array([(np.median(x[part]), np.median(y[part])) for part in parts])
    axes.plot(*medians.T, color=_TREND, label="running median")
