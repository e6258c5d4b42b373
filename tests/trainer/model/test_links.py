"""The links of real values, on tables whose effects add up or multiply."""

import re

import numpy as np
import pytest
import tensorflow as tf
from scipy import integrate, stats

import trainer
from tests.trainer import tables
from tests.trainer.command import lambert
from trainer.config import Config
from trainer.explorer.forecast import forecast
from trainer.jobs.updating.plans import plan_update
from trainer.model.likelihoods.links import candidate_links
from trainer.model.likelihoods.real import tail_index_of

RANDOM = np.random.default_rng(0)
SHAPE = 70, 50
TRAINED_ROWS = 64
EFFECTS = np.add.outer(*(RANDOM.normal(0, 0.7, keys) for keys in SHAPE))
EFFECTS += np.outer(*(RANDOM.normal(0, 0.7, keys) for keys in SHAPE))
NOISE = np.where(np.arange(SHAPE[1]) % 2, 0.4, 0.1)  # by column
TIMES, FRESH = np.exp(EFFECTS + NOISE * RANDOM.standard_normal((2, *SHAPE)))
ROWS, COLUMNS = (keys.ravel().astype(str).tolist() for keys in np.indices((TRAINED_ROWS, SHAPE[1])))


@pytest.fixture(scope="module")
def run():
    path = tables.scratch() / "times.npy"
    np.save(path, TIMES[:TRAINED_ROWS])
    return tables.train(path, "--model", "real", "--dim", 1, "--link", "auto", "--prior", 3)


def real(values):
    return trainer.count_table(values, real=True)


def with_first(value):
    values = TIMES[:TRAINED_ROWS].copy()
    values[0, 0] = value
    return real(values)


def test_trials_choose_the_log_link_and_double_the_epochs(run):
    pattern = r"and (\d+) epochs under the (\w+) link: validation log-likelihood (\S+)"
    tried = re.findall(pattern, "\n".join(run.log))
    (epochs, _, of_log), (_, second, of_identity), (longer, _, _), *_ = tried
    assert second == "identity"
    assert float(of_log) > float(of_identity)
    assert int(longer) == 2 * int(epochs)
    assert tables.described(run.model)["options"]["link"] == "log"


def test_predictions_are_nearly_those_of_the_true_lognormal(run):
    fresh, effects = FRESH[:TRAINED_ROWS], EFFECTS[:TRAINED_ROWS]
    found = run.model.predict(ROWS, COLUMNS, fresh.ravel())
    found = {name: values.reshape(fresh.shape) for name, values in found.items()}
    z = (np.log(fresh) - effects) / NOISE
    true_log_probs = -(z**2) / 2 - np.log(np.sqrt(2 * np.pi) * NOISE * fresh)
    assert found["log_prob"].mean() == pytest.approx(true_log_probs.mean(), abs=0.1)
    assert np.median(abs(np.log(found["median"]) - effects)) < 0.06
    is_covered = (found["lower"] <= fresh) & (fresh <= found["upper"])
    for columns in (slice(0, None, 2), slice(1, None, 2)):  # the quiet ones, and the noisy
        assert is_covered[:, columns].mean() == pytest.approx(0.9, abs=0.065)


def test_the_density_is_in_the_values_own_units(run):
    ends = run.model.predict("3", "5")
    grid = np.linspace(ends["lower"][0], ends["upper"][0], 401)
    log_probs = run.model.predict("3", ["5"] * len(grid), grid)["log_prob"]
    assert integrate.trapezoid(np.exp(log_probs), grid) == pytest.approx(0.9, abs=1e-3)
    in_tfp = run.model.distribution("3", "5").log_prob(grid[:, None])
    np.testing.assert_allclose(in_tfp[:, 0], log_probs, atol=1e-6)


def test_every_score_is_the_median(run):
    model, columns = run.model, COLUMNS[: SHAPE[1]]
    medians = model.predict("3", columns)["median"]
    np.testing.assert_allclose(model.score("3", columns), medians, rtol=1e-4)
    score = tf.saved_model.load(str(model.path)).signatures["score"]
    served = score(rows=tf.constant(["3"] * len(columns)), columns=tf.constant(columns))
    np.testing.assert_allclose(served["scores"], medians, rtol=1e-4)
    bins = forecast(model, "3", "0")["bins"]
    assert 0 < bins[0]["lower"] < medians[0] < bins[-1]["upper"]
    assert sum(each["probability"] for each in bins) == pytest.approx(0.99)


def test_folded_biases_give_the_logarithm_of_the_median(run, tmp_path):
    sides = []
    for side in ("row", "column"):
        out = tmp_path / f"{side}.parquet"
        flags = "--format", "parquet", "--fold-biases", "--side", side, "--out", out
        lambert("export", run.model.path, *flags)
        sides.append(pytest.importorskip("pandas").read_parquet(out).iloc[0])
    product = sides[0]["vector"] @ sides[1]["vector"]
    assert np.exp(product) == pytest.approx(run.model.score(*(s.iloc[0] for s in sides)), rel=1e-4)


def test_new_rows_are_folded_in_and_ranked_by_their_medians(run):
    given = TIMES[TRAINED_ROWS:].copy()
    given[:, 30:] = np.nan
    folded = run.model.fold_in(given)
    columns, scores = zip(*folded.recommend("0", top=20), strict=True)
    assert list(scores) == sorted(scores, reverse=True)
    errors = np.log(scores) - EFFECTS[TRAINED_ROWS, list(map(int, columns))]
    assert np.median(abs(errors)) < 0.1


@pytest.mark.parametrize("value", [0.0, -1.0])
def test_a_value_that_is_ruled_out_is_left_out_of_a_new_row(run, value, caplog):
    assert run.model.predict("3", "5", [value])["log_prob"] == -np.inf
    clean = {"1": 2.0, "2": 0.5}
    folded = run.model.fold_in({"new": clean | {"5": value}})
    assert f"1 of 3 cells are left out of the new rows: the model saw no value like {value:g}" in (
        caplog.text
    )
    assert folded.score("new", "7") == run.model.fold_in({"new": clean}).score("new", "7")


def test_a_test_table_with_values_that_are_ruled_out_is_scored(run):
    medians = run.model.score("3", ["0", "1"])
    test = {"3": {"0": medians[0], "1": medians[1], "2": 0.0, "3": -1.0}}
    figures = run.model.evaluate(test, repeats=True, by_size=True)
    log_probs = run.model.predict("3", ["0", "1"], medians)["log_prob"]
    assert figures["log_likelihood"] == pytest.approx(log_probs.mean(), rel=1e-5)
    assert (figures["impossible_cells"], figures["coverage"]) == (2, 0.5)
    assert "log_likelihood" not in run.model.evaluate({"3": {"2": 0.0}}, repeats=True)


def test_the_tail_index_is_that_of_a_pareto_sample_and_bounded_if_values_are_cut_off():
    values = stats.pareto(1.5).rvs(100_000, random_state=0)
    assert tail_index_of(values) == pytest.approx(1.5, rel=0.15)
    assert tail_index_of(values.clip(max=20)) == tail_index_of(np.array([0.0, 3.0])) == 4


@pytest.fixture(scope="module")
def timeouts():
    """A model without --dim, of times of rank 6 that are erratic and cut off at 20, with a 0."""
    random = np.random.default_rng(0)
    rows, columns = random.normal(0, 0.6, (2, 50, 6))
    noise = 0.03 * random.standard_t(1.5, (50, 50))
    times = np.exp(np.clip(rows @ columns.T + noise, -8, np.log(20)))
    times[0, 0] = 0
    path = tables.scratch() / "timeouts.npy"
    np.save(path, times)
    options = "--model real --link log --prior 3 --epochs 150"
    return tables.train(path, *options.split()).model


def test_the_dimension_grows_until_it_holds_the_rank(timeouts):
    assert timeouts.dim == 10  # it starts at 5


def test_zeros_that_are_all_held_out_have_a_probability(tmp_path):
    values = TIMES[:20, :15].copy()
    counts = real(values)
    held = counts.split(0.2)[1].all_cells()[:3]
    rows = [int(counts.rows.keys[row]) for row in held["row"]]
    values[rows, [int(counts.columns.keys[column]) for column in held["column"]]] = 0
    assert (real(values).split(0.2)[0].all_cells()["value"] > 0).all()
    options = {"model": "real", "link": "log", "holdout": 0.2, "epochs": 5}
    model = trainer.train(values, tmp_path / "model", **options)
    assert np.isfinite(model.evaluate()["log_likelihood"])


def test_far_limits_stay_near_the_largest_value(timeouts):
    rows, columns = (keys.ravel().astype(str).tolist() for keys in np.indices((50, 50)))
    found = timeouts.predict(rows, columns, level=0.9998)
    # At most half of a cell's mass lies beyond 20 or its median, and that falls as x^-4.
    most = np.maximum(found["median"], 20) * (0.5 / 1e-4) ** 0.25
    assert (found["upper"] <= 1.01 * most).all()
    assert found["upper"].max() > 20


@pytest.mark.parametrize("how", ["update", "warm start"])
def test_a_later_run_keeps_the_chosen_dimension(timeouts, how, tmp_path):
    pairs = {"row": ["new", "new", "new", "3"], "column": ["1", "2", "3", "new"]}
    new = pytest.importorskip("pandas").DataFrame(pairs | {"value": [2.0, 0.5, 1.0, 1.5]})
    if how == "update":
        model = trainer.update(timeouts, new, tmp_path / "model")
    else:
        options = {"model": "real", "warm_start": timeouts.path, "epochs": 1}
        model = trainer.train(new, tmp_path / "model", **options)
    assert model.dim == timeouts.dim
    assert model.specification.likelihood.settings["largest"] == pytest.approx(20)


@pytest.mark.parametrize(("value", "is_kept"), [(1.0, True), (0.0, False), (-1.0, False)])
def test_an_update_keeps_the_link_unless_a_new_value_is_ruled_out(run, value, is_kept):
    plan = plan_update(run.model, with_first(value), 0.001, Config())
    assert (plan.trial_config is None) == is_kept
    assert (plan.kept | plan.config).likelihood.link == ("log" if is_kept else None)


def test_an_update_that_goes_on_from_the_vectors_refuses_a_negative_value(run):
    with pytest.raises(trainer.InputError, match="-1 has no logarithm"):
        plan_update(run.model, with_first(-1.0), 0.001, Config({"epochs": 2}))


def test_a_warm_start_refuses_another_link(run, tmp_path):
    options = {"model": "real", "dim": 1, "link": "identity", "warm_start": run.model.path}
    with pytest.raises(trainer.InputError, match="has --link log, not identity"):
        trainer.train(TIMES, tmp_path / "model", **options)


@pytest.mark.parametrize(
    ("values", "links"),
    [
        (TIMES, ["log", "identity"]),
        (TIMES[:15, :12], ["log", "identity"]),
        (np.where(TIMES < 0.3, 0, TIMES), ["log", "identity"]),
        (np.log(TIMES) - np.log(TIMES).min() + 0.1, ["identity", "log"]),
        (8.1 - TIMES.clip(max=8), ["identity"]),
        (TIMES - 1, ["identity"]),
        (TIMES + 1000, ["identity"]),
        (1.0 * (TIMES > 1), ["identity"]),
    ],
    ids=["product", "small", "zeros", "sum", "long lower tail", "negative", "narrow", "binary"],
)
def test_only_links_that_may_win_are_tried(values, links):
    assert candidate_links(real(values)) == links


def test_the_log_link_refuses_a_negative_value_and_a_range():
    with pytest.raises(trainer.InputError, match=r"has -1\. Give --link identity"):
        trainer.MatrixFactorization(with_first(-1.0), 1, "real", link="log")
    with pytest.raises(trainer.InputError, match="does not go with --range"):
        trainer.MatrixFactorization(real(TIMES), 1, "real", link="log", range=(0, 1e6))


@pytest.mark.parametrize("link", ["identity", "log"])
def test_zeros_are_a_point_mass_that_the_keras_model_learns(link):
    latent = np.log(TIMES) + 0.5
    values = np.where(latent < 0, 0, latent if link == "identity" else TIMES)
    counts = real(values)
    model = trainer.MatrixFactorization(counts, 1, "real", prior=3.0)
    assert model.model_config.likelihood_settings.link == link
    model.compile()
    model.fit(counts.dataset(block_size=100), epochs=100, verbose=0)

    cells = counts.all_cells()
    distribution = model.distribution((cells["row"].copy(), cells["column"].copy()))
    is_zero, prob_zero = cells["value"] == 0, distribution.prob(0.0).numpy()
    assert prob_zero.mean() == pytest.approx(is_zero.mean(), abs=0.03)
    assert prob_zero[is_zero].mean() > 0.7
    assert distribution.quantile(0.001).numpy().min() == 0
