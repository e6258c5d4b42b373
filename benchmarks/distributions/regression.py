"""Sets `lambert fit --on all --network` beside NGBoost, boosting on logs and Gaussian networks.

    python -m benchmarks.distributions.regression DATA/skewed/{wage,ames,flights}.csv

Each table has a column `y`. Every method gets the first 70% of its rows, and is scored on the rest.
The peers train on the first 60%, and take their settings, link and scale from the next 10%.
NGBoost is left out unless it is installed: `pip install ngboost`.
"""

import argparse
import contextlib
import importlib.util
import io
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from tfp_lambert.estimation.support import Support
from tfp_lambert.network.features import Features
from tfp_lambert.network.fitting import split
from tfp_lambert.network.likelihood import Likelihood, Scaling
from tfp_lambert.network.sampling import Sample, Table
from tfp_lambert.network.training import Trainer
from trainer.cli.main import main as lambert

LEVELS = np.array([0.05, 0.95, 0.99])
MAX_TREES = 1000


class Predictions(NamedTuple):
    """For the test rows: `[rows]` log densities, and `[3, rows]` quantiles at `LEVELS`."""

    log_prob: np.ndarray
    quantiles: np.ndarray


class Split(NamedTuple):
    """The peers' rows, with a column for each category."""

    x: list[np.ndarray]
    y: list[np.ndarray]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Split":
        ends = [int(0.6 * len(frame)), int(0.7 * len(frame))]
        x = pd.get_dummies(frame.drop(columns="y")).to_numpy(float)
        return cls(np.split(x, ends), np.split(frame["y"].to_numpy(), ends))


def run(*words: Any) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if lambert(list(map(str, words))):
            raise SystemExit(1)
    return printed.getvalue()


def ours(given: pd.DataFrame, test: pd.DataFrame) -> tuple[str, Predictions]:
    """Through the commands, from raw files and with default options."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        given.to_csv("given.csv", index=False)
        test.to_csv("test.csv", index=False)
        fit = json.loads(
            run("fit", "given.csv", "--column=y", "--on=all", "--network", "--out=model", "--json")
        )
        answers = pd.read_csv(io.StringIO(run("predict", "model", "test.csv", "--quantiles=0.99")))
    quantiles = answers[["lower", "upper", "q0.99"]].to_numpy().T
    name = f"lambert ({fit['kept']}, {fit['link']})"
    return name, Predictions(answers["log_prob"].to_numpy(), quantiles)


def ablations(given: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[str, Predictions]]:
    """The same network, rows and calibration, with each link and each shape of the error."""
    table = Table.of(given.drop(columns="y"), given["y"])
    support = Support.of(given["y"].to_numpy())
    _, rows = split(Sample.of(table), support)
    features = Features.of(table.columns, rows.x)
    encoded = features.encode([column.array(test[column.name]) for column in table.columns])
    # The Gaussian is a plain one, which no bound cuts.
    shapes = {
        "Gaussian": Likelihood(Support(), False, max_skewness=0.0, max_tailweight=0.0),
        "heavy tails": Likelihood(support, False, max_skewness=0.0),
        "tails and skew": Likelihood(support, False),
    }
    for shape, likelihood in shapes.items():
        trainer = Trainer(features, likelihood, rows)
        for link in support.links:
            distribution = trainer.train(Scaling.of(likelihood.support, link, rows))(encoded)
            quantiles = distribution.quantile(LEVELS[:, None]).numpy()
            log_prob = distribution.log_prob(test["y"].to_numpy()).numpy()
            yield f"network, {shape}, {link}", Predictions(log_prob, quantiles)


def best_on_validation(data: Split, fits: Iterator[Callable[[np.ndarray], Any]]) -> Predictions:
    """Each of `fits` gives a SciPy distribution for some rows."""
    best = max(fits, key=lambda fit: fit(data.x[1]).logpdf(data.y[1]).mean())(data.x[2])
    return Predictions(best.logpdf(data.y[2]), best.ppf(LEVELS[:, None]))


def shifts(data: Split) -> list[float]:
    """What is added to the values before their logarithm: if any is negative, enough for all."""
    lowest, spread = min(y.min() for y in data.y), stats.iqr(data.y[0])
    return [0.0] if lowest > 0.0 else [margin * spread - lowest for margin in (0.05, 0.5)]


def boosting_on_logs(data: Split) -> Iterator[Callable[[np.ndarray], Any]]:
    for shift, depth in itertools.product(shifts(data), (2, 3, 5)):
        train, held = (np.log(y + shift) for y in data.y[:2])
        model = HistGradientBoostingRegressor(
            learning_rate=0.05,
            max_iter=MAX_TREES,
            max_depth=depth,
            min_samples_leaf=10,
            max_features=0.5,
            early_stopping=True,
            n_iter_no_change=30,
            random_state=0,
        ).fit(data.x[0], train, X_val=data.x[1], y_val=held)
        scale = np.sqrt(np.mean((held - model.predict(data.x[1])) ** 2))
        yield lambda x, m=model, s=scale, c=shift: stats.lognorm(s, -c, np.exp(m.predict(x)))


def ngboost(data: Split) -> Iterator[Callable[[np.ndarray], Any]]:
    """A normal distribution of the values or of their logarithms, with early stopping."""
    from ngboost import NGBRegressor

    for shift, depth in itertools.product([None, *shifts(data)], (3, 5)):
        train, held = (y if shift is None else np.log(y + shift) for y in data.y[:2])
        model = NGBRegressor(
            Base=DecisionTreeRegressor(max_depth=depth, min_samples_leaf=20, random_state=0),
            n_estimators=MAX_TREES,
            learning_rate=0.03,
            minibatch_frac=0.5,
            random_state=0,
            verbose=False,
        ).fit(data.x[0], train, data.x[1], held, early_stopping_rounds=30)

        def at(x: np.ndarray, model: Any = model, shift: float | None = shift) -> Any:
            normal = model.pred_dist(x, max_iter=model.best_val_loss_itr + 1)
            if shift is None:
                return stats.norm(normal.loc, normal.scale)
            return stats.lognorm(normal.scale, -shift, np.exp(normal.loc))

        yield at


def methods(frame: pd.DataFrame, only: list[str]) -> Iterator[tuple[str, Predictions]]:
    data, end = Split.of(frame), int(0.7 * len(frame))
    if "lambert" in only:
        yield ours(frame[:end], frame[end:])
    if "ablations" in only:
        yield from ablations(frame[:end], frame[end:])
    if "peers" in only:
        yield "boosting on logs", best_on_validation(data, boosting_on_logs(data))
        if importlib.util.find_spec("ngboost"):
            yield "NGBoost", best_on_validation(data, ngboost(data))
        constant = stats.norm(*stats.norm.fit(frame["y"][:end]))
        yield "one Gaussian for all", best_on_validation(data, iter([lambda x: constant]))


def main() -> None:
    parts = ["lambert", "ablations", "peers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for path in arguments.tables:
        frame = pd.read_csv(path)
        y = frame["y"].to_numpy()[int(0.7 * len(frame)) :]
        print(f"{path.stem:34}{'NLL':>8}{'in 90%':>9}{'above 99%':>11}{'seconds':>9}")
        started = time.perf_counter()
        for name, (log_prob, (lower, upper, top)) in methods(frame, arguments.only):
            covered, above = np.mean((lower <= y) & (y <= upper)), np.mean(y > top)
            seconds, started = time.perf_counter() - started, time.perf_counter()
            figures = f"{-log_prob.mean():8.3f}{covered:9.1%}{above:11.1%}{seconds:9.1f}"
            print(f"{name:34}{figures}", flush=True)
        print()


if __name__ == "__main__":
    main()
