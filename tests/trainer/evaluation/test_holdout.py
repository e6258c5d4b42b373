import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import tables
from tests.trainer.tables import described

SHAPE = (150, 100)
FILLED = 0.2
SHARE = 0.25
OPTIONS = {"model": "poisson", "dim": 40, "prior": 0.3, "epochs": 60, "block_size": 64}


def noise():
    """Counts without any structure, which nothing can rank better than chance."""
    random = np.random.default_rng(0)
    return (random.random(SHAPE) < FILLED) * random.integers(1, 4, SHAPE)


def in_table_order(counts):
    order = (np.argsort(np.array(side.keys, int)) for side in (counts.rows, counts.columns))
    return np.ix_(*order)


def all_scores(model):
    return np.array([model.score(row, model.columns.keys) for row in model.rows.keys])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trainer.train(noise(), tmp_path_factory.mktemp("noise") / "m", holdout=SHARE, **OPTIONS)


@pytest.fixture(scope="module")
def split():
    return trainer.count_table(noise()).split(SHARE)


def test_held_out_values_reach_neither_the_marginals_nor_the_weights(model, split, tmp_path):
    test = split[1].to_scipy().toarray()[in_table_order(split[1])]
    training, _ = trainer.count_table(noise() + 1000 * test).split(SHARE)
    options = {name: OPTIONS[name] for name in ("dim", "prior")}
    other = trainer.MatrixFactorization(training, likelihood="poisson", **options)
    other.compile()
    other.fit(training.dataset(block_size=64), epochs=60, verbose=0)
    other.export(tmp_path / "other")
    np.testing.assert_array_equal(all_scores(trainer.load(tmp_path / "other")), all_scores(model))


def test_the_likelihood_is_that_of_all_held_out_cells_empty_ones_too(model):
    # A full table of the same shape shows which cells the seed holds out.
    held = trainer.count_table(np.ones(SHAPE)).split(SHARE)[1].to_scipy().toarray() > 0
    values = trainer.count_table(noise()).to_scipy().toarray()[held]
    assert held.mean() == pytest.approx(SHARE, abs=0.01)
    scores = all_scores(model)[held]
    expected = stats.poisson.logpmf(values, np.exp(scores)).sum() / np.count_nonzero(values)
    assert described(model)["holdout"]["log_likelihood"] == pytest.approx(expected, rel=1e-4)
    assert len(described(model)["history"]["test_log_likelihood"]) == OPTIONS["epochs"]


def test_the_ranking_is_not_told_where_the_held_out_cells_are(model, split):
    chance = 10 / (SHAPE[1] * (1 - FILLED * (1 - SHARE)))
    assert described(model)["holdout"]["recall@10"] == pytest.approx(chance, abs=0.04)

    # The saved model was trained with the held-out cells masked, which gives them away.
    seen, wanted = (part.to_scipy().toarray() > 0 for part in split)
    lists = np.argsort(-np.where(seen, -np.inf, all_scores(model)))[:, :10]
    hits = np.take_along_axis(wanted, lists, axis=1).sum(axis=1)
    is_judged = wanted.any(axis=1)
    assert np.mean(hits[is_judged] / wanted.sum(axis=1)[is_judged]) > 1.5 * chance


def test_baselines_get_the_same_split_and_find_nothing_in_noise(model):
    found = model.evaluate(baselines=True)
    assert found["baselines"]["model"]["ndcg@10"] == described(model)["holdout"]["ndcg@10"]
    for line in found["baselines"].values():
        assert line["recall@10"] == pytest.approx(found["recall@10"], abs=0.06)


def test_a_held_out_item_is_still_not_recommended(model):
    assert {int(key) for key, _ in model.recommend("0", 1000)} == set(np.where(noise()[0] == 0)[0])


def test_real_values_report_what_a_fresh_draw_confirms():
    run, drawn = tables.times_run(), tables.times()
    figures = described(run.model)["holdout"]
    fresh = np.where(np.isnan(drawn.values), np.nan, drawn.fresh)
    confirmed = run.model.evaluate(tables.by_row(drawn.lines(fresh)[::5]), repeats=True)
    assert 0.87 < figures["coverage"] < 0.93
    assert figures == pytest.approx({name: confirmed[name] for name in figures}, abs=0.03)
    assert any(line.startswith("Epoch") and "test_log_likelihood" in line for line in run.log)


def test_a_share_that_holds_out_nothing_is_refused(tmp_path):
    with pytest.raises(trainer.InputError, match="holds out no filled cell"):
        trainer.train(np.eye(3), tmp_path / "model", holdout=0.001)
