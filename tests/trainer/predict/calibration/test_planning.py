"""Each way of training gives a model whose intervals hold."""

import numpy as np
import pytest
from matplotlib.image import imread

import trainer
from tests.trainer import samples, tables
from tests.trainer.command import lambert, run


def filled_cells(counts):
    """The row keys, column keys and values of the stored cells."""
    cells = np.concatenate(list(counts.parts()))
    rows = [counts.rows.keys[position] for position in cells["row"]]
    columns = [counts.columns.keys[position] for position in cells["column"]]
    return rows, columns, cells["value"]


@pytest.mark.parametrize(("rows", "slack"), [(300, 0.025), (20, 0.06)], ids=["fast", "small"])
def test_a_table_is_calibrated_without_a_search(tmp_path, caplog, rows, slack):
    drawn = tables.plays()
    fresh = drawn.fresh * (drawn.values == 0)
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(drawn.values[:rows], tmp_path / "model", dim=16, preset="fast")
    assert "Chose" not in caplog.text
    assert model.evaluate(fresh[:rows])["coverage"] == pytest.approx(0.9, abs=slack)


def test_a_keras_model_is_calibrated_on_given_cells_or_by_a_trial(tmp_path):
    rest, test = trainer.count_table(tables.plays().values[:300]).split(0.2)
    training, validation = rest.split(0.2)
    model = trainer.MatrixFactorization(training, 16)
    model.compile()
    model.fit(training.dataset(), verbose=0)
    model.export(tmp_path / "given", calibrate_on=validation)
    model.export(tmp_path / "trial")

    rows, columns, values = filled_cells(test)
    test_table = tables.by_row(zip(rows, columns, values.tolist(), strict=True))
    assert trainer.Model.open(model.factorization()).evaluate(test_table)["coverage"] < 0.87
    for name in ("given", "trial"):
        assert 0.87 < trainer.load(tmp_path / name).evaluate(test_table)["coverage"] < 0.93
    with pytest.raises(trainer.InputError, match="cells that the model saw"):
        model.export(tmp_path / "leak", calibrate_on=rest)


@pytest.fixture(scope="module")
def zipf():
    """A text of 600 words, each line of which favours a few."""
    random = np.random.default_rng(0)
    weights = 1 / np.arange(5, 605)
    probabilities_by_line = random.dirichlet(100 * weights / weights.sum(), 3000)
    lines = [
        [f"w{word}" for word in random.choice(600, 20, p=probabilities)]
        for probabilities in probabilities_by_line
    ]
    return trainer.count_tokens(lines, min_count=1)


def worst_coverage(model, counts, level):
    """The least among the tenths of the cells by score, and the 1,000 with the highest."""
    rows, columns, values = filled_cells(counts)
    predicted = model.predict(rows, columns, level=level, if_nonzero=True)
    inside = (predicted["lower"] <= values) & (values <= predicted["upper"])
    inside = inside[np.argsort(model.score(rows, columns))]
    return min(group.mean() for group in [*np.array_split(inside, 10), inside[-1000:]])


def test_a_text_is_calibrated_on_its_own_cells(zipf, tmp_path, monkeypatch):
    # This text is then large enough to be sampled.
    monkeypatch.setattr("trainer.predict.calibration.samples._SEEN_CELLS", 30_000)
    model = trainer.train(zipf, tmp_path / "model", dim=4, epochs=2)
    assert worst_coverage(samples.without_curves(model), zipf, 0.999) < 0.99
    assert worst_coverage(model, zipf, 0.999) > 0.99

    words = model.rows.keys[::100]
    predicted = model.predict("w0", words, [2.5] * len(words))
    distribution = model.distribution("w0", words)
    np.testing.assert_allclose(distribution.log_prob(2.5), predicted["log_prob"])
    np.testing.assert_allclose(distribution.quantile(0.95), predicted["upper"])
    np.testing.assert_allclose(distribution[1:3].quantile(0.95), predicted["upper"][1:3])
    share_above = np.mean(distribution.sample(2000, seed=1) > predicted["upper"])
    assert share_above == pytest.approx(0.05, abs=0.01)
    assert run("evaluate", model.path, "--plot", tmp_path / "none.png").status == 1


def test_a_keras_model_of_a_split_text_is_calibrated_on_what_was_left_out(zipf, tmp_path):
    rest, test = zipf.split(0.2)
    training, _ = rest.split(0.2)
    model = trainer.MatrixFactorization(training, 4)
    model.export(tmp_path / "model")
    assert worst_coverage(trainer.Model.open(model.factorization()), test, 0.9) < 0.8
    assert worst_coverage(trainer.load(tmp_path / "model"), test, 0.9) > 0.86


def test_evaluate_shows_and_draws_the_coverage_of_held_out_text(zipf, tmp_path):
    model = trainer.train(zipf, tmp_path / "model", dim=4, epochs=2, holdout=0.2)
    (tmp_path / "pairs.txt").write_text("w0 w1 5\nw0 w2 3\nw1 w3 1\n")
    command = "evaluate", model.path, tmp_path / "pairs.txt"

    report = lambert(*command, "--json", "--plot", tmp_path / "plot.png").json()
    table = report[str(model.path)]["coverage_by_size"]
    assert table == model.evaluate(by_size=True)["coverage_by_size"]
    np.testing.assert_allclose([group["covered"]["0.9"] for group in table], 0.9, atol=0.06)
    _, _, held_out = filled_cells(zipf.split(0.2)[1])
    assert table[0]["cells"] == len(held_out)
    assert imread(tmp_path / "plot.png").std() > 0

    (line,) = (line for line in lambert(*command).out.splitlines() if line.startswith("tenth 10"))
    assert line.split()[-1] == f"{table[10]['covered']['0.999']:.2%}"

    info = lambert("info", model.path, "--json").json()
    assert info["holdout"]["log_likelihood"] > info["history"]["test_log_likelihood"][-1]
