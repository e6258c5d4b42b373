"""Tables drawn from the models, and models trained on them once. Do not change them."""

import csv
import dataclasses
import functools

import numpy as np

import trainer
from tests.sharing import made_once, scratch
from tests.trainer.command import lambert

USERS = ["007", "7", "1e5", "nan", "NA", "null", "12345678901234567890", "Ann Lee", "=1+1"]
ITEMS = ['say "hi", twice', "tab\there", "two\nlines", "cr\rhere", "<script>", "@home", "Björk"]
RANK = 3
NEW_USERS = 100
PLAYS = {"skewness": 0.1, "scale": 0.5, "slope": 0.4}
TIMES = {"skewness": -0.15, "scale": 2.0}


@dataclasses.dataclass(frozen=True)
class Drawn:
    """Two independent draws of a matrix. NaN is a missing value."""

    rows: list[str]
    columns: list[str]
    scores: np.ndarray
    values: np.ndarray
    fresh: np.ndarray

    def lines(self, values, rows=slice(None)):
        keys = self.rows[rows]
        filled = np.argwhere(np.nan_to_num(values[rows]))
        return [(keys[i], self.columns[j], values[rows][i, j].item()) for i, j in filled]


@dataclasses.dataclass(frozen=True)
class Trained:
    """A model, and the lines that `lambert train` wrote to standard error."""

    model: object
    log: list[str]


def write(path, lines, header=("user", "item", "value")):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *lines])
    return path


def by_row(lines):
    rows = {}
    for row, column, value in lines:
        rows.setdefault(row, {})[column] = value
    return rows


def skewed(z, skewness):
    return z * np.exp(skewness * z)


def _scores(random, shape, deviation):
    theta, beta = (random.normal(0, deviation, (keys, RANK)) for keys in shape)
    return theta @ beta.T + np.add.outer(*(random.normal(0, 0.4, keys) for keys in shape))


def _keys(odd, prefix, count):
    return [*odd, *(f"{prefix}{number}" for number in range(len(odd), count))]


@functools.cache
def plays():
    random, shape = np.random.default_rng(0), (600 + NEW_USERS, 300)
    scores = _scores(random, shape, 0.7) - 1.5
    sizes = 4 + PLAYS["slope"] * scores + np.add.outer(*(random.normal(0, 0.4, n) for n in shape))

    def draw():
        noise = PLAYS["scale"] * skewed(random.standard_normal(shape), PLAYS["skewness"])
        filled = random.random(shape) > np.exp(-np.exp(scores))
        return filled * np.maximum(np.exp(sizes + noise).round(), 1).astype(int)

    return Drawn(_keys(USERS, "u", shape[0]), _keys(ITEMS, "i", shape[1]), scores, draw(), draw())


@functools.cache
def times():
    """A row's share of observed cells grows from 3% to 100%."""
    random, shape = np.random.default_rng(1), (400, 240)
    scores = 50 + 5 * _scores(random, shape, 1.0)
    values, fresh = scores + TIMES["scale"] * skewed(
        random.standard_normal((2, *shape)), TIMES["skewness"]
    )
    values[random.random(shape) > np.linspace(0.03, 1, shape[0])[:, None]] = np.nan
    return Drawn(_keys([], "r", shape[0]), _keys([], "c", shape[1]), scores, values, fresh)


def train(source, *options):
    """Runs `lambert train`, into a folder that lasts as long as the process."""
    out = scratch() / "model"
    result = lambert("train", source, "--out", out, *options)
    return Trained(trainer.load(out), result.err.splitlines())


def described(model):
    """What `lambert info --json` says of a model."""
    return lambert("info", model.path, "--json").json()


def train_once(name, write_source, *options):
    """`train` for all the tests. `write_source` takes a folder, and returns the input's path."""

    def fill(folder):
        result = lambert("train", write_source(folder), "--out", folder / "model", *options)
        (folder / "log.txt").write_text(result.err, "utf-8")

    folder = made_once(name, fill)
    log = (folder / "log.txt").read_text("utf-8")
    return Trained(trainer.load(folder / "model"), log.splitlines())


def _train_on_lines(name, lines, options):
    words = "--dim", RANK, "--block-size", 100, *options.split()
    return train_once(name, lambda folder: write(folder / "table.csv", lines), *words)


@functools.cache
def plays_run():
    """Every default. The last `NEW_USERS` rows are left out."""
    return _train_on_lines("plays", plays().lines(plays().values, slice(-NEW_USERS)), "")


@functools.cache
def times_run():
    options = "--model real --base normal --posterior --holdout 0.2 --prior 2 --epochs 120"
    return _train_on_lines("times", times().lines(times().values), options)


@functools.cache
def plays_posterior():
    def fill(folder):
        counts = trainer.count_table(plays().values)
        model = trainer.MatrixFactorization(counts, RANK, posterior=True)
        model.compile()
        model.fit(counts.dataset(block_size=100), epochs=30, verbose=0)
        model.export(folder / "model")

    return trainer.load(made_once("posterior", fill) / "model")
