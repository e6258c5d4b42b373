"""With its settings spelled out, a new run learns and serves what the release's did.

Two things were changed on purpose since. New runs are calibrated on every path, and by size. And
the start of a text no longer takes masked cells for empty ones.
"""

import copy

import pytest

from tests.trainer.released.trainings import FRESH
from trainer.apps.jobs import tuning
from trainer.fit import fitter
from trainer.fit.start import spectral

CALIBRATED = ("log_likelihood", "coverage")


def but_for_calibration(name, recorded):
    recorded = copy.deepcopy(recorded)
    if "--holdout" in name:
        for figures in (recorded["info"]["holdout"], recorded["output"].get("holdout", {})):
            for figure in CALIBRATED:
                figures.pop(figure, None)
        lines = recorded["output"].get("printed lines", [])
        lines[:] = [line[:1] if line[0] in CALIBRATED else line for line in lines]
    if "--preset fast" in name:
        shared, learned = map(recorded["info"]["likelihood"].get, ("shared", "learned"))
        del shared["slope"], shared["intercept"], shared["log_scale"]
        del learned["slope"], learned["intercept"], learned["scale"]
    return recorded


@pytest.mark.parametrize("name", FRESH)
def test_training(replay, recording, monkeypatch, name):
    monkeypatch.setattr(spectral, "_hidden", lambda *_: ())
    # The release ranked by μ alone. What a blend adds is tested in `tests/trainer/logs`.
    monkeypatch.setattr(tuning, "BLENDED", None)
    if "counts/text" in name:
        # Where tied sides share a block, the kernels take its two Adagrad steps in turn.
        monkeypatch.setattr(fitter, "has_kernels", lambda strategy: False)
    replay(name, FRESH[name], but_for_calibration(name, recording[name]))
