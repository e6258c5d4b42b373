"""Folders, and tables in many files."""

import numpy as np
import pytest

import trainer
from tests.trainer.reading.conftest import read_cells, read_words
from trainer import InputError
from trainer.evaluation import evaluate
from trainer.reading.formats import grid


def test_every_reader_skips_hidden_folders(write, tmp_path):
    for name in ("a.csv", ".ipynb_checkpoints/a-checkpoint.csv", "sub/.git/b.csv"):
        write(name, "old,brand new,1\n")
    assert read_cells(tmp_path) == {("old", "brand new"): 1}
    assert len(read_cells(tmp_path, input="baskets")) == 3
    assert read_words(tmp_path, input="text") == {"old,brand": 1, "new,1": 1}
    assert read_words(tmp_path, text_column="2", header=False) == {"brand": 1, "new": 1}
    assert list(evaluate((["old", "brand new"], np.eye(2)), tmp_path)) == ["a"]


def test_a_linked_folder_is_followed_once(write, tmp_path):
    for name in ("in/a", "in/sub/b", "outside/c", "unrelated/d"):
        write(name, f"file {name}")
    links = {"in/far": "outside", "in/far2": "outside", "in/twin": "in/sub", "in/sub/loop": "in"}
    for link, target in (links | {"in/up": "."}).items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert read_words(tmp_path / "in") == {"file": 3, "in/a": 1, "outside/c": 1, "in/sub/b": 1}


@pytest.mark.parametrize("header", ["", "user,item,n\n", "\ufeffuser,item,n\r\n"])
def test_small_files_are_read_together_and_in_order(write, tmp_path, monkeypatch, header):
    layouts = []
    monkeypatch.setattr(grid, "count_title_rows", lambda *rows: layouts.append(rows) or 0)
    monkeypatch.setattr("trainer.reading.formats.parts._JOINED_CHARACTERS", 400)
    for n in range(60):
        write(f"{n:02}.csv", f'{header}u{n},x,1\nu{n},"y, z",2' + "\n" * (n % 3))
    users = [f"u{n}" for n in range(60)]
    counts = trainer.count_table(tmp_path)
    assert (counts.rows.keys, counts.columns.keys) == (users, ["x", "y, z"])
    assert counts.to_scipy().toarray().tolist() == [[1, 2]] * 60
    assert len(layouts) < 8


def test_parts_may_differ_in_layout(write, tmp_path):
    texts = ["1,7,1\n", "2,7,1\n", "user,item,n\n3,7,1\n", "user,item,n\n", "4;7;1\n", "5,7,1\n"]
    for n, text in enumerate(texts):
        write(f"{n}.csv", text)
    assert read_cells(tmp_path) == {(row, "7"): 1 for row in "12345"}


@pytest.mark.parametrize("fault", ["b,x,-1", "b,x", '"b,x,1'])
def test_a_fault_in_a_small_file_names_that_file_and_its_line(write, tmp_path, fault):
    for n in range(5):
        write(f"{n}.csv", "user,item,n\na,x,1\n" + (fault if n == 3 else "b,x,1"))
    with pytest.raises(InputError, match=r"3\.csv, line 3"):
        read_cells(tmp_path)
