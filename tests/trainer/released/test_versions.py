"""Folders that a release stored must open in every later one. Never make these again.

`version-1` is from `LINES` and `OPTIONS`: its counts, the checkpoint after the first epoch, and
the finished model.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import trainer

STORED = Path(__file__).parent / "version-1"
LINES = ["cat dog cat bird", "dog cat dog fish", "iron zinc iron tin", "zinc iron zinc cat"]
OPTIONS = {"dim": 2, "epochs": 3, "prior": 1.0, "learning_rate": 0.1, "clip": 8.0}


def test_counts():
    counts = trainer.load_counts(STORED / "counts")
    fresh = trainer.count_tokens([line.split() for line in LINES], min_count=1)
    assert counts.rows.keys == fresh.rows.keys
    np.testing.assert_array_equal(counts.to_scipy().toarray(), fresh.to_scipy().toarray())


def test_model():
    model, served = trainer.load(STORED / "model"), tf.saved_model.load(str(STORED / "model"))
    assert sorted(model.rows.keys) == sorted(set(" ".join(LINES).split()))
    np.testing.assert_array_equal(served(tf.constant(model.rows.keys)), model.rows.vectors)
    assert len(model.similar("cat")) == len(model.rows) - 1


def test_checkpoint(tmp_path, caplog):
    shutil.copytree(STORED / "checkpoint", tmp_path / "model.checkpoint")
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(STORED / "counts", tmp_path / "model", resume=True, **OPTIONS)
    assert "Resuming at step 1." in caplog.text
    assert model.rows.factors == pytest.approx(
        trainer.load(STORED / "model").rows.factors, abs=1e-4
    )
