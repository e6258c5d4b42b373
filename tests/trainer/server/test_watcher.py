"""The server's life: its start, the replacements of its model, and its end."""

import dataclasses
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time

import httpx
import numpy as np
import pytest

from tests.trainer import samples
from tests.trainer.command import refusal
from tests.trainer.server.running import ask, served
from trainer.model.serving.writer import save


def turned_factors():
    """The sample's words with the opposite vectors. Each of its files has the same size."""
    factors = samples.text_factors()
    rows = dataclasses.replace(factors.rows, vectors=-factors.rows.vectors)
    return dataclasses.replace(factors, rows=rows)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where the server keeps its copies."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr("trainer.server.watcher._LOCAL_SECONDS", 0.02)
    return tmp_path / "temporary"


def sign(client):
    """1 if the sample answers, and -1 if its opposite does."""
    king = samples.text_factors().rows.vectors[3]
    cosine = np.dot(ask(client, "embed", texts="king")["vectors"], king / np.linalg.norm(king))
    assert abs(cosine) == pytest.approx(1, abs=1e-5)
    return round(cosine)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_each_way_of_replacing_is_taken_up_and_a_broken_model_is_not(tmp_path, temporary):
    first, second, link = samples.text_model(), tmp_path / "second", tmp_path / "link"
    folder = shutil.copytree(first, tmp_path / "model")
    link.symlink_to(folder)
    with served(link) as client:

        def health():
            return client.get("/health").json()

        def keeps_serving(expected, problem):
            wait_for(lambda: sign(client) == expected and problem in (health()["problem"] or ""))
            assert (sign(client), health()["status"]) == (expected, "stale")

        def takes_up(expected):
            wait_for(lambda: sign(client) == expected and health()["status"] == "ok")

        before = health()
        save(turned_factors(), folder)  # as `train` and `update` do
        takes_up(-1)
        assert health()["version"] != before["version"]
        shutil.copytree(folder, second)

        # `cp` writes into the very files that were opened, and stops halfway.
        layout = json.loads((first / "assets.extra/manifest.json").read_text())["layout"]
        vectors = f"assets.extra/{layout['rows.vectors']}"
        shutil.copyfile(first / vectors, folder / vectors)
        keeps_serving(-1, "half copied")
        (folder / vectors).write_bytes(b"")
        keeps_serving(-1, "cut off")
        shutil.copytree(first, folder, dirs_exist_ok=True)
        takes_up(1)

        shutil.rmtree(folder)
        keeps_serving(1, "does not exist")
        second.rename(folder)
        takes_up(-1)

        link.unlink()
        link.symlink_to(samples.table_model())
        wait_for(lambda: health()["kind"] == "counts")
        assert "/recommend" in client.get("/openapi.json").json()["paths"]
        wait_for(lambda: len(list(temporary.glob("lambert-temporary*"))) == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_the_old_model_is_freed(tmp_path, temporary):
    def mapped_copies():
        with open("/proc/self/maps") as lines:
            paths = [line.partition(f"{temporary}/")[2] for line in lines]
        return {path.partition("/")[0] for path in paths if path}

    link = tmp_path / "link"
    link.symlink_to(samples.table_model())
    with served(link) as client:
        ask(client, "recommend", basket=["item1"])
        (old,) = mapped_copies()
        link.unlink()
        link.symlink_to(samples.text_model())
        wait_for(lambda: mapped_copies() and old not in mapped_copies())


@pytest.mark.quick
def test_mistakes_at_the_start_give_one_line(tmp_path, monkeypatch):
    model = samples.table_model()
    assert f"{tmp_path} is not a model" in refusal("serve", tmp_path, "--port", 0)
    assert "--host is empty" in refusal("serve", model, "--host", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in refusal("serve", model, "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "[serve]" in refusal("serve", model)


def test_sigterm_ends_it_cleanly_and_it_never_imports_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = "import sys; sys.modules['tensorflow'] = None; import runpy; "
    program += "runpy.run_module('trainer', run_name='__main__')"
    command = [sys.executable, "-c", program, "serve", samples.table_model(), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            answer = httpx.post(f"{address}recommend", json={"row": "x"}, trust_env=False)
        finally:
            process.send_signal(signal.SIGTERM)
        _, log = process.communicate(timeout=60)
    assert (answer.status_code, process.returncode, log.count("\n")) == (200, 0, 1), log
    assert not list(tmp_path.iterdir())
