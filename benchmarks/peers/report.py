"""The benchmark's tables and plot. A figure of ours is the mean over the seeds."""

import itertools

import numpy as np

from benchmarks import quality
from benchmarks.peers.runs import Point
from trainer.cli.output import print_table

LABELS = {
    "lmf": ("Lambert (lmf)", "#c0392b"),
    "swivel": ("our Swivel", "#e69f00"),
    "gensim-sg": ("gensim skip-gram", "#0072b2"),
    "gensim-cbow": ("gensim CBOW", "#56b4e9"),
    "fasttext-sg": ("fastText skip-gram", "#007a5a"),
}


def print_tables(points: list[Point]) -> None:
    groups = _grouped(points)
    peer = groups.get(("gensim-sg", 5, ""))
    rows, sets, stages = [], [], []
    for (method, effort, variant), own in groups.items():
        name = f"{method} {effort} {variant}"
        seconds = _mean(own, "seconds")
        ratio = seconds / peer[0].seconds if peer else None
        peak, spread = max(p.gigabytes for p in own), np.ptp([p.figures for p in own], axis=0).max()
        rows.append([name, *_mean(own, "figures"), spread, round(seconds), ratio, peak])
        sets.append([name, *_mean(own, "sets")])
        if own[0].stages and not variant:
            stages.append([name, *np.mean([list(p.stages.values()) for p in own], axis=0)])
            stage_names = list(own[0].stages)
    print_table(["run", *quality.FIGURES, "seeds' range", "seconds", "/ skip-gram", "GB"], rows)
    if stages:
        print()
        print_table(["run", *quality.SIMILARITY], sets)
        print()
        print_table(["seconds", *stage_names], stages)


def plot(points: list[Point], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 4.2), layout="constrained")
    panels = figure.subplots(1, len(quality.FIGURES), sharex=True)
    titles = "Word similarity (mean of five sets)", "Google analogies", "MSR analogies"
    groups = _grouped(points)
    for method, variant in itertools.product(LABELS, ("", "centred", "no spelling")):
        curve = {key[1]: own for key, own in groups.items() if key[::2] == (method, variant)}
        if not curve:
            continue
        label, colour = LABELS[method]
        style = {"ls": ":", "mfc": "white"} if variant else {"label": label}
        seconds = [_mean(own, "seconds") for own in curve.values()]
        figures = np.array([_mean(own, "figures") for own in curve.values()])
        for panel, scores in zip(panels, figures.T, strict=True):
            ours = method == "lmf" and not variant
            width = 2.5 if ours else 1.2
            panel.plot(seconds, scores, marker="o", ms=5, lw=width, color=colour, **style)
            for preset, *at in zip(curve, seconds, scores, strict=True) if ours else ():
                panel.annotate(preset, at, (4, -12), textcoords="offset points", size=8)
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


def _grouped(points: list[Point]) -> dict[tuple, list[Point]]:
    groups: dict[tuple, list[Point]] = {}
    for point in points:
        groups.setdefault((point.method, point.effort, point.variant), []).append(point)
    return groups


def _mean(points: list[Point], name: str) -> np.ndarray:
    return np.mean([getattr(point, name) for point in points], axis=0)
