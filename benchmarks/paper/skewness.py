"""The paper's section 4.1: the likelihood against a fixed skewness, and the learned skewness.

    python -m benchmarks.paper.skewness [--out docs/images] [--seed 0] [--rows 1000]

The data is `x = θ·β + z exp(γz)` with a standard normal z and `γ = -0.05`. The paper gives no size;
here it is 1,000 x 200, of rank 5. Each fit is `--model real --base normal`.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import trainer
from trainer.cli.output import print_table

COLUMNS = 200
RANK = 5
SKEWNESS = -0.05  # the true one
FIXED = (-0.15, -0.1, -0.075, -0.05, -0.025, 0.0, 0.05)


def sample(shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """A matrix of the data."""
    rows, columns = (random.standard_normal((keys, RANK)) for keys in shape)
    z = random.standard_normal(shape)
    return rows @ columns.T + z * np.exp(SKEWNESS * z)


def fit(values: trainer.Counts, seed: int, **options: float) -> tuple[float, float]:
    """The fit's skewness, and its mean log-likelihood."""
    model = trainer.MatrixFactorization(
        values, RANK, "real", base="normal", prior=1.0, seed=seed, **options
    )
    model.compile(steps_per_execution=64)
    dataset = values.dataset()
    model.fit(dataset, verbose=0)
    learned = model.factorization().specification.likelihood.learned
    return learned["skewness"], -model.evaluate(dataset)


def draw(fixed: list[tuple[float, float]], learned: tuple[float, float]) -> Figure:
    """The log-likelihood against the skewness, from the results of `fit`."""
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axvline(SKEWNESS, color="0.7", linestyle=":", label="true γ")
    axes.plot(*np.transpose(fixed), "k.-", label="γ fixed")
    axes.plot(*learned, "o", color="tab:red", label="γ learned")
    axes.set(xlabel="skewness γ", xticks=[-0.15, -0.1, -0.05, 0, 0.05])
    axes.set(ylabel="log-likelihood a cell")
    axes.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--fixed", type=float, nargs="+", default=FIXED, metavar="SKEWNESS")
    arguments = parser.parse_args()

    matrix = sample((arguments.rows, COLUMNS), np.random.default_rng(arguments.seed))
    values = trainer.count_table(matrix, real=True)
    fixed = [fit(values, arguments.seed, skewness=skewness) for skewness in arguments.fixed]
    learned = fit(values, arguments.seed, max_skewness=0.2)

    results = [("fixed", *result) for result in fixed] + [("learned", *learned)]
    rows = [[kind, f"{gamma:+.4f}", f"{likelihood:.4f}"] for kind, gamma, likelihood in results]
    print_table(["skewness", "γ", "log-likelihood a cell"], rows)
    draw(fixed, learned).savefig(arguments.out / "paper-section-4-1.png", dpi=90)


if __name__ == "__main__":
    main()
