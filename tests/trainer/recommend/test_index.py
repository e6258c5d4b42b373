"""The index of a large catalogue, with limits so low that small ones get it."""

import dataclasses

import numpy as np
import pytest

from tests.trainer import shop
from tests.trainer.recommend.answers import assert_same, keys
from trainer.model.side import Side
from trainer.recommend.baskets import TasteMap
from trainer.recommend.horizon import HorizonRanker
from trainer.recommend.index import building
from trainer.recommend.index.stored import StoredIndexes, indexes_of
from trainer.recommend.ranker import Visitor
from trainer.recommend.signals.blend import Blend, with_blend

COLUMNS = 6000
ROWS = [f"c{number}" for number in range(0, shop.CUSTOMERS, 6)]


def random_model(dim):
    """The shop's rows and cells, with more columns, random factors and μ for a score."""
    model, random = shop.run().model, np.random.default_rng(0)

    def side(keys):
        factors = random.standard_normal((len(keys), dim), np.float32)
        biases = random.standard_normal(len(keys), np.float32)
        return Side(keys, factors, factors, biases, np.ones(len(keys)))

    rows, columns = side(model.rows.keys), side([f"p{number}" for number in range(COLUMNS)])
    parts = {TasteMap: TasteMap(np.eye(dim, dtype=np.float32))}
    return with_blend(dataclasses.replace(model, rows=rows, columns=columns, parts=parts), Blend())


@pytest.fixture(scope="module", autouse=True)
def low_limit():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "FEWEST_COLUMNS", 1)
        patch.setattr(building, "_VISITORS", 16)
        yield


@pytest.fixture(scope="module")
def indexed():
    return building.with_indexes(random_model(dim=3))


def brute_force(model, row):
    """The `(key, score)` of every column, best first."""
    scores = model.score(row, model.columns.keys)
    return [(model.columns.keys[at], scores[at]) for at in np.argsort(-scores)]


def test_it_finds_the_best_columns_and_their_exact_scores_in_a_short_scan(indexed, monkeypatch):
    assert indexes_of(indexed)["horizon"].scanned < COLUMNS / 4
    monkeypatch.setattr("trainer.recommend.shortlist.exact_shortlist", None)
    found = 0
    for row in ROWS:
        exact, pairs = brute_force(indexed, row), indexed.recommend(row, repeats=True)
        assert dict(pairs) == pytest.approx({key: dict(exact)[key] for key in keys(pairs)})
        found += len({*keys(pairs)} & {*keys(exact[:10])})
    assert found >= 0.97 * 10 * len(ROWS)


def test_a_list_that_the_index_cannot_fill_is_exact(indexed):
    exact = brute_force(indexed, "c0")
    for options, expected in [
        ({"allow": keys(exact[-20:])}, exact[-20:-10]),
        ({"allow": keys(exact[:3] + exact[3000:])}, exact[:3] + exact[3000:3007]),
        ({"exclude": keys(exact[:500])}, exact[500:510]),
        ({"top": 300}, exact[:300]),
    ]:
        assert_same(indexed.recommend("c0", repeats=True, **options), expected)


def test_a_past_of_all_the_best_columns_leaves_the_next_ones(indexed):
    exact = brute_force(indexed, "c0")
    starts = 400 * (np.arange(len(indexed.rows) + 1) > indexed.rows.positions["c0"])
    model = dataclasses.replace(indexed, seen=(starts, indexed.columns.find(keys(exact[:400]))))
    assert_same(model.recommend("c0"), exact[400:410])


def test_an_index_that_misses_too_much_is_not_kept(caplog):
    assert building.with_indexes(random_model(dim=40)).part(StoredIndexes) is None
    assert "so every one will be scored" in caplog.text


def test_a_direction_gives_the_scores_of_the_sold_columns_or_of_the_new():
    model = shop.run().model
    ranker = HorizonRanker(model)
    query = ranker.query(Visitor(model.rows.positions[f"c{shop.CUSTOMERS}"]), False)  # no past
    errors = query.directions() @ ranker.points(slice(None)).T - query.scores()
    is_new = model.columns.frequencies == 0
    assert max(np.ptp(errors[0, ~is_new]), np.ptp(errors[1, is_new])) < 1e-4
