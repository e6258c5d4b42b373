"""Every format gives every reader the same records."""

import csv
import datetime
import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from tests.trainer import samples
from tests.trainer.command import main
from tests.trainer.reading.conftest import read_cells, read_words
from trainer import InputError
from trainer.reading.tables.labels import read_key_list, read_names
from trainer.reading.tables.numbers import ObservationReader

FRAME = pd.DataFrame({"user": ["007", "NA", "é"], "item": [12, 7, 10**12], "n": [1.234, 2, 3]})
CELLS = {("007", "12"): 1.234, ("NA", "7"): 2, ("é", "1000000000000"): 3}
WRITERS = {
    "t.csv": lambda path: FRAME.to_csv(path, index=False),
    "t.parquet": FRAME.to_parquet,
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.json.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "no_suffix": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
}


def workbook(path, **rows_by_sheet):
    book = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_pairs_names_and_numbers_from_every_format(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    assert read_cells(path, input="pairs") == CELLS
    assert read_names(path) == dict(CELLS.keys())
    assert ObservationReader(path, "N").by_group()[None].values.tolist() == [1.234, 2, 3]
    if name != "no_suffix":
        assert read_key_list(path)[-3:] == ["007", "NA", "é"]


def test_json_numbers_and_dates_stay_as_written(write):
    text = '{"u": 12345678901234567890123, "i": "2024-01-01", "n": "2"}\n\n'
    text += '{"n": 1, "i": 1e5, "u": "a"}'
    expected = {("12345678901234567890123", "2024-01-01"): 2, ("a", "1e5"): 1}
    assert read_cells(write("t.jsonl", text)) == expected


def test_half_an_emoji_in_json_does_not_stop_the_text(write):
    path = write("t.jsonl", '{"text": "so cold \\ud83d"}')
    assert read_words(path, text_column="text") == {"so": 1, "cold": 1, "?": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"u": 1, "i": 2}\n{"u": 1, "i"\n', "line 2 is not a whole JSON value"),
        ('[{"u": 1, "i": 2}, 3]', "record 2 is not a JSON object"),
        ('[{"u": 1, "i": 2},', "record 2 is not a whole JSON value"),
        ('{"u": 1, "i": 2}\n{"u": 1}\n', r"empty column identifier \(line 2"),
        ('{"u": 1, "i": 2}\n{"u": 1, "i": {"a": 1}}\n', "'i' mixes"),
        ("\n", "is empty"),
    ],
)
def test_faults_in_json_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_cells(write("t.jsonl", text))


def test_a_workbook_with_a_cover_a_title_and_another_sheet(tmp_path, said):
    rows = [
        ["Plays"],
        [],
        ["user", "day", "n"],
        [" ann ", datetime.date(2024, 1, 2), 2],
        [],
        [7, "x", "lots"],
    ]
    path = workbook(tmp_path / "t.xlsx", Cover=[["Exported today"]], Data=rows, Old=rows)
    assert read_cells(path, skip_bad_rows=True) == {("ann", "2024-01-02"): 2}
    assert "not a number (row 6" in said.text
    assert "Only the sheet 'Data'" in said.text
    assert "not 'Cover', 'Old'" in said.text


def test_text_in_a_sheet_cannot_change_what_its_numbers_mean(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[["x"], [1.234], ["2,5"]])
    with pytest.raises(InputError, match=r"row 3: '2,5' .*--decimal"):
        ObservationReader(path, "x").by_group()
    assert ObservationReader(path, "x", decimal="comma").by_group()[None].values.tolist() == [
        1.234,
        2.5,
    ]


def test_a_sheet_as_a_matrix(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[[None, "x", "y"], ["a", 1, None], ["b", 0, 2]])
    assert read_cells(path, input="matrix") == {("a", "x"): 1, ("b", "y"): 2}


@pytest.mark.parametrize("kept", [0, 500])
def test_a_cut_off_workbook_says_so(tmp_path, write, kept):
    whole = workbook(tmp_path / "whole.xlsx", Data=[[1, 2]]).read_bytes()
    with pytest.raises(InputError, match="cut off"):
        read_cells(write("t.xlsx", whole[:kept]))


def test_a_sheet_past_a_limit_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match=f"spans {2**34:,} cells, and the limit is 33,554,432"):
        read_cells(tmp_path / "far.xlsx")
    book.active["B1"], book.active["XFD1048576"] = 2, None
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "formatted.xlsx")
    assert read_cells(tmp_path / "formatted.xlsx") == {("1", "2"): 1}
    monkeypatch.setattr("trainer.reading.formats.workbooks.MAX_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<row/>" * 2**18)
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        read_cells(tmp_path / "big.xlsx")


@pytest.mark.parametrize("start", [b"", b"a,b\n" * 50_000], ids=["first", "later"])
@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.csv.gz", read_cells),
        ("t.txt.gz", lambda path: read_cells(path, input="lists")),
        ("t.txt.gz", read_key_list),
        ("t.mtx.gz", read_cells),
        ("t.jsonl.gz", read_cells),
    ],
)
def test_an_endless_line_is_refused_at_the_limit(write, monkeypatch, start, name, read):
    monkeypatch.setattr("trainer.reading.sources.lines.LONGEST_LINE", 1000)
    monkeypatch.setattr("trainer.reading.sources.lines._CHUNK_CHARACTERS", 2**16)
    if "json" in name:
        start = start[:40_000].replace(b"a,b", b'{"a": 1, "b": 2}')
    # The file is cut off, which only a reader that went on to the end would find.
    path = write(name, gzip.compress(start + b"1," * 2**21)[:-20])
    with pytest.raises(InputError, match="line of more than 1,000 characters"):
        read(path)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('id,text\n1,"' + "word, word\n" * 20_000 + '"\n2,end\n', {"columns": "id,text"}),
        ('"' + "word, word " * 20_000 + 'end",other\nend\n', {"input": "baskets"}),
    ],
    ids=["pairs", "baskets"],
)
def test_a_cell_can_pass_the_csv_modules_limit_which_stays_as_it_was(write, text, options):
    limit = 1000
    usual_limit = csv.field_size_limit(limit)
    try:
        found = read_cells(write("t.csv", text), **options)
        assert csv.field_size_limit() == limit
    finally:
        csv.field_size_limit(usual_limit)
    assert max(column.count("word") for _, column in found) == 40_000


LIMIT_AFTER_A_FAULT = """
import csv, sys
before = csv.field_size_limit()
import trainer
try:
    trainer.count_table(sys.argv[1])
except trainer.InputError:
    print(csv.field_size_limit() - before)
"""


def test_neither_importing_nor_a_fault_changes_the_csv_modules_limit(write):
    path = write("t.csv", 'a,"x\ny",1\nb,x\nc,x,1\n')
    assert subprocess.check_output([sys.executable, "-c", LIMIT_AFTER_A_FAULT, path]) == b"0\n"


def test_a_cell_can_hold_a_whole_document(write):
    path = write("t.csv", 'id,text\n1,"' + "word, word\n" * 20_000 + '"\n2,end\n')
    assert read_words(path, text_column="text") == {"word,": 20_000, "word": 20_000, "end": 1}


@pytest.mark.parametrize(
    "text",
    [
        "row,column,value\n7,item1,0\n007,item2,\n7,item1,2\n",
        "row,column\n7,item1\n007,item2\n7,item1\n",
    ],
)
def test_every_line_gets_a_prediction_whatever_its_value(write, capsys, text):
    assert main(["predict", str(samples.real_model()), str(write("t.csv", text))]) == 0
    _, *lines = capsys.readouterr().out.splitlines()
    pairs = [line.replace(",", " ").split()[:2] for line in lines]
    assert pairs == [["7", "item1"], ["007", "item2"], ["7", "item1"]]
