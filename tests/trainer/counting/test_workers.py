"""Counting on a real Dask cluster, and under a cap on memory."""

import signal

import numpy as np
import pytest

import trainer
from tests.trainer.counting.logs import count, messy_exports, stored_files
from trainer.counting import workers
from trainer.counting.text import matrix, pairs
from trainer.reading.text import streaming as reader

ADDRESS = "tcp://127.0.0.1:8786"

DASK = """
import importlib
importlib.import_module(f"distributed.cli.dask_{sys.argv[1]}").main(sys.argv[2:])
"""

# This worker is killed with its first spill half written.
DOOMED = """
import os, signal
from trainer.counting.text import kernels
kernels.count_rows = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""

SMALL_TASKS = """
from trainer.cli.main import main
from trainer.counting.tables import pieces
from trainer.counting.text import matrix
from trainer.reading.text import streaming as reader
pieces._MOST_LINES_A_PIECE = 800
reader.PIECE_CHARACTERS = 8000
matrix._MOST_TOKENS_A_TASK = 4000
matrix.SHARD_CELLS = 8000
sys.exit(main(sys.argv[1:]))
"""


def assert_equal(counts, expected):
    assert counts.rows.keys == expected.rows.keys
    np.testing.assert_array_equal(counts.to_scipy().toarray(), expected.to_scipy().toarray())


def test_dask_counts_equal_local_ones_after_a_worker_is_killed(
    cluster, corpus, text_counts, tmp_path
):
    scheduler = cluster.start("scheduler", "--host", "127.0.0.1", "--no-dashboard", code=DASK)
    scheduler.until_it_says("Scheduler at")
    worker = "worker", ADDRESS, "--nthreads", 1, "--no-nanny", "--no-dashboard"
    survivor, doomed = (cluster.start(*worker, code=code) for code in (DASK, DOOMED + DASK))
    for process in (survivor, doomed):
        process.until_it_says("Registered to")
    options = "--window", 5, "--scheduler", ADDRESS, "--out", tmp_path / "counts"
    run = cluster.start("count", corpus, *options, code=SMALL_TASKS)
    assert run.wait() == 0, run.output
    assert doomed.wait() == -signal.SIGKILL
    assert_equal(trainer.load_counts(tmp_path / "counts"), text_counts)

    phrased = tmp_path / "a.txt"
    phrased.write_text(corpus.read_text().replace("nile", "blue nile delta"))
    run = cluster.start("count", phrased, "--phrases", *options, code=SMALL_TASKS)
    assert run.wait() == 0, run.output
    counts = trainer.load_counts(tmp_path / "counts")
    assert "blue nile delta" in counts.rows.keys
    assert_equal(counts, trainer.count_text(phrased, window=5, phrases=True))

    exports, _ = messy_exports(tmp_path, "%d/%m/%Y")
    reading = "--columns", "user,item,quantity", "--time", "when"
    run = cluster.start("count", *exports, *reading, *options[2:], code=SMALL_TASKS)
    assert run.wait() == 0, run.output
    assert stored_files(trainer.load_counts(tmp_path / "counts")) == stored_files(count(exports))


def test_less_memory_means_spills_and_the_same_counts(corpus, text_counts, monkeypatch):
    merge_spills = pairs.merge_spills
    spills = []

    def noting(names, *rest):
        spills.append(len(names))
        return merge_spills(names, *rest)

    monkeypatch.setattr(pairs, "merge_spills", noting)
    monkeypatch.setattr(reader, "PIECE_CHARACTERS", 4000)
    monkeypatch.setattr(matrix, "_BYTES_A_TOKEN", workers._SMALLEST_TASK_BYTES // 1000)
    for memory in ("8G", "1G"):
        assert_equal(trainer.count_text(corpus, window=5, threads=1, memory=memory), text_counts)
        assert bool(spills) == (memory == "1G")
    assert spills[0] > 5


@pytest.mark.parametrize(("memory", "message"), [("100M", "at least 1G"), ("lots", "such as")])
def test_a_cap_that_cannot_hold_is_refused(corpus, memory, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.count_text(corpus, memory=memory)
