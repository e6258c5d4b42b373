"""Coverage of 90% intervals by the cells that a row or a column has, on tables of several shapes.

    python -m benchmarks.tables.coverage [--only NAME...] [--times rtMatrix.txt]
        [--plays user_artists.dat] [--dim 10] [--preset balanced]

Training gets half the cells of seven eighths of the rows, and the other half are the test. Each of
the remaining rows is folded in with 1, 3, 9 or 27 of its cells, and tested on others.
"""

import argparse
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trainer
from trainer.cli.output import print_table
from trainer.counting.cells import make_cells
from trainer.predict.coverage import coverage
from trainer.predict.predictive import Predictive

GROUPS = {"1-2": (1, 2), "3-9": (3, 9), "10-99": (10, 99), "100+": (100, np.inf)}
FEWEST_IN_GROUP = 100  # a group with fewer test cells gets no figure
NEW_SHARE = 1 / 8
FOLDED_CELLS = (1, 3, 9, 27)
FOLDED_ROWS = 400
TESTS_PER_FOLDED_ROW = 5
TINY_DRAWS = 3
REAL = {"model": "real"}
OPTIONS: dict[str, dict[str, Any]] = {
    "real": REAL,
    "ratings": REAL | {"range": (1, 5)},
    "counts": {"model": "lmf"},
}


@dataclasses.dataclass(frozen=True)
class Case:
    """Some tables of `row`, `column` and `value` whose figures are pooled, and their options."""

    name: str
    tables: list[pd.DataFrame]
    options: dict[str, Any]


def as_table(rows: Any, columns: Any, values: Any) -> pd.DataFrame:
    keys = {"row": [f"r{key}" for key in rows], "column": [f"c{key}" for key in columns]}
    return pd.DataFrame({**keys, "value": np.asarray(values)})


def filled_positions(shape: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the filled cells."""
    if shape == "sparse":  # most rows have a cell or two, and a few have hundreds
        rows = np.repeat(np.arange(4000), np.minimum(random.zipf(1.75, 4000), 600))
        popularity = 1 / np.arange(3, 1503)
        columns = random.choice(len(popularity), len(rows), p=popularity / popularity.sum())
        rows, columns = np.unique([rows, columns], axis=1)
        return rows, columns
    height, width, share = {
        "dense": (240, 120, 1.0),
        "tall": (2400, 30, 0.3),
        "wide": (80, 2400, 0.12),
        "tiny": (24, 15, 1.0),
    }[shape]
    rows, columns = np.nonzero(random.random((height, width)) < share)
    return rows, columns


def drawn_table(shape: str, kind: str, seed: int) -> pd.DataFrame:
    """Biases, three factors and heavy-tailed noise, as real values, ratings or log counts."""
    random = np.random.default_rng(seed)
    rows, columns = filled_positions(shape, random)
    theta, beta = (random.normal(0, 0.7, (keys.max() + 1, 4))[keys] for keys in (rows, columns))
    scores = theta[:, 0] + beta[:, 0] + np.vecdot(theta[:, 1:], beta[:, 1:])
    values = scores + 0.4 * random.standard_t(6, len(scores))
    if kind == "ratings":
        values = np.clip(3.4 + 0.8 * values, 1, 5).round()
    elif kind == "counts":
        values = np.ceil(np.exp(2 + values))
    return as_table(rows, columns, values)


def cases(times: str | None, plays: str | None) -> Iterator[Case]:
    for shape in ("dense", "sparse", "tall", "wide", "tiny"):
        seeds = range(TINY_DRAWS if shape == "tiny" else 1)
        for kind, options in OPTIONS.items():
            yield Case(f"{shape}-{kind}", [drawn_table(shape, kind, s) for s in seeds], options)
    if times:
        matrix = np.loadtxt(times)
        random = np.random.default_rng(0)
        shares = 3 * random.zipf(1.4, (len(matrix), 1)) / matrix.shape[1]
        for name, share in (("times", 1), ("times-thinned", shares)):
            is_kept = (matrix > 0) & (random.random(matrix.shape) < share)
            yield Case(name, [as_table(*np.nonzero(is_kept), matrix[is_kept])], REAL)
    if plays:
        users, artists, counts = pd.read_csv(plays, sep="\t").to_numpy().T
        yield Case("plays", [as_table(users, artists, counts)], OPTIONS["counts"])
        yield Case("log-plays", [as_table(artists, users, np.log(counts))], REAL)


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The training cells, the test cells, and those of the new rows."""
    random = np.random.default_rng(1)
    keys = table["row"].unique()
    is_new = table["row"].isin(keys[random.random(len(keys)) < NEW_SHARE])
    is_tested = random.random(len(table)) < 0.5
    return table[~is_new & ~is_tested], table[~is_new & is_tested], table[is_new]


def split_new_rows(new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells that are folded in, and those that are tested. A row may be drawn several times."""
    random = np.random.default_rng(2)
    rows = [cells for _, cells in new.groupby("row") if len(cells) > 1]
    given, tested = [], []
    for number in range(FOLDED_ROWS):
        cells = rows[number % len(rows)].sample(frac=1, random_state=random)
        cells = cells.assign(row=f"new{number}")
        kept = random.choice([count for count in FOLDED_CELLS if count < len(cells)])
        given.append(cells[:kept])
        tested.append(cells[kept : kept + TESTS_PER_FOLDED_ROW])
    return pd.concat(given), pd.concat(tested)


def covered(model: trainer.Model, test: pd.DataFrame, side: str) -> dict[str, np.ndarray]:
    """For all test cells, and each of `GROUPS` of a side: how many are covered, and of how many."""
    rows, columns = model.rows.find(list(test["row"])), model.columns.find(list(test["column"]))
    cells = make_cells(rows, columns, test["value"].to_numpy())[(rows >= 0) & (columns >= 0)]
    sizes = model.side(side).frequencies[cells[side]]
    totals = {}
    for name, (fewest, most) in {"all": (0, np.inf), **GROUPS}.items():
        group = cells[(fewest <= sizes) & (sizes <= most)]
        share = coverage(Predictive(model), group, 0.9) if len(group) else 0.0
        totals[name] = np.array([share * len(group), len(group)])
    return totals


def measure(table: pd.DataFrame, options: dict[str, Any]) -> dict[str, dict[str, np.ndarray]]:
    """What `covered` gives for the rows, the columns and the folded-in rows."""
    training, test, new = split(table)
    with tempfile.TemporaryDirectory() as scratch:
        model = trainer.train(training, Path(scratch, "model"), **options)
        given, later = split_new_rows(new[model.columns.find(list(new["column"])) >= 0])
        return {
            "row": covered(model, test, "row"),
            "column": covered(model, test, "column"),
            "folded-in row": covered(model.fold_in(given), later, "row"),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as sparse-real or plays")
    parser.add_argument("--times", help="a dense matrix of response times")
    parser.add_argument("--plays", help="Last.fm's user_artists.dat")
    parser.add_argument("--dim", type=int, default=10)
    parser.add_argument("--preset", default="balanced")
    arguments = parser.parse_args()

    for case in cases(arguments.times, arguments.plays):
        if arguments.only and case.name not in arguments.only:
            continue
        options = case.options | {"dim": arguments.dim, "preset": arguments.preset}
        results = [measure(table, options) for table in case.tables]
        lines = []
        for side, groups in results[0].items():
            totals = [np.sum([result[side][name] for result in results], 0) for name in groups]
            shares = [f"{hits / n:.1%}" if n >= FEWEST_IN_GROUP else None for hits, n in totals]
            lines.append([side, *shares])
        print_table([f"{case.name}, by the cells of the", "all", *GROUPS], lines)
        print(flush=True)


if __name__ == "__main__":
    main()
