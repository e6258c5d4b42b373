"""What any number of updates of a text's model give, beside training on all the text."""

import shlex

import numpy as np
import pytest

import trainer
from tests.trainer.command import main
from tests.trainer.counting.test_text import as_dict
from tests.trainer.released.answers import unpack
from trainer.model import sphere

SETTINGS = {"dim": 8, "epochs": 7, "learning_rate": 0.07, "precision": "float32", "mode": "dense"}


@pytest.fixture(scope="module")
def parts(corpus, tmp_path_factory):
    """A first text and three small ones. Each has "nickel" in five lines of metals."""
    folder = tmp_path_factory.mktemp("parts")
    lines = corpus.read_text().splitlines()
    paths = []
    for index, part in enumerate([lines[:2700], lines[2700:2800], lines[2800:2900], lines[2900:]]):
        paths.append(folder / f"{index}.txt")
        paths[-1].write_text("\n".join(part).replace("zinc", "nickel", 5) + "\n")
    return paths


@pytest.fixture(scope="module")
def models(parts, tmp_path_factory):
    """The first model, and one after each update. The second update goes on from the vectors."""
    folder = tmp_path_factory.mktemp("models")
    counts = trainer.count_text(parts[0], window=5, min_count=20)
    models = [trainer.train(counts, folder / "0", **SETTINGS)]
    models.append(trainer.update(models[0], parts[1], folder / "1", counts))
    models.append(trainer.update(models[1], parts[2], folder / "2", epochs=1, learning_rate=0.01))
    models.append(trainer.update(models[2], parts[3], folder / "3"))
    return models


def test_updates_give_the_model_of_all_the_text_on_the_first_axes(parts, models, tmp_path):
    anew = trainer.train(parts, tmp_path / "anew", window=5, min_count=20, **SETTINGS)
    first, *_, updated = models
    assert list(updated) == list(anew)
    ours, theirs = (sphere.unit(model.rows.vectors) for model in (updated, anew))
    assert np.abs(ours @ ours.T - theirs @ theirs.T).mean() < 0.02
    words = ["iron", "apple", "nile", "wolf"]
    np.testing.assert_allclose(updated.score(words, words), anew.score(words, words), atol=0.1)
    assert np.vecdot(sphere.unit(updated[words]), sphere.unit(first[words])).min() > 0.95


def test_a_word_enters_once_its_total_is_enough_with_its_earlier_pairs(parts, models, topics):
    assert ["nickel" in model for model in models] == [False, False, False, True]
    assert {word for word, _ in models[-1].similar("nickel", top=6)} == set(topics["metal"])
    summed = as_dict(trainer.load_counts(f"{models[-1].path}.counts"))
    expected = as_dict(trainer.count_text(parts, window=5, min_count=20))
    of_nickel = {pair: count for pair, count in expected.items() if "nickel" in pair}
    assert {pair: summed[pair] for pair in of_nickel} == pytest.approx(of_nickel)


def test_the_settings_of_training_last_and_those_of_one_update_do_not(models):
    options = [model.specification.options for model in models]
    assert (options[2]["epochs"], options[2]["learning_rate"]) == (1, 0.01)
    for kept in (options[1], options[3]):
        assert SETTINGS.items() <= kept.items()
    assert not any(kept["warm_start"] for kept in options)


def remedy_for(model, new, old_texts, folder):
    """The counts that the advice makes, which an update prints for other counts."""
    with pytest.raises(trainer.InputError, match="not the counts") as refusal:
        trainer.update(model, new, folder / "refused", trainer.count_tokens([["a", "b"] * 9]))
    command = str(refusal.value).partition("lambert ")[2]
    command = command.replace("OLD_TEXT", shlex.join(map(str, old_texts)))
    assert main([*shlex.split(command)[:-1], str(folder / "remade")]) == 0
    return folder / "remade"


def test_counts_of_all_the_text_take_the_place_of_lost_ones(parts, models, tmp_path):
    new = [["iron", "tin"]]
    (tmp_path / "rare.txt").write_text("nickel gold\n")
    for texts in (parts[:-1], [*parts, tmp_path / "rare.txt"]):
        other = trainer.count_text(texts, window=5, min_count=20)
        with pytest.raises(trainer.InputError, match="not the counts"):
            trainer.update(models[-1], new, tmp_path / "model", other)
    remade = remedy_for(models[-1], new, parts, tmp_path)
    model = trainer.update(models[-1], new, tmp_path / "model", remade, epochs=1)
    assert model.rows.frequencies.sum() == models[-1].rows.frequencies.sum() + 2


def test_so_they_do_after_updates_of_counts_that_kept_no_rare_words(tmp_path):
    unpack(tmp_path)
    corpus, more = tmp_path / "inputs/corpus.txt", tmp_path / "more.txt"
    # This line leaves no trace in such counts. Then one word is frequent, and one only in the sum.
    corpus.write_text(corpus.read_text() + "\nnickel cobalt\n")
    more.write_text("nickel iron\n" * 5 + "cobalt tin\n" * 4)
    paths = tmp_path / "models/text", more, tmp_path / "second", tmp_path / "counts/text"
    second = trainer.update(*paths, epochs=1)
    new = [["iron", "tin"]]
    remade = remedy_for(second, new, [corpus, more], tmp_path)
    assert set(trainer.load_counts(remade).rows.keys) == {*second, "cobalt"} != set(second)
    third = trainer.update(second, new, tmp_path / "third", remade, epochs=1)
    assert set(third) == set(trainer.load_counts(remade).rows.keys)
