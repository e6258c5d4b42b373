"""The commands that run without TensorFlow: similar, analogy, evaluate, export and info."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.trainer.saved import samples
from trainer.cli.main import main
from trainer.saved.model import load
from trainer.saved.sphere import expected_nearest_distance
from trainer.saved.summary import describe


@pytest.fixture
def lambert(capsys):
    def run(*words):
        assert main(list(map(str, words))) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in words else printed

    return run


@pytest.fixture
def sets(tmp_path):
    folder = tmp_path / "sets"
    folder.mkdir()
    (folder / "one.txt").write_text("king queen 9\nman woman 8\nthe king 1\nx y 2\n")
    (folder / "two.txt").write_text("king man 9\nthe woman 8\nnan king 1\n")
    (folder / "questions.txt").write_text(": royal\nman king woman queen\nman king woman the\n")
    return folder


def test_similar_gives_neighbours_distances_and_the_chance_level(lambert):
    path = samples.text_model()
    result = lambert(
        "similar", path, "King", "woman", "--minus", "man", "--metric", "angular", "--json"
    )
    expected = load(path).similar("king", "woman", minus=["man"])
    assert [(row["word"], row["cosine"]) for row in result["neighbours"]] == expected
    assert result["neighbours"][3]["distance"] == pytest.approx(np.arccos(expected[3][1]))
    assert result["chance"] == {
        "cosine": 1 - expected_nearest_distance(199, samples.DIM),
        "distance": expected_nearest_distance(199, samples.DIM, "angular"),
    }


def test_similar_shows_deviations_and_keeps_a_key_on_one_line(lambert):
    lines = lambert("similar", samples.table_model(), "007", "--top", 99).splitlines()
    assert lines[0].split() == ["row", "cosine", "sd"]
    assert len({len(line) for line in lines[:11]}) == 1
    assert any(line.startswith(r"a\nb ") for line in lines)
    assert lines[12].startswith("Chance level")


@pytest.mark.parametrize("method", ["3CosAdd", "3cosmul"])
def test_analogy(lambert, method):
    question = "analogy", samples.text_model(), "man", "king", "woman", "--method", method
    assert lambert(*question).splitlines()[1].split()[0] == "queen"
    answers = lambert(*question, "--top", 2, "--json")["answers"]
    expected = load(samples.text_model()).analogy("man", "king", "woman", 2, method)
    assert [(row["word"], row["score"]) for row in answers] == expected


def test_evaluate_sets_a_model_beside_a_vector_file(lambert, sets, tmp_path):
    model, vectors = samples.text_model(), tmp_path / "vectors.bin"
    keyed = samples.keyed_vectors(samples.WORDS, load(model).rows.vectors)
    keyed.save_word2vec_format(vectors, binary=True)
    ours, theirs = lambert("evaluate", model, vectors, sets, "--json").values()
    assert ours == theirs
    scores = ours["benchmarks"]
    assert scores["one"]["score"] == keyed.evaluate_word_pairs(sets / "one.txt", " ")[1][0]
    assert ours["mean_similarity"] == (scores["one"]["score"] + scores["two"]["score"]) / 2
    lines = lambert("evaluate", model, sets, vectors, "--sections").splitlines()
    assert lines[1].count("3/4") == 2
    assert lines[-1].split() == ["royal", *["0.500", "[0.000,", "1.000]", "2/2"] * 2]


def test_evaluate_shows_a_tables_held_out_figures(lambert):
    (result,) = lambert("evaluate", samples.table_model(), "--json").values()
    assert result["holdout"] == samples.table_factors().description["holdout"]
    assert "0.250" in lambert("evaluate", samples.table_model())


def test_export_passes_its_options_on(lambert, tmp_path):
    options = "--side", "column", "--fold-biases", "--replace-spaces", "_", "--max-vocab", 5
    out = tmp_path / "items.txt"
    lambert("export", samples.table_model(), "--format", "word2vec", "--out", out, *options)
    assert out.read_text().startswith(f"5 {samples.DIM + 2}\n<img_src=x_onerror=alert(1)> ")


def test_info_describes_a_model(lambert):
    info = lambert("info", samples.table_model(), "--json")
    assert (info["holds"], info["shape"], info["cells"]) == ("model", [11, 30], 165)
    assert info["history"] == samples.table_factors().description["history"]
    lines = [line.split() for line in lambert("info", samples.table_model()).splitlines()]
    assert ["shape", "11", "x", "30"] in lines
    assert ["val_loss", "1.75"] in lines


def test_info_describes_counts(lambert, tmp_path):
    (tmp_path / "text").write_text("a b\nb c\n")
    options = "--min-count", 1, "--window", 3, "--threads", 1
    lambert("count", tmp_path / "text", "--out", tmp_path / "counts", *options)
    info = describe(tmp_path / "counts")
    assert (info["holds"], info["shape"], info["cells"], info["total"]) == ("counts", [3, 3], 4, 4)
    assert ["window", "3"] in map(str.split, lambert("info", tmp_path / "counts").splitlines())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["similar", "MODEL", "kign"], "Did you mean 'king'"),
        (["similar", "missing", "king"], "missing does not exist"),
        (["analogy", "MODEL", "man", "king", "woman", "--top", "0"], "--top"),
        (["evaluate", "MODEL", "missing"], "missing does not exist"),
        (["evaluate", "missing"], "missing does not exist"),
        (["info", "missing"], "missing does not exist"),
        (["info", "."], "neither"),
    ],
)
def test_a_mistake_gives_one_line(capsys, words, message):
    assert main([str(samples.text_model()) if word == "MODEL" else word for word in words]) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_tensorflow_is_not_imported(sets, tmp_path):
    model = str(samples.text_model())
    commands = [
        ["similar", model, "king"],
        ["analogy", model, "man", "king", "woman"],
        ["evaluate", model, str(sets)],
        ["export", model, "--format", "parquet", "--out", str(tmp_path / "vectors")],
        ["info", model],
    ]
    script = f"""
import sys
from trainer.cli.main import main
assert not any(main(words) for words in {commands!r})
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
