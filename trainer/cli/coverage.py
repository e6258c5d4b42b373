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
from trainer.predict.curves import Calibration

_COLOURS = ("#56b4e9", "#0072b2", "#009e73", "#e69f00", "#d55e00")
_TICKS = (0.1, 0.5, 0.8, 0.9, 0.99, 0.999, 0.9999)


def print_coverage(tables: Mapping[str, Coverage]) -> None:
    """A table for each model that has one, each after an empty line."""
    for label, table in tables.items():
        if not table:
            continue
        print(f"\nTest cells inside their intervals, by predicted size: {output.show(label)}")
        levels = [f"{100 * float(level):g}%" for level in table[0]["covered"]]
        rows = [
            [own["group"], own["cells"], own["lowest"], own["highest"]]
            + [f"{share:.2%}".rjust(7) for share in own["covered"].values()]
            for own in table
        ]
        output.print_table(
            ["cells", "number", "median from", "to", *(x.rjust(7) for x in levels)], rows
        )


def check_plot(path: Path, models: Iterable[Factorization], has_test: bool) -> None:
    """Refuse, before any scoring, a plot that would be empty or could not be written."""
    specifications = [model.specification for model in models]
    if not any(
        is_probabilistic(own) if has_test else own.state[Calibration].coverage
        for own in specifications
    ):
        raise InputError(
            "--plot needs intervals that were tested on unseen cells. Train a model that has "
            "probabilities with --holdout 0.1, or give a table's model a test table."
        )
    check_figure(path)


def plot_coverage(tables: Mapping[str, Coverage], path: Path) -> None:
    """A row of two panels for each model that has a table."""
    tables = {label: table for label, table in tables.items() if table}
    with drawing(path, (11, 4 * len(tables))) as figure:
        panels = figure.subplots(len(tables), 2, squeeze=False, width_ratios=(2, 3))
        for (left, right), (label, table) in zip(panels, tables.items(), strict=True):
            _by_level(left, table[0])
            _by_size(right, table[1:] or table)
            left.set_title(
                f"{output.show(Path(label).name)}: {table[0]['cells']:,} cells", loc="left"
            )


def _by_level(axes: Any, group: dict[str, Any]) -> None:
    levels = np.array(list(group["covered"]), float)
    axes.plot(levels, levels, "--", color="0.6", linewidth=1, label="true intervals")
    axes.plot(levels, _shares(group), "o-", color=_COLOURS[1], label="the model's")
    axes.set(xscale="logit", xlabel="level")
    axes.set_xticks(levels, [f"{100 * level:g}%" for level in levels])
    _finish(axes)
    axes.legend(frameon=False)


def _by_size(axes: Any, groups: Coverage) -> None:
    shares, places = np.array([_shares(own) for own in groups]), np.arange(len(groups))
    for level, own, colour in zip(groups[0]["covered"], shares.T, _COLOURS, strict=False):
        axes.axhline(float(level), color=colour, linestyle="--", linewidth=1)
        axes.plot(places, own, "o-", color=colour, markersize=4)
    names = [own["group"].removeprefix("tenth ").replace(" ", "\n") for own in groups]
    axes.set_xticks(places, names)
    axes.set_xlabel("tenth of the cells, from the smallest prediction to the largest")
    axes.set_title("Each level, and its dashed aim", loc="left")
    _finish(axes)


def _shares(group: dict[str, Any]) -> np.ndarray:
    """The axis has no place for none or all, so those are drawn as half a cell from it."""
    half = 0.5 / group["cells"]
    return np.clip(list(group["covered"].values()), half, 1 - half)


def _finish(axes: Any) -> None:
    axes.set(yscale="logit", ylabel="covered")
    limits = axes.get_ylim()
    axes.set_yticks(_TICKS, [f"{100 * tick:g}%" for tick in _TICKS])
    axes.set_ylim(limits)
    axes.minorticks_off()
