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
from trainer.cli.commands import COMMANDS

PROGRAM = """
import contextlib, io, json, re, runpy, sys
# An editable installation would supply the deleted package from the checkout.
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in str(finder)]
from unittest import mock
import tensorflow as tf
from fastapi.testclient import TestClient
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


def client_of(command):
    with mock.patch("uvicorn.Server.run", autospec=True) as run:
        lambert(command, f"{folder}/model", "--port", "0")
    return TestClient(run.call_args.args[0].config.app, "http://127.0.0.1")


overview = lambert("--help")
lambert("count", corpus, "--window", "5", "--out", f"{folder}/first.counts")
lambert("train", f"{folder}/first.counts", "--dim", "8", "--out", f"{folder}/first")
lambert("update", f"{folder}/first", f"{folder}/more.txt", "--out", f"{folder}/model")
lambert("info", f"{folder}/model")
lambert("export", f"{folder}/model", "--format", "word2vec", "--out", f"{folder}/vectors.txt")
similar = lambert("similar", f"{folder}/model", "apple", "--top", "5", "--json")
lambert("index", f"{folder}/model", f"{folder}/more.txt", "--out", f"{folder}/index")
explorer, server = client_of("explore"), client_of("serve")
model = trainer.load(f"{folder}/model")
served = tf.saved_model.load(f"{folder}/model").signatures["embed"]
answers = {
    "source": trainer.__file__,
    "similar": [neighbour["word"] for neighbour in json.loads(similar)["neighbours"]],
    "embedded": model.embed("apple pear").tolist(),
    "served": served(texts=tf.constant(["apple pear"]))["vectors"].numpy()[0].tolist(),
    "methods": dir(model),
    "commands": re.findall(r"(?m)^    (\\w+)", overview),
    "search": model.evaluate(
        f"{folder}/index", queries=["pear"], qrels=f"{folder}/qrels.txt", baselines=True
    ),
    "explored": explorer.get("/api/model").status_code,
    "posted": server.post("/similar", json={"words": "apple", "top": 5}).json()["results"],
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


@pytest.mark.parametrize(
    ("feature", "method", "commands"),
    [
        ("usage", "senses", {"change", "senses"}),
        ("recommend", "fold_in", {"recommend", "audience"}),
    ],
    ids=["usage", "recommend"],
)
def test_plain_text_still_trains_saves_and_answers(
    corpus, topics, tmp_path, feature, method, commands
):
    copy = copy_without(feature, tmp_path)
    (tmp_path / "more.txt").write_text("apple pear plum\n")
    (tmp_path / "qrels.txt").write_text("1 0 1 1\n")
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
    assert [result["word"] for result in answers["posted"]] == answers["similar"]
    assert answers["explored"] == 200
    assert answers["search"]["ndcg@10"] == 1
    assert set(COMMANDS) - set(answers["commands"]) == commands
    assert method in dir(trainer.load(tmp_path / "model"))
    assert method not in answers["methods"]
