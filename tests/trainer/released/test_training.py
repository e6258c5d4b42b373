"""With its settings spelled out, a new run learns and serves what the release's did."""

import pytest

from tests.trainer.released.trainings import FRESH
from trainer.apps.jobs import tuning
from trainer.fit import fitter


@pytest.mark.parametrize("name", FRESH)
def test_training(replay, name, monkeypatch):
    # The release ranked by μ alone. What a blend adds is tested in `tests/trainer/logs`.
    monkeypatch.setattr(tuning, "BLENDED", None)
    if "counts/text" in name:
        # Where tied sides share a block, the kernels take its two Adagrad steps in turn.
        monkeypatch.setattr(fitter, "has_kernels", lambda strategy: False)
    replay(name, FRESH[name])
