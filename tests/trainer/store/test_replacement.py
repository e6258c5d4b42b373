"""A reader sees one whole version, whatever a writer does meanwhile."""

import collections
import dataclasses
import gc
import os
import pickle
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest

import trainer
from tests.trainer import samples
from trainer import store
from trainer.model.serving.writer import save

LOADS = int(os.environ.get("LAMBERT_TEST_LOADS", 0))

WRITER = """
import itertools, shutil, sys
from trainer import store
if sys.argv[1] == "renames":
    store.local._exchange = lambda first, second: False
for source in itertools.cycle(sys.argv[3:]):
    with store.publishing(sys.argv[2], "model") as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    print(flush=True)
"""


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two models whose files have the same sizes, so that a mixture would pass for whole."""
    folder, first = tmp_path_factory.mktemp("twins"), samples.text_factors()

    def mirrored(side):
        arrays = {name: -getattr(side, name) for name in ("vectors", "factors", "biases")}
        return dataclasses.replace(side, keys=side.keys[::-1], **arrays)

    second = dataclasses.replace(first, rows=mirrored(first.rows), columns=mirrored(first.columns))
    save(first, folder / "first")
    save(second, folder / "second")
    return [folder / "first", folder / "second"]


def content(model):
    sides = model.rows, model.columns
    arrays = (getattr(side, name) for side in sides for name in ("vectors", "factors", "biases"))
    return tuple(model.rows.keys), b"".join(array.tobytes() for array in arrays)


def replace(path, source, kind="model"):
    with store.publishing(path, kind) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)


@pytest.mark.parametrize(("way", "loads"), [("exchange", 500), ("renames", 500), ("s3", 20)])
def test_no_load_mixes_two_models_or_fails(twins, tmp_path, request, way, loads):
    out = f"{request.getfixturevalue('s3').bucket}/model" if way == "s3" else tmp_path / "model"
    names = {content(trainer.load(twin)): twin.name for twin in twins}
    command = [sys.executable, "-c", WRITER, way, out, *twins]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            seen = collections.Counter()
            while seen.total() < (LOADS or loads) or len(seen) < 2:
                assert writer.poll() is None
                seen[names.get(content(trainer.load(out)), "mixed")] += 1
        finally:
            writer.kill()
        print(dict(seen), "during", len(writer.stdout.read()), "replacements")
    assert seen.keys() == {"first", "second"}


def test_a_model_that_is_replaced_between_two_of_its_files_is_read_again(
    twins, tmp_path, monkeypatch
):
    replace(out := tmp_path / "model", twins[0])
    load, waiting = np.load, [twins[1]]

    def load_and_replace(*arguments, **options):
        array = load(*arguments, **options)
        while waiting:
            replace(out, waiting.pop())
        return array

    monkeypatch.setattr(np, "load", load_and_replace)
    found = content(trainer.load(out))
    assert not waiting
    assert found == content(trainer.load(twins[1]))


def test_a_loaded_model_outlives_its_folder(twins, tmp_path):
    replace(out := tmp_path / "model", twins[0])
    model, expected = trainer.load(out), trainer.load(twins[0])
    replace(out, twins[1])
    assert content(model) == content(expected)
    assert model.similar("king") == expected.similar("king")


def test_loaded_counts_outlive_their_folder(tmp_path):
    counts = trainer.count_table(np.array([[5, 1], [2, 0]]), tmp_path / "counts")
    trainer.count_table(np.array([[7, 3], [4, 0]]), tmp_path / "counts")
    counts.save(tmp_path / "copy")
    copy = trainer.load_counts(tmp_path / "copy")
    for loaded in (counts, copy, pickle.loads(pickle.dumps(copy))):
        assert loaded.to_scipy().toarray().tolist() == [[5, 1], [2, 0]]
        assert loaded.marginals[0].sums.tolist() == [6, 2]


def test_counts_of_more_files_than_the_soft_limit_open_and_leave_the_limit_alone(
    tmp_path, monkeypatch
):
    already_open = len(os.listdir("/dev/fd"))
    matrix = np.arange(1, already_open + 201).reshape(1, -1)
    monkeypatch.setattr("trainer.counting.writing.SHARD_CELLS", 1)  # a file for each cell
    trainer.count_table(matrix, tmp_path / "counts")
    assert len(os.listdir(tmp_path / "counts")) > matrix.size

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    lowered = (already_open + 100, limits[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, lowered)
    try:
        loaded = [trainer.load_counts(tmp_path / "counts") for _ in range(2)]
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == lowered
        shutil.rmtree(tmp_path / "counts")
        totals = [sum(part["value"].sum() for part in counts.parts()) for counts in loaded]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert totals == [matrix.sum()] * 2
    del loaded
    gc.collect()
    assert len(os.listdir("/dev/fd")) <= already_open


WITHOUT_UNIX_MODULES = """
import sys
sys.modules["fcntl"] = sys.modules["resource"] = None  # so that importing them fails
import trainer
from trainer.cli.main import main
print(trainer.load(sys.argv[1]).rows.keys[0])
main(["--help"])
"""


def test_loading_and_help_need_no_module_that_only_unix_has(twins):
    command = [sys.executable, "-c", WITHOUT_UNIX_MODULES, twins[0]]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"{samples.WORDS[0]}\nusage: lambert")
