"""Senses, in Python, by command, in the SavedModel and in the exports."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import drift, samples
from tests.trainer.command import lambert
from trainer import exports
from trainer.model import sphere
from trainer.usage.senses.evidence import DEFAULT_CALIBRATION, read
from trainer.usage.senses.mixtures import Mixtures
from trainer.usage.senses.splitting import WordUses, split_into_senses
from trainer.usage.use_vectors import use_vectors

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
        (only,) = model.senses(word)
        assert dict(only.neighbours) == pytest.approx(dict(model.similar(word)), abs=1e-6)


def made_up_uses(kinds, centres, adjacent_centres):
    random = np.random.default_rng(0)
    points, adjacent = (
        sphere.unit(own[kinds] + random.normal(0, 0.12, (len(kinds), 30))).astype(np.float32)
        for own in (centres, adjacent_centres)
    )
    return WordUses(points, points, adjacent, np.arange(len(kinds)), np.arange(len(kinds)))


@pytest.mark.parametrize("most", [2, 4])
def test_a_rare_meaning_is_found_beside_one_with_two_topics(most):
    centres = np.zeros((3, 30))
    centres[:2, 0], centres[:2, 1], centres[2, 2] = 0.85, [0.5, -0.5], 1
    uses = made_up_uses(np.repeat([0, 1, 2], [470, 470, 60]), centres, centres)
    found = split_into_senses(uses, most, precision=np.float32(20), seed=0)
    assert found.shares == pytest.approx([0.94, 0.06], abs=0.01)
    assert found.details.argmax(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize(("adjacent", "senses"), [([0, 0], 1), ([0, 1], 2)])
def test_two_topics_are_two_senses_only_if_the_adjacent_words_differ(adjacent, senses):
    uses = made_up_uses(np.repeat([0, 1], 200), np.eye(30), np.eye(30)[adjacent])
    assert len(split_into_senses(uses, 2, precision=np.float32(20), seed=0).shares) == senses


def probabilities(senses):
    return np.array([sense.probability for sense in senses])


def test_probabilities_hold_in_new_short_sentences(model, topics):
    """One word in five is of the other sense's topic, so that a sentence can mislead."""
    random = np.random.default_rng(1)
    kinds = topics["fruit"], topics["river"]
    sure_and_right = []
    for truth in random.integers(2, size=200):
        words = [random.choice(kinds[truth ^ (random.random() < 0.2)]) for _ in range(4)]
        found = model.senses("bank", " ".join(random.permutation([*words, "bank", "w1"])), top=1)
        assert (found.verdict == "sure") == (probabilities(found).max() >= 0.9)
        if found.verdict == "sure":
            assert probabilities(found).sum() == pytest.approx(1)
            sure_and_right.append(probabilities(found).argmax() == truth)
    assert len(sure_and_right) > 60
    assert np.mean(sure_and_right) >= 0.9
    assert model.senses("bank", "pear bank nile").verdict != "sure"


@pytest.mark.parametrize(
    ("word", "sentence", "verdict", "cause"),
    [
        ("bank", "plum melon, and two banks", "no_word", "lacks the word 'bank'"),
        ("bank", "", "no_word", "lacks the word"),
        ("bank", "An unheard bank, a bank", "no_context", "no other known word"),
        ("bank", "iron tin bank zinc copper", "no_fit", "fits no sense of 'bank'"),
        ("nile", "volga nile seine", "one_sense", "Only one sense of 'nile' was found"),
        ("nile", "iron tin nile zinc copper", "no_fit", "fits no sense of 'nile'"),
    ],
)
def test_a_sentence_that_cannot_tell_gives_no_number(model, word, sentence, verdict, cause):
    found = model.senses(word, sentence)
    assert found.verdict == verdict
    assert np.isnan(probabilities(found)).all()

    command = "senses", model.path, word, "--sentence", sentence
    shown = lambert(*command, "--json").json()
    assert shown["verdict"] == verdict
    assert {sense["probability"] for sense in shown["senses"]} == {None}
    assert cause in lambert(*command).out


def test_a_model_fits_every_number_of_its_calibration(model):
    assert not np.isclose(model.part(Mixtures).calibration, DEFAULT_CALIBRATION).any()


def test_each_occurrence_is_judged(model):
    sentence = "pear plum bank apple melon w1 volga seine bank nile"
    fruit, river = found = model.senses("bank", sentence)
    assert found.verdict == "mixed"
    assert min(fruit.occurrences[0], river.occurrences[1]) > 0.8
    assert fruit.probability == pytest.approx(np.mean(fruit.occurrences))
    assert "use 2" in lambert("senses", model.path, "bank", "--sentence", sentence).out
    agreeing = model.senses("bank", "volga bank nile seine bank nile")
    assert agreeing.verdict == "sure"
    assert agreeing[1].probability >= 0.9


def test_contexts_and_examples_are_those_of_the_sense(model, topics):
    found = model.senses("bank", top=5, examples=True)
    for sense, topic in zip(found, ["fruit", "river"], strict=True):
        assert len(sense.contexts) == 5
        assert set(sense.contexts) <= set(topics[topic])
        assert len(set(sense.examples)) == 3
        for example in sense.examples:
            assert {"bank"} < set(example.split()) & {"bank", *topics[topic]}
            assert drift.speeches()["text"].str.contains(example).any()
    assert found[1].examples[0] in lambert("senses", model.path, "bank", "--examples").out
    assert not model.senses("bank")[0].examples


def test_a_use_in_a_sentence_is_what_it_was_in_training(model):
    words = ["w1", "nile", "w0", "bank", *["w2"] * 9, "volga", "pear"]
    tokens = np.array([-1, *model.rows.locate(words), -1], np.int32)
    axes = model.part(Mixtures).axes
    trained, _ = use_vectors(tokens, np.array([4]), axes.contexts(model.rows))
    reading = read(model.rows, axes, tokens[None], tokens[None] == tokens[4])
    np.testing.assert_allclose(reading.uses, trained, atol=1e-5)


def test_a_vector_follows_the_probabilities(model):
    sentence = "bank nile"
    found = model.senses("bank", sentence)
    expected = probabilities(found) @ [sense.vector for sense in found]
    topic = sphere.unit(sphere.unit(model["nile"]) - model.part(Mixtures).centre)
    vector = 0.6 * model["bank"] + 0.4 * expected + 0.3 * np.linalg.norm(model["bank"]) * topic
    np.testing.assert_allclose(model.sense_vectors("bank", sentence), vector, atol=1e-5)
    np.testing.assert_allclose(model.sense_vectors("bank", ""), model["bank"], atol=1e-5)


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
    folder = tmp_path / "model"
    lines = drift.speeches()["text"].str.replace("bank", "river bank").str.split().tolist()
    model = trainer.train(lines, folder, senses=2, phrases=True, dim=8)
    assert len(model.senses("river bank")) == 2
    assert not [*folder.rglob("*tokens*"), *folder.rglob("*examples*")]
    shutil.rmtree(f"{folder}.data")
    assert trainer.load(folder).senses("river bank")[0].contexts
    with pytest.raises(trainer.InputError, match="needs the data"):
        trainer.load(folder).senses("river bank", examples=True)
    served = tf.saved_model.load(str(folder)).signatures["sense_vectors"]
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
