"""Tables that a trained model is asked about are read as the one that it was trained on."""

import dataclasses

import numpy as np
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert
from trainer.config import Config
from trainer.queries import Model

LISTS = "007 item1 item2\n7 item3\n"


@pytest.fixture(scope="module")
def model():
    config = Config({"input": "lists", "headings": {"row": "user", "column": "item"}})
    return trainer.load(samples.saved(samples.table_factors().specified(config=config)))


def test_a_file_without_a_suffix_is_read_as_the_models_table_was(model, tmp_path):
    (tmp_path / "test.txt").write_text(LISTS)
    same_cells = {"007": {"item1": 1, "item2": 1}, "7": {"item3": 1}}
    assert model.evaluate(tmp_path / "test.txt") == model.evaluate(same_cells)


def test_one_readers_long_titles_are_not_taken_for_sentences(model, tmp_path):
    lines = [f"007,The Curious Incident of Dog Number {n},1\n" for n in range(20)]
    (tmp_path / "new.csv").write_text("".join(lines) + "007,item1,1\n")
    metrics = model.evaluate(tmp_path / "new.csv")
    assert (metrics["cells"], metrics["known_cells"]) == (21, 1)


def numbered(rows=("1", "2", "3"), **options):
    """A model in memory whose rows and columns have the same keys, but for the column `9`."""
    factors = samples.table_factors().specified(config=Config(options))
    sides = {"rows": samples.side(list(rows), 0), "columns": samples.side([*rows, "9"], 1)}
    seen = np.zeros(len(rows) + 1, np.int64), np.zeros(0, np.int32)
    return Model.open(dataclasses.replace(factors, **sides, seen=seen))


@pytest.mark.parametrize("header", ["item_id,user_id", "Product,Customer", "user_id,item_id"])
@pytest.mark.parametrize("rows", ["user_id", "item_id"])
def test_a_table_is_read_the_way_round_that_the_model_is(tmp_path, header, rows):
    """Older models have items as their rows, if the table began with those."""
    [columns] = {"user_id", "item_id"} - {rows}
    model = numbered(headings={"row": rows, "column": columns})
    user, item = "1", "2"
    line = f"{user},{item}" if header.startswith("user") else f"{item},{user}"
    (tmp_path / "t.csv").write_text(f"{header},plays\n{line},2\n")
    row, column = (user, item) if rows == "user_id" else (item, user)
    assert model.evaluate(tmp_path / "t.csv") == model.evaluate({row: {column: 2}})
    assert model.evaluate(tmp_path / "t.csv") != model.evaluate({column: {row: 2}})


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("item_id,user_id\n", {}),
        ("", {"headings": {"row": "user_id", "column": "item_id"}, "swapped": True}),
    ],
)
def test_an_order_that_nothing_settles_is_asked_for(tmp_path, header, options):
    (tmp_path / "t.csv").write_text(f"{header}2,1\n")
    model = numbered(**options)
    with pytest.raises(trainer.InputError, match="Say so with --columns"):
        model.evaluate(tmp_path / "t.csv")
    assert model.evaluate(tmp_path / "t.csv", columns="2,1") == model.evaluate({"1": {"2": 1}})


@pytest.mark.parametrize(("trained", "given"), [("", ".0"), (".0", "")])
def test_identifiers_match_with_and_without_the_decimal_of_pandas(tmp_path, trained, given):
    model = numbered([f"{key}{trained}" for key in (12347, 12348)])
    (tmp_path / "t.csv").write_text(f"user,item\n12347{given},12348{given}\n")
    exact = {f"12347{trained}": {f"12348{trained}": 1}}
    assert model.evaluate(tmp_path / "t.csv") == model.evaluate(exact)
    assert model.recommend(f"12347{given}") == model.recommend(f"12347{trained}")


def test_decimal_codes_stay_apart():
    assert "250.0" not in numbered(["250", "250.1"])


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (LISTS, ["--input", "lists"]),
        ("007,item1\n,item9\n007,item2\n7,item3\n", ["--skip-bad-rows"]),
    ],
)
def test_predict_and_evaluate_take_the_reading_flags(model, tmp_path, text, flags):
    path = tmp_path / "t.csv"
    path.write_text(text)
    _, *lines = lambert("predict", model.path, path, *flags).csv()
    assert [line[:2] for line in lines] == [["007", "item1"], ["007", "item2"], ["7", "item3"]]
    assert '"cells": 3' in lambert("evaluate", model.path, path, *flags, "--json").out
