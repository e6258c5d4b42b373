"""Every documented name, flag, command and call answers on the samples as the release did."""

import pytest

from tests.trainer.released import queries, surface

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("name", surface.QUESTIONS)
def test_surface(replay, name):
    replay(name, surface.QUESTIONS[name])


@pytest.mark.parametrize("name", queries.QUESTIONS)
def test_query(replay, name):
    replay(name, queries.QUESTIONS[name])
