"""A checkpoint of the release resumes to the release's vectors, by the command that began it."""

import pytest

from tests.trainer.released.trainings import RESUMED


@pytest.mark.parametrize("name", RESUMED)
def test_checkpoint(replay, name):
    replay(name, RESUMED[name])
