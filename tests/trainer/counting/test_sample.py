"""The sample of a large table that the trials run on, against the dense matrix."""

import numpy as np
import pandas as pd
import pytest

import trainer
from trainer.counting.sample import sample_table


@pytest.mark.parametrize("shape", [(90, 20), (20, 90)])
def test_a_sample_keeps_whole_keys_of_the_longer_side(shape):
    values = np.random.default_rng(0).poisson(0.7, shape)
    counts = trainer.count_table(values)
    sample = sample_table(counts, counts.filled // 3 + 1)
    rows, columns = (list(map(int, side.keys)) for side in (sample.rows, sample.columns))
    assert sorted(sample.shape) == [20, 30]
    assert sample.filled == pytest.approx(counts.filled / 3, rel=0.03)
    np.testing.assert_array_equal(sample.to_scipy().toarray(), values[np.ix_(rows, columns)])


def test_a_log_of_few_cells_is_sampled_for_its_many_events():
    random = np.random.default_rng(0)
    log = pd.DataFrame({"user": random.integers(400, size=16_000), "item": ["a", "b"] * 8000})
    log["time"] = pd.date_range("2024-01-01", periods=len(log), freq="min")
    counts = trainer.count_table(log, time="time")
    assert sample_table(counts, 4000) is counts
    sample = sample_table(counts, 1000)
    assert sample.shape == (100, 2)
    assert len(sample.events) == log["user"].astype(str).isin(sample.rows.keys).sum()
