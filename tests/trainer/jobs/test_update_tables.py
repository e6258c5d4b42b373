"""However many updates a table's model has had, it is level with one that is trained anew."""

import numpy as np
import pandas as pd
import pytest
import scipy.special

import trainer
from benchmarks.tables.ndcg import of_lists
from tests.trainer.tables import described
from trainer.config import Config
from trainer.predict.state import Calibration

SHAPE = 200, 100
SMALL = {"dim": 16, "block_size": 256, "epochs": 12}


def scores(seed=0):
    random = np.random.default_rng(seed)
    theta, beta = (random.normal(0, 0.8, (keys, 3)) for keys in SHAPE)
    return theta @ beta.T


def lines_of(values, share, seed=1):
    """About this `share` of the cells, in random order. The share may vary by cell."""
    random = np.random.default_rng(seed)
    rows, columns = random.permutation(np.argwhere(random.random(SHAPE) < share)).T
    cells = {"user": rows, "item": columns, "value": values[rows, columns]}
    return pd.DataFrame(cells).astype({"user": str, "item": str})


def plays():
    counts = np.random.default_rng(2).geometric(0.2, SHAPE)
    return lines_of(counts, scipy.special.expit(2 * scores() - 2))


def measurements(share):
    return lines_of(50 + 3 * scores() + np.random.default_rng(2).normal(0, 2, SHAPE), share)


def stars(share):
    noisy = 3 + scores() + np.random.default_rng(2).normal(0, 0.6, SHAPE)
    return lines_of(noisy.round().clip(1, 5), share)


def ndcg(model, test):
    wanted = test[test["user"].isin(model.rows.keys)].groupby("user")["item"].agg(set).to_dict()
    lists = {row: [key for key, _ in model.recommend(row)] for row in wanted}
    return of_lists(lists, wanted)[0]


def error_and_coverage(model, test):
    test = test[test["user"].isin(model.rows.keys) & test["item"].isin(model.columns.keys)]
    found = model.predict(test["user"], test["item"])
    error = np.sqrt(np.mean((model.score(test["user"], test["item"]) - test["value"]) ** 2))
    return error, test["value"].between(found["lower"], found["upper"]).mean()


def cosines(model, earlier):
    new, old = model.vectors(earlier.rows.keys), earlier.rows.vectors
    return np.vecdot(new, old) / np.linalg.norm(new, axis=1) / np.linalg.norm(old, axis=1)


def options_of(model, *names):
    options = described(model)["options"]
    return [options[name] for name in names]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Of the first 3,000 plays, with the prior left to the trials."""
    out = tmp_path_factory.mktemp("plays") / "model"
    return trainer.train(plays()[:3000], out, learning_rate=0.25, mode="dense", **SMALL)


def test_six_updates_of_one_line_cost_nothing_and_keep_the_axes(first, tmp_path):
    model = first
    for line in range(3000, 3006):
        model = trainer.update(model, plays()[line : line + 1], tmp_path / "model")
    test = plays()[3012:]
    assert ndcg(model, test) == pytest.approx(ndcg(first, test), abs=0.01)
    assert np.median(cosines(model, first)) > 0.9
    names = "learning_rate", "mode", "prior", "epochs"
    assert options_of(model, *names) == options_of(first, *names)
    assert described(model)["tuning"] == described(first)["tuning"]


def test_small_updates_add_up_until_what_was_tuned_is_chosen_again(first, tmp_path):
    model = trainer.update(first, plays()[3000:3100], tmp_path / "model")
    assert described(model)["blend"] == described(first)["blend"]
    assert model.specification.state[Calibration] == first.specification.state[Calibration]
    model = trainer.update(model, plays()[3100:3200], tmp_path / "model")
    assert described(model)["tuning"]["extent"]["cells"] == 3200
    assert options_of(model, "prior") != options_of(first, "prior")
    assert options_of(model, "learning_rate", "mode") == [0.25, "dense"]


def test_the_steps_given_to_an_update_go_on_from_the_vectors_and_hold_once(first, tmp_path):
    brief = trainer.update(first, plays()[3000:3001], tmp_path / "m", epochs=1, learning_rate=1e-4)
    assert cosines(brief, first).min() > 0.999
    assert described(brief)["tuning"] == described(first)["tuning"]


def test_an_older_model_that_was_updated_briefly_gets_a_whole_fit(first, tmp_path):
    config = first.config | Config({"learning_rate": 0.075, "epochs": 4, "prior": 12})
    older = first.specified(config=config, tuning=None)
    model = trainer.update(older, plays()[3000:3001], tmp_path / "model")
    assert options_of(model, "learning_rate", "mode", "prior") == [0.3, "dense", 12]
    assert options_of(model, "epochs")[0] > 4


@pytest.mark.parametrize(
    ("lines", "options"),
    [(measurements(0.9), {}), (stars(0.9), {"range": "1,5"})],
    ids=["real", "ratings"],
)
def test_six_times_the_cells_are_fitted_and_calibrated_as_anew(lines, options, tmp_path):
    options = {"model": "real", **SMALL, "preset": "fast", **options}
    model = trainer.train(lines[:2100], tmp_path / "model", **options)
    for new in (lines[2100:12_600], lines[12_600:12_601]):
        model = trainer.update(model, new, tmp_path / "model")
    anew = trainer.train(lines[:12_601], tmp_path / "anew", **options)
    expected = error_and_coverage(anew, lines[12_601:])
    assert error_and_coverage(model, lines[12_601:]) == pytest.approx(expected, rel=0.03)


def test_a_log_that_has_aged_is_weighed_again_with_its_given_half_life(tmp_path):
    log = plays()[:600].assign(when=pd.date_range("2024-01-01", periods=600, freq="h"))
    options = {"time": "when", "half_life": 3, "dim": 2, "epochs": 2}
    old = trainer.train(log, tmp_path / "old", columns="user,item,value", **options)
    week_later = log[-1:].assign(when=log["when"].max() + pd.Timedelta(days=7))
    summary = described(trainer.update(old, week_later, tmp_path / "new"))
    assert summary["tuning"]["until"] == week_later["when"].max().timestamp()
    assert summary["blend"]["rows"] != described(old)["blend"]["rows"]
    assert summary["blend"]["half_life"] == 3
    assert summary["options"]["epochs"] == 2


def test_an_svd_is_that_of_all_the_cells(tmp_path):
    old = trainer.train(plays()[:3000], tmp_path / "old", model="svd", dim=3)
    new = trainer.update(old, plays()[3000:3300], tmp_path / "new")
    anew = trainer.train(plays()[:3300], tmp_path / "anew", model="svd", dim=3)
    pairs = plays()["user"][:500], plays()["item"][:500]
    assert new.score(*pairs) == pytest.approx(anew.score(*pairs), abs=0.02)
    assert np.median(cosines(new, old)) > 0.9


def test_a_posterior_keeps_its_factors_on_their_own_axes(tmp_path):
    lines = measurements(0.6)
    options = {"model": "real", "posterior": True, "prior": 2, "dim": 3, "epochs": 30}
    old = trainer.train(lines[:-1], tmp_path / "old", block_size=256, **options)
    new = trainer.update(old, lines[-1:], tmp_path / "new", seed=1)
    assert np.median(cosines(new, old)) > 0.8
    products = new.rows.vectors @ new.columns.vectors.T
    assert products == pytest.approx(new.rows.factors @ new.columns.factors.T, abs=1e-4)
    folded = new.fold_in(lines[lines["user"] == "0"])
    assert folded.vectors(["0"]) == pytest.approx(new.vectors(["0"]), abs=0.15)


def test_a_warm_start_on_a_few_rows_keeps_what_the_others_taught(first, tmp_path):
    few = plays()[:3000].query("user.str.len() == 1")
    options = {**SMALL, "epochs": 1, "learning_rate": 1e-3, "preset": "fast"}
    warm = trainer.train(few[:-1], tmp_path / "warm", warm_start=first.path, **options)
    updated = trainer.update(warm, few[-1:], tmp_path / "updated")
    assert ndcg(updated, plays()[3000:]) > 0.95 * ndcg(warm, plays()[3000:])
    assert np.quantile(cosines(updated, warm), 0.01) > 0.9
