import json

import numpy as np
import pytest
from matplotlib.image import imread

import trainer
from tests.trainer import samples, tables
from trainer.cli.main import main
from trainer.counting.cells import make_cells
from trainer.model.distributions.arrays import MeasuredCounts
from trainer.predict import calibration
from trainer.predict.calibration import curves_for
from trainer.predict.coverage import coverage, coverage_table
from trainer.predict.curve_fitting import find_curves
from trainer.predict.curves import Curves
from trainer.predict.predictive import Predictive
from trainer.predict.quantiles import find_quantiles

quick = pytest.mark.quick


def measured(sizes, counts, whole):
    """Calibrated on the first half, and asked about the second."""
    (known, asked), (counts, fresh) = np.split(sizes, 2), np.split(counts, 2)
    gains = find_quantiles(known, counts, known, whole).added_to({}, asked)
    quantiles = np.stack(list(gains.values()), axis=-1) + asked[:, None]
    twin = MeasuredCounts(np.full(len(asked), 30.0), quantiles, whole)

    def inside(level):
        lower, upper = twin.inverse_survival(np.array([[1 + level], [1 - level]]) / 2)
        return ((lower <= fresh) & (fresh <= upper))[np.argsort(asked)]

    return inside


@quick
def test_quantiles_follow_a_spread_and_a_tail_that_grow_with_size():
    random = np.random.default_rng(0)
    sizes = random.uniform(5, 10, 60_000)
    errors = (sizes - 4) / 5 * random.laplace(size=len(sizes)) + 0.3 * (sizes - 5)
    inside = measured(sizes, np.maximum(np.exp(sizes + errors).round(), 1), whole=True)
    np.testing.assert_allclose(inside(0.9).reshape(10, -1).mean(1), 0.9, atol=0.025)
    assert inside(0.999).reshape(10, -1).mean(1).min() >= 0.997


@quick
@pytest.mark.parametrize(("window", "least"), [(1, 1.0), (2, 1.0), (5, 1.0), (10, 0.88)])
def test_an_interval_never_drops_a_large_lump_of_weighted_counts(window, least):
    counts = 1 / np.random.default_rng(0).integers(1, window + 1, 40_000)
    inside = measured(np.zeros(len(counts)), counts, whole=window == 1)
    assert inside(0.9).mean() >= least
    assert inside(0.95).all()


@quick
def test_curves_find_a_scale_that_grows_with_size():
    model, random = samples.real_factors(), np.random.default_rng(0)
    i, j = (random.integers(len(side), size=8000) for side in (model.rows, model.columns))
    sizes = Predictive(model).sizes(i, j)
    slope = 0.5 / sizes.std()
    noise = np.exp(slope * sizes) * random.normal(size=len(i))
    curves = find_curves(model, make_cells(i, j, 100 + 10 * (sizes + noise)))
    np.testing.assert_allclose(curves.gains["log_scale"], slope * np.array(curves.sizes), atol=0.2)


def test_a_shape_that_is_right_is_kept():
    model, random = tables.plays_run().model.specified(curves=Curves()), np.random.default_rng(0)
    i, j = (random.integers(len(side), size=5000) for side in (model.rows, model.columns))
    twin = Predictive(model).twin(Predictive(model).cells(i, j))
    counts = twin.inverse_survival(random.random(len(i)) * twin.survival(0.0))
    assert curves_for(model, make_cells(i, j, counts)) == Curves()
    assert curves_for(model, make_cells(i, j, counts**2)).gains


def test_a_posteriors_measured_counts_are_one_distribution_on_arrays_and_tensors():
    model, random = tables.plays_posterior(), np.random.default_rng(0)
    i, j = (random.integers(len(side), size=2000) for side in (model.rows, model.columns))
    counts = np.ceil(np.exp(random.exponential(2, len(i))))
    model = model.specified(curves=curves_for(model, make_cells(i, j, counts)))
    found, own = model.predict("5", ["1", "2"], [0, 7], 0.99), model.distribution("5", ["1", "2"])
    assert model.specification.curves.gains
    np.testing.assert_allclose(own.log_prob(np.array([0.0, 7])), found["log_prob"])
    np.testing.assert_allclose(own.quantile(0.995), found["upper"])


@pytest.mark.parametrize(("rows", "slack"), [(300, 0.025), (20, 0.06)], ids=["fast", "small"])
def test_a_table_is_calibrated_without_a_search(tmp_path, caplog, rows, slack):
    drawn = tables.plays()
    values, fresh = drawn.values[:rows], (drawn.fresh * (drawn.values == 0))[:rows]
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(values, tmp_path / "model", dim=16, preset="fast")
    assert "Chose" not in caplog.text
    assert model.evaluate(fresh)["coverage"] == pytest.approx(0.9, abs=slack)


def test_a_table_too_small_for_it_says_so(tmp_path, caplog):
    trainer.train(np.eye(6) + 1, tmp_path / "model", dim=2, epochs=1)
    assert "too small to calibrate" in caplog.text


def test_a_keras_model_is_calibrated_on_the_cells_that_it_is_given(tmp_path, caplog):
    rest, test = trainer.count_table(tables.plays().values[:300]).split(0.2)
    training, validation = rest.split(0.2)
    model = trainer.MatrixFactorization(training, 16)
    model.compile()
    model.fit(training.dataset(), verbose=0)
    model.export(tmp_path / "calibrated", calibrate_on=validation)
    assert "not calibrated" not in caplog.text
    model.export(tmp_path / "plain")
    assert "not calibrated" in caplog.text
    cells = np.concatenate(list(test.parts()))
    plain, calibrated = (
        coverage(Predictive(trainer.load(tmp_path / name)), cells, 0.9)
        for name in ("plain", "calibrated")
    )
    assert plain < 0.87 < calibrated < 0.93
    with pytest.raises(trainer.InputError, match="cells that the model saw"):
        model.export(tmp_path / "leak", calibrate_on=rest)


@pytest.fixture(scope="module")
def zipf():
    """A text of 600 words, each line of which favours a few."""
    random, chances = np.random.default_rng(0), 1 / np.arange(5, 605)
    chances = random.dirichlet(100 * chances / chances.sum(), 3000)
    lines = [[f"w{n}" for n in random.choice(600, 20, p=own)] for own in chances]
    return trainer.count_tokens(lines, min_count=1)


def test_a_text_is_calibrated_on_its_own_cells(zipf, tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "_OWN_CELLS", 30_000)
    model = trainer.train(zipf, tmp_path / "model", dim=4, epochs=2)
    cells = np.concatenate(list(zipf.parts()))
    before, after = (
        np.array([own["covered"]["0.999"] for own in coverage_table(Predictive(one), cells)])
        for one in (model.specified(curves=Curves()), model)
    )
    assert before.min() < 0.99 < after.min()

    words = model.rows.keys[::100]
    found, own = model.predict("w0", words, [2.5] * len(words)), model.distribution("w0", words)
    np.testing.assert_allclose(own.log_prob(2.5), found["log_prob"])
    np.testing.assert_allclose(own.quantile(0.95), found["upper"])
    np.testing.assert_allclose(own[1:3].quantile(0.95), found["upper"][1:3])
    assert np.mean(own.sample(2000, seed=1) > found["upper"]) == pytest.approx(0.05, abs=0.01)
    assert main(["evaluate", str(model.path), "--plot", str(tmp_path / "none.png")]) == 1


def test_evaluate_shows_and_draws_the_coverage_of_held_out_text(zipf, tmp_path, capsys):
    model = trainer.train(zipf, tmp_path / "model", dim=4, epochs=2, holdout=0.2)
    (tmp_path / "pairs.txt").write_text("w0 w1 5\nw0 w2 3\nw1 w3 1\n")
    command = ["evaluate", str(model.path), str(tmp_path / "pairs.txt")]
    assert main([*command, "--json", "--plot", str(tmp_path / "plot.png")]) == 0
    table = json.loads(capsys.readouterr().out)[str(model.path)]["coverage_by_size"]
    assert table == model.evaluate(by_size=True)["coverage_by_size"]
    assert [own["covered"]["0.9"] for own in table] == pytest.approx([0.9] * len(table), abs=0.06)
    assert imread(tmp_path / "plot.png").std() > 0
    assert main(command) == 0
    (line,) = (own for own in capsys.readouterr().out.splitlines() if own.startswith("tenth 10"))
    assert line.split()[-1] == f"{table[10]['covered']['0.999']:.2%}"

    cells = np.concatenate(list(zipf.split(0.2)[1].parts()))
    assert table[0]["cells"] == len(cells)
    assert (
        model.specification.holdout["log_likelihood"]
        > (model.specification.history["test_log_likelihood"][-1])
    )
