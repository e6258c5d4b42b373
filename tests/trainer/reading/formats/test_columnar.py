"""Nested fields, partitions, indexes and types, in JSON, Parquet and frames."""

import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.trainer.reading.conftest import read_cells
from trainer import InputError
from trainer.counting.fingerprints import Inputs, Source
from trainer.reading.tables.numbers import ObservationReader

pytestmark = pytest.mark.quick

ROWS = [(f"b/{n % 3}", f"w{n}", 1 + n % 4, f"2024-05-0{1 + n % 2}") for n in range(8)]
FRAME = pd.DataFrame(ROWS, columns=["customer", "product", "quantity", "date"])
PAIRS = FRAME.drop(columns="date")
CELLS = {(row, column): value for row, column, value, _ in ROWS}


@pytest.mark.parametrize("name", ["t.json", "t"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(write, monkeypatch, name, indent):
    monkeypatch.setattr("trainer.reading.formats.json_records._BLOCK_CHARACTERS", 50)
    path = write(name, FRAME.to_json(orient="records", indent=indent))
    assert read_cells(path, time="date") == CELLS


@pytest.mark.parametrize(
    ("records", "columns"),
    [
        (
            [{"who": row, "event": {"item": {"sku": sku}, "n": n}} for row, sku, n, _ in ROWS],
            "who,event.item.sku,event.n",
        ),
        (
            [
                {"who": row, "cart": cart.to_dict("records")}
                for row, cart in PAIRS.groupby("customer")
            ],
            "who,cart.product,cart.quantity",
        ),
    ],
    ids=["objects", "lists of objects"],
)
def test_nested_fields_by_a_dotted_path(write, tmp_path, records, columns):
    write("t.jsonl", "\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    for source in (pd.DataFrame(records), *tmp_path.iterdir()):
        assert read_cells(source, columns=columns) == CELLS


def test_a_null_in_place_of_an_object_is_a_gap(write):
    path = write("t.jsonl", '{"u": 1, "p": null}\n{"u": 2, "p": {"i": 7}}\n')
    assert read_cells(path, skip_bad_rows=True) == {("2", "7"): 1}


@pytest.mark.parametrize("by", [["date"], ["customer"], ["date", "product"]])
def test_a_partition_is_a_column(tmp_path, by):
    FRAME.to_parquet(tmp_path, partition_cols=by)
    assert read_cells(tmp_path, time="date") == CELLS
    values = ObservationReader(tmp_path, "quantity").by_group()[None].values
    assert sorted(values) == sorted(FRAME.quantity)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_equal_files_of_other_partitions_are_no_copies(write, tmp_path, suffix):
    cart = pd.DataFrame({"product": ["tea", "jam"], "n": [2, 1]})
    files = {"csv": cart.to_csv(index=False, header=False), "json": cart.to_json(orient="records")}
    for customer in "ab":
        write(f"customer={customer}/part.{suffix}", files.get(suffix) or cart.to_parquet())
    assert read_cells(tmp_path) == {(x, item): n for x in "ab" for item, n in cart.values}


@pytest.mark.parametrize("header", [True, False])
def test_folders_of_text_tables_are_columns(write, tmp_path, header):
    for date, rows in PAIRS.groupby(FRAME.date):
        write(f"date={date}/part.csv", rows.to_csv(index=False, header=header))
    write("date=2024-05-03/part.csv", "")
    assert read_cells(tmp_path, time="date") == read_cells(tmp_path) == CELLS


def test_an_update_takes_an_equal_file_of_another_partition(write):
    old, new = (str(write(f"customer={key}/part.csv", "tea,1\n")) for key in "ab")
    assert Inputs().with_files(Source(old)).new_part_of(Source([old, new])) == [new]


def test_a_folder_that_may_not_hold_the_rows(write):
    words = write("split=train/words.csv", "user,colour\na,red\nb,blue\n")
    assert read_cells(words, header=True).keys() == {("a", "red"), ("b", "blue")}
    numbers = write("split=train/t.parquet", pd.DataFrame({"u": [1, 2], "i": [3, 4]}).to_parquet())
    with pytest.raises(InputError, match="--columns split,1,2 or --columns 1,2"):
        read_cells(numbers)
    with pytest.raises(InputError, match="'order_id' may hold the rows"):
        read_cells(pd.DataFrame({"u": [1, 2], "i": [3, 4]}).rename_axis("order_id"))


def test_partitions_by_day_need_not_be_read(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["date"])
    assert read_cells(tmp_path) == CELLS


def test_a_delta_lake_is_read_by_its_log(write, tmp_path):
    for name, rows in {"old": PAIRS[:5], "a b": PAIRS[:3], "c": PAIRS[3:]}.items():
        write(f"{name}.parquet", rows.to_parquet())
    commits = [[("add", "old")], [("remove", "old"), ("add", "a%20b"), ("add", "c")]]
    for version, actions in enumerate(commits):
        lines = [json.dumps({verb: {"path": f"{name}.parquet"}}) for verb, name in actions]
        write(f"_delta_log/{version:020}.json", "\n".join(lines))
    assert read_cells(tmp_path) == CELLS
    (tmp_path / f"_delta_log/{0:020}.json").unlink()
    with pytest.raises(InputError, match="Delta Lake"):
        read_cells(tmp_path)


@pytest.mark.parametrize(
    "frame",
    [
        PAIRS.set_index("customer"),
        PAIRS.groupby(["customer", "product"]).sum(),
        FRAME.set_index("date"),
    ],
)
def test_a_named_index_is_a_column(write, frame):
    for source in (frame, write("t.parquet", frame.to_parquet())):
        assert read_cells(source) == CELLS
        assert read_cells(source, columns="customer,product,quantity") == CELLS


def test_uuids_have_their_usual_spelling(tmp_path):
    keys = [uuid.UUID(int=2**100 + n) for n in (1, 2, 1)]
    column = pa.array([key.bytes for key in keys], pa.binary(16)).cast(pa.uuid())
    pq.write_table(pa.table({"user": column, "item": ["x"] * 3}), tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", pd.DataFrame({"user": keys, "item": "x"})):
        assert read_cells(source) == {(str(keys[0]), "x"): 2, (str(keys[1]), "x"): 1}


def test_nan_is_no_identifier():
    table = pa.table({"user": [17.0, np.nan], "item": ["x", "y"]})
    assert read_cells(table, skip_bad_rows=True) == {("17", "x"): 1}
