"""The command as users start it, which counts in a child process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import trainer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks only there")


@pytest.fixture
def start(tmp_path):
    """Trains on standard input. `--memory` keeps TensorFlow away until the counting is done."""
    (tmp_path / "scratch").mkdir()
    started = []

    def start(*options):
        words = ["train", "-", "--memory", "1G", "--out", tmp_path / "model", *options]
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", "trainer", *map(str, words)],
                stdin=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                env={**os.environ, "TMPDIR": str(tmp_path / "scratch")},
                start_new_session=True,
                # A shell makes its background jobs, and so their children, ignore this.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def waiting_child(process, scratch):
    """Its id, once it has made a folder of its own beside the parent's, and waits for input."""
    while len(list(scratch.glob("lambert-*"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def test_the_child_reads_standard_input_and_hands_over_its_counts(start, corpus, tmp_path):
    process = start("--dim", 4, "--epochs", 1)
    said, expected = process.communicate(corpus.read_text())[1], trainer.count_text(corpus)
    assert process.returncode == 0, said
    assert f"Counted {expected.filled:,} filled cells" in said
    rows = trainer.load(tmp_path / "model").rows
    assert list(rows.keys) == expected.rows.keys
    np.testing.assert_array_equal(rows.frequencies, expected.rows.frequencies)
    assert not list((tmp_path / "scratch").glob("lambert-*"))


def test_a_mistake_in_the_input_is_one_line(start):
    process = start()
    assert process.communicate("\n")[1] == "error: The input is empty: it holds no words.\n"
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["all", "one"]
)
def test_an_interruption_ends_both_and_leaves_nothing(start, tmp_path, send, number):
    process = start()
    child = waiting_child(process, tmp_path / "scratch")
    send(process.pid, number)
    assert process.wait(60) == 130
    assert process.stderr.read() == "Interrupted.\n"
    assert not Path(f"/proc/{child}").exists()
    assert not list((tmp_path / "scratch").glob("lambert-*"))


def test_a_killed_child_is_reported(start, tmp_path):
    process = start()
    os.kill(waiting_child(process, tmp_path / "scratch"), signal.SIGKILL)
    assert process.wait(60) == 1
    assert process.stderr.read().startswith("error: Counting was killed")


def test_a_child_does_not_outlive_a_killed_parent(start, tmp_path):
    process = start()
    waiting_child(process, tmp_path / "scratch")
    process.kill()
    assert process.stderr.read() == ""  # it ends when the child has closed it too
