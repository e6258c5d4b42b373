"""An update is safe to repeat, to kill and to run twice at once."""

import gzip
import itertools
import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.command import lambert, run
from tests.trainer.launcher import COMMAND
from tests.trainer.tables import write

# Kills the process at a step of its saving: before a rename, or in the middle of a removal.
KILLED = f"""
import os, signal
steps, removed = [], [None]

def step():
    steps.append(1)
    if len(steps) == int(os.environ["STEP"]):
        os.kill(os.getpid(), signal.SIGKILL)

def watch(event, arguments):
    if event in ("os.rename", "shutil.rmtree"):
        is_ours = str(arguments[0]).startswith(os.environ["FOLDER"])
        removed[0] = 0 if is_ours and event == "shutil.rmtree" else None
        if is_ours and event == "os.rename":
            step()
    elif event == "os.remove" and removed[0] is not None and arguments[1] != -1:
        removed[0] += 1
        if removed[0] == 2:
            step()

sys.addaudithook(watch)
{COMMAND}
"""


class Plays:
    """A table without times. Each batch adds 10 to its total."""

    suffix = ".csv"
    beside = "model.data"

    def train(self, folder):
        random = np.random.default_rng(0)
        lines = [(f"u{i}", f"i{j}", 10 * n) for i, j, n in random.integers(1, 20, (150, 3))]
        first = write(folder / "first.csv", lines, ("user", "item", "plays"))
        trainer.train(first, folder / "models/model", model="svd", dim=2)

    def batch(self, path, key):
        return write(path, [(key, "i1", 3), ("u2", "i2", 7)], ("user", "item", "plays"))

    def total(self, path):
        return trainer.load(path).filled_cells()["value"].sum()


class Words:
    """A text. Each batch adds 10 words."""

    suffix = ".txt"
    beside = "model.counts"

    def train(self, folder):
        random = np.random.default_rng(0)
        lines = [" ".join(line) for line in random.choice(list("abcdefghijkl"), (60, 8))]
        (folder / "first.txt").write_text("\n".join(lines) + "\n")
        counts = trainer.count_text(folder / "first.txt", folder / "models/model.counts")
        trainer.train(counts, folder / "models/model", dim=2, epochs=2)

    def batch(self, path, key):
        path.write_text(f"{key} a {key} b {key} c {key} d {key} e\n")
        return path

    def total(self, path):
        return trainer.load(path).rows.frequencies.sum()


@pytest.fixture(scope="module", params=[Plays(), Words()], ids=["table", "text"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def trained(kind, tmp_path_factory):
    kind.train(folder := tmp_path_factory.mktemp("trained"))
    return folder


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained / "models", tmp_path / "models") / "model"


@pytest.fixture
def batch(kind, tmp_path):
    return lambda key: kind.batch(tmp_path / f"{key}{kind.suffix}", key)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_kill_at_any_step_of_the_save_leaves_the_next_update_its_work(
    kind, trained, batch, processes, tmp_path
):
    before, new = kind.total(trained / "models/model"), batch("x")
    totals_after_the_kill = []
    for step in itertools.count(1):
        model = shutil.copytree(trained / "models", tmp_path / str(step)) / "model"
        words = "update", model, new, "--out", model
        process = processes.start(*words, code=KILLED, STEP=str(step), FOLDER=str(model.parent))
        if process.wait() == 0:
            break
        assert process.wait() == -signal.SIGKILL, process.output
        totals_after_the_kill.append(kind.total(model))

        lambert(*words)
        assert kind.total(model) == before + 10
        assert "nothing to add" in lambert(*words).err  # so its data is that of this model
        assert {path.name for path in model.parent.glob("[!.]*")} == {"model", kind.beside}
        assert len(list(model.parent.glob("model.data/*"))) == (kind.beside == "model.data")
    assert len(totals_after_the_kill) >= 5
    assert set(totals_after_the_kill) == {before, before + 10}


def test_of_two_updates_at_once_the_second_adds_to_the_first(kind, model, batch, processes):
    before = kind.total(model)
    both = [processes.start("update", model, batch(key), "--out", model) for key in "xy"]
    assert [process.wait() for process in both] == [0, 0], [each.output for each in both]
    assert kind.total(model) == before + 20
    assert {"x", "y"} <= set(trainer.load(model))
    assert sorted(os.listdir(model.parent)) == ["model", kind.beside]


def test_an_input_is_added_once_however_it_comes_again(kind, trained, model, batch, tmp_path):
    before, stale = kind.total(model), trainer.load(model)
    first, new = trained / f"first{kind.suffix}", batch("x")
    lambert("update", model, first, new, "--out", model)
    assert kind.total(model) == before + 10

    copy = shutil.copy(new, tmp_path / f"copy{kind.suffix}")
    packed = tmp_path / f"packed{kind.suffix}.gz"
    packed.write_bytes(gzip.compress(new.read_bytes()))
    in_memory = pd.read_csv(new)[::-1] if kind.suffix == ".csv" else [new.read_text().split()]
    stored = files_of(model.parent)
    for again in (new, copy, packed, [new, first], in_memory):
        trainer.update(model, again, model)
    assert files_of(model.parent) == stored

    trainer.update(stale, [new, packed, batch("y")], model)
    assert kind.total(model) == before + 20


def test_a_file_that_has_grown_is_not_counted_twice(kind, trained, model, tmp_path):
    text = (trained / f"first{kind.suffix}").read_bytes()
    grown = tmp_path / f"first{kind.suffix}"
    grown.write_bytes(text + text.splitlines(keepends=True)[-1])
    result = run("update", model, grown, "--out", model)
    assert result.status == 1
    assert f"the first {len(text):,} bytes" in result.err


def test_a_day_without_data_is_no_failure(kind, model, batch, tmp_path):
    (quiet := tmp_path / "quiet").mkdir()
    (empty := tmp_path / f"empty{kind.suffix}").touch()
    blank = tmp_path / f"blank{kind.suffix}"
    blank.write_text("user,item,plays\r\n" if kind.suffix == ".csv" else "\n\n")
    stored = files_of(model.parent)
    for nothing in ([quiet], [empty], [blank], [empty, blank]):
        assert "nothing to add" in lambert("update", model, *nothing, "--out", model).err
    assert files_of(model.parent) == stored

    # The job goes on from --out, so that must be a whole model, with its data.
    model.chmod(0o700)
    lambert("update", model, empty, "--out", following := tmp_path / "following")
    assert following.stat().st_mode == model.stat().st_mode
    np.testing.assert_array_equal(
        trainer.load(following).rows.vectors, trainer.load(model).rows.vectors
    )
    lambert("update", following, empty, batch("x"), blank, "--out", following)
    assert kind.total(following) == kind.total(model) + 10


def test_the_same_command_with_the_first_counts_is_a_repeat(tmp_path):
    words = Words()
    words.train(tmp_path)
    model, new = tmp_path / "models/model", words.batch(tmp_path / "new.txt", "x")
    counts = shutil.move(tmp_path / "models/model.counts", tmp_path / "counts")
    command = "update", model, new, "--counts", counts, "--out", model
    lambert(*command)
    assert "nothing to add" in lambert(*command).err
    words.batch(new, "y")
    assert "leave out --counts" in run(*command).err
