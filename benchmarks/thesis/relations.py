"""The thesis's pictures of analogy relations: pairs of words on their two principal axes.

    python -m benchmarks.thesis.relations MODEL [--out docs/images]

Two axes flatter a relation, so the mean cosine between its offsets in the whole space is shown too,
beside that for the same words paired wrongly.
"""

import argparse
from pathlib import Path

import numpy as np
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


def alignment(offsets: np.ndarray) -> float:
    units = sphere.unit(offsets)
    return float((units @ units.T)[np.triu_indices(len(units), 1)].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    model = trainer.load(arguments.model)
    figure, rows = Figure((12, 4.2), layout="constrained"), []
    for axes, (name, pairs) in zip(figure.subplots(1, 3), RELATIONS.items(), strict=True):
        words = pairs.replace(":", " ").split()
        vectors = sphere.unit(model[words])
        starts, ends = vectors[::2], vectors[1::2]
        rows.append([name, alignment(ends - starts), alignment(np.roll(ends, 1, axis=0) - starts)])
        centred = vectors - vectors.mean(axis=0)
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        for start, end in points.reshape(-1, 2, 2):
            axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.65"})
        axes.scatter(*points.T, s=12, c=["tab:blue", "tab:red"] * len(starts))
        for word, point in zip(words, points, strict=True):
            axes.annotate(word, point, (3, 3), textcoords="offset points", fontsize=9)
        axes.margins(0.15)
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(arguments.out / "thesis-relations.png", dpi=90)
    print_table(["relation", "cosine between offsets", "paired wrongly"], rows)


if __name__ == "__main__":
    main()
