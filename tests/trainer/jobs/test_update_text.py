import shutil

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.command import main
from tests.trainer.counting.test_text import as_dict
from tests.trainer.released.answers import unpack
from trainer.model import sphere


@pytest.fixture(scope="module")
def earlier(text_counts, tmp_path_factory):
    return trainer.train(text_counts, tmp_path_factory.mktemp("earlier") / "model", dim=8)


@pytest.fixture(scope="module")
def new(corpus, tmp_path_factory):
    """It has a new word, and lacks all the rivers."""
    rivers = {"nile", "rhine", "volga", "seine", "ganges", "danube"}
    lines = [line for line in corpus.read_text().splitlines() if not rivers & set(line.split())]
    path = tmp_path_factory.mktemp("new") / "new.txt"
    path.write_text("\n".join(lines[:600]).replace("zinc", "nickel"))
    return path


def test_new_words_join_old_ones_stay_and_the_sum_serves_the_next_update(
    earlier, stored_counts, corpus, new, topics, tmp_path
):
    words = "update", earlier.path, new, "--counts", stored_counts, "--out", tmp_path / "model"
    assert main(list(map(str, words))) == 0
    model = trainer.load(tmp_path / "model")
    assert set(model) == {*earlier, "nickel"}
    assert {word for word, _ in model.similar("nickel", top=6)} == set(topics["metal"])
    old = [word for topic in topics.values() for word in topic]
    assert np.vecdot(sphere.unit(model[old]), sphere.unit(earlier[old])).min() > 0.9

    tokens = [line.split() for line in new.read_text().splitlines()]
    again = trainer.update(model, iter(tokens), tmp_path / "model", epochs=1)
    expected = trainer.count_text([corpus, new, new], window=5)
    assert as_dict(trainer.load_counts(tmp_path / "model.counts")) == pytest.approx(
        as_dict(expected)
    )
    np.testing.assert_array_equal(again.rows.frequencies, expected.rows.frequencies)


def test_a_model_keeps_its_options_and_its_column(corpus, new, tmp_path):
    for name, text in (("old", corpus), ("new", new)):
        lines = text.read_text().replace("nile", "Blue Nile").splitlines()
        pd.DataFrame({"id": 1, "body": lines}).to_csv(tmp_path / f"{name}.csv", index=False)
    counting = {"text_column": "body", "phrases": True, "keep_case": True, "window": 3}
    training = {"model": "sgns", "dim": 4, "shift": 2.0, "vectors": "word", "prior": 3.0}
    counts = trainer.count_text(tmp_path / "old.csv", **counting)
    first = trainer.train(counts, tmp_path / "first", epochs=1, **training)
    model = trainer.update(first, tmp_path / "new.csv", tmp_path / "second", counts, epochs=1)
    assert (counting | training).items() <= model.config.to_dict().items()
    assert {"Blue Nile", "nickel"} <= set(model)


def test_a_released_model_is_updated(tmp_path):
    unpack(tmp_path)
    paths = (tmp_path / own for own in ("models/text", "inputs/corpus.txt", "new", "counts/text"))
    model, earlier = trainer.update(*paths), trainer.load(tmp_path / "models/text")
    np.testing.assert_array_equal(model.rows.frequencies, 2 * earlier.rows.frequencies)
    cosines = np.vecdot(sphere.unit(model[list(earlier)]), sphere.unit(earlier.rows.vectors))
    assert np.median(cosines) > 0.9


def test_mistakes_are_named_and_nothing_is_written(earlier, text_counts, corpus, new, tmp_path):
    (tmp_path / "plays.csv").write_text("user,item\nann,abba\n")
    for source, counts, options, message in [
        (new, None, {}, "Give --counts(?s:.*)count OLD_TEXT --min-count 5 --window 5 --out"),
        (new, trainer.count_text(corpus, window=4), {}, "not the counts"),
        (new, trainer.count_text([corpus, new], window=5), {}, "not the counts"),
        (new, text_counts, {"dim": 9}, "--dim does not apply"),
        (new, text_counts, {"epochs": 0}, "--epochs must be"),
        (tmp_path / "plays.csv", text_counts, {}, "--text-column"),
        (text_counts, text_counts, {}, "the new text itself"),
    ]:
        with pytest.raises(trainer.InputError, match=message):
            trainer.update(earlier, source, tmp_path / "out", counts, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plays.csv"]


def test_a_failed_update_in_place_leaves_a_model_and_its_counts(
    earlier, text_counts, new, tmp_path
):
    shutil.copytree(earlier.path, path := tmp_path / "model")
    text_counts.save(tmp_path / "model.counts")
    with pytest.raises(trainer.TrainingError):
        trainer.update(path, new, path, learning_rate=1e30)
    assert trainer.load_counts(tmp_path / "model.counts").fingerprint == text_counts.fingerprint
    assert list(trainer.load(path)) == list(earlier)


def test_lists_of_tokens_train_as_their_text_does(earlier, corpus, tmp_path):
    tokens = [line.split() for line in corpus.read_text().splitlines()]
    model = trainer.train(tokens, tmp_path / "model", dim=8, window=5)
    np.testing.assert_array_equal(model.rows.vectors, earlier.rows.vectors)
    with pytest.raises(trainer.InputError, match=r"sentences\[0\]\[2\] is 3"):
        trainer.train([("ann", "abba", 3)], tmp_path / "other")
