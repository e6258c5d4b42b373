"""Runs that are stopped, killed, or left without disk."""

import errno
import json
import random
import signal
import time

import numpy as np
import pytest

import trainer
from trainer import store
from trainer.fit.checkpoints import format, keeper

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
        manifest = json.loads((tmp_path / "model.checkpoint/manifest.json").read_text())
        assert manifest["position"]["step"] > steps[-1]
        steps.append(manifest["position"]["step"])
    trainer.train(stored_counts, out, resume=True, **OPTIONS)
    assert_same(out, unbroken)


def stop_at_first_checkpoint(counts, out):
    save = keeper.Checkpoints.save

    def save_and_stop(self, model):
        if model.position.step:
            save(self, model)
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keeper.Checkpoints, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            trainer.train(counts, out, checkpoint_every=0, **OPTIONS)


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
    assert store.kind_of(stopped.with_suffix(".checkpoint")) == "checkpoint"


def test_resume_refuses_other_data(corpus, stopped):
    with pytest.raises(trainer.InputError, match="other data"):
        trainer.train(corpus, stopped, resume=True, window=4, **OPTIONS)


def test_resume_refuses_a_newer_format(stored_counts, stopped, monkeypatch):
    monkeypatch.setattr(format, "FORMAT_VERSION", 0)
    with pytest.raises(trainer.InputError, match="newer"):
        trainer.train(stored_counts, stopped, resume=True, **OPTIONS)


def test_a_full_disk_costs_neither_the_run_nor_the_last_checkpoint(
    stored_counts, tmp_path, unbroken, monkeypatch
):
    out, write, failures = tmp_path / "model", np.lib.format.write_array, []

    def write_until_full(file, array, *more):
        if not more and (kept := tmp_path / "model.checkpoint").exists():
            failures.append(store.read_manifest(kept, "checkpoint", 2)["position"]["step"])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, array, *more)

    monkeypatch.setattr(np.lib.format, "write_array", write_until_full)
    trainer.train(stored_counts, out, checkpoint_every=0, **OPTIONS)
    assert len(failures) > 1
    assert len(set(failures)) == 1
    assert_same(out, unbroken)


@pytest.mark.parametrize("root", ["memory://bucket", "ram://bucket"], ids=["fsspec", "tensorflow"])
def test_counts_checkpoint_and_model_live_at_a_url(text_counts, unbroken, root):
    text_counts.save(f"{root}/counts")
    stop_at_first_checkpoint(f"{root}/counts", f"{root}/model")
    assert store.kind_of(f"{root}/model.checkpoint") == "checkpoint"
    trainer.train(f"{root}/counts", f"{root}/model", resume=True, **OPTIONS)
    np.testing.assert_array_equal(trainer.load(f"{root}/model").rows.vectors, unbroken.rows.vectors)
    assert store.kind_of(f"{root}/model.checkpoint") is None


def test_a_checkpoint_keeps_its_mode_and_the_kernels_resume_exactly(
    stored_counts, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("trainer.counting.shards.blocks._is_dense", lambda *_: False)
        unbroken = trainer.train(stored_counts, tmp_path / "unbroken", **OPTIONS)
        stop_at_first_checkpoint(stored_counts, tmp_path / "model")
    assert unbroken.specification.options["layout"][3] is True
    trainer.train(stored_counts, tmp_path / "model", resume=True, **OPTIONS)
    assert_same(tmp_path / "model", unbroken)
