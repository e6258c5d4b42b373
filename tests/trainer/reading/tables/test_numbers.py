"""The samples of `lambert fit`. Those too small to fit are checked on the reader itself."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.trainer.command import main
from trainer import InputError
from trainer.reading.tables.numbers import ObservationReader

FRAME = pd.DataFrame({"sex": ["f", "m", "f", "NA"], "bmi": [20.5, 23.25, np.nan, -1.0]})


def read_values(path, column, **options):
    groups = ObservationReader(path, column, **options).by_group()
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
    groups = ObservationReader(write("t.csv", text), "y", "site", ["3", "ARM"]).by_group()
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


def test_weights_and_flags_stay_with_their_rows(write):
    text = "y,w,cut\n1,2,TRUE\n2,,0\n3,0.5,no\n,1,1\n5,3,1\n"
    rows = ObservationReader(write("t.csv", text), "y", weights="w", censored="cut").by_group()[
        None
    ]
    assert rows.complete().values.tolist() == [1, 3, 5]
    assert rows.complete().weights.tolist() == [2, 0.5, 3]
    assert rows.complete().censored.tolist() == [True, False, True]
    only_marks = ObservationReader(
        write("t.csv", "y,cut\n1,\n2,1\n"), "y", censored="cut"
    ).by_group()
    assert only_marks[None].censored.tolist() == [False, True]


@pytest.mark.parametrize(
    ("cell", "columns", "message"),
    [
        ("-1", {"weights": "z"}, "'-1' is negative"),
        ("2", {"censored": "z"}, "'2' is no flag"),
        ("", {"censored": "z"}, "'' is no flag"),
    ],
)
def test_faults_in_weights_and_flags_are_named(write, cell, columns, message):
    with pytest.raises(InputError, match=f"line 3: {message}"):
        ObservationReader(write("t.csv", f"y,z\n1,0\n2,{cell}\n"), "y", **columns).by_group()


def test_all_other_columns_are_predictors_of_their_own_kind(write):
    text = ",y,w,day,price,code,airport\n0,1,1,31.01.2024,$3,22423,LIS\n1,2,1,NA,-,851A,?\n"
    text += "".join(f"{at},3,1,01.02.2024,$4.50,{at}B,LIS\n" for at in (2, 3, 4))
    rows = ObservationReader(write("t.csv", text), "y", on=["all"], weights="w").by_group()[None]
    predictors = {name: column[:3].tolist() for name, column in rows.predictors.items()}
    assert list(predictors) == ["day", "price", "code", "airport"]
    assert predictors["day"] == [pd.Timestamp("2024-01-31"), None, pd.Timestamp("2024-02-01")]
    np.testing.assert_equal(predictors["price"], [3, np.nan, 4.5])
    assert predictors["code"] == ["22423", "851A", "2B"]
    np.testing.assert_equal(predictors["airport"], ["LIS", np.nan, "LIS"])


def test_a_predictor_has_one_kind_though_its_first_batch_is_empty():
    frame = pd.DataFrame({"y": 1.0, "day": [None] * 600_000 + ["13/01/2024"]})
    reader = ObservationReader(frame, "y", on=["day"])
    first, *_, last = (batch.predictors["day"] for batch in reader)
    assert np.isnat(first).all()
    assert (last[-1], reader.date_order) == (np.datetime64("2024-01-13"), "dmy")


def test_new_rows_are_read_as_the_earlier_kinds_and_none_is_dropped(write):
    path = write("t.csv", "zip,day\n007,01/02/2024\n,\n12,\n")
    kinds = {"day": "date", "zip": "category"}
    (rows,) = ObservationReader(path, None, on=kinds, date_order="dmy")
    np.testing.assert_equal(rows.predictors["zip"].tolist(), ["007", np.nan, "12"])
    assert rows.predictors["day"].tolist() == [pd.Timestamp("2024-02-01"), None, None]


@pytest.mark.parametrize(
    ("above", "below"), [("", "Total,110\nAverage,22\n"), ("All,110\n", ""), ("", "Summe,110\n")]
)
def test_summary_rows_are_left_out_and_the_range_is_said(write, said, above, below):
    shops = "a,11\nb,42\nc,7\nd,30\ne,20\n"
    path = write("t.csv", f"shop,x\n{above}{shops}{below}")
    assert read_values(path, "x")[None].tolist() == [11, 42, 7, 30, 20]
    assert "sums up other rows" in said.text
    assert "from 7 to 42" in said.text
