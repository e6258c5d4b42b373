"""Runs that are stopped, killed, or left without disk."""

import errno
import io
import itertools
import json
import random
import shutil
import signal
import time
from pathlib import Path

import fsspec
import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer import tables
from tests.trainer.command import lambert

OPTIONS = {"dim": 8, "epochs": 60, "block_size": 15}


def command(counts, out, *more):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    return "train", counts, "--out", out, *flags, *more


@pytest.fixture(scope="module")
def unbroken(stored_counts, tmp_path_factory):
    return trainer.train(stored_counts, tmp_path_factory.mktemp("unbroken") / "model", **OPTIONS)


def assert_same(path, unbroken):
    model = trainer.load(path)
    np.testing.assert_array_equal(model.rows.vectors, unbroken.rows.vectors)
    history = unbroken.specification.history["loss"]
    assert model.specification.history["loss"] == pytest.approx(history, rel=1e-5)
    assert not path.with_suffix(".checkpoint").exists()


def test_resume_after_kill_9_at_random_moments(processes, stored_counts, tmp_path, unbroken):
    out, moments = tmp_path / "model", random.Random(0)
    for attempt in range(2):
        run = processes.start(*command(stored_counts, out, "--resume", "--checkpoint-every", 0))
        run.until_it_says("Epoch")
        time.sleep(moments.uniform(0, 0.05))
        run.send(signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL
        assert ("Resuming" in run.output) == (attempt > 0)
    trainer.train(stored_counts, out, resume=True, **OPTIONS)
    assert_same(out, unbroken)


def test_ctrl_c_sigterm_and_sighup_save_first(processes, stored_counts, tmp_path, unbroken):
    out, steps = tmp_path / "model", [0]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        run = processes.start(*command(stored_counts, out, "--resume"))
        run.until_it_says("Epoch")
        run.send(number)
        assert run.wait() == 130
        assert run.output.splitlines()[-1].endswith("Continue with --resume.")
        steps.append(manifest_of(out)["position"]["step"])
        assert steps[-1] > steps[-2]
    trainer.train(stored_counts, out, resume=True, **OPTIONS)
    assert_same(out, unbroken)


def interrupt(counts, out, after_arrays, **options):
    """Trains with a checkpoint before each batch, and presses Ctrl-C while one is written."""
    write_array = np.lib.format.write_array
    written = itertools.count(1)

    def write_and_signal(file, *arguments, **keywords):
        write_array(file, *arguments, **keywords)
        is_in_archive = not isinstance(file, io.BufferedWriter)  # counting writes plain files
        if is_in_archive and next(written) == after_arrays:
            signal.raise_signal(signal.SIGINT)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.lib.format, "write_array", write_and_signal)
        with pytest.raises(KeyboardInterrupt, match="Continue with --resume"):
            trainer.train(counts, out, checkpoint_every=0, **options)


def stop_at_first_checkpoint(counts, out):
    interrupt(counts, out, after_arrays=1, **OPTIONS)


def manifest_of(out):
    return json.loads((out.with_suffix(".checkpoint") / "manifest.json").read_text())


def copy_checkpoint(source, out, **changes):
    """Gives `out` the checkpoint of `source`, with some entries of its manifest changed."""
    folder = shutil.copytree(source.with_suffix(".checkpoint"), out.with_suffix(".checkpoint"))
    (folder / "manifest.json").write_text(json.dumps(manifest_of(source) | changes))


@pytest.fixture(scope="module")
def stopped(stored_counts, tmp_path_factory):
    out = tmp_path_factory.mktemp("stopped") / "model"
    stop_at_first_checkpoint(stored_counts, out)
    return out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 9}, "--dim 8, not 9"),
        ({"epochs": 61}, "--epochs 60, not 61"),
        ({"seed": 1}, "--seed 0, not 1"),
        ({"block_size": 31}, "--block-size 15, not 31"),
        ({"model": "swivel"}, "--model lmf, not swivel"),
        ({"holdout": 0.1}, "--holdout 0.0, not 0.1"),
    ],
)
def test_resume_refuses_other_options(stored_counts, stopped, options, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.train(stored_counts, stopped, resume=True, **OPTIONS | options)
    assert manifest_of(stopped)["position"]["step"] > 0


def test_resume_refuses_other_data(corpus, stopped):
    with pytest.raises(trainer.InputError, match="other data"):
        trainer.train(corpus, stopped, resume=True, window=4, **OPTIONS)


def test_resume_refuses_to_drop_an_option_that_was_given(stored_counts, stopped):
    with pytest.raises(trainer.InputError, match=r"has --epochs 60\. Match it"):
        trainer.train(stored_counts, stopped, resume=True, dim=8, block_size=15)


def test_resume_refuses_a_newer_format(stored_counts, stopped, tmp_path):
    copy_checkpoint(stopped, tmp_path / "model", version=99)
    with pytest.raises(trainer.InputError, match="newer"):
        trainer.train(stored_counts, tmp_path / "model", resume=True, **OPTIONS)


def test_a_run_that_forgets_resume_leaves_a_later_checkpoint(
    stored_counts, stopped, tmp_path, monkeypatch
):
    later = manifest_of(stopped)["position"] | {"step": 500}
    copy_checkpoint(stopped, tmp_path / "model", position=later)
    # Ctrl-C comes with the first line of progress.
    monkeypatch.setattr("tqdm.tqdm.write", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        trainer.train(stored_counts, tmp_path / "model", checkpoint_every=0, **OPTIONS)
    assert manifest_of(tmp_path / "model")["position"] == later


def test_a_full_disk_costs_neither_the_run_nor_the_last_checkpoint(
    stored_counts, tmp_path, unbroken, monkeypatch
):
    out = tmp_path / "model"
    write = np.lib.format.write_array
    failures = []

    def write_until_full(file, array, *more):
        if not more and out.with_suffix(".checkpoint").exists():
            failures.append(manifest_of(out)["position"]["step"])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, array, *more)

    monkeypatch.setattr(np.lib.format, "write_array", write_until_full)
    trainer.train(stored_counts, out, checkpoint_every=0, **OPTIONS)
    assert len(failures) > 1
    assert len(set(failures)) == 1
    assert_same(out, unbroken)


@pytest.mark.parametrize(
    ("root", "exists"),
    [
        ("memory://bucket", fsspec.filesystem("memory").exists),
        ("ram://bucket", tf.io.gfile.exists),
    ],
    ids=["fsspec", "tensorflow"],
)
def test_counts_checkpoint_and_model_live_at_a_url(text_counts, unbroken, root, exists):
    text_counts.save(f"{root}/counts")
    stop_at_first_checkpoint(f"{root}/counts", f"{root}/model")
    assert exists(f"{root}/model.checkpoint/manifest.json")
    trainer.train(f"{root}/counts", f"{root}/model", resume=True, **OPTIONS)
    np.testing.assert_array_equal(trainer.load(f"{root}/model").rows.vectors, unbroken.rows.vectors)
    assert not exists(f"{root}/model.checkpoint/manifest.json")


def test_a_checkpoint_keeps_its_mode_and_the_kernels_resume_exactly(
    stored_counts, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("trainer.counting.shards.blocks._is_dense", lambda *_: False)
        unbroken = trainer.train(stored_counts, tmp_path / "unbroken", **OPTIONS)
        stop_at_first_checkpoint(stored_counts, tmp_path / "model")
    assert lambert("info", unbroken.path, "--json").json()["options"]["layout"][3] is True
    trainer.train(stored_counts, tmp_path / "model", resume=True, **OPTIONS)
    assert_same(tmp_path / "model", unbroken)


def test_a_checkpoint_waits_for_what_is_measured_during_training(tmp_path, caplog):
    unbroken = tables.plays_run().model
    source, out = Path(unbroken.path).with_name("table.csv"), tmp_path / "model"
    options = {"dim": tables.RANK, "block_size": 100}
    interrupt(source, out, after_arrays=1, **options)
    caplog.clear()
    with caplog.at_level("INFO", "trainer"):
        resumed = trainer.train(source, out, resume=True, **options)
    assert "Trial" not in caplog.text
    row, columns = unbroken.rows.keys[0], unbroken.columns.keys
    assert resumed.recommend(row) == unbroken.recommend(row)
    found, expected = (
        model.predict(row, columns, if_nonzero=True) for model in (resumed, unbroken)
    )
    np.testing.assert_equal(found, expected)
