"""`--forget` leaves nothing of a person, and updates keep a log's order, sessions and weights."""

import contextlib
import dataclasses
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.command import lambert
from tests.trainer.counting.logs import in_order, quantities, steps_of, visited_log, visits_of
from trainer import InputError
from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.counting.events import split_by_time
from trainer.jobs.updating.stored_table import StoredTable
from trainer.model.matching import read_like
from trainer.model.record import Withheld

PERSON = "zoe@example.org"
CUT = "2024-01-30"
WEIGHTS = {"view": 1, "buy": 5}
NAMES = ["user", "item", "event", "when", "visit"]


def lines(*given):
    return pd.DataFrame(given, columns=NAMES).astype({"when": "datetime64[ns]"})


OTHERS = visited_log().assign(event=np.tile(["view", "view", "buy"], 200))[NAMES]
HERS = lines(
    ("", "her-search", "view", "2024-01-09", "her-visit"),  # before she logged in
    ("", "i2", "view", "2024-01-09", "her-visit"),
    (PERSON, "i1", "buy", "2024-01-09", "her-visit"),
    (PERSON, "her-ring", "buy", "2024-01-09", "her-visit"),
    (PERSON, "i3", "view", "1970-01-01", "a-stray"),
    (PERSON, "her-later-ring", "buy", "2024-02-01", "her-last"),
)
NEW = lines(
    ("u1", "i7", "buy", "2024-02-06", "n1"),
    ("u1", "i5", "view", "2024-02-06", "n1"),
    ("", "i9", "view", "2024-02-06", "n2"),
    ("", "i8", "view", "2024-02-06", "n2"),
)


@pytest.fixture(scope="module", autouse=True)
def _no_trials():
    """They take most of a training's time, and choose only numbers."""
    with mock.patch("trainer.fit.pipeline.Pipeline.tune", return_value=Config()):
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgetting")
    pd.concat([OTHERS, HERS]).to_csv(folder / f"with-{PERSON}.csv", index=False)
    (folder / "clubs.csv").write_text(f"user,club\nu1,red\nu2,red\n{PERSON},her-club\n")
    return trainer.train(
        folder / f"with-{PERSON}.csv",
        folder / "model",
        **{"time": "when", "session": "visit", "events": WEIGHTS, "test_after": CUT},
        **{"dim": 2, "preset": "fast", "epochs": 1, "row_features": folder / "clubs.csv"},
    )


@contextlib.contextmanager
def updating(model, new, forget=(), **options):
    """The counts that an update would train on."""
    given = Config.parse(options, [TableOptions])
    with StoredTable(model, forget).extended(new, "unused", given) as extension:
        yield extension.counts


def traces_in(folder):
    """The marks of the person in the bytes of any file. A model's files are not compressed."""
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    marks = PERSON, "her-ring", "her-later-ring", "her-search", "her-club"
    return [mark for mark in marks if mark.encode() in content]


def test_nothing_of_the_person_is_left_in_place(model, tmp_path):
    for suffix in ("", ".data"):
        shutil.copytree(f"{model.path}{suffix}", tmp_path / f"out/shop{suffix}")
    assert len(traces_in(tmp_path / "out")) == 5
    shop, shipped = tmp_path / "out/shop", tmp_path / "out/shipped"
    shutil.copytree(shop, shipped)  # a save keeps the old data for such a neighbour
    lambert("update", shop, "--forget", PERSON, "--out", shop)
    shutil.rmtree(shipped)
    assert traces_in(tmp_path / "out") == []

    after = trainer.load(shop)
    earlier, is_guest = OTHERS["when"] < CUT, OTHERS["user"] == ""
    assert steps_of(after) == in_order(OTHERS[earlier & ~is_guest], "user")
    assert visits_of(after) == sorted(in_order(OTHERS[earlier & is_guest], "visit").values())
    assert len(after.part(Withheld).history) == (~earlier & ~is_guest).sum()
    assert after.evaluate()["cells"] == model.evaluate()["cells"] - 1


def test_an_update_has_the_steps_and_weights_of_one_run_without_the_person(model):
    hers = lines((PERSON, "her-new-ring", "buy", "2024-02-06", "n3"))
    with updating(model, pd.concat([hers, NEW]), [PERSON]) as counts:
        log = pd.concat([OTHERS, NEW])
        known, guests = log[log["user"] != ""], log[log["user"] == ""]
        assert steps_of(counts) == in_order(known, "user")
        assert visits_of(counts) == sorted(in_order(guests, "visit").values())
        sums = known["event"].map(WEIGHTS).groupby([known["user"], known["item"]]).sum()
        assert quantities(counts) == sums.to_dict()
        assert set(counts.columns.keys) == set(known["item"])
        assert counts.originals is None


def test_a_return_in_the_test_period_counts_in_the_next_update():
    """Training had the purchase whole, so the update must take the return off it."""
    log = lines(
        ("ann", "i1", 5, "2024-01-01", "a"),
        ("ann", "i1", -3, "2024-01-03", "b"),
        ("bob", "i2", 1, "2024-01-03", "c"),
    )
    counts = trainer.count_table(log, time="when", session="visit")
    earlier, later, _ = split_by_time(counts, "2024-01-02", 0, counts.config.resources)
    tested = trainer.MatrixFactorization(earlier, 2).factorization()
    tested = tested.with_parts(Withheld.of(later, counts.rows, counts.columns, None))
    for new in (log[:0], log[2:].assign(when=pd.Timestamp("2024-01-04"))):
        with updating(dataclasses.replace(tested, place="somewhere"), new) as whole:
            assert quantities(whole)["ann", "i1"] == 2


def test_an_update_may_weigh_a_new_kind(model):
    with updating(model, NEW.assign(event="wish", user="new"), events="wish=2") as counts:
        assert quantities(counts)["new", "i7"] == 2
        assert counts.config.table.event_weights == WEIGHTS | {"wish": 2}


def test_a_test_table_is_weighed_too_unless_it_has_numbers(model):
    assert read_like(model, NEW, {}).values.tolist() == [5, 1]
    assert read_like(model, {"ann": {"i1": 3}}, {}).values.tolist() == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forget": ["u1", "nobody"]}, "have no row 'nobody', so nothing was changed"),
        ({"forget": "u1", "epochs": 1}, "--epochs and --learning-rate go on"),
        ({}, "Give the new data to add, or the rows to --forget"),
        ({"new": NEW.assign(event="wish")}, "no weight: 'wish'"),
        ({"new": NEW, "events": "buy=6"}, "have buy=5, and cannot be weighed again"),
        ({"new": NEW[:2].drop(columns="visit")}, "The model learns from sessions"),
    ],
)
def test_a_mistake_changes_nothing(model, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        trainer.update(model, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_forgetting_needs_the_data(model, tmp_path):
    shutil.copytree(model.path, tmp_path / "shipped")
    with pytest.raises(InputError, match=r"needs the data .*shipped\.data"):
        trainer.update(tmp_path / "shipped", forget=PERSON, out=tmp_path / "out")
