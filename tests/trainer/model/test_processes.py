"""What a query imports, and what it does in a forked process."""

import subprocess
import sys

from tests.trainer import samples, tables

FORKED = """
import multiprocessing, sys
import numpy as np
import trainer

model = trainer.load(sys.argv[1])

def answers():
    folded = model.fold_in({"new": {"1": 30, "2": 4}})
    return [model.predict("5", ["1", "2"], [3, 0]), folded.predict("new", "3"), folded["new"]]

def mean_probability():
    return model.distribution("5", list(model.columns.keys) * 20).prob(0).numpy().mean()

def in_child(job):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(job).get(120)

expected = answers()
import tensorflow as tf
assert in_child(mean_probability) == mean_probability()
np.testing.assert_equal(in_child(answers), expected)
try:
    in_child(mean_probability)
except trainer.InputError as error:
    print(error)
"""


def python(script, *words):
    return subprocess.check_output([sys.executable, "-c", script, *map(str, words)], text=True)


def test_a_forked_worker_predicts_and_folds_in_and_never_hangs():
    assert 'get_context("spawn")' in python(FORKED, tables.plays_posterior().path)


def test_predicting_folding_in_and_evaluating_import_nothing_slow(tmp_path):
    words = str(tables.write(tmp_path / "words.csv", [("king", "man", 2)]))
    cells = str(tables.write(tmp_path / "cells.csv", [("5", "1", 30), ("5", "2", 4)]))
    items = str(tables.write(tmp_path / "items.csv", [("7", "item1", 3)]))
    times = str(tables.write(tmp_path / "times.csv", [("r1", "c1", 48.5)]))
    plays = str(tables.plays_posterior().path)
    commands = [
        ["predict", str(samples.text_model()), words],
        ["predict", str(samples.table_model()), items],
        ["predict", str(tables.times_run().model.path), times, "--fold-in", times],
        ["recommend", plays, "--all", "--fold-in", cells],
        ["evaluate", plays, cells, "--repeats"],
    ]
    script = f"""
import sys
import trainer
from tests.trainer.command import lambert
from trainer.explorer.forecast import forecast
for words in {commands[:-1]!r}:
    lambert(*words)
slow = {{"tensorflow", "numba", "pandas", "scipy.stats", "scipy.optimize"}} & set(sys.modules)
lambert(*{commands[-1]!r})
assert forecast(trainer.load({plays!r}), "5", "1")["bins"]
print(slow | {{"tensorflow"}} & set(sys.modules))
"""
    assert python(script).splitlines()[-1] == "set()"
