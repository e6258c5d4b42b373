"""A table that is exported whole again, with more in it, is not counted twice."""

import numpy as np
import pandas as pd
import pytest

import trainer

RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = np.nonzero(RANDOM.random((20, 15)) < 0.5)
TABLE = pd.DataFrame({"user": ROWS, "item": COLUMNS, "value": RANDOM.integers(1, 6, len(ROWS))})


def test_ratings_gain_only_the_new_ones_and_their_range_can_widen(tmp_path):
    options = {"model": "real", "range": (1, 5), "dim": 2, "preset": "fast", "epochs": 1}
    model = trainer.train(TABLE[:-10], path := tmp_path / "model", **options)
    whole = pd.concat([TABLE, TABLE[:1].assign(user=99, value=0.5)])
    with pytest.raises(trainer.InputError, match="Widen --range"):
        trainer.update(model, whole, path)
    updated = trainer.update(model, whole, path, range=(0.5, 5))
    assert sorted(updated.filled_cells()["value"]) == sorted(whole["value"])
    assert updated.config.likelihood.range == "0.5,5"


def test_counts_are_refused_unless_they_happened_again(tmp_path):
    model = trainer.train(TABLE[:-10], path := tmp_path / "model", model="svd", dim=2)
    with pytest.raises(trainer.InputError, match="would double them"):
        trainer.update(model, TABLE, path)
    both = trainer.update(model, TABLE, path, overlap=False)
    assert both.filled_cells()["value"].sum() == TABLE["value"].sum() + TABLE["value"][:-10].sum()
