"""Tables that a trained model is asked about are read as its own was."""

import pytest

import trainer
from tests.trainer import samples
from trainer.cli.main import main
from trainer.model.matching import read_like
from trainer.model.serving.writer import save
from trainer.model.suggestions import suggest

LISTS = "007 item1 item2\n7 item3\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    options = {"input": "lists", "headings": {"row": "user", "column": "item"}}
    path = tmp_path_factory.mktemp("matching") / "model"
    save(samples.respecified(samples.table_factors(), options=options), path)
    return trainer.load(path)


def test_a_file_without_a_suffix_is_read_as_the_models_own(model, tmp_path):
    (tmp_path / "test.txt").write_text(LISTS)
    table = read_like(model, tmp_path / "test.txt", {})
    assert (table.row_keys, table.column_keys) == (["007", "7"], ["item1", "item2", "item3"])


def test_one_readers_long_titles_are_not_taken_for_sentences(model, tmp_path):
    lines = (f"ann,The Curious Incident of Dog Number {n},1\n" for n in range(20))
    (tmp_path / "new.csv").write_text("".join(lines))
    assert len(read_like(model, tmp_path / "new.csv", {}).column_keys) == 20


def test_swapped_headings_are_refused(model, tmp_path):
    (tmp_path / "test.csv").write_text("Item,User,n\n7,007,1\n")
    with pytest.raises(trainer.InputError, match="--columns 'User,Item,n'"):
        read_like(model, tmp_path / "test.csv", {})
    assert read_like(model, tmp_path / "test.csv", {"columns": "1,2,3"}).row_keys == ["7"]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (LISTS, ["--input", "lists"]),
        ("007,item1\n,item9\n007,item2\n7,item3\n", ["--skip-bad-rows"]),
    ],
)
def test_predict_and_evaluate_take_the_reading_flags(model, tmp_path, capsys, text, flags):
    (path := tmp_path / "t.csv").write_text(text)
    assert main(["predict", str(model.path), str(path), *flags]) == 0
    pairs = [line.split(",")[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert pairs == [["007", "item1"], ["007", "item2"], ["7", "item3"]]
    assert main(["evaluate", str(model.path), str(path), *flags, "--json"]) == 0
    assert '"cells": 3' in capsys.readouterr().out


def test_an_identifier_that_pandas_wrote_as_a_float_is_suggested_first():
    keys = ["1785", "17851", "17852", "17850.0"]
    positions = {key: position for position, key in enumerate(keys)}
    assert suggest("17850", keys, positions)[0] == "17850.0"
    assert suggest("17851.0", keys, positions)[0] == "17851"
