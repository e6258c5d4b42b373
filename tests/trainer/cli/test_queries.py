"""The commands that run without TensorFlow: similar, analogy, evaluate, export and info."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from tests.trainer import samples
from tests.trainer.command import lambert, refusal
from trainer import load


@pytest.fixture
def sets(tmp_path):
    folder = tmp_path / "sets"
    folder.mkdir()
    (folder / "one.txt").write_text("king queen 9\nman woman 8\nthe king 1\nx y 2\n")
    (folder / "two.txt").write_text("king man 9\nthe woman 8\nnan king 1\n")
    (folder / "questions.txt").write_text(": royal\nman king woman queen\nman king woman the\n")
    return folder


def test_similar_gives_neighbours_distances_and_the_chance_level():
    path = samples.text_model()
    result = lambert(
        "similar", path, "King", "woman", "--minus", "man", "--metric", "angular", "--json"
    ).json()
    expected = load(path).similar("king", "woman", minus=["man"])
    assert [(row["word"], row["cosine"]) for row in result["neighbours"]] == expected
    assert result["neighbours"][3]["distance"] == pytest.approx(np.arccos(expected[3][1]))
    # The nearest of as many random vectors, by simulation.
    draws = np.random.default_rng(0).normal(size=(2000, len(samples.WORDS) - 1, samples.DIM))
    cosines = (draws[..., 0] / np.linalg.norm(draws, axis=-1)).max(axis=1)
    simulated = {"cosine": cosines.mean(), "distance": np.arccos(cosines).mean()}
    assert result["chance"] == pytest.approx(simulated, abs=0.01)
    model = load(path)
    assert result["chance"] == {
        "cosine": 1 - model.chance(),
        "distance": model.chance(metric="angular"),
    }


def test_similar_shows_deviations_and_keeps_a_key_on_one_line():
    lines = lambert("similar", samples.table_model(), "007", "--top", 99).out.splitlines()
    assert lines[0].split() == ["row", "cosine", "sd"]
    assert len({len(line) for line in lines[:11]}) == 1
    assert any(line.startswith(r"a\nb ") for line in lines)
    assert lines[12].startswith("Chance level")


@pytest.mark.parametrize("method", ["3CosAdd", "3cosmul"])
def test_analogy(method):
    question = "analogy", samples.text_model(), "man", "king", "woman", "--method", method
    assert lambert(*question).out.splitlines()[1].split()[0] == "queen"
    answers = lambert(*question, "--top", 2, "--json").json()["answers"]
    expected = load(samples.text_model()).analogy("man", "king", "woman", 2, method)
    assert [(row["word"], row["score"]) for row in answers] == expected


def test_evaluate_sets_a_model_beside_a_vector_file(sets, tmp_path):
    model, vectors = samples.text_model(), tmp_path / "vectors.bin"
    keyed = samples.keyed_vectors(samples.WORDS, load(model).rows.vectors)
    keyed.save_word2vec_format(vectors, binary=True)
    ours, theirs = lambert("evaluate", model, vectors, sets, "--json").json().values()
    assert ours == theirs
    scores = ours["benchmarks"]
    assert scores["one"]["score"] == pytest.approx(
        keyed.evaluate_word_pairs(sets / "one.txt", " ")[1][0]
    )
    assert ours["mean_similarity"] == (scores["one"]["score"] + scores["two"]["score"]) / 2
    lines = lambert("evaluate", model, sets, vectors, "--sections").out.splitlines()
    assert lines[1].count("3/4") == 2
    assert lines[-1].split() == ["royal", *["0.500", "[0.000,", "1.000]", "2/2"] * 2]


def test_evaluate_shows_a_tables_held_out_figures():
    (result,) = lambert("evaluate", samples.table_model(), "--json").json().values()
    assert result["holdout"] == samples.table_factors().specification.holdout
    assert "0.250" in lambert("evaluate", samples.table_model()).out


def test_evaluate_tests_a_tables_model_on_a_test_table(tmp_path):
    path, table = samples.table_model(), tmp_path / "test.dat"
    ranked = [key for key, _ in load(path).recommend("007", 30) if key.startswith("item")]
    table.write_text(f"n;item;user\n2;{ranked[0]};007\n1;{ranked[-1]};007\n1;new;other\n")
    flags = "--columns", "user,item,n", "--top", 4, "--json"
    (result,) = lambert("evaluate", path, table, *flags).json().values()
    rates = np.exp(load(path).score("007", [ranked[0], ranked[-1]]))
    expected = stats.poisson.logpmf([2, 1], rates).mean()
    assert result["test"]["filled_log_likelihood"] == pytest.approx(expected, rel=1e-5)
    assert [result["test"][name] for name in ("cells", "known_cells", "recall@4")] == [3, 2, 0.5]


def test_export_passes_its_options_on(tmp_path):
    options = "--side", "column", "--fold-biases", "--replace-spaces", "_", "--max-vocab", 5
    out = tmp_path / "items.txt"
    lambert("export", samples.table_model(), "--format", "word2vec", "--out", out, *options)
    assert out.read_text().startswith(f"5 {samples.DIM + 2}\n<img_src=x_onerror=alert(1)> ")


def test_info_describes_a_model():
    info = lambert("info", samples.table_model(), "--json").json()
    assert (info["holds"], info["shape"], info["cells"]) == ("model", [11, 30], 165)
    assert info["history"] == samples.table_factors().specification.history
    lines = [line.split() for line in lambert("info", samples.table_model()).out.splitlines()]
    assert ["shape", "11", "x", "30"] in lines
    assert ["val_loss", "1.75"] in lines


def test_info_describes_counts(tmp_path):
    (tmp_path / "text").write_text("a b\nb c\n")
    options = "--min-count", 1, "--window", 3, "--threads", 1
    lambert("count", tmp_path / "text", "--out", tmp_path / "counts", *options)
    info = lambert("info", tmp_path / "counts", "--json").json()
    assert (info["holds"], info["shape"], info["cells"], info["total"]) == ("counts", [3, 3], 4, 4)
    assert ["window", "3"] in map(str.split, lambert("info", tmp_path / "counts").out.splitlines())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["similar", "MODEL", "kign"], "Did you mean 'king'"),
        (["similar", "missing", "king"], "missing does not exist"),
        (["analogy", "MODEL", "man", "king", "woman", "--top", "0"], "--top"),
        (["evaluate", "MODEL", "missing"], "missing does not exist"),
        (["evaluate", "missing"], "missing does not exist"),
        (["evaluate", "MODEL", "--top", "3"], "--top does not apply to benchmarks"),
        (["evaluate", "TABLE", "--top", "3"], "--top does not apply to stored"),
        (["evaluate", "TABLE", "a.csv", "--keep-case"], "--keep-case does not apply"),
        (["evaluate", "TABLE", "--sections"], "--sections does not apply"),
        (["evaluate", "TABLE", "a.csv", "b.csv"], "one test table"),
        (["info", "missing"], "missing does not exist"),
        (["info", "."], "neither"),
    ],
)
def test_a_mistake_gives_one_line(words, message):
    paths = {"MODEL": samples.text_model(), "TABLE": samples.table_model()}
    assert message in refusal(*(paths.get(word, word) for word in words))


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
from tests.trainer.command import lambert
for words in {commands!r}:
    lambert(*words)
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
