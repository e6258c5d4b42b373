"""The benchmark's tables and plot. A figure of ours is the mean over the seeds."""

from typing import Any

import numpy as np

from benchmarks import quality
from benchmarks.peers.runs import STAGES, Point
from trainer.cli.output import print_table

# The curves of the plot, by method and effort: a label and a colour.
CURVES = {
    ("lmf", "best"): ("lambert, best", "#67000d"),
    ("lmf", "balanced"): ("lambert, the default", "#d7301f"),
    ("lmf", "fast"): ("lambert, fast", "#f59a5b"),
    ("gensim-sg", 5): ("gensim skip-gram", "#0072b2"),
    ("gensim-cbow", 5): ("gensim CBOW", "#56b4e9"),
    ("fasttext-sg", 5): ("fastText skip-gram", "#007a5a"),
}
PANELS = "Word similarity", "Google analogies", "MSR analogies", "Seconds from raw text"


def print_tables(points: list[Point]) -> None:
    """For each size: each method's quality and cost and, if we ran, the sets and our stages."""
    for (tokens,), of_size in _grouped(points, "tokens").items():
        print(f"{tokens:,} tokens")
        _print_size(of_size)
        print()


def _print_size(points: list[Point]) -> None:
    groups = _grouped(points, "method", "effort", "variant")
    skip_gram = groups.get(("gensim-sg", 5, ""))
    rows, set_rows, stage_rows = [], [], []
    for (method, effort, variant), runs in groups.items():
        name = f"{method} {effort} {variant}"
        seconds = _mean(runs, "seconds")
        ratio = skip_gram[0].seconds / seconds if skip_gram else None
        peak = max(run.gigabytes for run in runs)
        spread = np.ptp([run.figures for run in runs], axis=0).max()
        rows.append([name, *_mean(runs, "figures"), spread, seconds, ratio, peak])
        set_rows.append([name, *_mean(runs, "sets")])
        if runs[0].stages and not variant:
            stage_seconds = np.mean([list(run.stages.values()) for run in runs], axis=0)
            stage_rows.append([name, *stage_seconds])
    print_table(["run", *quality.FIGURES, "seeds' range", "seconds", "times sooner", "GB"], rows)
    if stage_rows:
        print()
        print_table(["run", *quality.SIMILARITY], set_rows)
        print()
        print_table(["seconds", *STAGES, "save"], stage_rows)


def plot(points: list[Point], path: str) -> None:
    """Draws each figure, and the time, against the size of the text."""
    from matplotlib.figure import Figure

    figure = Figure((12, 4.2), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True)
    groups = _grouped(points, "method", "effort", "variant")
    for (method, effort), (label, colour) in CURVES.items():
        if curve := groups.get((method, effort, "")):
            _draw_curve(panels, curve, color=colour, label=label, marker="o", ms=4)
        # Of our three curves without spelling, one is enough.
        variant = "no spelling" if effort == "balanced" else "centred"
        if curve := groups.get((method, effort, variant)):
            _draw_curve(panels[:-1], curve, color=colour, ls=":")
    panels[0].plot([], [], ":", color="black", label="peers centred; ours without spelling")

    millions = sorted({point.tokens / 1e6 for point in points})
    for panel, title in zip(panels, PANELS, strict=True):
        panel.set(title=title, xscale="log", xlabel="million words")
        panel.grid(alpha=0.25)
    panels[0].set_xticks(millions, [f"{size:.2g}" for size in millions])
    panels[-1].set_yscale("log")
    panels[-1].yaxis.set_major_formatter("{x:,.0f}")
    for panel in panels:
        panel.minorticks_off()
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=7, frameon=False, fontsize=9)
    figure.savefig(path, dpi=110)


def _draw_curve(panels: Any, points: list[Point], **style: Any) -> None:
    """Draws one method's figures, and its seconds if there is a panel for them."""
    by_size = sorted(_grouped(points, "tokens").items())
    millions = [tokens / 1e6 for (tokens,), _ in by_size]
    values = np.array([[*_mean(runs, "figures"), _mean(runs, "seconds")] for _, runs in by_size])
    for panel, curve in zip(panels, values.T, strict=False):
        panel.plot(millions, curve, **style)


def _grouped(points: list[Point], *fields: str) -> dict[tuple, list[Point]]:
    groups: dict[tuple, list[Point]] = {}
    for point in points:
        groups.setdefault(tuple(getattr(point, field) for field in fields), []).append(point)
    return groups


def _mean(points: list[Point], name: str) -> np.ndarray:
    return np.mean([getattr(point, name) for point in points], axis=0)
