"""Folders in version 2 of the formats must open in every later release. Never make these again.

The archive holds the counts and the model of a shop's log and of speeches in periods, with senses;
a checkpoint of the latter; and what `QUESTIONS` answered when they were stored.
"""

import json
import tarfile
from pathlib import Path

import pytest
import tensorflow as tf

import trainer
from tests.trainer.released.answers import OPTIMIZED, Question, differences

ARCHIVE = Path(__file__).parent / "version-2.tar.xz"
OPTIONS = {"dim": 8, "epochs": 6, "period_prior": 20.0}


def extracted(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder


def shop():
    return trainer.load("shop")


def speeches():
    return trainer.load("speeches")


def assert_tests_of_change_are_as_they_were(samples):
    """`change` itself is now another measure, which puts the words in another order."""
    model = trainer.load(samples / "speeches")
    for word, _, *test in json.loads((samples / "answers.json").read_text("utf-8"))["change"]:
        (found,) = model.change(word)
        now = [found.p_value, found.q_value, list(found.documents)]
        assert not list(differences(test, now, OPTIMIZED))


def served(model, signature, **inputs):
    loaded = tf.saved_model.load(model)
    return loaded.signatures[signature](**{name: tf.constant(x) for name, x in inputs.items()})


QUESTIONS = {
    "recommend": lambda: [own[:2] for own in shop().recommend("c3", repeats=True, explain=True)],
    "basket": lambda: shop().recommend(basket=["p8", "p12"]),
    "predict": lambda: shop().predict("c3", ["p7", "p8", "new-toys"], if_nonzero=True),
    "names": lambda: list(shop().columns.names[:5]),
    "periods": lambda: [speeches().in_period(name)["mouse"] for name in speeches().periods],
    "senses": lambda: speeches().sense_vectors(["bank", "bank"], ["nile bank", "bank plum"]),
    "embed": lambda: speeches().embed("the wolfs and the nile"),
    "served": lambda: served("speeches", "sense_vectors", keys=["bank"], sentences=["bank plum"]),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return extracted(ARCHIVE, tmp_path_factory.mktemp("version-2"))


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_answer_is_as_it_was(samples, name):
    recorded = json.loads((samples / "answers.json").read_text("utf-8"))[name]
    assert not list(differences(recorded, Question(QUESTIONS[name]).answer(samples), OPTIMIZED))


def test_change(samples):
    assert_tests_of_change_are_as_they_were(samples)


def test_the_checkpoint_resumes(samples, caplog):
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(samples / "speech-counts", samples / "cut", resume=True, **OPTIONS)
    assert "Resuming at step" in caplog.text
    whole = trainer.load(samples / "speeches")
    assert model.rows.factors == pytest.approx(whole.rows.factors, abs=2e-3)
