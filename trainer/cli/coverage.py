"""Prints and draws the coverage of models' intervals, for `lambert evaluate`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trainer.cli import output
from trainer.cli.figures import check_figure, drawing
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.probabilities import is_probabilistic
from trainer.predict.coverage import Coverage
from trainer.predict.state import Calibration

_LEVEL_COLOURS = ("#56b4e9", "#0072b2", "#009e73", "#e69f00", "#d55e00")
_TICKS = (0.1, 0.5, 0.8, 0.9, 0.99, 0.999, 0.9999)
_SHARE_WIDTH = len("100.00%")


def stored_coverage(model: Factorization) -> Coverage:
    """The table that training measured on held-out cells. It is empty if there were none."""
    return model.specification.state[Calibration].coverage


def print_coverage(tables: Mapping[str, Coverage]) -> None:
    """Prints a table for each model that has one, each after an empty line."""
    for label, table in tables.items():
        if not table:
            continue
        print(f"\nTest cells inside their intervals, by predicted size: {output.show(label)}")
        levels = [_percent(float(level)).rjust(_SHARE_WIDTH) for level in table[0]["covered"]]
        rows = []
        for group in table:
            shares = [f"{share:.2%}".rjust(_SHARE_WIDTH) for share in group["covered"].values()]
            sizes = group["cells"], group["lowest"], group["highest"]
            rows.append([group["group"], *sizes, *shares])
        output.print_table(["cells", "number", "median from", "to", *levels], rows)


def check_plot(path: Path, models: Iterable[Factorization], has_test: bool) -> None:
    """Refuses, before any scoring, a plot that would be empty or could not be written.

    Args:
        has_test: whether the coverage will be measured on a test table, and is not the stored one.
    """
    if has_test:
        has_coverage = any(is_probabilistic(model.specification) for model in models)
    else:
        has_coverage = any(stored_coverage(model) for model in models)
    if not has_coverage:
        raise InputError(
            "--plot needs intervals that were tested on unseen cells. Train a model that has "
            "probabilities with --holdout 0.1, or give a table's model a test table."
        )
    check_figure(path)


def plot_coverage(tables: Mapping[str, Coverage], path: Path) -> None:
    """Draws a row of two panels for each model that has a table."""
    tables = {label: table for label, table in tables.items() if table}
    with drawing(path, (11, 4 * len(tables))) as figure:
        panels = figure.subplots(len(tables), 2, squeeze=False, width_ratios=(2, 3))
        for (left, right), (label, table) in zip(panels, tables.items(), strict=True):
            all_cells, *tenths = table
            _draw_by_level(left, all_cells)
            _draw_by_size(right, tenths or table)
            name = output.show(Path(label).name)
            left.set_title(f"{name}: {all_cells['cells']:,} cells", loc="left")


def _draw_by_level(axes: Any, group: dict[str, Any]) -> None:
    levels = np.array(list(group["covered"]), float)
    axes.plot(levels, levels, "--", color="0.6", linewidth=1, label="true intervals")
    axes.plot(levels, _shares(group), "o-", color=_LEVEL_COLOURS[1], label="the model's")
    axes.set(xscale="logit", xlabel="level")
    axes.set_xticks(levels, [_percent(level) for level in levels])
    _set_coverage_axis(axes)
    axes.legend(frameon=False)


def _draw_by_size(axes: Any, groups: Coverage) -> None:
    levels = groups[0]["covered"]
    shares_by_level = np.transpose([_shares(group) for group in groups])
    places = np.arange(len(groups))
    for level, shares, colour in zip(levels, shares_by_level, _LEVEL_COLOURS, strict=False):
        axes.axhline(float(level), color=colour, linestyle="--", linewidth=1)
        axes.plot(places, shares, "o-", color=colour, markersize=4)
    names = [group["group"].removeprefix("tenth ").replace(" ", "\n") for group in groups]
    axes.set_xticks(places, names)
    axes.set_xlabel("tenth of the cells, from the smallest prediction to the largest")
    axes.set_title("Each level, and its dashed aim", loc="left")
    _set_coverage_axis(axes)


def _shares(group: dict[str, Any]) -> np.ndarray:
    """The axis has no place for none or all, so those are drawn as half a cell from it."""
    half_a_cell = 0.5 / group["cells"]
    return np.clip(list(group["covered"].values()), half_a_cell, 1 - half_a_cell)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _set_coverage_axis(axes: Any) -> None:
    axes.set(yscale="logit", ylabel="covered")
    limits = axes.get_ylim()
    axes.set_yticks(_TICKS, [_percent(tick) for tick in _TICKS])
    axes.set_ylim(limits)
    axes.minorticks_off()
