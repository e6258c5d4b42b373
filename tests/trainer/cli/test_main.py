"""The process around a command."""

import logging
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.trainer.command import lambert


def python(code, *arguments, **environment):
    inherited = {name: x for name, x in os.environ.items() if name != "KERAS_BACKEND"}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=inherited | environment, capture_output=True, text=True)


@pytest.fixture
def jax_home(tmp_path):
    (tmp_path / "keras.json").write_text('{"backend": "jax"}')
    return str(tmp_path)


def test_a_command_leaves_its_process_as_it_was(stored_counts, monkeypatch, caplog):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    logger = logging.getLogger("trainer")
    caplog.set_level(logging.ERROR, "trainer")
    monkeypatch.setattr(logger, "propagate", False)
    handlers = [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)]
    before = logging.ERROR, False, list(logger.handlers)
    lambert("info", stored_counts)
    assert (logger.level, logger.propagate, logger.handlers) == before
    assert [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)] == handlers
    assert os.environ["KERAS_BACKEND"] == "torch"


def test_the_command_trains_whatever_backend_the_user_prefers(stored_counts, jax_home, tmp_path):
    words = "train", stored_counts, "--dim=2", "--epochs=1", "--out", tmp_path / "model"
    code = "import trainer.__main__"
    run = python(code, *words, KERAS_HOME=jax_home, KERAS_BACKEND="torch")
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    "use", ["trainer.train('absent.txt', 'model')", "trainer.MatrixFactorization"]
)
def test_python_names_the_backend_and_the_remedy(jax_home, use):
    for name, environment in (("jax", {}), ("torch", {"KERAS_BACKEND": "torch"})):
        run = python(f"import trainer; {use}", KERAS_HOME=jax_home, **environment)
        assert f"picks {name}. Set KERAS_BACKEND=tensorflow" in run.stderr.splitlines()[-1]


def test_importing_the_package_is_enough_to_reach_its_exports_and_explorer():
    code = "import trainer; print(trainer.exports.embed_file, trainer.explorer.explore)"
    assert re.fullmatch(r"<function embed_file .*> <function explore .*>\n", python(code).stdout)


def test_the_distributions_explain_a_missing_backend(jax_home):
    code = "import sys; sys.modules['jax'] = None; import tfp_lambert"
    assert "KERAS_BACKEND=tensorflow" in python(code, KERAS_HOME=jax_home).stderr.splitlines()[-1]


@pytest.mark.parametrize(("before", "status"), [("SIG_DFL", 130), ("SIG_IGN", 0)])
def test_a_hangup_stops_a_command_unless_it_runs_under_nohup(before, status):
    code = f"""
import shtab, signal
signal.signal(signal.SIGHUP, signal.{before})
shtab.complete = lambda *_: signal.raise_signal(signal.SIGHUP)
import trainer.__main__
"""
    assert python(code, "completion", "bash").returncode == status
