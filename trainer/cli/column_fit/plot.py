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
_HIGHEST_PEAK = 2.0  # times the highest bar; a density can soar at a bound
_MOST_MARKERS = 60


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


def _draw_histogram(axes: Any, fit: GroupFit) -> tuple[float, float]:
    """Draws the values off the point masses as a density, and returns the ends of its bins."""
    support, observed = fit.result.support, fit.observed
    is_body = ~support.at_masses(observed.values).any(axis=0) | support.is_count
    values, shares = observed.values[is_body], observed.shares[is_body]
    # One far value would squeeze the rest into a single bar; the Q-Q plot still shows it.
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    reach = _HISTOGRAM_REACH * (upper_quartile - lower_quartile) or np.inf
    is_shown = (values >= lower_quartile - reach) & (values <= upper_quartile + reach)
    shown = values[is_shown]
    bins: Any = int(np.clip(1.5 * np.sqrt(len(shown)), 8, 100))
    if support.is_count:  # every bar holds as many whole numbers
        width = max(round(np.ptp(shown) / bins), 1)
        bins = np.arange(shown[0], shown[-1] + width + 1, width) - 0.5
    heights, edges = np.histogram(shown, bins, weights=shares[is_shown])
    notes = [f"{np.sum(~is_shown):,} far values hidden"] if not is_shown.all() else []
    if fit.rows.censored is not None and fit.rows.censored.any():
        notes.append("Kaplan-Meier")
    label = ", ".join(notes) or None
    axes.stairs(heights / np.diff(edges), edges, fill=True, color="0.82", label=label)
    return edges[0], edges[-1]


def _draw_density(axes: Any, fit: GroupFit) -> None:
    result, support = fit.result, fit.result.support
    low, high = _draw_histogram(axes, fit)
    margin = 0.05 * (high - low)
    start, end = max(low - margin, support.low), min(high + margin, support.high)
    x = np.linspace(start, end, _DENSITY_POINTS)
    x = np.unique(x.round()) if support.is_count else x[1:-1]
    marker = "." if len(x) < _MOST_MARKERS else ""

    outcome = f"AIC {result.aic:,.1f}" if result.converged else "did not converge"
    lambert, normal = result.distribution.prob(x), result.normal.distribution.prob(x)
    bars_top = axes.get_ylim()[1]
    label = f"Lambert W ({result.kind}), {outcome}"
    axes.plot(x, lambert, marker=marker, color=_LAMBERT_COLOUR, label=label)
    axes.plot(x, normal, "--", color=_NORMAL_COLOUR, label=f"normal, AIC {result.normal.aic:,.1f}")
    axes.set_ylim(0.0, min(axes.get_ylim()[1], _HIGHEST_PEAK * bars_top))
    for bound, name in (support.low, "low_mass"), (support.high, "high_mass"):
        if name in result.params and not support.is_count:
            label = f"point mass of {100 * result.params[name]:.3g}% at {bound:g}"
            axes.axvline(bound, color=_LAMBERT_COLOUR, linestyle=":", label=label)
    axes.set_ylabel("probability" if support.is_count else "density")
    axes.legend(frameon=False)


def _draw_quantiles(axes: Any, fit: GroupFit) -> None:
    from scipy import special

    observed, result = fit.observed, fit.result
    middles = observed.shares.cumsum() - 0.5 * observed.shares
    # Even steps in the normal quantile thin the crowded middle and keep every extreme value.
    first, last = special.ndtri(middles[[0, -1]])
    steps = special.ndtr(np.linspace(first, last, _QQ_POINTS))
    ranks = np.unique(np.searchsorted(observed.shares.cumsum(), steps).clip(max=len(middles) - 1))
    values, levels = observed.values[ranks], middles[ranks]

    axes.plot(values[[0, -1]], values[[0, -1]], color="0.6", linewidth=1)
    normal = result.normal.distribution.quantile(levels)
    axes.plot(normal, values, "+", color=_NORMAL_COLOUR, markersize=5, label="normal")
    if result.converged:
        lambert = result.to_scipy().ppf(levels)
        axes.plot(lambert, values, ".", color=_LAMBERT_COLOUR, markersize=5, label="Lambert W")
    axes.set(xlabel="fitted quantile", ylabel="observed quantile")
    axes.set_title("Q-Q plot", loc="left")
    axes.legend(frameon=False)
