import contextlib
import dataclasses
import json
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


def copies(folder, array):
    """How often an array's bytes stand in a folder's files."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return sum(file.read_bytes().count(array.tobytes()) for file in files)


def test_no_model_of_nans_is_written(earlier):
    factors = samples.text_factors()
    factors.columns.factors[5, 2] = np.nan
    with pytest.raises(TrainingError, match="NaN"):
        save(factors, earlier)
    assert load(earlier).rows.keys == samples.USERS


def test_a_failed_write_is_one_line_and_keeps_the_earlier_model(earlier):
    factors = samples.text_factors([f"w{number}" for number in range(6000)])
    with files_limited_to(2**19), pytest.raises(OSError, match=r"^Cannot write .*too large$"):
        save(factors, earlier)
    assert load(earlier).rows.keys == samples.USERS
    assert [path.name for path in earlier.parent.iterdir()] == ["model"]


def test_equal_arrays_are_stored_once_even_at_a_url():
    factors, url = samples.text_factors(), f"memory://{uuid.uuid4().hex}/model"
    columns = dataclasses.replace(factors.columns, vectors=factors.rows.vectors.astype(np.float64))
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        save(dataclasses.replace(factors, columns=columns), url)
    model = load(url)
    assert copies(model.path, factors.rows.vectors) == 1
    np.testing.assert_array_equal(model.columns.vectors, factors.rows.vectors)
    np.testing.assert_array_equal(model.columns.factors, factors.columns.factors)
    vector = tf.saved_model.load(model.path)(tf.constant("king"))
    np.testing.assert_array_equal(vector, factors.rows.vectors[3])


def test_numpy_and_tensorflow_read_each_table_from_one_file(earlier):
    factors = samples.table_factors()
    layout = json.loads((earlier / "assets.extra/manifest.json").read_text())["layout"]
    served = tf.saved_model.load(earlier).tables
    for name, table in [
        ("rows.vectors", factors.rows.vectors),
        ("columns.factors", factors.columns.factors),
        ("columns.biases", factors.columns.biases),
        ("seen.columns", factors.seen[1].astype(np.int32)),
    ]:
        mapped = np.load(earlier / "assets.extra" / layout[name], mmap_mode="r")
        assert mapped.flags.aligned
        np.testing.assert_array_equal(mapped, table, strict=True)
        np.testing.assert_array_equal(served[name], table)
        assert copies(earlier, table) == 1
