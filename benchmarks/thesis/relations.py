"""The thesis's pictures of analogy relations: pairs of words on their two principal axes.

    python -m benchmarks.thesis.relations MODEL [--out docs/images]

Two axes flatter a relation, so the mean cosine between its offsets in the whole space is shown too,
beside that for the same words paired wrongly.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import trainer
from trainer.cli.output import print_table
from trainer.model import sphere

RELATIONS = {
    "man to woman": "man:woman king:queen brother:sister uncle:aunt actor:actress boy:girl",
    "country to capital": "germany:berlin france:paris italy:rome russia:moscow japan:tokyo "
    "china:beijing greece:athens",
    "adjective to comparative": "big:bigger strong:stronger slow:slower high:higher "
    "short:shorter old:older",
}


def mean_cosine(offsets: np.ndarray) -> float:
    """The mean cosine between two different ones of `[pairs, dim]` offsets."""
    units = sphere.unit(offsets)
    cosines = units @ units.T
    return float(cosines[np.triu_indices(len(units), 1)].mean())


def draw(axes: Axes, words: list[str], vectors: np.ndarray) -> None:
    """Draws the words on their two principal axes, with an arrow within each pair."""
    centred = vectors - vectors.mean(axis=0)
    principal_axes = np.linalg.svd(centred, full_matrices=False).Vh[:2]
    points = centred @ principal_axes.T
    for start, end in points.reshape(-1, 2, 2):
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.65"})
    axes.scatter(*points.T, s=12, c=["tab:blue", "tab:red"] * (len(words) // 2))
    for word, point in zip(words, points, strict=True):
        axes.annotate(word, point, (3, 3), textcoords="offset points", fontsize=9)
    axes.margins(0.15)
    axes.set(xticks=[], yticks=[])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()

    model = trainer.load(arguments.model)
    figure = Figure((12, 4.2), layout="constrained")
    rows = []
    for axes, (name, pairs) in zip(figure.subplots(1, 3), RELATIONS.items(), strict=True):
        words = pairs.replace(":", " ").split()
        vectors = sphere.unit(model[words])
        starts, ends = vectors[::2], vectors[1::2]
        wrong_ends = np.roll(ends, 1, axis=0)
        rows.append([name, mean_cosine(ends - starts), mean_cosine(wrong_ends - starts)])
        draw(axes, words, vectors)
        axes.set_title(name)
    figure.savefig(arguments.out / "thesis-relations.png", dpi=90)
    print_table(["relation", "cosine between offsets", "paired wrongly"], rows)


if __name__ == "__main__":
    main()
