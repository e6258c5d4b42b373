"""The thesis's plots of the expected distance to the nearest random vector, with a simulation.

python -m benchmarks.thesis.nearest [--out docs/images] [--words 159862]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trainer.cli.output import print_table
from trainer.model import sphere

SIMULATED_DIMS = (5, 10, 25, 50, 100, 200, 300)
QUERIES = 200


def simulate(words: int, dim: int, random: np.random.Generator) -> np.ndarray:
    """The cosine distance from each of a few random vectors to the nearest of `words` others."""
    points = sphere.unit(random.standard_normal((QUERIES + words, dim), np.float32))
    return sphere.distance((points[:QUERIES] @ points[QUERIES:].T).max(axis=1))


def draw(words: int, simulated_means: list[float]) -> Figure:
    """The distance by the dimension, and by both the dimension and the number of vectors."""
    figure = Figure((10, 3.8), layout="constrained")
    by_dim, by_both = figure.subplots(1, 2)
    dims = np.unique(np.geomspace(2, 500, 40).astype(int))
    formula = [sphere.expected_nearest_distance(words, dim) for dim in dims]
    by_dim.plot(dims, formula, label="formula")
    by_dim.plot(SIMULATED_DIMS, simulated_means, "ko", label="simulation")
    by_dim.set(xlabel="dimension", ylabel="cosine distance", title=f"Nearest of {words:,} vectors")
    by_dim.legend()

    sizes = np.geomspace(10, 10**6, 16)
    grid = [[sphere.expected_nearest_distance(round(size), dim) for dim in dims] for size in sizes]
    shades = by_both.contourf(dims, sizes, grid, np.linspace(0, 1, 11))
    by_both.set(xlabel="dimension", ylabel="vectors", yscale="log", title="Nearest of any number")
    figure.colorbar(shades, label="cosine distance")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--words", type=int, default=159_862)
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    rows = []
    simulated_means = []
    for dim in SIMULATED_DIMS:
        distances = simulate(arguments.words, dim, random)
        formula = sphere.expected_nearest_distance(arguments.words, dim)
        rows.append([dim, formula, distances.mean(), distances.std() / QUERIES**0.5])
        simulated_means.append(distances.mean())
    print_table(["dim", "formula", "simulated", "standard error"], rows)
    draw(arguments.words, simulated_means).savefig(arguments.out / "thesis-nearest.png", dpi=90)


if __name__ == "__main__":
    main()
