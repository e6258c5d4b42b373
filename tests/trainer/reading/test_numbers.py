"""The samples of `lambert fit`. Those too small to fit are checked on the reader itself."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.trainer.command import main
from trainer.reading.numbers import read_observations

FRAME = pd.DataFrame({"sex": ["f", "m", "f", "NA"], "bmi": [20.5, 23.25, np.nan, -1.0]})


def read_values(path, column, **options):
    groups = read_observations(path, column, **options)
    return {name: group.values for name, group in groups.items()}


@pytest.fixture
def refusal(write, capsys):
    def refusal(text, *flags):
        assert main(["fit", str(write("t.csv", text)), *flags]) == 1
        return capsys.readouterr().err

    return refusal


@pytest.mark.parametrize(
    "save",
    [
        lambda path: FRAME.to_csv(path / "t.csv"),
        lambda path: FRAME.to_csv(path / "t.csv.gz", sep=";", decimal=",", na_rep="NA"),
        lambda path: FRAME.to_csv(path / "t.tsv", sep="\t", index=False),
        lambda path: FRAME.to_parquet(path / "t.parquet"),
    ],
)
def test_a_column_whole_and_in_groups(tmp_path, save):
    save(tmp_path)
    (path,) = tmp_path.iterdir()
    np.testing.assert_equal(read_values(path, "BMI"), {None: FRAME.bmi.to_numpy()})
    groups = {"f": [20.5, np.nan], "m": [23.25], "NA": [-1]}
    np.testing.assert_equal(read_values(path, "bmi", by="sex"), groups)


@pytest.mark.parametrize(
    ("text", "column", "options"),
    [
        ("daily return\n1.5\n2\n", "daily return", {}),
        ("1.5\n2\n", "1", {}),
        ("x\n1,5\n2\n", "x", {"decimal": "comma"}),
        ("Price,Close,Volume\nTicker,ABC,ABC\nDate,,\nMon,1.5,70\nTue,2,80\n", "Close", {}),
        ("day,x\n,kg\nMon,1.5\nTue,2\n", "x", {}),
        ("x\n$1.50\n$ 2\n", "x", {}),
        ("n;x\n1;1,50 €\n2;2,00\u00a0€\n", "x", {}),
        ("x\n1.5%\n2 %\n", "x", {}),
    ],
)
def test_a_column_as_people_write_it(tmp_path, text, column, options):
    (tmp_path / "t.csv").write_text(text)
    assert read_values(tmp_path / "t.csv", column, **options)[None].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no column 'x'. It has 'a', 'b'"),
        ("a,x\n1,2\n2,<0.5\n", "line 3: '<0.5' is not a number"),
        ("a,x\np,2\nq,3\nTotal,5\n", "line 4 is a total"),
        ("x,x\n1,2\n", "several columns"),
        ("x\n1,5\n2,5\n3,5\n", "--decimal"),
        ("a,x\n", "no rows"),
        ("a,x\n1,3.5%\n2,0.04\n", "line 3: '0.04' .* one unit"),
        ("a,x\n1,$3\n2,€4\n", "line 3: '€4' .* one unit"),
        ("a,x\n1,0.04\n2,3.5%\n", "line 3: '3.5%' .* one unit"),
        ('a,x\n1,"$1,200"\n2,$4\n', "--decimal"),
    ],
)
def test_faults_are_named(refusal, text, message):
    assert re.search(message, refusal(text, "--column", "x"))


def test_money_and_a_dot_for_a_gap(write):
    path = write("t.csv", 'day,x\n1,"$1,200.50"\n2,.\n3,-$4.25\n4,$-1\n')
    np.testing.assert_equal(read_values(path, "x")[None], [1200.5, np.nan, -4.25, -1])


def test_predictors_are_numbers_or_categories_and_stay_with_their_rows(write):
    text = "y;arm;dose;site\n1;none;1,5;a\n2; b ;2;b\n3;NA;3;a\n4;b;;a\n;b;5;a\n6;b;6;a\n"
    groups = read_observations(write("t.csv", text), "y", "site", ["3", "ARM"])
    assert len(groups["a"].values) == 5
    values, predictors, *_ = groups["a"].complete()
    assert values.tolist() == [1, 6]
    assert {name: list(cells) for name, cells in predictors.items()} == {
        "dose": [1.5, 6],
        "arm": ["none", "b"],
    }
    assert groups["b"].predictors["arm"].tolist() == ["b"]


@pytest.mark.parametrize(
    ("on", "message"),
    [("a", "line 2: 'l.5' is not a number"), ("b,B", "'b' stands twice"), ("1", "twice")],
)
def test_faults_in_predictors_are_named(refusal, on, message):
    assert message in refusal("y,a,b\n1,l.5,1\n2,2.5,2\n", "--column", "y", "--on", on)
