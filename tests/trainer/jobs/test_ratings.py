"""`train` tells ratings from counts, and asks where it cannot."""

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.command import lambert

RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = np.nonzero(RANDOM.random((40, 30)) < 0.5)
STARS = RANDOM.choice([1, 2, 3, 4, 5], len(ROWS), p=[0.06, 0.11, 0.27, 0.35, 0.21])
EVEN = RANDOM.integers(1, 6, len(ROWS))
THINNING = np.minimum(RANDOM.geometric(0.5, len(ROWS)), 5)
FROM_ZERO = np.where(np.arange(len(ROWS)) % 30, STARS, 0)


def table(heading, values):
    return pd.DataFrame({"user": ROWS, "item": COLUMNS, heading: values})


def rated_again(frame):
    return pd.concat([frame, frame[:10]])


@pytest.fixture
def chosen(monkeypatch, tmp_path):
    """The model, range and values that a run would train with."""

    def choose(source, **options):
        runs = []
        monkeypatch.setattr("trainer.jobs.run.run_pipeline", lambda *given: runs.append(given))
        trainer.train(source, tmp_path / "model", **options)
        [(counts, _, config, *_)] = runs
        return config.model.model, config.likelihood.range, sorted(counts.all_cells()["value"])

    return choose


@pytest.mark.parametrize(
    ("frame", "options", "model", "ends"),
    [
        (table("rating", STARS), {}, "real", "1,5"),
        (table("num_stars", STARS), {}, "real", "1,5"),
        (table("num_stars", THINNING), {}, "lmf", None),
        (table("userRating", EVEN), {}, "real", "1,5"),
        (table("stars", np.maximum(STARS, 3)), {}, "real", "1,5"),
        (table("value", STARS), {}, "real", "1,5"),
        (table("value", STARS - RANDOM.integers(2, size=len(ROWS)) / 2), {}, "real", "0.5,5"),
        (table("rating", FROM_ZERO), {}, "real", "0,5"),
        (rated_again(table("value", STARS)), {}, "real", "1,5"),
        (table("rating", RANDOM.normal(60, 9, len(ROWS))), {}, "real", None),
        (table("quantity", STARS), {}, "lmf", None),
        (table("rating_count", EVEN), {}, "lmf", None),
        (table("value", THINNING), {}, "lmf", None),
        (table("value", 1 + RANDOM.poisson(3, len(ROWS))), {}, "lmf", None),
        (table("rating", STARS), {"model": "lmf"}, "lmf", None),
        (table("value", EVEN), {"model": "real"}, "real", "1,5"),
        (
            table("value", RANDOM.normal(50, 35, len(ROWS)).clip(0, 100)),
            {"model": "real"},
            "real",
            "0,100",
        ),
        (table("value", THINNING), {"model": "real", "base": "normal"}, "real", None),
        (table("value", RANDOM.poisson(2, len(ROWS))), {"model": "real"}, "real", None),
    ],
)
def test_the_values_choose_the_model(chosen, frame, options, model, ends):
    assert chosen(frame, **options) == (model, ends, sorted(frame.iloc[:, 2]))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (table("value", EVEN), {}),
        (table("rating", THINNING), {}),
        (table("rating", STARS * (EVEN > 3)), {}),  # 0 may stand for no rating
        (table("rating", STARS).assign(when="2024-01-31"), {"time": "when"}),
        (table("rating", STARS), {"tune": "ranking"}),
    ],
)
def test_what_may_be_either_is_asked(chosen, frame, options):
    with pytest.raises(trainer.InputError, match=r"--model real --range \d,5.*--model lmf"):
        chosen(frame, **options)


def test_stored_counts_and_matrices_are_judged_alike(chosen):
    matrix = np.zeros((40, 30))
    matrix[ROWS, COLUMNS] = STARS
    for source in (trainer.count_table(table("rating", STARS)), matrix):
        assert chosen(source) == ("real", "1,5", sorted(STARS))
    with pytest.raises(trainer.InputError, match="Count the table again with --real"):
        chosen(trainer.count_table(table("rating", FROM_ZERO)))


def test_the_command_predicts_ratings_and_says_so(tmp_path):
    table("rating", STARS).to_csv(tmp_path / "ratings.csv", index=False)
    options = ["--columns", "user,item,rating", "--dim", "2", "--preset", "fast", "--epochs", "2"]
    said = lambert("train", tmp_path / "ratings.csv", *options, "--out", tmp_path / "model").err
    assert "look like ratings" in said
    medians = trainer.load(tmp_path / "model").predict("0", list("0123456789"))["median"]
    assert set(medians) <= {3, 4}
