"""With its settings spelled out, a new run learns and serves what the release's did."""

import pytest

from tests.trainer.released.trainings import FRESH


@pytest.mark.parametrize("name", FRESH)
def test_training(replay, name):
    replay(name, FRESH[name])
