import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import tables
from trainer.evaluation import holdout
from trainer.recommend.ranking import rank

SHAPE, FILLED, SHARE = (150, 100), 0.2, 0.25
OPTIONS = {"model": "poisson", "dim": 40, "prior": 0.3, "epochs": 60, "block_size": 64}


def noise():
    """Counts without any structure, which nothing can rank better than chance."""
    random = np.random.default_rng(0)
    return (random.random(SHAPE) < FILLED) * random.integers(1, 4, SHAPE)


def in_table_order(counts):
    order = (np.argsort(np.array(side.keys, int)) for side in (counts.rows, counts.columns))
    return np.ix_(*order)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trainer.train(noise(), tmp_path_factory.mktemp("noise") / "m", holdout=SHARE, **OPTIONS)


@pytest.fixture(scope="module")
def split():
    return trainer.count_table(noise()).split(SHARE)


def test_held_out_values_reach_neither_the_marginals_nor_the_weights(model, split):
    test = split[1].to_scipy().toarray()[in_table_order(split[1])]
    training, _ = trainer.count_table(noise() + 1000 * test).split(SHARE)
    options = {name: OPTIONS[name] for name in ("dim", "prior")}
    other = trainer.MatrixFactorization(training, likelihood="poisson", **options)
    other.compile()
    other.fit(training.dataset(block_size=64), epochs=60, verbose=0)
    for ours, theirs in (
        (model.rows, other.factorization().rows),
        (model.columns, other.factorization().columns),
    ):
        np.testing.assert_array_equal(ours.factors, theirs.factors)
        np.testing.assert_array_equal(ours.biases, theirs.biases)


def test_the_likelihood_is_that_of_all_held_out_cells_empty_ones_too(model):
    # A full table of the same shape shows which cells the seed holds out.
    held = trainer.count_table(np.ones(SHAPE)).split(SHARE)[1].to_scipy().toarray() > 0
    values = trainer.count_table(noise()).to_scipy().toarray()[held]
    assert held.mean() == pytest.approx(SHARE, abs=0.01)
    scores = np.array([model.score(row, model.columns.keys) for row in model.rows.keys])[held]
    expected = stats.poisson.logpmf(values, np.exp(scores)).sum() / np.count_nonzero(values)
    assert model.specification.holdout["log_likelihood"] == pytest.approx(expected, rel=1e-4)
    assert len(model.specification.history["test_log_likelihood"]) == OPTIONS["epochs"]


def test_the_ranking_is_not_told_where_the_held_out_cells_are(model, split):
    chance = 10 / (SHAPE[1] * (1 - FILLED * (1 - SHARE)))
    assert model.specification.holdout["recall@10"] == pytest.approx(chance, abs=0.04)
    wanted, seen = holdout.UnseenCells(*split, fitter=None).wanted, split[0].to_scipy()
    masked = wanted.hits(rank(model, wanted.rows, 10, (seen.indptr, seen.indices)))
    assert masked.recall.mean() > 1.5 * chance


def test_baselines_get_the_same_split_and_find_nothing_in_noise(model):
    found = model.evaluate(baselines=True)
    assert found["baselines"]["model"]["ndcg@10"] == model.specification.holdout["ndcg@10"]
    for own in found["baselines"].values():
        assert own["recall@10"] == pytest.approx(found["recall@10"], abs=0.06)


def test_a_held_out_item_is_still_not_recommended(model):
    assert {int(key) for key, _ in model.recommend("0", 1000)} == set(np.where(noise()[0] == 0)[0])


def test_real_values_report_what_a_fresh_draw_confirms():
    run, drawn = tables.times_run(), tables.times()
    figures = run.model.specification.holdout
    fresh = np.where(np.isnan(drawn.values), np.nan, drawn.fresh)
    confirmed = run.model.evaluate(tables.by_row(drawn.lines(fresh)[::5]))
    assert 0.87 < figures["coverage"] < 0.93
    assert figures == pytest.approx({name: confirmed[name] for name in figures}, abs=0.03)
    assert any(line.startswith("Epoch") and "test_log_likelihood" in line for line in run.log)


def test_a_share_that_holds_out_nothing_is_refused(tmp_path):
    with pytest.raises(trainer.InputError, match="holds out no filled cell"):
        trainer.train(np.eye(3), tmp_path / "model", holdout=0.001)
