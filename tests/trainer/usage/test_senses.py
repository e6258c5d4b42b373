"""Senses, in Python, by command, in the SavedModel and in the exports."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import drift, samples
from tests.trainer.command import lambert
from trainer import exports
from trainer.usage.senses.mixtures import Mixtures
from trainer.usage.senses.splitting import WordUses, split_into_senses
from trainer.usage.use_vectors import use_vectors
from trainer.usage.uses import Axes

SENTENCES = [
    "The Nile and its bank, w1 w2 Volga",
    "bank apple w3 bank pear " + "w0 " * 12 + "seine",
    "plum melon, with no such word",
    "bank",
    "",
]


@pytest.fixture(scope="module")
def model():
    return drift.model()


def test_a_word_has_as_many_senses_as_its_uses_support(model, topics):
    fruit, river = found = model.senses("bank", top=3)
    assert {word for word, _ in fruit.neighbours} < set(topics["fruit"])
    assert {word for word, _ in river.neighbours} < set(topics["river"])
    assert [sense.probability for sense in found] == pytest.approx([2 / 3, 1 / 3], abs=0.05)
    np.testing.assert_allclose(
        sum(sense.share * sense.vector for sense in found), model["bank"], atol=1e-5
    )
    for word in (word for words in topics.values() for word in words):
        (only,) = model.senses(word, "pear nile")
        assert only.probability == 1
        assert dict(only.neighbours) == pytest.approx(dict(model.similar(word)), abs=1e-6)


@pytest.mark.parametrize("most", [2, 4])
def test_a_rare_meaning_is_found_beside_one_with_two_topics(most):
    centres = np.zeros((3, 30))
    centres[:2, 0], centres[:2, 1], centres[2, 2] = 0.85, [0.5, -0.5], 1
    kinds = np.repeat([0, 1, 2], [470, 470, 60])
    noise = np.random.default_rng(0).normal(0, 0.12, (len(kinds), 30))
    points = (centres[kinds] + noise).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    uses = WordUses(points, points, documents=np.arange(len(points)))
    found = split_into_senses(uses, most, precision=np.float32(20), seed=0)
    assert found.shares == pytest.approx([0.94, 0.06], abs=0.01)
    assert found.details.argmax(axis=1).tolist() == [0, 2]


def test_a_sentence_gives_each_sense_a_probability(model, caplog):
    probabilities = np.array(
        [[sense.probability for sense in model.senses("bank", x)] for x in SENTENCES]
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, 1e-6)
    assert probabilities[0, 1] > 0.8
    assert probabilities[1:3, 0].min() > 0.9
    np.testing.assert_array_equal(
        probabilities[3:], [[sense.share for sense in model.senses("bank")]] * 2
    )
    assert "no other known word" in caplog.text
    assert "too rare" not in caplog.text
    np.testing.assert_allclose(model.sense_vectors("bank", ""), model["bank"], atol=1e-5)


def test_a_use_in_a_sentence_is_what_it_was_in_training(model):
    words = ["w1", "nile", "w0", "bank", *["w2"] * 9, "volga", "pear"]
    tokens = np.array([-1, *model.rows.locate(words), -1], np.int32)
    mixtures = model.part(Mixtures)
    contexts = Axes(mixtures.centre, mixtures.basis).contexts(model.rows)
    (use,), _ = use_vectors(tokens, np.array([4]), contexts)
    first = mixtures.starts[tokens[4]]
    logits = (mixtures.slopes @ use + mixtures.intercepts)[first : first + 2]

    fruit, river = model.senses("bank", " unheard ".join(words))
    log_odds = np.log(fruit.probability / river.probability)
    assert log_odds == pytest.approx(logits[0] - logits[1], abs=1e-4)


def test_the_signature_gives_the_same_vectors(model):
    served = tf.saved_model.load(str(model.path)).signatures["sense_vectors"]

    def vectors(keys, sentences):
        keys = tf.constant(keys, tf.string)
        return served(keys=keys, sentences=tf.constant(sentences, tf.string))["vectors"].numpy()

    keys = ["Bank"] * 5 + ["nile"] * 5
    np.testing.assert_allclose(
        vectors(keys, SENTENCES * 2), model.sense_vectors(keys, SENTENCES * 2), atol=1e-5
    )
    np.testing.assert_allclose(
        vectors(["bank"], SENTENCES), model.sense_vectors("bank", SENTENCES), atol=1e-5
    )
    assert not vectors(["absent"], SENTENCES[:1]).any()
    assert vectors([], []).shape == (0, model.dim)


def test_the_command_and_the_export(model, tmp_path):
    command = "senses", model.path, "bank", "--sentence", SENTENCES[0]
    shown = lambert(*command, "--json").json()["senses"]
    found = model.senses("bank", SENTENCES[0])
    assert [sense["probability"] for sense in shown] == [sense.probability for sense in found]
    assert found[1].neighbours[0][0] in lambert(*command).out.splitlines()[2]

    lambert("export", model.path, "--format=parquet", "--senses", "--out", tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    at = table["key"].tolist().index("bank")
    assert table["key"][at : at + 3].tolist() == ["bank", "bank#1", "bank#2"]
    np.testing.assert_array_equal(table["vector"][at + 2], found[1].vector)
    assert table["frequency"][at + 1 : at + 3].sum() == table["frequency"][at]
    assert [key for key in table["key"] if "#" not in key] == list(model)


def test_lists_of_tokens_give_senses_and_the_model_keeps_no_text(tmp_path):
    lines = drift.speeches()["text"].str.replace("bank", "river bank").str.split().tolist()
    model = trainer.train(lines, tmp_path, senses=2, phrases=True, dim=8)
    assert len(model.senses("river bank")) == 2
    assert not list(tmp_path.rglob("*tokens*"))
    served = tf.saved_model.load(str(tmp_path)).signatures["sense_vectors"]
    given = {"keys": ["river bank"], "sentences": ["the River Bank of the nile"]}
    vectors = served(**{name: tf.constant(strings) for name, strings in given.items()})["vectors"]
    np.testing.assert_allclose(vectors, model.sense_vectors(*given.values()), atol=1e-5)


def test_a_text_too_small_for_any_sense_still_gives_a_model(tmp_path, caplog):
    model = trainer.train([["a", "b", "c"]] * 5, tmp_path, senses=2, dim=8)
    assert [sense.share for sense in model.senses("a", "a b")] == [1]
    assert "'a' is too rare to judge: it occurs 5 times" in caplog.text


def test_mistakes_are_explained(model, stored_counts, tmp_path):
    mistakes = {
        "has no senses. Train one with --senses": lambda: trainer.load(samples.text_model()).senses(
            "king"
        ),
        "2 words for 3 sentences": lambda: model.sense_vectors(["bank"] * 2, ["a"] * 3),
        "must be a string": lambda: model.sense_vectors(["bank"], [float("nan")]),
        "does not go with --period": lambda: exports.keyed_vectors(model, senses=True, period=1),
        "--senses does not apply to stored": lambda: trainer.train(
            stored_counts, tmp_path, senses=2
        ),
    }
    for message, call in mistakes.items():
        with pytest.raises(trainer.InputError, match=message):
            call()
