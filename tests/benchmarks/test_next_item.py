import pytest

from benchmarks.tables.next_line import COLUMN, INVOICE, ROW, TIME, VALUE
from tests.trainer import journeys


def test_sequences(smoke, tmp_path):
    path = journeys.write_sequences(tmp_path / "sequences.txt", journeys.sequences())
    printed = smoke("tables.sequences", path, "--", *journeys.TRAINING.split())
    strict, of_all = printed.row("strict")[0], printed.row("all but the last")[0]
    assert strict == pytest.approx(of_all, abs=0.05)
    assert strict > 0.7


def test_next_line(smoke, tmp_path):
    log = journeys.log().set_axis([ROW, COLUMN, TIME, INVOICE], axis=1).assign(**{VALUE: 1})
    log.to_csv(tmp_path / "log.csv", index=False)
    options = "--test-after", journeys.CUT, "--", *journeys.TRAINING.split()
    printed = smoke("tables.next_line", tmp_path / "log.csv", *options)
    in_order, shuffled = printed.row("--basket --next")
    assert in_order > max(shuffled, printed.row("--basket")[0])
