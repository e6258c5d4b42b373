import json

import pandas as pd
import pytest

from tests.trainer.reading.conftest import cells
from trainer.errors import InputError
from trainer.reading.options import TableOptions
from trainer.reading.tables import read_table

LISTS = {"007": ["milk", "jam", "NA"], "bo": ["jam"], "cy": ["tea", "tea"]}
CELLS = [(row, column, 1) for row, own in LISTS.items() for column in own]
BASKETS = [["whole milk", "jam"], ["tea"], ["jam", "a, b", "tea"]]
NUMBERED = [(str(row), column, 1) for row, own in enumerate(BASKETS, 1) for column in own]


def read(source, input, **options):
    return cells(read_table(source, input=input, options=TableOptions(**options)))


def lines(first, between, end="\n"):
    return "".join(row + first + between.join(own) + end for row, own in LISTS.items())


@pytest.mark.parametrize(
    "text",
    [
        *(lines(mark, mark) for mark in (" ", "  ", "\t", ",", ", ", ";", "|")),
        *(lines(" ", " ", end) for end in (" \n", "\r\n", "\r", "\n\n")),
        lines(",", ",", ",,\n"),
        lines("\t", " "),
        lines("\t", ","),
        lines(',"', ",", '"\n'),
        "\ufeff# users and their items\n" + lines(" ", " ") + "dee\n",
        "user_id,items\n" + lines(",", ","),
    ],
)
def test_lists_as_people_save_them(write, text):
    assert read(write("t.txt", text), "lists") == CELLS


@pytest.mark.parametrize(
    "text",
    [
        'whole milk,jam\ntea\njam,"a, b",tea\n',
        'Item 1,Item 2,Item 3\nwhole milk,jam,\ntea,,\n,,\njam,"a, b",tea',
        "whole milk;jam\ntea\njam;a, b;tea\n",
        "whole milk\tjam\n\ntea\njam\ta, b\ttea\n",
    ],
)
def test_baskets_as_people_save_them(write, text):
    assert read(write("t.csv", text), "baskets") == NUMBERED


def test_a_title_is_no_basket(write):
    assert read(write("t.csv", "Sales in May\n\n" + "a,b\n" * 11), "baskets")[0] == ("1", "a", 1)


def test_a_first_basket_is_a_header_only_if_it_reads_like_one_or_is_said_to_be(write):
    path = write("t.csv", "item1,item2\nitem3,item4\n")
    assert len(read(path, "baskets")) == 4
    assert len(read(path, "baskets", header=True)) == 2


def test_baskets_are_numbered_on_through_a_folder(write, tmp_path):
    write("a.txt", "x y\n"), write("b.txt", "y z\n")
    assert [row for row, _, _ in read(tmp_path, "baskets")] == ["1", "1", "2", "2"]


def test_lists_from_frames_and_typed_files(tmp_path):
    frame = pd.DataFrame({"when": 0, "user": list(LISTS), "items": list(LISTS.values())})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for source in (frame, *tmp_path.iterdir()):
        assert read(source, "lists", columns="user,items") == CELLS
    assert read(frame[["user", "items"]], "lists") == CELLS
    assert read([[row, *own] for row, own in LISTS.items()], "lists") == CELLS


def test_baskets_from_lists_a_workbook_and_json_arrays(tmp_path):
    frame = pd.DataFrame([own + [None] * (3 - len(own)) for own in BASKETS])
    frame.to_excel(tmp_path / "t.xlsx", header=False, index=False)
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, BASKETS)))
    for source in (BASKETS, frame, *tmp_path.iterdir()):
        assert read(source, "baskets") == NUMBERED
    assert read([[], [7, None]], "baskets") == [("2", "7", 1)]


def test_a_list_without_its_row_is_a_bad_row(write, said):
    path = write("t.csv", lines(",", ",") + ",jam,tea\ndee\n")
    with pytest.raises(InputError, match=r"empty row identifier \(line 4.*--skip-bad-rows"):
        read(path, "lists")
    assert read(path, "lists", skip_bad_rows=True) == CELLS
    assert "The first is '007' with 'milk', 'jam', 'NA'" in said.text
    assert "Left out 1 of 5 rows, as they list no column" in said.text


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ('a,b\nc,"d\ne,f\n', {}, "line 2: a quote is not closed"),
        ("a\nb\n", {}, "lists no columns"),
        ("a b\n", {"real": True}, "holds no values"),
    ],
)
def test_faults_are_named(write, text, settings, message):
    with pytest.raises(InputError, match=message):
        read_table(write("t.txt", text), input="lists", **settings)
