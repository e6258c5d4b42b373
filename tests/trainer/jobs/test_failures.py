"""Once training has finished, no failure costs the run."""

import errno
import re
import tempfile

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer.command import main
from trainer.evaluation.holdout import RandomCells
from trainer.fit.checkpoints import format
from trainer.fit.fitter import Fitter
from trainer.jobs import run
from trainer.model import files as model_files

OPTIONS = {"dim": 4, "epochs": 2, "holdout": 0.1}


@pytest.fixture(autouse=True)
def _own_places(tmp_path, monkeypatch):
    for name in ("home", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


@pytest.fixture(scope="module")
def unbroken(stored_counts, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(format, "write", lambda *_: pytest.fail("A good run needs no checkpoint."))
        return trainer.train(stored_counts, tmp_path_factory.mktemp("whole") / "model", **OPTIONS)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def full_disk(patch, out):
    patch.setattr(model_files, "write_array", raising(OSError(errno.ENOSPC, "No space left")))


def only_home_has_room(patch, out):
    full_disk(patch, out)
    write = format.write
    full = raising(OSError(errno.ENOSPC, "No space left"))
    patch.setattr(format, "write", lambda to, *x: (write if "home" in to.parts else full)(to, *x))


def failing_figures(patch, out):
    patch.setattr(RandomCells, "record", raising(MemoryError()))


def files_appear(patch, out):
    finish = run.finish

    def put_files(*arguments):
        for folder in (out, out.with_suffix(".checkpoint")):
            folder.mkdir()
            (folder / "notes").touch()
        return finish(*arguments)

    patch.setattr(run, "finish", put_files)


@pytest.mark.parametrize(
    ("fault", "cause", "place"),
    [
        (full_disk, "model: No space left", "model.checkpoint"),
        (only_home_has_room, "model: No space left", "home/*.checkpoint"),
        (failing_figures, "MemoryError", "model.checkpoint"),
        (files_appear, "such as notes", "temporary/*.checkpoint"),
    ],
)
def test_the_run_is_kept_and_resume_only_saves_it(
    stored_counts, tmp_path, unbroken, capsys, monkeypatch, fault, cause, place
):
    out = tmp_path / "model"
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    command = ["train", str(stored_counts), "--out", str(out), *flags]
    with monkeypatch.context() as patch:
        fault(patch, out)
        assert main(command) == 1
    failure, remedy = capsys.readouterr().err.splitlines()[-2:]
    (kept,) = tmp_path.glob(place)
    assert cause in failure
    assert re.match(f"The finished run is kept in {re.escape(str(kept))}.*--resume", remedy)

    for notes in list(tmp_path.glob("*/notes")):
        notes.unlink()
    monkeypatch.setattr(Fitter, "fit", lambda *_, **__: pytest.fail("It trains again."))
    assert main([*command, "--resume"]) == 0
    model = trainer.load(out)
    np.testing.assert_array_equal(model.rows.vectors, unbroken.rows.vectors)
    assert model.specification.holdout == unbroken.specification.holdout
    assert model.specification.history == unbroken.specification.history
    assert not kept.exists()


def test_figures_that_always_fail_do_not_hold_the_model_back(
    stored_counts, tmp_path, unbroken, monkeypatch, caplog
):
    failing_figures(monkeypatch, None)
    with pytest.raises(trainer.TrainingError, match="is kept in"):
        trainer.train(stored_counts, tmp_path / "model", **OPTIONS)
    model = trainer.train(stored_counts, tmp_path / "model", resume=True, **OPTIONS)
    assert "without held-out figures" in caplog.text
    np.testing.assert_array_equal(model.rows.vectors, unbroken.rows.vectors)


@pytest.mark.parametrize("name", ["real", "svd"])
def test_a_kept_run_is_calibrated_once_and_need_not_have_taken_steps(tmp_path, monkeypatch, name):
    values, saved = np.random.default_rng(0).poisson(3, (40, 30)), []
    options = {"model": name} | ({"epochs": 2, "prior": 1.0} if name == "real" else {"dim": 2})

    def note_and_fail(model, out, like):
        saved.append(model)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(run, "save", note_and_fail)
        with pytest.raises(KeyboardInterrupt, match="Continue with --resume"):
            trainer.train(values, tmp_path / "model", **options)
    model = trainer.train(values, tmp_path / "model", resume=True, **options)
    assert bool(model.specification.shifts) == (name == "real")
    assert model.specification.likelihood == saved[0].specification.likelihood
    np.testing.assert_array_equal(model.rows.factors, saved[0].rows.factors)


@pytest.mark.parametrize("option", ["tensorboard", "scratch"])
@pytest.mark.parametrize("inside", ["model", "link/logs", "model.checkpoint/logs"])
def test_a_folder_inside_out_is_refused_before_the_input_is_read(tmp_path, option, inside):
    (tmp_path / "link").symlink_to(tmp_path / "model")
    with pytest.raises(trainer.InputError, match=f"--{option} is inside"):
        trainer.train("absent.txt", tmp_path / "model", **{option: tmp_path / inside})


def test_tensorboards_failures_cost_only_its_logs(stored_counts, tmp_path, unbroken, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(trainer.InputError, match="Cannot write --tensorboard"):
        trainer.train(stored_counts, tmp_path / "model", tensorboard=tmp_path / "file" / "logs")
    full = tf.errors.ResourceExhaustedError(None, None, "events; No space left on device")
    monkeypatch.setattr(tf.summary, "scalar", raising(full))
    monkeypatch.setattr("trainer.exports.export", raising(OSError("full")))
    logs = tmp_path / "model-logs"
    model = trainer.train(stored_counts, tmp_path / "model", tensorboard=logs, **OPTIONS)
    np.testing.assert_array_equal(model.rows.vectors, unbroken.rows.vectors)
