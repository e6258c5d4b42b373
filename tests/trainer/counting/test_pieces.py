"""A table that is counted in spilled pieces gives what it gives in memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.counting.logs import (
    count,
    messy_exports,
    quantities,
    random_log,
    shrink_pieces,
    stored_files,
    times_of,
)
from trainer.counting import npy, progress, writing
from trainer.counting.tables import pieces

pytestmark = pytest.mark.quick

COLUMNS = "user,item,quantity"


@pytest.fixture
def spills(monkeypatch):
    """The names of the spills that are read."""
    read_into, names = pieces.read_into, set()

    def noting(name, *rest):
        names.add(name)
        read_into(name, *rest)

    monkeypatch.setattr(pieces, "read_into", noting)
    return names


@pytest.mark.parametrize(
    ("date_format", "options"),
    [
        ("%F %T", {"time": "when", "name_column": "name"}),
        ("%d/%m/%Y", {"time": "when", "min_count": 18}),
        ("%F", {"skip_bad_rows": True, "max_vocab": 30}),
        ("%F", {"real": True, "scratch": "memory://spills"}),
    ],
)
def test_the_counts_do_not_depend_on_the_cuts(tmp_path, monkeypatch, spills, date_format, options):
    files, _ = messy_exports(tmp_path, date_format)
    monkeypatch.setattr(writing, "SHARD_CELLS", 200)
    whole = trainer.count_table(files, columns=COLUMNS, **options)
    assert not spills
    shrink_pieces(monkeypatch, 500)
    cut = trainer.count_table(files, columns=COLUMNS, memory="1G", threads=2, **options)
    assert len(spills) > 20
    assert stored_files(cut) == stored_files(whole)


def test_a_messy_log_in_pieces_has_the_sums_of_pandas(tmp_path, monkeypatch):
    files, log = messy_exports(tmp_path)
    shrink_pieces(monkeypatch, 500)
    counts = count(files, name_column="name", memory="1G", scratch=tmp_path / "scratch")
    sums = log.groupby(["user", "item"])["quantity"].sum()
    assert quantities(counts) == pytest.approx(sums[sums > 1e-6].to_dict())
    assert counts.columns.names == [f"{key} jar" for key in counts.columns.keys]
    assert set(times_of(counts).year) == {2024}
    assert len(list((tmp_path / "scratch").rglob("lines-*"))) == 0


def test_the_order_of_dates_is_settled_by_the_last_piece(tmp_path, monkeypatch):
    days = pd.to_datetime(["2024-03-01", "2024-04-02"] * 300 + ["2024-03-13"])
    log = random_log(len(days)).assign(when=days)
    log[:600].to_csv(tmp_path / "a.csv", index=False, date_format="%m/%d/%Y")
    log[600:].to_csv(tmp_path / "b.tsv", index=False, date_format="%m/%d/%Y", sep="\t")
    shrink_pieces(monkeypatch, 200)
    assert set(times_of(count(tmp_path, memory="1G"))) == set(days)


def test_memory_does_not_grow_with_the_events(tmp_path, monkeypatch):
    shrink_pieces(monkeypatch, 20_000)
    log = random_log(240_000)
    files = [tmp_path / f"{start:06}.parquet" for start in range(0, len(log), 10_000)]
    for file in files:
        log[int(file.stem) :][:10_000].to_parquet(file, index=False)
    monkeypatch.setattr("trainer.counting.tables.strays._MOST_MOMENTS", 1000)

    def peak(some):
        tracemalloc.start()
        try:
            assert len(count(some, memory="1G", threads=1).events) == 10_000 * len(some)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    count(files[:1])  # so that no import is measured
    assert peak(files) < 1.5 * peak(files[:6])


def test_events_are_handed_out_in_whole_rows(monkeypatch):
    counts = count(random_log(1000))
    monkeypatch.setattr(npy, "PART_ITEMS", 100)
    parts = list(counts.record_parts())
    assert len(parts) > 5
    assert sum(len(set(part["row"])) for part in parts) == len(counts.rows)
    np.testing.assert_array_equal(np.concatenate(parts), counts.events)


def test_long_work_says_how_far_it_is_without_a_terminal(monkeypatch, caplog):
    caplog.set_level("INFO", "trainer")
    shrink_pieces(monkeypatch, 500)
    count(random_log(1000), memory="1G", threads=1)
    assert "Sorting" not in caplog.text
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    count(random_log(1000), memory="1G", threads=1)
    assert {"Reading: 1,000 lines", "Grouping the pairs (1 of 2): 50%"} <= set(caplog.messages)
