import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trainer
from tests.trainer import shop, tables
from tests.trainer.command import lambert
from tests.trainer.recommend.answers import assert_same, keys
from trainer.recommend.recommender import Recommender, Request


@pytest.fixture(scope="module")
def model():
    return shop.run().model


def test_a_customer_in_mid_visit_gets_the_mean_of_two_scores(model):
    basket = ["p10", "p14", "p10"]
    of_row, of_basket = dict(model.recommend("c1", 1000)), model.recommend(basket=basket, top=1000)
    means = [(key, (score + of_row[key]) / 2) for key, score in of_basket if key in of_row]
    expected = sorted(means, key=lambda pair: -pair[1])[:10]
    assert_same(model.recommend("c1", basket=basket), expected)
    lines = lambert("recommend", model.path, "c0", "c1", "--json", "--basket", *basket).json()
    assert_same([(x["column"], x["score"]) for x in lines if x["row"] == "c1"], expected)
    assert model.recommend("c1", basket=[]) == model.recommend("c1")


def test_unknown_keys_are_skipped_and_the_answer_says_so(model, caplog):
    recommender = Recommender(model)
    answer = recommender.answer(Request("nobody", basket=["p10", "gone"], exclude=["lost"]))
    assert answer.columns == keys(model.recommend(basket=["p10"]))
    assert (answer.is_row_unknown, answer.is_best_sellers) == (True, False)
    assert (answer.unknown_basket, answer.unknown_excluded) == (["gone"], ["lost"])

    answer = recommender.answer(Request("nobody", basket=["gone"], where="tags=bath"))
    assert answer.columns == keys(model.recommend(basket=[], where="tags=bath"))
    assert answer.is_best_sellers
    assert not caplog.text


def test_a_model_that_has_answered_can_be_sent_to_a_worker(model):
    loaded = trainer.load(model.path)
    asked = {"row": "c1", "basket": ["p10"], "next": True, "where": "tags=bath"}
    expected = loaded.recommend(**asked)
    assert pickle.loads(pickle.dumps(loaded.recommend))(**asked) == expected


def test_a_stranger_to_real_values_gets_what_suits_the_average_row():
    model = tables.times_run().model
    scores = [model.score(model.rows.keys, key) for key in model.columns.keys]
    is_logged = model.specification.likelihood.value_scale.link == "log"
    means = np.mean(np.log(scores) if is_logged else scores, axis=1)
    expected = [model.columns.keys[column] for column in np.argsort(-means)[:10]]
    assert Recommender(model).answer(Request("nobody")).columns == expected


def test_nothing_is_fitted_for_a_request(model, monkeypatch):
    monkeypatch.setattr(np.linalg, "solve", None)
    assert trainer.load(model.path).recommend(basket=["p10"], explain=True)


def test_threads_get_the_answers_of_one(model):
    requests = [
        Request(f"c{n}", basket=[f"p{n}"], where={"tags": shop.AISLES[n % 4]}, diversity=n % 2)
        for n in range(100)
    ]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(Recommender(trainer.load(model.path)).answer, requests))
    assert together == [*map(Recommender(model).answer, requests)]


def test_a_model_that_has_answered_is_freed_at_once(model):
    used = trainer.load(model.path)
    used.recommend("c0", basket=["p10"], where="tags=toys", explain=True)
    columns = weakref.ref(used.columns)
    gc.disable()
    try:
        del used
        assert columns() is None
    finally:
        gc.enable()
