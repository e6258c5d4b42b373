"""Tables that a trained model is asked about are read as the one that it was trained on."""

import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert
from trainer.config import Config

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


def test_swapped_headings_are_refused(model, tmp_path):
    (tmp_path / "test.csv").write_text("Item,User,n\n7,item1,1\n")
    with pytest.raises(trainer.InputError, match="--columns 'User,Item,n'"):
        model.evaluate(tmp_path / "test.csv")
    assert model.evaluate(tmp_path / "test.csv", columns="1,2,3")["known_cells"] == 1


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
