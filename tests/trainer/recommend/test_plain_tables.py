"""Neighbours, baskets and updates of tables that have no time."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer.recommend.answers import assert_same, call, keys, ranking
from tests.trainer.tables import described
from trainer import InputError
from trainer.recommend.signals.stored import links_of

ITEMS = 200
QUICK = {"dim": 2, "block_size": 256, "epochs": 8}


def baskets(count, seed):
    """Items come in fours, of which there are far more than two dimensions can tell apart."""
    random = np.random.default_rng(seed)
    fours = random.integers(ITEMS // 4, size=(count, 2))

    def three_of(four):
        return [f"i{4 * four + place}" for place in random.permutation(4)[:3]]

    return [three_of(first) + three_of(second) for first, second in fours]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("fours") / "model"
    return trainer.train(baskets(600, 0), out, input="baskets", **QUICK)


def test_neighbours_find_what_a_low_rank_cannot(model):
    found = []
    for number, basket in enumerate(baskets(600, 0)[:50], 1):
        lacking = {f"i{int(key[1:]) // 4 * 4 + y}" for key in basket for y in range(4)} - set(
            basket
        )
        found.append(lacking <= set(keys(model.recommend(str(number), 2))))
    assert np.mean(found) > 0.9
    assert set(keys(model.recommend(basket=["i8"], top=3))) == {"i9", "i10", "i11"}
    assert len(links_of(model)["neighbours"].weights) <= 20 * described(model)["cells"]


def test_a_folded_in_row_and_the_saved_model_have_them_too(model):
    folded = model.fold_in({"new": {"i8": 1, "i9": 1, "i10": 1}})
    assert keys(folded.recommend("new", 1)) == ["i11"]
    outputs = call(tf.saved_model.load(str(model.path)), "recommend", rows=["7"], top=5)
    assert_same(ranking(outputs, 0), model.recommend("7", 5))


def test_a_row_with_no_known_column_is_pointed_out(model, caplog):
    model.fold_in({"new": {"i8": 1}, "lost": {"nothing": 1}})
    assert "1 of 2 rows have no cell left, such as 'lost'" in caplog.text


def test_new_baskets_are_numbered_on_and_a_model_may_replace_itself(model, tmp_path):
    first = trainer.update(model, [["i0", "tea", "jam"]] * 20, tmp_path / "model")
    second = trainer.update(first, [["i1", "tea"]], tmp_path / "model")
    assert set(second.rows.keys) == set(map(str, range(1, 622)))
    assert second.filled_cells()["value"].sum() == 600 * 6 + 20 * 3 + 2
    assert "jam" in keys(second.recommend(basket=["tea"], top=2))


def test_real_values_get_new_observations_and_no_baskets(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"r": random.integers(20, size=300), "c": random.integers(10, size=300)})
    frame["x"] = 100 + frame["c"] + random.normal(0, 0.1, 300)
    old = trainer.train(frame, tmp_path / "old", model="real", dim=1, epochs=40)
    new = trainer.update(old, frame[:40].assign(r="late"), tmp_path / "new")
    assert described(new)["cells"] == 340
    assert new.score("late", ["1", "8"]) == pytest.approx([101, 108], abs=1.5)
    with pytest.raises(InputError, match="needs the model of a table of counts"):
        new.recommend(basket=["1"])
