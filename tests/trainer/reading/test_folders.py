"""Folders, and tables in many files."""

import pytest

from tests.trainer.reading.conftest import cells
from trainer.errors import InputError
from trainer.evaluation.words.benchmarks import read_benchmarks
from trainer.reading import parts, sniffing
from trainer.reading.folders import files_in
from trainer.reading.options import TableOptions
from trainer.reading.tables import read_table
from trainer.reading.text import column_pieces, text_pieces


def test_every_reader_skips_hidden_folders(write, tmp_path):
    for name in ("a.csv", ".ipynb_checkpoints/a-checkpoint.csv", "sub/.git/b.csv"):
        write(name, "old,new,1\n")
    assert cells(read_table(tmp_path)) == [("old", "new", 1)]
    assert len(read_table(tmp_path, input="baskets").values) == 3
    assert "".join(text_pieces([tmp_path], "utf-8", True)).count("old") == 1
    column = column_pieces([tmp_path], "2", "utf-8", TableOptions(header=False))
    assert "".join(column) == "new\n"
    assert list(read_benchmarks([tmp_path], "utf-8")) == ["a"]


def test_a_linked_folder_is_followed_once(write, tmp_path):
    for name in ("in/a", "in/sub/b", "outside/c", "unrelated/d"):
        write(name, name)
    links = {"in/far": "outside", "in/far2": "outside", "in/twin": "in/sub", "in/sub/loop": "in"}
    for link, target in (links | {"in/up": "."}).items():
        (tmp_path / link).symlink_to(tmp_path / target)
    found = [name.removeprefix(f"{tmp_path}/in/") for name in files_in(tmp_path / "in")]
    assert found == ["a", "far/c", "sub/b"]


@pytest.mark.parametrize("header", ["", "user,item,n\n", "\ufeffuser,item,n\r\n"])
def test_small_files_are_read_together_and_in_order(write, tmp_path, monkeypatch, header):
    layouts = []
    monkeypatch.setattr(sniffing, "count_title_rows", lambda *rows: layouts.append(rows) or 0)
    monkeypatch.setattr(parts, "_JOINED_CHARACTERS", 400)
    for n in range(60):
        write(f"{n:02}.csv", f'{header}u{n},x,1\nu{n},"y, z",2' + "\n" * (n % 3))
    expected = [cell for n in range(60) for cell in ((f"u{n}", "x", 1), (f"u{n}", "y, z", 2))]
    assert cells(read_table(tmp_path)) == expected
    assert len(layouts) < 8


def test_parts_may_differ_in_layout(write, tmp_path):
    texts = ["1,7,1\n", "2,7,1\n", "user,item,n\n3,7,1\n", "user,item,n\n", "4;7;1\n", "5,7,1\n"]
    for n, text in enumerate(texts):
        write(f"{n}.csv", text)
    assert cells(read_table(tmp_path)) == [(row, "7", 1) for row in "12345"]


@pytest.mark.parametrize("fault", ["b,x,-1", "b,x", '"b,x,1'])
def test_a_fault_in_a_small_file_names_that_file_and_its_line(write, tmp_path, fault):
    for n in range(5):
        write(f"{n}.csv", "user,item,n\na,x,1\n" + (fault if n == 3 else "b,x,1"))
    with pytest.raises(InputError, match=r"3\.csv, line 3"):
        read_table(tmp_path)
