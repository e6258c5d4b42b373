import json
from collections import Counter

import pandas as pd
import pytest

from tests.trainer.reading.conftest import read_cells
from trainer import InputError

LISTS = {"007": ["milk", "jam", "NA"], "bo": ["jam"], "cy": ["tea", "tea"]}
CELLS = Counter((row, item) for row, items in LISTS.items() for item in items)
BASKETS = [["whole milk", "jam"], ["tea"], ["jam", "a, b", "tea"]]
NUMBERED = Counter((str(row), item) for row, items in enumerate(BASKETS, 1) for item in items)


def read(source, input, **options):
    return read_cells(source, input=input, **options)


def lines(first, between, end="\n"):
    return "".join(row + first + between.join(items) + end for row, items in LISTS.items())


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
    path = write("t.csv", "Sales in May\n\n" + "a,b\n" * 11)
    assert read(path, "baskets") == {(str(row), item): 1 for row in range(1, 12) for item in "ab"}


def test_a_first_basket_is_a_header_only_if_it_reads_like_one_or_is_said_to_be(write):
    path = write("t.csv", "item1,item2\nitem3,item4\n")
    assert len(read(path, "baskets")) == 4
    assert len(read(path, "baskets", header=True)) == 2


def test_baskets_are_numbered_on_through_a_folder(write, tmp_path):
    write("a.txt", "x y\n")
    write("b.txt", "y z\n")
    assert set(read(tmp_path, "baskets")) == {("1", "x"), ("1", "y"), ("2", "y"), ("2", "z")}


def test_lists_from_frames_and_typed_files(tmp_path):
    frame = pd.DataFrame({"when": 0, "user": list(LISTS), "items": list(LISTS.values())})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for source in (frame, *tmp_path.iterdir()):
        assert read(source, "lists", columns="user,items") == CELLS
    assert read(frame[["user", "items"]], "lists") == CELLS
    assert read([[row, *items] for row, items in LISTS.items()], "lists") == CELLS


def test_baskets_from_lists_a_workbook_and_json_arrays(tmp_path):
    frame = pd.DataFrame([items + [None] * (3 - len(items)) for items in BASKETS])
    frame.to_excel(tmp_path / "t.xlsx", header=False, index=False)
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, BASKETS)))
    for source in (BASKETS, frame, *tmp_path.iterdir()):
        assert read(source, "baskets") == NUMBERED
    assert read([[], [7, None]], "baskets") == {("2", "7"): 1}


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
        read(write("t.txt", text), "lists", **settings)


@pytest.mark.parametrize("title", ["Sales in May\n", "Sales in May,,\n", "Sales: May 2024\n\n"])
@pytest.mark.parametrize("header", ["", "Item 1,Item 2,Item 3\n"])
def test_nor_is_a_title_with_no_blank_line_below(write, title, header):
    text = title + header + "tea,jam\nrye\njam,tea,rye\n" * 2
    assert read(write("t.csv", text), "baskets") == read(
        write("u.csv", text[len(title) :]), "baskets"
    )


def test_baskets_that_r_has_filled_up_and_numbered(write):
    path = write("t.csv", ",V1,V2\n1,milk,jam\n2,tea,NA\n3,rye,NA\n")
    assert read(path, "baskets") == read([["milk", "jam"], ["tea"], ["rye"]], "baskets")


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Market baskets\n", "1 2\n3\n2 4 5\n6 1\n"),
        ("Sales, May 2024\n", "long life bakery product,jam\ntea,jam\n" * 2),
        ("Our shop\nitem 1,item 2\n", "a,b\nc,d\ne,f\ng,h\n"),
    ],
)
def test_a_title_is_unlike_the_baskets_below(write, title, text):
    assert read(write("t.txt", title + text), "baskets") == read(write("u.txt", text), "baskets")


def test_a_blank_line_makes_no_title_of_a_basket_like_the_others(write):
    baskets = [[f"a{n}", f"Song [{n}]"] for n in range(12)]
    text = "\n".join(map(",".join, baskets)).replace("\n", "\n\n", 1)
    assert read(write("t.txt", text), "baskets") == read(baskets, "baskets")


@pytest.mark.parametrize("input", ["lists", "pairs"])
def test_a_list_in_place_of_the_row_is_refused(write, input):
    path = write("t.csv", "cart_id,who\n\"['a', 'b']\",u1\n\"['c']\",u2\n")
    with pytest.raises(InputError, match="--columns ROW,LIST"):
        read(path, input)
