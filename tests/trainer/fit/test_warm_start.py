import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance

import trainer
from tests.trainer import tables


@pytest.fixture(scope="module")
def earlier(text_counts, tmp_path_factory):
    return trainer.train(text_counts, tmp_path_factory.mktemp("earlier") / "model", dim=8)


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
def test_a_table_begins_where_the_earlier_one_ended(tmp_path, model, real):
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
    assert later.specification.trained_shared == pytest.approx(
        earlier.specification.trained_shared, abs=1e-3
    )


def test_rows_that_are_empty_or_gone_do_no_harm(tmp_path, caplog):
    plays = tables.plays().values[:60, :40].copy()
    plays[3] = 0
    options = {"dim": 2, "epochs": 2, "preset": "fast"}
    earlier = trainer.train(plays, tmp_path / "earlier", **options)
    plays[3, :5] = 1
    plays[4] = 0
    later = trainer.train(plays[:45], tmp_path / "later", warm_start=earlier.path, **options)
    assert np.isfinite(later.rows.biases).all()
    assert "15 of the earlier model's rows" in caplog.text
