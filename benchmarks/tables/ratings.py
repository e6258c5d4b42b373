"""Predicts held-out ratings, with and without --range, beside Surprise's SVD++ and biases alone.

    python -m benchmarks.tables.ratings RATINGS [--range 1,5] [--seed 0] [--only range svd++]

RATINGS is tab-separated with a header, and begins with the user, the item and the rating, as
ml-100k.inter in the wheel of recbole does. A random fifth is held out, less the ratings of users
and items that the rest lacks. The peers need `pip install scikit-surprise`, and have its defaults.
"""

import argparse
import importlib.util
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trainer
from trainer.cli.output import print_table
from trainer.config.training import read_range

OURS = {
    "range": {},
    "fast": {"preset": "fast"},
    "posterior": {"posterior": True},
    "plain": {"range": None, "base": "student-t"},  # with a base, no range is detected
}
PEERS = {
    "svd++": ("SVDpp", {"cache_ratings": True, "random_state": 0}),
    "biases": ("BaselineOnly", {"verbose": False}),
}


def ours(training: pd.DataFrame, test: pd.DataFrame, ends: Any, **options: Any) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        model = trainer.train(training, out, model="real", **{"range": ends} | options)
        found = model.predict(list(test.user), list(test.item))
        figures = model.evaluate(test)
    outside = np.mean((found["lower"] < ends[0]) | (found["upper"] > ends[1]))
    return [found.get("mean", found["median"]), figures["coverage"], outside]


def peer(training: pd.DataFrame, test: pd.DataFrame, ends: Any, name: str) -> list[Any]:
    import surprise

    data = surprise.Dataset.load_from_df(training, surprise.Reader(rating_scale=ends))
    model = getattr(surprise, PEERS[name][0])(**PEERS[name][1]).fit(data.build_full_trainset())
    return [
        [model.predict(*pair).est for pair in zip(test.user, test.item, strict=True)],
        None,
        None,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings")
    parser.add_argument("--range", type=read_range, default=(1.0, 5.0))
    parser.add_argument("--seed", type=int, default=0)
    names = [*OURS, *(PEERS if importlib.util.find_spec("surprise") else ())]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    columns = {"user": str, "item": str, "rating": float}
    table = pd.read_csv(
        arguments.ratings, sep="\t", header=0, usecols=[0, 1, 2], names=list(columns), dtype=columns
    )
    is_held = np.random.default_rng(arguments.seed).random(len(table)) < 0.2
    training, test = table[~is_held], table[is_held]
    test = test[test.user.isin(training.user) & test.item.isin(training.item)]
    rows = []
    for name in arguments.only:
        start, data = time.perf_counter(), (training, test, arguments.range)
        guesses, *rest = ours(*data, **OURS[name]) if name in OURS else peer(*data, name)
        error = np.sqrt(np.mean((test.rating.to_numpy() - guesses) ** 2))
        rows.append([name, f"{error:.4f}", *rest, round(time.perf_counter() - start)])
    print_table(["model", "RMSE", "90% coverage", "leave the scale", "seconds"], rows)


if __name__ == "__main__":
    main()
