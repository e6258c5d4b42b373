import re

import numpy as np
import pytest

import trainer
from tests.trainer import samples, tables
from tests.trainer.tables import described
from trainer.counting.cells import make_cells
from trainer.predict.calibration.shifts import find_shifts


def trials(run):
    """The prior, the epochs and the score of each trial that a run reported."""
    found = (re.fullmatch(r"Trial with prior (\S+) and (\d+) epochs: .* (\S+)", x) for x in run.log)
    return [tuple(map(float, match.groups())) for match in found if match]


def test_by_default_the_best_trials_settings_are_used():
    run = tables.plays_run()
    tried = trials(run)
    options = described(run.model)["options"]
    assert len({prior for prior, _, _ in tried}) > 1 < len({epochs for _, epochs, _ in tried})
    assert f"Chose --prior {options['prior']:g} --epochs {options['epochs']}." in run.log
    # The prior grows a little with the validation cells that the last run has back.
    (chosen,) = (
        score
        for prior, epochs, score in tried
        if epochs == options["epochs"] and 0.99 < options["prior"] / prior < 1.1
    )
    assert chosen >= max(score for _, _, score in tried) - 0.001


def test_the_manifest_keeps_the_validation_figure_that_was_reported():
    ranked, real = tables.plays_run(), tables.times_run()
    (line,) = (line for line in ranked.log if "ndcg@10 goes from" in line)
    reported = {
        "ndcg@10": max(map(float, re.findall(r"0\.\d{4}", line))),
        "log-likelihood": trials(real)[0][2],
    }
    stored = [described(run.model)["tuning"]["validation"] for run in (ranked, real)]
    assert stored[0] | stored[1] == pytest.approx(reported, abs=1e-4)
    assert "validation" not in described(ranked.model)["options"]


def test_given_settings_are_kept_and_only_calibrated():
    run = tables.times_run()
    assert [trial[:2] for trial in trials(run)] == [(2, 120)]
    assert len(described(run.model)["history"]["loss"]) == 120


def test_tuning_by_likelihood_strengthens_the_prior_on_noise(tmp_path, caplog):
    noise = np.random.default_rng(0).negative_binomial(0.3, 0.1, (100, 80))
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(noise, tmp_path / "model", model="poisson", dim=8, epochs=30)
    assert "validation log-likelihood" in caplog.text
    first_prior = float(re.search(r"Trial with prior (\S+)", caplog.text)[1])
    assert described(model)["options"]["prior"] > 1.5 * first_prior


def test_only_counts_have_a_choice_of_goal(tmp_path):
    with pytest.raises(trainer.InputError, match="--tune applies to tables of counts only"):
        trainer.train(np.eye(3), tmp_path / "model", model="real", tune="ranking")


def test_calibration_finds_how_much_too_narrow_a_model_is():
    model, random = samples.real_factors(), np.random.default_rng(0)
    i, j = (random.integers(len(side.keys), size=5000) for side in (model.rows, model.columns))
    scores = np.vecdot(model.rows.factors[i], model.columns.factors[j])
    scores += model.rows.biases[i] + model.columns.biases[j]
    noise = random.normal(0, 1.5, 5000)
    shifts = find_shifts(model, make_cells(i, j, 100 + 10 * (scores + noise)))
    assert shifts == {"log_scale": pytest.approx(np.log(noise.std()), abs=0.003)}


def test_intervals_of_counts_cover_a_fresh_draw():
    drawn = tables.plays()
    test = tables.by_row(drawn.lines(drawn.fresh * (drawn.values == 0), slice(400)))
    assert tables.plays_run().model.evaluate(test)["coverage"] == pytest.approx(0.9, abs=0.012)


def test_a_large_table_is_tuned_and_calibrated_on_a_sample(tmp_path, monkeypatch, caplog):
    drawn = tables.plays()
    monkeypatch.setattr("trainer.fit.trials._MOST_CELLS", np.count_nonzero(drawn.values) // 5 + 1)
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(drawn.values, tmp_path / "model", dim=tables.RANK)
    assert "on a sample" in caplog.text
    tried = re.findall(r"Trial with prior \S+ and (\d+) epochs", caplog.text)
    assert tried == ["12", "15", "15"]  # half of the default 23, as no other prior gains
    assert re.search(r"Chose --prior [\d.]+\.\n", caplog.text)
    coverage = model.evaluate(drawn.fresh * (drawn.values == 0))["coverage"]
    assert coverage == pytest.approx(0.9, abs=0.015)


def test_short_trials_that_find_a_better_prior_are_followed_by_whole_ones(
    tmp_path, monkeypatch, caplog
):
    noise = np.random.default_rng(0).negative_binomial(0.3, 0.1, (300, 80))
    monkeypatch.setattr("trainer.fit.trials._MOST_CELLS", np.count_nonzero(noise) // 5)
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(noise, tmp_path / "model", model="poisson", dim=8)
    tried = re.findall(r"Trial with prior (\S+) and (\d+) epochs", caplog.text)
    first_prior, short = tried[0]
    (whole,) = (int(epochs) for prior, epochs in tried[1:] if prior == first_prior)
    assert int(short) == (whole + 1) // 2
    assert described(model)["options"]["prior"] > 1.5 * float(first_prior)
