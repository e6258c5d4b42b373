"""The commands on tables, from the file that was trained on to the file that is written."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.trainer import tables
from tests.trainer.command import lambert, refusal


@pytest.fixture
def model():
    return tables.plays_run().model


@pytest.fixture
def file(tmp_path):
    def write(text, name="pairs.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_odd_identifiers_come_out_of_predict_as_they_went_in(model, tmp_path):
    pairs = [[user, item] for user in tables.USERS for item in tables.ITEMS]
    source = tables.write(tmp_path / "pairs.csv", pairs, ("user", "item"))
    assert not lambert("predict", model.path, source, "--exact", "--out", tmp_path / "out.csv").out
    result = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert ",".join(result) == "row,column,median,lower,upper,prob_nonzero,observed"
    assert result[["row", "column"]].to_numpy().tolist() == pairs
    expected = -np.expm1(-np.exp(model.score(*zip(*pairs, strict=True))))
    np.testing.assert_allclose(result["prob_nonzero"].astype(float), expected, rtol=1e-5)
    assert result["prob_nonzero"].is_unique  # so 007 is not taken for 7


def test_recommend_gives_every_row_all_that_it_lacks_and_no_more(model):
    drawn = tables.plays()
    header, *lines = lambert("recommend", model.path, "--all", "--top", 10**9, "--exact").csv()
    assert header == ["row", "column", "rank", "score"]
    lacking = drawn.lines(drawn.values == 0, slice(-tables.NEW_USERS))
    assert sorted(tuple(line[:2]) for line in lines) == sorted(line[:2] for line in lacking)


def test_recommend_takes_lists_and_needs_no_tensorflow(model, file):
    best = [key for key, _ in model.recommend("007", 20) if key.startswith("i")][:3]
    allow, exclude = file("\ufeff" + "\r\n".join(best), "allow.txt"), file(best[1], "exclude.txt")
    words = ["recommend", model.path, "007", "--allow", allow, "--exclude", exclude, "--json"]
    program = "import sys; sys.modules['tensorflow'] = None; import trainer.__main__"
    printed = subprocess.check_output([sys.executable, "-c", program, *words])
    assert [(x["column"], x["rank"]) for x in json.loads(printed)] == [(best[0], 1), (best[2], 2)]


def test_an_empty_list_of_allowed_items_is_refused(model, file):
    empty = file("\n", "allow.txt")
    assert "nothing is allowed" in refusal("recommend", model.path, 7, "--allow", empty)


def test_a_csv_for_a_spreadsheet_keeps_identifiers_text(model, file):
    pairs = file("user,item\n=1+1,@home\n7,<script>\n")
    lines = lambert("predict", model.path, pairs, "--spreadsheet").csv()
    assert [line[:2] for line in lines[1:]] == [["'=1+1", "'@home"], ["7", "<script>"]]
    assert lambert("recommend", model.path, "=1+1", "--spreadsheet").csv()[1][0] == "'=1+1"


def test_an_export_that_cannot_hold_an_identifier_offers_a_remedy(model, tmp_path):
    message = refusal("export", model.path, "--format", "glove", "--out", tmp_path / "v")
    assert "Ann Lee" in message
    assert "parquet" in message


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("r1,c1,50.5\nr2,c2,\nr3,c3,-2\n", ()),
        ("user\titem\tseconds\r\nr1\tc1\t50.5\r\nr2\tc2\tNA\r\nr3\tc3\t-2", ()),
        ("\ufeffSurvey;;\n;;\nuser;item;seconds\nr1;c1;50,5\n;;\nr2;c2;\nr3;c3;-2\n", ()),
        ("at,s,item,user\n1,50.5,c1,r1\n2,,c2,r2\n3,-2,c3,r3\n", ("--columns", "user,item,s")),
    ],
)
def test_predict_reads_files_as_people_save_them(file, text, options):
    model = tables.times_run().model
    result = lambert("predict", model.path, file(text), "--level", 0.5, "--json", *options).json()
    expected = model.predict(["r1", "r2", "r3"], ["c1", "c2", "c3"], [50.5, np.nan, -2], 0.5)
    assert [line["log_prob"] is None for line in result] == [False, True, False]
    for name, values in expected.items():
        np.testing.assert_allclose(np.array([line[name] for line in result], float), values)


@pytest.mark.parametrize("count", ["-1", "inf", "many"])
@pytest.mark.parametrize("command", ["train", "predict", "evaluate", "recommend"])
def test_a_bad_count_is_refused_with_its_line(model, file, tmp_path, command, count):
    pairs = file(f"user,item,plays\n7,i10,3\n7,i11,{count}\n")
    words = {"train": ("--out", tmp_path / "model"), "recommend": (model.path, "--fold-in")}
    assert "line 3" in refusal(command, *words.get(command, [model.path]), pairs)


def test_a_new_row_is_folded_in_from_pairs_or_a_matrix(model, file):
    folded = model.fold_in({"new": {"i10": 40, "i11": 25}})
    pairs = file("user,item,plays\nnew,i10,30\nnew,i11,25\nnew,i10,10\nnew,i12,0\n", "new.csv")
    matrix = file("user,i10,i11,i12\nnew,40,25,0\n", "matrix.csv")
    for table in ([pairs], [matrix, "--input", "matrix"]):
        lines = lambert("recommend", model.path, "--fold-in", *table).csv()
        assert [line[1] for line in lines[1:]] == [key for key, _ in folded.recommend("new")]
    (line,) = lambert(
        "predict", model.path, file("user,item\nnew,i13\n"), "--fold-in", pairs, "--json"
    ).json()
    assert line["prob_nonzero"] == pytest.approx(folded.predict("new", "i13")["prob_nonzero"][0])


def test_evaluate_takes_a_test_table_or_shows_the_held_out_figures(file):
    model = tables.times_run().model
    (stored,) = lambert("evaluate", model.path, "--json").json().values()
    expected = model.evaluate(by_size=True)
    by_size = expected.pop("coverage_by_size")
    assert stored == {"holdout": expected, "coverage_by_size": by_size}
    assert by_size[0]["cells"] > 0
    median = model.predict("r1", "c1")["median"][0]
    test = file(f"user,item,seconds\nr1,c1,{median}\nr1,c1,{median + 30}\nr1,c2,\n")
    (result,) = lambert("evaluate", model.path, test, "--repeats", "--json").json().values()
    assert (result["test"]["cells"], result["test"]["coverage"]) == (2, 0.5)


def test_similar_carries_the_posterior_on_both_sides():
    model = tables.times_run().model
    for side, key in (("row", "r0"), ("column", "c0")):
        answer = lambert("similar", model.path, key, "--side", side, "--top", 1, "--json").json()
        (nearest,) = answer["neighbours"]
        assert nearest["word"][0] == key[0]
        assert 0 < nearest["deviation"] < 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Name a ROW, or give --all"),
        (("7", "--all"), "not both"),
        (("0007",), "Did you mean '007'"),
        (("7", "--top", 0), "--top must be at least 1"),
        (("7", "--columns", "a,b"), "applies to --fold-in only"),
        (("7", "--allow", "no-such-file"), "no-such-file"),
        (("7", "--json", "--spreadsheet"), "are for CSV"),
    ],
)
def test_a_mistake_takes_one_line(model, words, message):
    assert message in refusal("recommend", model.path, *words)
