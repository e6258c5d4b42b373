import signal
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest

import trainer
from tests.trainer.command import main
from tests.trainer.model.serving.test_writer import files_limited_to
from trainer.store import scratch

HOLDER = """
import sys
from trainer.store import scratch
with scratch.using(sys.argv[1]), scratch.folder() as folder:
    (folder / "spill").touch()
    print(folder, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["text", "table", "stored"])
def source(request, corpus, stored_counts, tmp_path):
    np.save(tmp_path / "table.npy", np.random.default_rng(0).poisson(2, (60, 50)))
    return {"text": corpus, "table": tmp_path / "table.npy", "stored": stored_counts}[request.param]


def test_the_next_run_clears_what_a_killed_one_left_and_nothing_else(tmp_path):
    (tmp_path / "lambert-env").mkdir()
    (tmp_path / "lambert-env" / "lock").touch()
    command, pipe = [sys.executable, "-c", HOLDER, tmp_path], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as live,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as killed,
    ):
        kept, _ = (run.stdout.readline().strip() for run in (live, killed))
        killed.kill()
        assert killed.wait() == -signal.SIGKILL
        assert len(list(tmp_path.rglob("spill"))) == 2
        trainer.count_tokens([["a", "b"]], min_count=1, scratch=str(tmp_path))
        assert [str(file.parent) for file in tmp_path.rglob("spill")] == [kept]
    assert [path.name for path in tmp_path.iterdir()] == ["lambert-env"]


def test_scratch_takes_every_temporary_file(source, tmp_path, monkeypatch):
    made, system, location = [], tempfile.gettempdir(), scratch.location
    monkeypatch.setattr(scratch, "location", lambda: made.append(location()) or made[-1])
    spool, spools = tempfile.TemporaryFile, []
    monkeypatch.setattr(
        "trainer.counting.shards.spool.tempfile",
        SimpleNamespace(TemporaryFile=lambda dir: spools.append(dir) or spool(dir=dir)),
    )
    options = {"dim": 2, "epochs": 1, "prior": 1.0, "scratch": tmp_path / "scratch"}
    trainer.train(source, tmp_path / "model", **options)
    assert set(made) == set(spools) == {tmp_path / "scratch"}
    assert str(location()) == system


def test_a_full_temporary_folder_is_named_with_the_remedy(source, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(full := tmp_path / "full"))
    full.mkdir()
    with files_limited_to(10_000):
        status = main(["train", str(source), "--dim=2", "--out", str(tmp_path / "model")])
    assert status == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith(f"error: Cannot write temporary files in {full}: ")
    assert "--scratch" in message


def test_a_scratch_that_cannot_be_written_is_refused(corpus):
    with pytest.raises(trainer.InputError, match="Cannot write --scratch"):
        trainer.count_text(corpus, scratch=str(corpus / "inside"))
