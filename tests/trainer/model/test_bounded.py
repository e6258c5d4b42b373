import csv
import io
import json

import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import tables
from tests.trainer.command import main
from trainer.explorer.forecast import forecast
from trainer.model.distributions import arrays, tensors
from trainer.model.range import Range

quick = pytest.mark.quick

RANDOM = np.random.default_rng(0)
LEVELS = RANDOM.normal(size=(150, 2)) @ RANDOM.normal(0, 0.8, (2, 100)) + 0.5
RATINGS, FRESH = np.clip(LEVELS + RANDOM.logistic(0, 0.4, (2, *LEVELS.shape)), -2, 2).round()
IS_KNOWN = RANDOM.random(LEVELS.shape) < 0.5


def lines(values, chosen):
    return [(f"u{i}", f"i{j}", values[i, j].item()) for i, j in np.argwhere(chosen)]


@quick
@pytest.mark.parametrize(
    ("values", "ends", "step"),
    [
        ([1, 2, 3, 4, 5], (1, 5), 1),
        ([1, 3, 4.5], (0.5, 5), 0.5),
        ([0, 2, 5], (0, 10), 1),
        (np.float32([0.1, 0.7, 0.8]), (0, 1), 0.1),
        (RANDOM.random(30), (0, 1), 0),
    ],
)
def test_the_step_is_the_longest_that_reaches_every_value(values, ends, step):
    assert Range(*ends).step_of(np.float64(values)) == pytest.approx(step)


@quick
def test_masses_are_a_logistics_between_the_steps():
    twin, steps = arrays.Bounded(4.2, 0.7, 0.0, Range(0.5, 5, 0.5)), np.arange(0.5, 5.5, 0.5)
    expected = np.diff(np.r_[0, stats.logistic(4.2, 0.7).cdf(steps[:-1] + 0.25), 1])
    np.testing.assert_allclose(np.exp(twin.log_prob(steps)), expected)
    np.testing.assert_allclose(twin.at_least(steps) - twin.survival(steps), expected)
    assert twin.mean() == pytest.approx(steps @ expected)
    assert twin.inverse_survival(np.array([1 - 1e-12, 0.5, 1e-12])).tolist() == [0.5, 4, 5]
    assert np.isneginf(twin.log_prob(np.array([0, 1.2, 5.5]))).all()


@quick
@pytest.mark.parametrize("step", [0.0, 0.5])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_the_twin_is_the_distribution(step, is_mixed):
    loc, nodes = np.array([-30.0, 0.0, 2.6, 4.9]), np.linspace(-1, 1, 3)
    parameters = loc[:, None] + nodes if is_mixed else loc, 0.6, 0.15, Range(1, 5, step)
    twin, distribution = arrays.Bounded(*parameters), tensors.Bounded(*parameters)
    if is_mixed:
        twin = arrays.Mixture(nodes, twin)
        distribution = tensors.Mixture(tensors.tfd.Categorical(nodes), distribution)
    values, levels = np.array([[1.0], [1.5], [4.0], [5.0]]), np.array([[0.001], [0.4], [0.99]])
    np.testing.assert_allclose(twin.log_prob(values), distribution.log_prob(values), 1e-7, 1e-12)
    np.testing.assert_allclose(twin.survival(values), 1 - distribution.cdf(values), atol=1e-12)
    np.testing.assert_allclose(
        twin.inverse_survival(1 - levels), distribution.quantile(levels), 1e-6
    )
    np.testing.assert_allclose(twin.mean(), distribution.mean())
    np.testing.assert_allclose(
        np.mean(distribution.sample(20_000, seed=(1, 2)), 0), twin.mean(), atol=0.03
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ratings")
    table = tables.write(folder / "ratings.csv", lines(RATINGS, IS_KNOWN))
    flags = ["--model", "real", "--range", "-2,2", "--dim", "8", "--holdout", "0.1"]
    assert main(["train", str(table), "--out", str(folder / "model"), *flags]) == 0
    return trainer.load(folder / "model")


def test_predictions_stay_on_the_scale_and_near_the_best(model, tmp_path, capsys):
    test = tables.write(tmp_path / "test.csv", lines(FRESH, ~IS_KNOWN))
    capsys.readouterr()
    assert main(["predict", str(model.path), str(test), "--level", "0.999"]) == 0
    found = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    quantiles = {float(line[name]) for line in found for name in ("lower", "median", "upper")}
    assert quantiles == {-2, -1, 0, 1, 2}
    error = np.std([float(line["mean"]) for line in found] - FRESH[~IS_KNOWN])
    best = np.std((arrays.Bounded(LEVELS, 0.4, 0.0, Range(-2, 2, 1)).mean() - FRESH)[~IS_KNOWN])
    assert best < error < 1.1 * best

    assert main(["evaluate", str(model.path), str(test), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)[str(model.path)]
    assert figures["test"]["rmse"] == pytest.approx(error, abs=0.002)
    assert model.specification.holdout["rmse"] == pytest.approx(error, abs=0.06)
    tenths = [tenth["covered"]["0.9"] for tenth in figures["coverage_by_size"]]
    assert tenths == pytest.approx([0.9] * 11, abs=0.04)


def test_a_new_row_and_the_explorer_keep_to_the_scale(model):
    new = model.fold_in({"new": {f"i{j}": FRESH[0, j] for j in range(100)}})
    columns = [f"i{j}" for j in range(100)]
    means = new.predict("new", columns)["mean"], model.predict("u0", columns)["mean"]
    assert np.std(np.subtract(*means)) < 0.35
    bins = forecast(model, "u0", "i0")["bins"]
    assert [bar["lower"] for bar in bins] == [-2, -1, 0, 1, 2]
    expected = model.distribution("u0", "i0").prob(np.arange(-2.0, 3))
    np.testing.assert_allclose([bar["probability"] for bar in bins], expected)
    with pytest.raises(trainer.InputError, match="7 is outside --range -2,2"):
        model.fold_in({"new": {"i0": 7}})
    with pytest.raises(trainer.InputError, match=r"steps of 1, and 0\.5 is not"):
        model.predict("u0", "i0", [0.5])


def test_an_update_keeps_the_scale(model, tmp_path):
    new = tables.write(tmp_path / "new.csv", [("late", f"i{j}", FRESH[0, j]) for j in range(100)])
    updated = trainer.update(model, new, tmp_path / "updated")
    assert abs(updated.predict("late", "i0", level=0.9999)["upper"]) <= 2
    with pytest.raises(trainer.InputError, match="has --range -2,2, not None"):
        trainer.train(new, tmp_path / "plain", model="real", dim=8, warm_start=model.path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range": (1, 5)}, "Add --model real"),
        ({"model": "real", "range": "1-5"}, "as in 1,5, not '1-5'"),
        ({"model": "real", "range": (5, 1)}, "the lowest and the highest"),
        ({"model": "real", "range": 5}, "the lowest and the highest"),
        ({"model": "real", "range": (1, 4)}, "5 is outside --range 1,4"),
        ({"model": "real", "range": (1, 5), "base": "normal"}, "--base does not apply"),
    ],
)
def test_mistakes_are_named(tmp_path, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(RATINGS + 3, tmp_path / "model", **options)
