"""The config as a component's author meets it."""

import json
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

from trainer import InputError
from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.config.options import Help, Options, declared

pytestmark = pytest.mark.quick


class Garden(Options, frozen=True):
    beds: Annotated[int, Help("beds", minimum=1, maximum=9)] = 2
    soil: Annotated[Literal["clay", "sand"] | None, Help("soil")] = None
    plan: Annotated[str | None, Help("plan")] = None
    water: Annotated[float, Help("water", minimum=0)] = 1.0
    fenced: Annotated[bool, Help("fenced")] = False


def parse(**keywords):
    return Config.parse(keywords, [Garden])


def test_a_callers_values_become_plain_ones_that_survive_a_manifest():
    config = parse(beds=np.float32(3), plan=Path("a/b"), water=2, fenced=np.True_, soil=None)
    stored = json.loads(json.dumps(config.to_dict()))
    assert stored == {"beds": 3, "plan": "a/b", "water": 2.0, "fenced": True}
    assert Config(stored)[Garden] == Garden(beds=3, plan="a/b", water=2.0, fenced=True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"beds": 0}, "--beds must be at least 1, not 0"),
        ({"beds": 10}, "--beds must be at most 9, not 10"),
        ({"beds": "3"}, "--beds must be a whole number, not '3'"),
        ({"water": float("nan")}, "--water must be a finite number"),
        ({"soil": "peat"}, "--soil must be one of clay, sand, not 'peat'"),
        ({"fenced": "no"}, "--fenced must be True or False"),
        ({"plan": 3}, "--plan must be a string"),
        ({"bed": 3}, "--bed does not apply here. Did you mean --beds"),
    ],
)
def test_a_wrong_value_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        parse(**keywords)


def test_a_value_that_was_given_differs_from_a_default():
    assert [option.name for option in parse(beds=2).given(Garden)] == ["beds"]
    assert (parse(beds=5) | parse(beds=2))[Garden].beds == 2
    assert (parse(beds=5) | parse(soil="clay"))[Garden] == Garden(beds=5, soil="clay")
    assert (parse(soil="clay") | Config.of(Garden()))[Garden].soil == "clay"
    assert parse(beds=5).replace(Garden, beds=None)[Garden].beds == 2


def test_no_two_sections_declare_one_option():
    names = [option.name for option in declared(*counting_sections(), *training_sections())]
    assert sorted(names) == sorted(set(names))
