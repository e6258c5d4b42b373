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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--words", type=int, default=159_862)
    arguments = parser.parse_args()
    out, words = arguments.out, arguments.words
    random = np.random.default_rng(0)
    samples = {dim: simulate(words, dim, random) for dim in SIMULATED_DIMS}
    rows = [
        [dim, sphere.expected_nearest_distance(words, dim), own.mean(), own.std() / QUERIES**0.5]
        for dim, own in samples.items()
    ]
    print_table(["dim", "formula", "simulated", "standard error"], rows)

    figure = Figure((10, 3.8), layout="constrained")
    by_dim, by_both = figure.subplots(1, 2)
    dims, sizes = np.unique(np.geomspace(2, 500, 40).astype(int)), np.geomspace(10, 10**6, 16)
    by_dim.plot(dims, [sphere.expected_nearest_distance(words, d) for d in dims], label="formula")
    by_dim.plot(SIMULATED_DIMS, [row[2] for row in rows], "ko", label="simulation")
    by_dim.set(xlabel="dimension", ylabel="cosine distance", title=f"Nearest of {words:,} vectors")
    by_dim.legend()
    grid = [[sphere.expected_nearest_distance(round(n), d) for d in dims] for n in sizes]
    shades = by_both.contourf(dims, sizes, grid, np.linspace(0, 1, 11))
    by_both.set(xlabel="dimension", ylabel="vectors", yscale="log", title="Nearest of any number")
    figure.colorbar(shades, label="cosine distance")
    figure.savefig(out / "thesis-nearest.png", dpi=90)


if __name__ == "__main__":
    main()
