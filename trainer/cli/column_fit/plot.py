"""Draws fits: a histogram with the fitted densities and a Q-Q plot, or a regression's residuals."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainer.cli.column_fit.groups import GroupFit
from trainer.cli.figures import check_figure, drawing
from trainer.errors import InputError

MAX_GROUPS = 12
_LAMBERT_COLOUR = "#0072b2"
_NORMAL_COLOUR = "#d55e00"
_QQ_POINTS = 1000
_DENSITY_POINTS = 600
# The histogram reaches this many interquartile ranges beyond the quartiles.
_HISTOGRAM_REACH = 6.0


def check_plot(path: Path, groups: int) -> None:
    """Refuses, before any fitting, a plot that could not be made."""
    check_figure(path)
    if groups > MAX_GROUPS:
        raise InputError(
            f"--plot draws at most {MAX_GROUPS} groups, and --by makes {groups:,}. Leave one out."
        )


def save_plot(fits: Sequence[GroupFit], titles: Sequence[str], column: str, path: Path) -> None:
    """Draws a row of panels for each fit.

    Args:
        fits: all of them have a result.
        titles: one for each fit.
        column: the label of the histograms' axis.
    """
    with drawing(path, (10, 3.8 * len(fits))) as figure:
        headings = [
            f"{title}: {len(fit.values):,} values" for title, fit in zip(titles, fits, strict=True)
        ]
        if fits[0].rows.predictors:
            _draw_regressions(figure, fits, headings)
        else:
            _draw_samples(figure, fits, headings, column)


def _draw_regressions(figure: Any, fits: Sequence[GroupFit], headings: Sequence[str]) -> None:
    figure.set_figwidth(12)
    rows = figure.subfigures(len(fits), squeeze=False).ravel()
    for row, fit, heading in zip(rows, fits, headings, strict=True):
        fit.result.plot_residuals(row)
        row.suptitle(heading + ("" if fit.result.converged else ", did not converge"))


def _draw_samples(
    figure: Any, fits: Sequence[GroupFit], headings: Sequence[str], column: str
) -> None:
    rows = figure.subplots(len(fits), 2, squeeze=False, width_ratios=(3, 2))
    for (left, right), fit, heading in zip(rows, fits, headings, strict=True):
        _draw_density(left, fit)
        _draw_quantiles(right, fit)
        left.set_title(heading, loc="left")
        left.set_xlabel(column)


def _draw_histogram(axes: Any, values: np.ndarray) -> tuple[float, float]:
    """Draws the values as a density, and returns the ends of its bins."""
    # One far value would squeeze the rest into a single bar; the Q-Q plot still shows it.
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    reach = _HISTOGRAM_REACH * (upper_quartile - lower_quartile) or np.inf
    shown = values[(values >= lower_quartile - reach) & (values <= upper_quartile + reach)]
    bins = int(np.clip(1.5 * np.sqrt(len(shown)), 8, 100))
    counts, edges = np.histogram(shown, bins)
    hidden = len(values) - len(shown)
    label = f"{hidden:,} far values hidden" if hidden else None
    axes.stairs(counts / len(values) / np.diff(edges), edges, fill=True, color="0.82", label=label)
    return edges[0], edges[-1]


def _draw_density(axes: Any, fit: GroupFit) -> None:
    low, high = _draw_histogram(axes, fit.values)
    margin = 0.05 * (high - low)
    x = np.linspace(low - margin, high + margin, _DENSITY_POINTS)

    result = fit.result
    outcome = f"AIC {result.aic:,.1f}" if result.converged else "did not converge"
    lambert = result.distribution.prob(x).numpy()
    axes.plot(x, lambert, color=_LAMBERT_COLOUR, label=f"Lambert W ({result.kind}), {outcome}")

    mean, stddev = fit.normal
    normal = np.exp(-0.5 * ((x - mean) / stddev) ** 2) / (stddev * np.sqrt(2 * np.pi))
    axes.plot(x, normal, "--", color=_NORMAL_COLOUR, label=f"normal, AIC {fit.normal_aic:,.1f}")
    axes.set_ylabel("density")
    axes.legend(frameon=False)


def _draw_quantiles(axes: Any, fit: GroupFit) -> None:
    from scipy import special

    size = len(fit.values)
    # Even steps in the normal quantile thin the crowded middle and keep every extreme value.
    largest_z = special.ndtri(1 - 0.5 / size)
    steps = special.ndtr(np.linspace(-1, 1, _QQ_POINTS) * largest_z)
    ranks = np.unique((steps * size).astype(int))
    observed = np.sort(fit.values)[ranks]
    levels = (ranks + 0.5) / size

    mean, stddev = fit.normal
    normal = mean + stddev * special.ndtri(levels)
    lambert = fit.result.distribution.quantile(levels).numpy()
    ends = observed[[0, -1]]
    axes.plot(ends, ends, color="0.6", linewidth=1)
    axes.plot(normal, observed, "+", color=_NORMAL_COLOUR, markersize=5, label="normal")
    axes.plot(lambert, observed, ".", color=_LAMBERT_COLOUR, markersize=5, label="Lambert W")
    axes.set(xlabel="fitted quantile", ylabel="observed quantile")
    axes.set_title("Q-Q plot", loc="left")
    axes.legend(frameon=False)
