import gc
import weakref

import numpy as np
import psutil
import pytest

import trainer
from trainer.fit import memory

V1 = "cgroup", "memory.limit_in_bytes"
V2 = "cgroup2", "memory.max"
MIB = 2**20


@pytest.mark.parametrize(
    ("version", "groups", "root", "limits", "expected"),
    [
        (V2, "0::/", "/", {"": 700}, 700),
        (V2, "0::/pods/a:1/job", "/", {"pods": 900, "pods/a:1": 500, "pods/a:1/job": "max"}, 500),
        (V2, "0::/pods/a", "/", {"pods": 900, "pods/a": 300, "pods/other": 100}, 300),
        (V2, "0::/pods/a", "/", {"pods/a": "max"}, None),
        (V1, "5:cpu:/b\n4:blkio,memory:/a/job\n0::/", "/", {"": 2**43, "a": 600, "b": 100}, 600),
        (V1, "4:memory:/docker/a/job", "/docker/a", {"": 800, "job": 400}, 400),
        (V1, "4:memory:/", "/docker/a", {"": 800}, 800),
    ],
)
def test_the_least_limit_above_the_process_counts(
    text_counts, tmp_path, monkeypatch, version, groups, root, limits, expected
):
    """The limits are in MiB."""
    kind, name = version
    mount = tmp_path / "mount"
    for group, limit in limits.items():
        (mount / group).mkdir(parents=True, exist_ok=True)
        (mount / group / name).write_text("max\n" if limit == "max" else f"{limit * MIB}\n")
    (tmp_path / "cgroup").write_text(groups + "\n")
    (tmp_path / "mountinfo").write_text(
        "27 1 254:0 / / rw,relatime - ext4 /dev/sda rw\n"
        f"40 36 0:36 {root} {mount} rw,relatime shared:9 - {kind} {kind} rw\n"
    )
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    if expected is None:
        assert memory.available_bytes() == psutil.virtual_memory().total
        return
    with pytest.raises(trainer.InputError, match=f"there are {expected / 1024:.1f}. Lower --dim"):
        trainer.MatrixFactorization(text_counts, dim=3)


def test_a_system_without_cgroups_has_all_its_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    assert memory.available_bytes() == psutil.virtual_memory().total


def test_a_sweep_compiles_once_and_keeps_no_model(text_counts):
    def fit(**options):
        model = trainer.MatrixFactorization(text_counts, **{"dim": 3} | options)
        model.compile()
        model.fit(text_counts.dataset(), epochs=1, verbose=0)
        objective = model.tables.objective
        traces = objective._gradient_program.experimental_get_tracing_count()
        return weakref.ref(model), objective, traces, model.tables.rows.numpy()

    changes = [{}, {"seed": 1}, {"prior": 1.0}, {"learning_rate": 0.01}, {"dim": 5}, {}]
    models, programs, traces, weights = zip(*(fit(**own) for own in changes), strict=True)
    assert len(set(programs)) == len(set(traces)) == 1
    assert [np.array_equal(weights[0], own) for own in weights] == [not own for own in changes]
    gc.collect()
    assert not any(model() for model in models)
    for own in ({"clip": 1.0}, {"skewness": 0.1}, {"precision": "bfloat16"}):
        other = trainer.MatrixFactorization(text_counts, dim=3, **own)
        assert other.tables.objective is not programs[0]
