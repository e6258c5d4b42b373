import contextlib
import dataclasses
import resource
import shutil
import uuid

import numpy as np
import pytest
import tensorflow as tf

from tests.trainer import samples
from trainer import TrainingError, load
from trainer.model.serving.writer import save


@pytest.fixture
def earlier(tmp_path):
    return shutil.copytree(samples.table_model(), tmp_path / "model")


@contextlib.contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_no_model_of_nans_is_written(earlier):
    factors = samples.text_factors()
    factors.columns.factors[5, 2] = np.nan
    with pytest.raises(TrainingError, match="NaN"):
        save(factors, earlier)
    assert load(earlier).rows.keys == samples.USERS


def test_a_failed_write_is_one_line_and_keeps_the_earlier_model(earlier):
    factors = samples.text_factors([f"w{number}" for number in range(60_000)])
    with files_limited_to(2**23), pytest.raises(OSError, match=r"^Cannot write .*too large$"):
        save(factors, earlier)
    assert load(earlier).rows.keys == samples.USERS
    assert [path.name for path in earlier.parent.iterdir()] == ["model"]


def test_equal_arrays_are_stored_once_even_at_a_url():
    factors, url = samples.text_factors(), f"memory://{uuid.uuid4().hex}/model"
    columns = dataclasses.replace(factors.columns, vectors=factors.rows.vectors.astype(np.float64))
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        save(dataclasses.replace(factors, columns=columns), url)
    model = load(url)
    assert not (model.path / "assets.extra" / "columns.vectors.npy").exists()
    np.testing.assert_array_equal(model.columns.vectors, factors.rows.vectors)
    np.testing.assert_array_equal(model.columns.factors, factors.columns.factors)
    vector = tf.saved_model.load(model.path)(tf.constant("king"))
    np.testing.assert_array_equal(vector, factors.rows.vectors[3])
