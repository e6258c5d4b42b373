"""With a feature's folder and its lines in `features.py` deleted, the rest still works."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trainer

PROGRAM = """
import contextlib, io, json, runpy, sys
# An editable installation would supply the deleted package from the checkout.
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in str(finder)]
import tensorflow as tf
import trainer

corpus, folder = sys.argv[1:]


def lambert(*words):
    sys.argv[1:] = words
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_module("trainer", run_name="__main__")
        except SystemExit as end:
            assert not end.code, words
    return printed.getvalue()


lambert("--help")
lambert("count", corpus, "--window", "5", "--out", f"{folder}/first.counts")
lambert("train", f"{folder}/first.counts", "--dim", "8", "--out", f"{folder}/first")
lambert("update", f"{folder}/first", f"{folder}/more.txt", "--out", f"{folder}/model")
lambert("info", f"{folder}/model")
lambert("export", f"{folder}/model", "--format", "word2vec", "--out", f"{folder}/vectors.txt")
similar = lambert("similar", f"{folder}/model", "apple", "--top", "5", "--json")
model = trainer.load(f"{folder}/model")
served = tf.saved_model.load(f"{folder}/model").signatures["embed"]
answers = {
    "source": trainer.__file__,
    "similar": [neighbour["word"] for neighbour in json.loads(similar)["neighbours"]],
    "embedded": model.embed("apple pear").tolist(),
    "served": served(texts=tf.constant(["apple pear"]))["vectors"].numpy()[0].tolist(),
    "methods": dir(model),
}
print(json.dumps(answers))
"""


def copy_without(feature, folder):
    """The copy keeps its compiled loops, as their files keep their times."""
    copy = Path(shutil.copytree(Path(trainer.__file__).parent, folder / "trainer"))
    (folder / "tfp_lambert").symlink_to(Path(trainer.__file__).parents[1] / "tfp_lambert")
    shutil.rmtree(copy / feature)
    lines = (copy / "features.py").read_text("utf-8").splitlines(keepends=True)
    kept = [
        line for line in lines if f"{feature}." not in line and f"trainer.{feature} " not in line
    ]
    assert len(kept) == len(lines) - 3
    (copy / "features.py").write_text("".join(kept), "utf-8")
    return copy


@pytest.mark.parametrize(("feature", "method"), [("usage", "senses"), ("recommend", "fold_in")])
def test_plain_text_still_trains_saves_and_answers(corpus, topics, tmp_path, feature, method):
    copy = copy_without(feature, tmp_path)
    (tmp_path / "more.txt").write_text("apple pear plum\n")
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, corpus, tmp_path],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    answers = json.loads(result.stdout)
    assert Path(answers["source"]).parent == copy
    assert set(answers["similar"]) == set(topics["fruit"]) - {"apple"}
    np.testing.assert_allclose(answers["served"], answers["embedded"], atol=1e-5)
    assert method in dir(trainer.load(tmp_path / "model"))
    assert method not in answers["methods"]
