"""Draws fits: a histogram with the fitted densities and a Q-Q plot, or a regression's residuals."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainer.cli.column_fit.groups import GroupFit
from trainer.cli.figures import check_figure, drawing
from trainer.errors import InputError

MAX_GROUPS = 12
_LAMBERT, _NORMAL = "#0072b2", "#d55e00"
_QQ_POINTS = 1000


def check_plot(path: Path, groups: int) -> None:
    """Refuse, before any fitting, a plot that could not be made."""
    check_figure(path)
    if groups > MAX_GROUPS:
        raise InputError(
            f"--plot draws at most {MAX_GROUPS} groups, and --by makes {groups:,}. Leave one out."
        )


def save_plot(fits: Sequence[GroupFit], titles: Sequence[str], column: str, path: Path) -> None:
    """Draw a row of panels for each of `fits`, all of which have a result."""
    with drawing(path, (10, 3.8 * len(fits))) as figure:
        headings = [
            f"{own}: {len(fit.values):,} values" for own, fit in zip(titles, fits, strict=True)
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


def _draw_density(axes: Any, fit: GroupFit) -> None:
    values, result = fit.values, fit.result
    # One far value would squeeze the rest into a single bar; the Q-Q plot still shows it.
    first, third = np.quantile(values, [0.25, 0.75])
    reach = 6.0 * (third - first) or np.inf
    shown = values[(values >= first - reach) & (values <= third + reach)]
    bins = int(np.clip(1.5 * np.sqrt(len(shown)), 8, 100))
    counts, edges = np.histogram(shown, bins)
    label = None if len(shown) == len(values) else f"{len(values) - len(shown):,} far values hidden"
    axes.stairs(counts / len(values) / np.diff(edges), edges, fill=True, color="0.82", label=label)

    margin = 0.05 * (edges[-1] - edges[0])
    x = np.linspace(edges[0] - margin, edges[-1] + margin, 600)
    label = f"Lambert W ({result.kind}), " + (
        f"AIC {result.aic:,.1f}" if result.converged else "did not converge"
    )
    axes.plot(x, result.distribution.prob(x).numpy(), color=_LAMBERT, label=label)
    mean, stddev = fit.normal
    normal = np.exp(-0.5 * ((x - mean) / stddev) ** 2) / (stddev * np.sqrt(2 * np.pi))
    axes.plot(x, normal, "--", color=_NORMAL, label=f"normal, AIC {fit.normal_aic:,.1f}")
    axes.set_ylabel("density")
    axes.legend(frameon=False)


def _draw_quantiles(axes: Any, fit: GroupFit) -> None:
    from scipy import special

    size = len(fit.values)
    # Even steps in the normal quantile thin the crowded middle and keep every extreme value.
    steps = special.ndtr(np.linspace(-1, 1, _QQ_POINTS) * special.ndtri(1 - 0.5 / size))
    ranks = np.unique((steps * size).astype(int))
    observed, levels = np.sort(fit.values)[ranks], (ranks + 0.5) / size
    mean, stddev = fit.normal
    normal = mean + stddev * special.ndtri(levels)
    axes.plot(observed[[0, -1]], observed[[0, -1]], color="0.6", linewidth=1)
    axes.plot(normal, observed, "+", color=_NORMAL, markersize=5, label="normal")
    lambert = fit.result.distribution.quantile(levels).numpy()
    axes.plot(lambert, observed, ".", color=_LAMBERT, markersize=5, label="Lambert W")
    axes.set(xlabel="fitted quantile", ylabel="observed quantile")
    axes.set_title("Q-Q plot", loc="left")
    axes.legend(frameon=False)
