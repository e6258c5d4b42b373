"""The comparison lets additions pass, and nothing else."""

import math

import pytest

from tests.trainer.released.answers import EXACT, differences, plain, printed, records
from tests.trainer.released.catalog import QUESTIONS

pytestmark = pytest.mark.quick

TABLE = "word  cosine\npear   0.912\nplum   0.850\n\nChance level: 0.700\n"


def differ(recorded, found):
    return list(differences(plain(recorded), plain(found), EXACT))


@pytest.mark.parametrize("release", QUESTIONS, ids=lambda release: release.folder.name)
def test_every_recorded_answer_is_replayed(release):
    assert sorted(release.recorded_answers()) == sorted(QUESTIONS[release])


@pytest.mark.parametrize(
    ("recorded", "found"),
    [
        ({"a": [{"b": 1.0}]}, {"a": [{"b": 1.000001, "c": 2}], "d": 3}),
        (math.nan, math.nan),
        (records("row,score\n007,1.5\n"), records("row,score,period\n007,1.5,2020\n")),
        (printed(TABLE), printed(TABLE.replace("0.912", "0.913  0.1") + "More: 3\n")),
        (printed(TABLE), printed(TABLE.replace("Chance level", "By chance"))),
    ],
)
def test_additions_and_rounding_pass(recorded, found):
    assert not differ(recorded, found)


@pytest.mark.parametrize(
    ("recorded", "found"),
    [
        ({"a": None}, {}),
        ({"a": 1}, [1]),
        ([1, 2], [1, 2, 3]),
        (["a", "b"], ["b", "a"]),
        (1.0, 1.0001),
        (1_000_000, 1_000_001),
        (1.0, math.nan),
        (True, 1),
        (records("row,score\n007,1.5\n"), records("row,score\n7,1.5\n")),
        (records("row,score\n007,1.5\n"), records("score,row\n1.5,007\n")),
        (printed(TABLE), printed(TABLE.replace("0.912", "0.915"))),
        (printed(TABLE), printed(TABLE.replace("0.700", "0.710"))),
        (printed(TABLE), printed(TABLE.replace("plum   0.850\n", ""))),
    ],
)
def test_changes_and_losses_fail(recorded, found):
    assert differ(recorded, found)
