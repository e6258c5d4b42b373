"""A model in an object store keeps its data beside it there."""

import fsspec
import numpy as np
import pytest

import trainer
from trainer.store.lock import locked

VALUES = np.random.default_rng(0).poisson(20, (12, 9)) * np.tri(12, 9)
QUICK = {"model": "poisson", "dim": 2, "preset": "fast", "prior": 1.0, "epochs": 1}


def folders_in(url):
    system, path = fsspec.url_to_fs(url, skip_instance_cache=True)
    return {name[len(path) + 1 :].partition("/")[0] for name in system.find(path)}


def test_an_update_replaces_the_data_and_a_query_does_not_fetch_it(s3, tmp_path):
    model = f"{s3.bucket}/model"
    trainer.train(VALUES, model, **QUICK)
    (first,) = folders_in(f"{model}.data")
    s3.fail(None)
    assert trainer.load(model).recommend("0")
    assert not [path for _, path in s3.requests if "model.data" in path]

    with fsspec.open(new := f"{s3.bucket}/new.csv", "w") as file:
        file.write("user,item,plays\nann,3,40\n")
    for _ in range(2):
        updated = trainer.update(model, new, model)
    assert updated.filled_cells()["value"].sum() == VALUES.sum() + 40
    (second,) = folders_in(f"{model}.data")
    assert second != first


def test_a_writer_on_another_machine_is_noticed_before_the_save(s3):
    place = f"{s3.bucket}/counts"
    with locked(place):
        trainer.count_table(VALUES).save(place)  # as one that the lock does not reach
        with pytest.raises(trainer.InputError, match="Another run has replaced"), locked(place):
            pass
