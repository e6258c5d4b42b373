"""Version 3 with tables in the SavedModel's own files, derived contexts and the next item.

Never make these again. `text` and `sequences` were trained on made-up lines, and `answers.json` has
what they answered.
"""

import json
from pathlib import Path

import pytest

import trainer
from tests.trainer.released.answers import OPTIMIZED, Question, differences
from tests.trainer.released.test_version_2 import extracted, served

ARCHIVE = Path(__file__).parent / "version-3-tables.tar.xz"

QUESTIONS = {
    "similar": lambda: trainer.load("text").similar("wa"),
    "contexts": lambda: trainer.load("text").vectors(["wa", "wb"], side="column"),
    "score": lambda: trainer.load("text").score("wa", "wb"),
    "served": lambda: served("text", "serving_default", keys=["wa"]),
    "row": lambda: trainer.load("sequences").recommend("u3"),
    "basket": lambda: trainer.load("sequences").recommend(basket=["i1", "i2"]),
    "audience": lambda: trainer.load("sequences").audience("i1"),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return extracted(ARCHIVE, tmp_path_factory.mktemp("version-3-tables"))


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_answer_is_as_it_was(samples, name):
    recorded = json.loads((samples / "answers.json").read_text("utf-8"))[name]
    assert not list(differences(recorded, Question(QUESTIONS[name]).answer(samples), OPTIMIZED))
