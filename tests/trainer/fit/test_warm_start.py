import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.spatial import distance

import trainer
from tests.trainer import drift, shop, tables
from tests.trainer.fit.test_checkpoints import interrupt
from trainer.counting import npy, paging


@pytest.fixture(scope="module")
def earlier(text_counts, tmp_path_factory):
    return trainer.train(text_counts, tmp_path_factory.mktemp("earlier") / "model", dim=8)


@pytest.fixture
def in_parts(monkeypatch):
    """A small table's weights then go through files, some keys at a time, as a large one's do."""
    monkeypatch.setattr(npy, "PART_ITEMS", 200)
    monkeypatch.setattr(paging, "MOST_BYTES_IN_MEMORY", 1000)


def test_known_words_stay_in_place_and_new_ones_join_them(corpus, earlier, topics, tmp_path):
    lines = corpus.read_text().splitlines()
    lines[::2] = [line.replace("zinc", "nickel").replace("pear", "fig") for line in lines[::2]]
    (tmp_path / "new.txt").write_text("\n".join(lines + lines[:500]))
    # The seed and the window give other axes, unless the earlier ones are taken over.
    options = {"dim": 8, "window": 7, "epochs": 3, "seed": 1, "warm_start": earlier.path}
    model = trainer.train(tmp_path / "new.txt", tmp_path / "model", **options)

    assert "nickel" not in earlier
    assert {word for word, _ in model.similar("nickel", top=6)} == set(topics["metal"])
    words = [word for topic in topics.values() for word in topic]
    assert max(distance.cosine(model[word], earlier[word]) for word in words) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dim": 9}, "--dim 8, not 9"), ({"dim": 8, "model": "glove"}, "--model lmf, not glove")],
)
def test_another_shape_of_model_is_refused(text_counts, earlier, tmp_path, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(text_counts, tmp_path / "model", warm_start=str(earlier.path), **options)


def test_data_without_a_known_word_is_refused(earlier, tmp_path):
    counts = trainer.count_tokens([list("abc")], min_count=1)
    with pytest.raises(trainer.InputError, match="shares no key"):
        trainer.train(counts, tmp_path / "model", dim=8, warm_start=str(earlier.path))


@pytest.mark.parametrize(("model", "real"), [("lmf", False), ("real", True)])
def test_a_table_begins_where_the_earlier_one_ended(tmp_path, in_parts, model, real):
    drawn = tables.times() if real else tables.plays()
    lines = drawn.lines(drawn.values, slice(200, 320))
    old = pd.DataFrame(lines[: len(lines) * 3 // 4])
    new = pd.DataFrame(lines)
    options = {"model": model, "dim": tables.RANK, "preset": "fast"}
    earlier = trainer.train(old, tmp_path / "earlier", epochs=60, **options)
    later = trainer.train(
        new,
        tmp_path / "later",
        epochs=1,
        learning_rate=1e-6,
        seed=1,
        warm_start=earlier.path,
        **options,
    )

    assert len(later.rows) > len(earlier.rows)
    rows, columns = earlier.rows.keys[:50], earlier.columns.keys[:50]
    np.testing.assert_allclose(later[rows], earlier[rows], atol=1e-3)
    # More rows mean more counts in each column, but no other measurements.
    np.testing.assert_allclose(
        later.score(rows, columns), earlier.score(rows, columns), atol=1e-2 if real else 0.4
    )
    # The shared scale of real values is that of a typical cell, and so moves with the new rows.
    assert later.specification.trained_shared == pytest.approx(
        earlier.specification.trained_shared, abs=0.05 if real else 1e-3
    )


def test_rows_that_are_empty_or_gone_do_no_harm(tmp_path):
    plays = tables.plays().values[:60, :40].copy()
    plays[3] = 0
    options = {"dim": 2, "epochs": 2, "preset": "fast"}
    earlier = trainer.train(plays, tmp_path / "earlier", **options)
    plays[3, :5] = 1
    plays[4] = 0
    later = trainer.train(plays[:45], tmp_path / "later", warm_start=earlier.path, **options)
    assert np.isfinite(later.rows.biases).all()
    assert set(later.rows.keys) == set(earlier.rows.keys)


@pytest.fixture(scope="module")
def without_two(corpus):
    """Counts that lack a metal and a fruit."""
    lines = corpus.read_text().splitlines()[:1500]
    tokens = [[word for word in line.split() if word not in ("zinc", "pear")] for line in lines]
    return trainer.count_tokens(tokens, window=5)


def assert_carried(model, earlier, topics):
    assert set(model) >= set(earlier)
    for word, topic in (("zinc", "metal"), ("pear", "fruit")):
        assert {other for other, _ in model.similar(word, top=5)} | {word} == set(topics[topic])
        assert distance.cosine(model[word], earlier[word]) < 0.1
    assert "zinc" in dict(model.similar("iron", top=5))


def test_words_that_the_data_lacks_are_carried_over_also_by_an_update(
    earlier, without_two, topics, tmp_path, caplog
):
    model = trainer.train(without_two, tmp_path / "model", dim=8, warm_start=earlier.path)
    assert_carried(model, earlier, topics)
    assert model.similarity("zinc", "iron") > model.similarity("zinc", "nile")
    served = tf.saved_model.load(str(model.path)).signatures["embed"]
    np.testing.assert_allclose(
        served(texts=tf.constant(["zinc"]))["vectors"], model.embed(["zinc"]), atol=1e-5
    )

    updated = trainer.update(model, [["iron", "tin", "w1"]], tmp_path / "updated", without_two)
    assert_carried(updated, earlier, topics)
    assert updated.config.run.warm_start == earlier.path.name
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_resumed_run_carries_them_over_too(earlier, without_two, topics, tmp_path):
    options = {"dim": 8, "warm_start": earlier.path}
    interrupt(without_two, tmp_path / "model", after_arrays=1, **options)
    model = trainer.train(without_two, tmp_path / "model", resume=True, **options)
    assert_carried(model, earlier, topics)


def test_periods_and_senses_leave_carried_words_as_they_are(tmp_path):
    speeches = drift.speeches().assign(text=lambda rows: rows["text"].str.replace("zinc", ""))
    options = drift.OPTIONS | drift.TRAINING | {"epochs": 2, "senses": 2}
    model = trainer.train(speeches, tmp_path / "model", warm_start=drift.model().path, **options)
    assert distance.cosine(model["zinc"], model["iron"]) < 0.3
    np.testing.assert_array_equal(model.in_period(model.periods[0])["zinc"], model["zinc"])
    assert len(model.senses("zinc")) <= 1
    assert "zinc" not in str(model.change(top=5))


def test_a_table_carries_rows_and_columns_over_through_an_update(tmp_path):
    table = shop.before()[["customer", "product", "quantity"]]
    options = {"dim": 6, "prior": 2.0, "epochs": 16, "features": shop.files() / "products.csv"}
    earlier = trainer.train(table, tmp_path / "earlier", **options)
    rest = table[(table["customer"] != "c2") & (table["product"] != "p8")]
    later = trainer.train(rest[5:], tmp_path / "later", warm_start=earlier.path, **options)
    updated = trainer.update(later, rest[:5], tmp_path / "updated")

    others = sorted(set(rest["product"]))
    for model in (later, updated):
        assert set(model.rows.keys) == set(earlier.rows.keys)
        assert set(model.columns.keys) == set(earlier.columns.keys)
        for side, key in (("row", "c2"), ("column", "p8")):
            now, before = (
                one.columns.vectors[one.columns.locate(others)]
                @ one.side(side).vectors[one.side(side).locate([key])[0]]
                for one in (model, earlier)
            )
            assert np.corrcoef(now, before)[0, 1] > 0.9
        assert len(model.recommend("c2", top=3)) == 3
        assert np.isfinite(model.predict("c2", ["p8"])["median"]).all()
