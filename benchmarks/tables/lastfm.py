"""Recommends Last.fm artists beside implicit's ALS, and folds in users.

    python -m benchmarks.tables.lastfm user_artists.dat [--seed 0] [--dim 64]

A random 20% of the pairs is the test. `lambert train` gets the rest and no tuning but its own. ALS
gets the best of a grid, chosen on the test pairs themselves. For the fold-in, a second model with
the same settings never sees a fifth of the users.
"""

import argparse
import dataclasses
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

import trainer
from benchmarks.processes import LAMBERT, measure
from benchmarks.tables import als
from benchmarks.tables.ndcg import most_popular, ndcg, ours, testable
from trainer.cli.output import print_table

TEST_SHARE = 0.2
ALPHAS = {"log": (1, 2, 4), "binary": (6, 12, 24), "bm25": (0.02, 0.05)}
REGULARIZATIONS = (30, 60, 100)


def as_pairs(matrix: scipy.sparse.csr_array) -> pd.DataFrame:
    cells = matrix.tocoo()
    return pd.DataFrame({"user": cells.row, "artist": cells.col, "plays": cells.data})


def split(path: Path, seed: int) -> list[scipy.sparse.csr_array]:
    """The training table and the test table, with positions for identifiers."""
    users, artists, plays = pd.read_csv(path, sep="\t").to_numpy().T
    users, artists = (np.unique_inverse(keys)[1].astype(np.int32) for keys in (users, artists))
    shape = users.max() + 1, artists.max() + 1
    held = np.random.default_rng(seed).random(len(plays)) < TEST_SHARE
    return [
        scipy.sparse.csr_array((plays[part], (users[part], artists[part])), shape)
        for part in (~held, held)
    ]


def als_rows(
    training: scipy.sparse.csr_array, test: scipy.sparse.csr_array, rows: np.ndarray, dim: int
) -> list[list[object]]:
    """The lines of ALS: with its defaults, at its best, and the time of the search for that."""
    results = {}

    def run(settings: als.Settings) -> float:
        lists, seconds = als.recommend(training, rows, dim, settings)
        results[settings] = [ndcg(lists, test, rows), seconds]
        return results[settings][0]

    grid = [
        als.Settings(weighting, regularization, alpha)
        for weighting, alphas in ALPHAS.items()
        for regularization, alpha in itertools.product(REGULARIZATIONS, alphas)
    ]
    best = max(grid, key=run)
    best = max((dataclasses.replace(best, iterations=n) for n in (8, 15, 50)), key=run)
    search = sum(seconds for _, seconds in results.values())
    run(als.Settings())
    return [
        ["ALS, defaults", *results[als.Settings()]],
        [f"ALS, {best}", *results[best]],
        [f"ALS, the search of {len(results) - 1} settings", None, search],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plays", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--dim", type=int, default=64)
    arguments = parser.parse_args()
    dim = arguments.dim
    training, test = split(arguments.plays, arguments.seed)
    rows, pairs = testable(training, test), as_pairs(training)
    table = [["most popular", ndcg(most_popular(training, rows), test, rows), None]]
    table += als_rows(training, test, rows, dim)
    search_seconds = table[-1][-1]

    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "plays.dat"), Path(scratch, "model")
        pairs.to_csv(file, sep="\t", index=False)
        usage = measure(*LAMBERT, "train", file, "--input", "pairs", "--dim", dim, "--out", out)
        model = trainer.load(out)
        table.append(["lambert train", ndcg(ours(model, rows), test, rows), usage.seconds])
        table.append(["  after its trials", None, usage.seconds - usage.when("Chose")])

        late = rows[::5]
        is_late = pairs["user"].isin(late)
        counts = trainer.count_table(pairs[~is_late])
        early = trainer.MatrixFactorization(counts, dim, prior=model.config.model.prior)
        early.compile()
        early.fit(counts.dataset(), epochs=model.config.run.epochs, verbose=0)
        early.export(Path(scratch, "early"))
        folded = trainer.load(Path(scratch, "early")).fold_in(pairs[is_late])
        for name, ranker in (("trained", model), ("folded in", folded)):
            table.append([f"{len(late)} users, {name}", ndcg(ours(ranker, late), test, late), None])
    print_table(["recommender", "NDCG@10", "seconds"], table)
    print(f"lambert train takes {usage.seconds / search_seconds:.2f} of the time of ALS's search.")


if __name__ == "__main__":
    main()
