"""The thesis's three tables: the objective, word similarity and analogies, by the shift k.

    python -m benchmarks.thesis.tables CORPUS BENCHMARKS [--shifts 0 1 5 15] [--dim 200]

The window is 2 and flat, there are 200 dimensions, contexts are not smoothed, and a word's vector
is θ alone. "NN" is `sgns`, or for k = 0 `skipgram`, which the thesis did not train. The thesis's
own figures stand in brackets.
"""

import argparse
from pathlib import Path

import trainer
from trainer.cli.output import print_table
from trainer.evaluation import evaluate
from trainer.evaluation.objectives import SkipGramObjective
from trainer.model.factorization import Factorization

SIMILARITY = ("EN-WS-353-ALL", "bruni_men")
ANALOGIES = ("questions-words", "msr")
HEADERS = (
    ("clipped %", "SVD %", "NN %"),
    ("WordSim NN", "WordSim SVD", "MEN NN", "MEN SVD"),
    ("Google NN %", "Google SVD %", "MSR NN %", "MSR SVD %"),
)
# By the shift: the thesis's row in each of the three tables.
PUBLISHED = {
    0: ("5.7 25.1 -", "- 0.601 - 0.655", "- 26.8 - 28.7"),
    1: ("29.3 38.8 22.7", "0.524 0.613 0.588 0.700", "27.3 30.6 32.3 19.6"),
    5: ("120.9 124.7 9.5", "0.658 0.536 0.712 0.669", "51.0 12.0 51.0 5.7"),
    15: ("309.0 310.4 8.9", "0.644 0.400 0.681 0.606", "53.2 5.9 47.9 1.4"),
}


def train_svd(counts: trainer.Counts, shift: int, dim: int) -> Factorization:
    """The thesis's "SVD"."""
    options = {"smoothing": 1.0} if shift else {}
    model = trainer.MatrixFactorization(counts, dim, "svd", shift=shift, vectors="word", **options)
    return model.factorization()


def train_network(counts: trainer.Counts, shift: int, dim: int) -> Factorization:
    """The thesis's "NN"."""
    options = {"shift": shift, "smoothing": 1.0} if shift else {}
    likelihood = "sgns" if shift else "skipgram"
    options |= {"vectors": "word", "clip": 1e9}  # unclipped, to minimize the objective itself
    model = trainer.MatrixFactorization(counts, dim, likelihood, **options)
    model.compile()
    model.fit(counts.dataset(mode="dense"), verbose=0)
    return model.factorization()


def measure(counts: trainer.Counts, shift: int, dim: int, benchmarks: Path) -> list[list[str]]:
    """One row of each table."""
    svd = train_svd(counts, shift, dim)
    network = train_network(counts, shift, dim)
    objective = SkipGramObjective(counts, shift)
    values = objective.clipped, objective.of(svd), objective.of(network)
    files = [benchmarks / f"{name}.txt" for name in SIMILARITY + ANALOGIES]
    reports = [evaluate(model, files, resamples=0) for model in (network, svd)]
    return [
        [f"{objective.deviation(value):.1f}" for value in values],
        [f"{report[name].score:.3f}" for name in SIMILARITY for report in reports],
        [f"{100 * report[name].score:.1f}" for name in ANALOGIES for report in reports],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", type=int, default=200)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--shifts", type=int, nargs="+", choices=PUBLISHED, default=PUBLISHED)
    arguments = parser.parse_args()
    counts = trainer.count_text(
        arguments.corpus, window=2, weighting="flat", min_count=arguments.min_count
    )
    words = len(counts.rows)
    marginals = counts.marginals[0]
    empty = 1 - marginals.cells.sum() / words**2
    print(f"{words:,} words, {marginals.sums.sum():,.0f} samples, {empty:.1%} of the cells empty")
    results = {
        shift: measure(counts, shift, arguments.dim, arguments.benchmarks)
        for shift in arguments.shifts
    }
    for table, header in enumerate(HEADERS):
        rows = []
        for shift, result in results.items():
            pairs = zip(result[table], PUBLISHED[shift][table].split(), strict=True)
            rows.append([shift, *(f"{measured} ({published})" for measured, published in pairs)])
        print()
        print_table(["k", *header], rows)


if __name__ == "__main__":
    main()
