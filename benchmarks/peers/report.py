"""The benchmark's tables and plot. A figure of ours is the mean over the seeds."""

import itertools
from typing import Any

import numpy as np

from benchmarks import quality
from benchmarks.peers.runs import STAGES, Point
from trainer.cli.output import print_table

LABELS = {
    "lmf": ("Lambert (lmf)", "#c0392b"),
    "swivel": ("our Swivel", "#e69f00"),
    "gensim-sg": ("gensim skip-gram", "#0072b2"),
    "gensim-cbow": ("gensim CBOW", "#56b4e9"),
    "fasttext-sg": ("fastText skip-gram", "#007a5a"),
}


def print_tables(points: list[Point]) -> None:
    """Prints each method's quality and cost and, if we ran, each set's score and our stages."""
    groups = _grouped(points)
    skip_gram = groups.get(("gensim-sg", 5, ""))
    rows, set_rows, stage_rows = [], [], []
    for (method, effort, variant), runs in groups.items():
        name = f"{method} {effort} {variant}"
        seconds = _mean(runs, "seconds")
        ratio = seconds / skip_gram[0].seconds if skip_gram else None
        peak = max(run.gigabytes for run in runs)
        spread = np.ptp([run.figures for run in runs], axis=0).max()
        rows.append([name, *_mean(runs, "figures"), spread, round(seconds), ratio, peak])
        set_rows.append([name, *_mean(runs, "sets")])
        if runs[0].stages and not variant:
            stage_seconds = np.mean([list(run.stages.values()) for run in runs], axis=0)
            stage_rows.append([name, *stage_seconds])
    print_table(["run", *quality.FIGURES, "seeds' range", "seconds", "/ skip-gram", "GB"], rows)
    if stage_rows:
        print()
        print_table(["run", *quality.SIMILARITY], set_rows)
        print()
        print_table(["seconds", *STAGES, "save"], stage_rows)


def plot(points: list[Point], path: str) -> None:
    """Draws quality against time, with a panel for each figure and a curve for each method."""
    from matplotlib.figure import Figure

    figure = Figure((11, 4.2), layout="constrained")
    panels = figure.subplots(1, len(quality.FIGURES), sharex=True)
    titles = "Word similarity (mean of five sets)", "Google analogies", "MSR analogies"
    for method, variant in itertools.product(LABELS, ("", "centred", "no spelling")):
        curve = [point for point in points if (point.method, point.variant) == (method, variant)]
        if curve:
            _draw_curve(panels, curve)
    dotted = "peers centred; ours without spelling"
    panels[0].plot([], [], "o:", color="black", mfc="white", ms=5, lw=1, label=dotted)
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, xscale="log", xlabel="seconds from raw text")
        panel.margins(0.08)
        panel.grid(alpha=0.25)
    limits = panels[0].get_xlim()
    ticks = [tick for tick in (10, 30, 100, 300, 1000, 3000) if limits[0] < tick < limits[1]]
    panels[0].set_xticks(ticks, map(str, ticks))
    panels[0].minorticks_off()
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    figure.savefig(path, dpi=110)


def _draw_curve(panels: Any, points: list[Point]) -> None:
    """Draws one variant of one method, with a marker for each effort."""
    method, variant = points[0].method, points[0].variant
    label, colour = LABELS[method]
    style = {"ls": ":", "mfc": "white"} if variant else {"label": label}
    is_highlighted = method == "lmf" and not variant
    width = 2.5 if is_highlighted else 1.2
    by_effort = _grouped(points).values()
    seconds = [_mean(runs, "seconds") for runs in by_effort]
    figures = np.array([_mean(runs, "figures") for runs in by_effort])
    for panel, scores in zip(panels, figures.T, strict=True):
        panel.plot(seconds, scores, marker="o", ms=5, lw=width, color=colour, **style)
        if is_highlighted:
            for runs, x, y in zip(by_effort, seconds, scores, strict=True):
                panel.annotate(runs[0].effort, (x, y), (4, -12), textcoords="offset points", size=8)


def _grouped(points: list[Point]) -> dict[tuple, list[Point]]:
    groups: dict[tuple, list[Point]] = {}
    for point in points:
        groups.setdefault((point.method, point.effort, point.variant), []).append(point)
    return groups


def _mean(points: list[Point], name: str) -> np.ndarray:
    return np.mean([getattr(point, name) for point in points], axis=0)
