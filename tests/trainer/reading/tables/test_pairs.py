import collections
import csv
import gzip
import lzma

import fsspec
import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.reading.conftest import read_cells
from trainer import InputError

pytestmark = pytest.mark.quick

CLEAN = "user,item,plays\nann,x,3\nann,y z,1200\nbob,x,2.5\n"
CELLS = {("ann", "x"): 3, ("ann", "y z"): 1200, ("bob", "x"): 2.5}
CHUNK_SIZE = "trainer.reading.sources.lines._CHUNK_CHARACTERS"
ODD_KEYS = ["007", "7", "1e5", "nan", "NA", "null", "1" * 20, "a,b", 'say "hi"', "a\tb", "a\nb"]
ODD_KEYS += ["a;b", "=1+1", "<script>", "#tag", "Beyoncé"]


@pytest.fixture
def read(write):
    def read(text, name="plays.csv", **options):
        return read_cells(write(name, text), input="pairs", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\ufeff" + CLEAN.split("\n", 1)[1],
        CLEAN.split("\n", 1)[1],
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n  \n", "\n,,\n")),
        *(CLEAN.replace(",", mark) for mark in ("\t", ";", "|", "::", ", ", " ; ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u00a0200"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("2.5", '"2,5"'),
        CLEAN.replace("1200", "+1.2E3"),
        CLEAN.replace(",y z", ', "y z"'),
        "Plays, 2024\n\n" + CLEAN,
        "Plays,,\n,,\nExported by,Ann,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "# a comment\n" + CLEAN.split("\n", 1)[1],
        ",user,item,plays\n0,ann,x,3\n1,ann,y z,1200\n2,bob,x,2.5\n",
        CLEAN + "eve,w,0\n",
        '"user"\t"item"\t"plays"\n"a"\tann\tx\t3\n"b"\tann\ty z\t1200\n"c"\tbob\tx\t2.5\n',
        "user,item,plays\n1,ann,x,3\n2,ann,y z,1200\n3,bob,x,2.5\n",
        'user,item,plays\nann,x,$3\nann,y z,"$1,200.00"\nbob,x,$2.50\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == CELLS


def test_aligned_columns(read):
    assert read(" 1  10 2\n22   7 1 \n", "edges.txt") == {("1", "10"): 2, ("22", "7"): 1}


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_identifiers_stay_exact(tmp_path, delimiter, quoting):
    pairs = list(zip(ODD_KEYS, ODD_KEYS[::-1], strict=True))
    with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows(
            [*pair, 1] for pair in pairs
        )
    assert read_cells(tmp_path / "t.csv") == dict.fromkeys(pairs, 1)


def test_spaces_around_identifiers_stay_when_quoted_or_asked_for(read):
    expected = {(" a", "x"): 1, ("a", "x "): 2}
    assert read('" a",x,1\na,"x ",2\n') == expected
    assert read(" a,x,1\na,x ,2\n", keep_spaces=True) == expected


def test_quotes_are_literal_in_a_tsv_written_without_quoting(read):
    names = ['"Weird Al" Yankovic', '"Heroes', "5'9\""]
    text = "".join(f"u\t{name}\t1\n" for name in names)
    assert read(text, "t.tsv") == {("u", name): 1 for name in names}


@pytest.mark.parametrize("header", ["", "user_id,item_id\n", "listener,band\n"])
def test_two_columns_count_each_line_once(read, header):
    assert read(header + "1,5\n1,5\n2,6\n") == {("1", "5"): 2, ("2", "6"): 1}


def test_a_doubtful_first_line_needs_an_option(read):
    text = "cook,dish\nann,soup\nbob,pie\n"
    with pytest.raises(InputError, match="--no-header"):
        read(text)
    assert len(read(text, header=True)) == 2
    assert len(read(text, header=False)) == 3
    assert len(read("ann,soup\nann,pie\n")) == 2
    assert len(read("cook,dish\nu1,d1\nu2,d2\n")) == 2
    assert len(read("guest,d3\nu1,d1\nu2,d2\n")) == 3


@pytest.mark.parametrize("columns", ["user,item,plays", "USER, Item, plays", "4,2,3"])
def test_columns_by_name_or_position(read, columns):
    text = "when,item,plays,user\n1,x,3,ann\n2,y z,1200,ann\n3,x,2.5,bob\n"
    assert read(text, columns=columns) == CELLS


def test_real_values_keep_zeros_and_repeats_and_drop_gaps(write):
    text = "a,x,0\na,x,-1.5\nb,x,\nc,x,NaN\nd,x,NA\n"
    counts = trainer.count_table(write("t.csv", text), real=True)
    assert (counts.rows.keys, counts.columns.keys) == (["a"], ["x"])
    assert counts.all_cells()["value"].tolist() == [0, -1.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "eve,x,-1\n", r"negative count \(line 5: 'eve', 'x', '-1'"),
        (CLEAN + "\n\neve,x,inf\n", r"infinite value \(line 7"),
        (CLEAN + '"e\nve",x,1\neve,x,many\n', r"not a number \(line 7: .*'many'"),
        (CLEAN + "eve,x,\n", r"missing count \(line 5"),
        (CLEAN + "eve,x\n", "line 5: 2 field"),
        (CLEAN + "eve,x,1,2\n", "line 5: 4 field"),
        (CLEAN + "Total,,1205.5\n", r"empty column identifier \(line 5"),
        (CLEAN + "Total,7,1205.5\n", r"total of the rows above \(line 5"),
        (CLEAN + '"eve,x,1\nmo,x,1\n', "line 5: a quote is not closed"),
        ("1,2,oops\n3,4,5\n", "line 1: .*'oops'"),
        ("a,x\nb,y,1\nc,z,1\n", "line 1: 2 field"),
        ("a;x;1,200\nb;x;3\n", "line 1: .* --decimal"),
        ("a;x;1.200\nb;x;3\n", "line 1: .* --decimal"),
        ("a\tx\t1.200\nb\tx\t3\n", "line 1: .* --decimal"),
        ("a;x;1.5\nb;x;2,5\n", r"not a number \(line 2: .*'2,5'"),
        ("user,item,plays,timestamp\na,x,1,2\n", "--columns"),
        ("user,item,timestamp\na,x,1700000000\n", "--columns"),
        ("plays,item,user\n3,1,2\n", "--columns"),
        ("a\nb\n", "one column"),
        ("1,2,1700000000\n3,4,1700000500\n", "holds times.*--columns 1,2 "),
        ("1,2,1700000000123\n3,4,1700000500123\n", "holds times"),
        ("user,item,when\n1,2,20240131\n3,4,20231201\n", "holds times"),
        ("user,item,plays\n1,5,2,5\n2,7,3,5\n", "line 1: 3 field.*--decimal"),
        ("user,item,plays\n", "no counts"),
        ("\n", "is empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_decimal_option_settles_a_doubt(read):
    assert read("a;x;1,200\n", decimal="comma") == {("a", "x"): 1.2}
    assert read("a;x;1,200\n", decimal="point") == {("a", "x"): 1200}
    assert read("a;x;1.200\n", decimal="comma") == {("a", "x"): 1200}


def test_many_chunks_give_the_same_cells_and_line_numbers(read, monkeypatch):
    monkeypatch.setattr(CHUNK_SIZE, 97)
    draws = np.random.default_rng(0).integers(1, 30, (500, 3))
    lines = [f"u{i},i{j},{n}" + "\r\n" * (1 + (n == 7)) for i, j, n in draws]
    text = "".join(lines)
    expected = collections.Counter()
    for row, column, count in draws:
        expected[f"u{row}", f"i{column}"] += count
    assert read(text) == expected
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}:"):
        read(text + "u,i,-1")


def test_compressed_files_urls_lists_and_folders(tmp_path):
    (tmp_path / "a [1].CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "b.tsv.xz").write_bytes(lzma.compress(CLEAN.replace(",", "\t").encode()))
    (tmp_path / "_SUCCESS").touch()
    with fsspec.open("memory://pairs-test.csv", "w") as stream:
        stream.write(CLEAN.replace(",", ";"))
    twice = {pair: 2 * value for pair, value in CELLS.items()}
    assert read_cells([tmp_path / "a [1].CSV.gz", "memory://pairs-test.csv"]) == twice
    assert read_cells(tmp_path, input="pairs") == twice


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("t.csv", "é,x,1".encode("cp1252"), "--encoding"),
        ("t.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("t.parquet", b"PAR1", "not Parquet"),
        ("t.dat", CLEAN.encode(), "--input pairs"),
        ("t.csv", None, "does not exist"),
    ],
    ids=["cut", "cp1252", "utf-16", "parquet", "suffix", "absent"],
)
def test_unreadable_files(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        trainer.count_table(tmp_path / name)


def test_another_encoding(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, encoding="utf-16")
    assert read_cells(tmp_path / "t.csv", encoding="utf-16") == CELLS


def test_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(
        {"u": pd.Categorical(["007", " 7"]), "i": [2**60, 5], "n": [1, 2]}, index=[9, 4]
    )
    expected = {("007", str(2**60)): 1, (" 7", "5"): 2}
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_cells(frame) == read_cells(tmp_path / "t.parquet") == expected
    mixed = pd.DataFrame({"u": [10**20, "a"], "i": [1e15, 2.0]})
    assert read_cells(mixed) == {(str(10**20), str(10**15)): 1, ("a", "2"): 1}
    with pytest.raises(InputError, match=r"empty row identifier \(row 2"):
        trainer.count_table(pd.DataFrame({"u": ["a", None], "i": [1, 2]}))


BAD = "user,item,n\nann,x,3\n,x,1\n,y,-2\nbob,y,-1\nbob,,4\nbob,x,lots\nbob,x,5\neve,x,0\n"


def test_one_error_counts_every_cause_in_the_whole_file(read, monkeypatch):
    monkeypatch.setattr(CHUNK_SIZE, 9)
    with pytest.raises(InputError) as refusal:
        read(BAD)
    for part in (
        "5 of 8 rows",
        "2 with an empty row identifier (line 3",
        "2 with a negative count (line 4",
        "1 with an empty column identifier (line 6",
        "1 with a value that is not a number (line 7",
        "--skip-bad-rows",
    ):
        assert part in str(refusal.value)


def test_what_is_read_and_left_out_is_said(read, said):
    assert read(BAD, skip_bad_rows=True) == {("ann", "x"): 3, ("bob", "x"): 5}
    assert "rows from 'user', columns from 'item', values from 'n'" in said.text
    assert "The first is 'ann', 'x', '3'" in said.text
    assert "Left out 4 of 8 rows: 2 with an empty row identifier" in said.text
    assert "Left out 1 of 8 rows, as their count is 0" in said.text


def test_skipping_cannot_hide_a_wrong_column(read):
    with pytest.raises(InputError, match=r"are words, not numbers.*--columns"):
        read("user,item,city\nann,x,Oslo\nbob,y,Rome\n", skip_bad_rows=True)


def test_times_are_values_for_one_who_picks_them(read):
    assert read("1,2,1700000000\n3,4,1700000500\n", columns="1,2,3")["1", "2"] == 1.7e9


def test_a_row_named_total_is_data_unless_it_is_the_sum(read):
    assert read(CLEAN + "total,x,4\n") == CELLS | {("total", "x"): 4}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("17850.0 17850 12.0", "17850 12"),
        ("17850.0 12.0", "17850.0 12.0"),
        ("250 250.0 250.1", "250 250.0 250.1"),
        ("7 7.0 007", "7 7.0 007"),
    ],
)
def test_an_identifier_that_pandas_wrote_as_a_float_is_the_same_one(read, keys, expected):
    found = read("user,item\n" + "".join(f"{key},x\n" for key in keys.split()))
    assert {row for row, _ in found} == set(expected.split())
    assert sum(found.values()) == len(keys.split())


def test_so_it_is_in_another_file_or_in_a_frame(write):
    files = [
        write("a.csv", "user,item\n12347,x\n007,x\n"),
        write("b.csv", "user,item\n12347.0,x\n"),
    ]
    assert read_cells(files) == {("12347", "x"): 2, ("007", "x"): 1}
    frame = pd.DataFrame({"user": [12347.0, "12347", "guest"], "item": "x"})
    assert read_cells(frame) == {("12347", "x"): 2, ("guest", "x"): 1}


@pytest.mark.parametrize("real", [False, True])
def test_a_value_that_training_cannot_hold_is_named(read, real):
    with pytest.raises(InputError, match=r"a value beyond 1e\+30 \(line 5: 'eve', 'x', '1e39'"):
        read(CLEAN + "eve,x,1e39\n", real=real)
    with pytest.raises(InputError, match=r"row 1, column 2: a value beyond 1e\+30"):
        trainer.count_table(np.array([[1, 1e39]]), real=real)


def test_a_quoted_line_break_is_found_in_any_chunk(read, monkeypatch):
    monkeypatch.setattr(CHUNK_SIZE, 5)
    assert read(CLEAN + '"a\nb,c,9\nd",x,1\n') == CELLS | {("a\nb,c,9\nd", "x"): 1}


@pytest.mark.parametrize("rounded", ["4.00638E+12", "4,00638E+12", "4E+12"])
def test_barcodes_that_a_spreadsheet_rounded_are_not_merged(read, rounded):
    with pytest.raises(InputError, match=r"2 with a column identifier that a spreadsheet.*as text"):
        read(f"user;item\nann;{rounded}\nbob;{rounded}\nbob;96385074\n")
