"""Every name, flag, command and call that 488ce1e documents answers on its samples as it did."""

import pytest

from tests.trainer.released.answers import RELEASE_488CE1E
from tests.trainer.released.release_488ce1e import queries, surface, trainings


@pytest.mark.quick
@pytest.mark.parametrize("name", surface.QUESTIONS)
def test_surface(replay, name):
    replay(name, surface.QUESTIONS[name], RELEASE_488CE1E)


@pytest.mark.quick
@pytest.mark.parametrize("name", queries.QUESTIONS)
def test_query(replay, name):
    replay(name, queries.QUESTIONS[name], RELEASE_488CE1E)


@pytest.mark.parametrize("name", queries.WITH_TENSORFLOW)
def test_with_tensorflow(replay, name):
    replay(name, queries.WITH_TENSORFLOW[name], RELEASE_488CE1E)


@pytest.mark.parametrize("name", trainings.QUESTIONS)
def test_training(replay, name):
    replay(name, trainings.QUESTIONS[name], RELEASE_488CE1E)
