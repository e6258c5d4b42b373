import json
import os
import subprocess
import sys

import numpy as np
import pytest

import trainer
from tests.trainer.command import lambert, refusal

WITHOUT_TENSORFLOW = """
import sys
try:
    import trainer.__main__
except SystemExit as stop:
    status = stop.code
sys.exit(status or "tensorflow" in sys.modules)
"""

ONLY_TENSORFLOW = """
import sys
sys.modules.update(trainer=None, tfp_lambert=None, tensorflow_probability=None)
import tensorflow as tf
print(tf.saved_model.load(sys.argv[1])(tf.constant(["Apple", "no such word"])).numpy().tolist())
"""


def python(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_count_train_and_look_up(corpus, topics, tmp_path):
    counts, out = tmp_path / "counts", tmp_path / "model"
    counted = python("-c", WITHOUT_TENSORFLOW, "count", corpus, "--out", counts, "--window", 4)
    assert counted.returncode == 0, counted.stderr

    arguments = "--dim", 8, "--epochs", 6, "--holdout", 0.1, "--json"
    trained = python("-m", "trainer", "train", counts, "--out", out, *arguments)
    assert trained.returncode == 0, trained.stderr
    assert json.loads(trained.stdout)["holdout"]["log_likelihood"] < 0
    assert all(
        line.startswith(("Training", "Epoch", "Saved")) for line in trained.stderr.splitlines()
    )
    model = trainer.load(out)
    assert {word for word, _ in model.similar("iron", top=5)} == set(topics["metal"]) - {"iron"}
    options = lambert("info", out, "--json").json()["options"]
    assert (options["window"], options["epochs"], options["dim"]) == (4, 6, 8)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["counts", "model"]

    looked_up = json.loads(python("-c", ONLY_TENSORFLOW, out).stdout)
    np.testing.assert_array_equal(looked_up, [model["apple"], np.zeros(8)])


def test_the_command_and_the_keras_model_give_the_same_vectors(corpus, tmp_path):
    lambert("train", corpus, "--out", tmp_path / "model", "--dim", 4)
    counts = trainer.count_text([corpus])
    model = trainer.MatrixFactorization(counts, dim=4)
    model.compile()
    model.fit(counts.dataset(), verbose=0)
    model.export(tmp_path / "exported")
    saved, exported = (trainer.load(tmp_path / name) for name in ("model", "exported"))
    np.testing.assert_array_equal(saved.rows.vectors, exported.rows.vectors)


def test_help_does_not_import_tensorflow():
    result = python("-c", WITHOUT_TENSORFLOW, "train", "--help")
    assert result.returncode == 0
    assert "--min-count" in result.stdout


def test_only_the_full_help_lists_the_options_for_experiments():
    short, full = lambert("train", "--help").out, lambert("train", "--help-all").out
    assert "--dim N" in short
    assert "--clip" not in short
    assert "--dim N" in full
    assert "--clip X" in full


def test_a_folder_of_other_things_is_refused_before_the_input_is_read(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "thesis.tex" in refusal("train", "no-such-file.txt", "--out", tmp_path)
    assert (tmp_path / "thesis.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-file.txt"], "no-such-file.txt does not exist"),
        (["a.txt", "b.csv"], "different kinds"),
        (["a.txt", "--warm-start", "no-such-model"], "no-such-model does not exist"),
        (["a.txt", "--dim", "0"], "--dim must be at least 1"),
        (["a.txt", "--model", "real"], "--input"),
    ],
)
@pytest.mark.quick
def test_a_mistake_takes_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "b.csv"):
        (tmp_path / name).touch()
    assert message in refusal("train", *arguments, "--out", tmp_path / "model")
