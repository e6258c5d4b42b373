"""Models in version 3, with their data, must open in every later release. Never make these again.

They were trained on the counts of `version-2.tar.xz`, and `answers.json` has what they answered.
"""

import json
from pathlib import Path

import pytest

import trainer
from tests.trainer.released.answers import OPTIMIZED, Question, differences
from tests.trainer.released.test_version_2 import (
    assert_tests_of_change_are_as_they_were,
    extracted,
    served,
    shop,
)

ARCHIVE = Path(__file__).parent / "version-3.tar.xz"

QUESTIONS = {
    "recommend": lambda: shop().recommend("c3", repeats=True),
    "predict": lambda: shop().predict("c3", ["p7", "p8"]),
    "evaluate": lambda: shop().evaluate(top=5),
    "served": lambda: served("shop", "serving_default", keys=["c3"]),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return extracted(ARCHIVE, tmp_path_factory.mktemp("version-3"))


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_answer_is_as_it_was(samples, name):
    recorded = json.loads((samples / "answers.json").read_text("utf-8"))[name]
    assert not list(differences(recorded, Question(QUESTIONS[name]).answer(samples), OPTIMIZED))


def test_change(samples):
    assert_tests_of_change_are_as_they_were(samples)


def test_an_update_finds_the_trained_and_the_tested_events(samples, tmp_path):
    (tmp_path / "quiet.csv").touch()
    updated = trainer.update(samples / "shop", tmp_path / "quiet.csv", tmp_path / "shop", epochs=1)
    recorded = json.loads((samples / "answers.json").read_text("utf-8"))
    assert updated.filled_cells()["value"].sum() == recorded["quantity"]
