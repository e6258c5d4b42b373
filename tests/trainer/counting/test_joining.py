"""An update gives a log the events that one run on all its exports would have counted."""

import pandas as pd
import pytest

import trainer
from tests.trainer import shop
from tests.trainer.counting.logs import quantities, shrink_pieces
from tests.trainer.tables import described

COLUMNS = ["item_id", "user_id", "quantity", "when"]
END = "2024-01-30"


def lines(*given):
    return pd.DataFrame(given, columns=COLUMNS)


@pytest.fixture(scope="module")
def log():
    """Items come first, customers are numbered, and dates have no clock."""
    early = shop.log().query(f"when < '{END}'")
    fields = early["product"], early["customer"].str[1:], early["quantity"], early["when"].dt.date
    more = lines(
        ("bird", "1", 80995, END),
        ("tea", "2", 3, END),
        ("jam", "3", 10, "2024-01-20"),
        ("jam", "3", -3, "2024-01-21"),
    )
    return pd.concat([lines(*zip(*fields, strict=True)).astype({"when": str}), more])


@pytest.fixture(scope="module")
def model(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joining")
    (folder / "clubs.csv").write_text("id,club\n1.0,red\n2.0,red\n3.0,blue\n4.0,blue\n")
    options = {"dim": 2, "preset": "fast", "epochs": 1, "row_features": folder / "clubs.csv"}
    return trainer.train(log, folder / "model", time="when", **options)


@pytest.fixture(scope="module")
def updated(model, tmp_path_factory):
    """With an export that went through pandas, and has one mistyped year."""
    folder = tmp_path_factory.mktemp("updated")
    new = lines(
        ("tea", 2.0, 2, END),
        ("bird", 1.0, -80995, "2024-01-31"),
        ("tea", 900.0, 1, "2024-01-31"),
        ("jam", 4.0, 1, "2025-01-31"),
    )
    new.to_csv(folder / "new.csv", index=False)
    return trainer.update(model, folder / "new.csv", folder / "model")


def now(model):
    return pd.Timestamp(described(model)["blend"]["now"], unit="s")


def test_features_find_their_rows_in_the_spelling_of_pandas(model):
    assert "1.0" not in model.rows.keys
    assert model.rows.features.of(model.rows.positions["1"]) == ["club: red"]


def test_an_update_nets_returns_adds_the_afternoon_and_doubles_nobody(model, updated):
    expected = quantities(model) | {("2", "tea"): 5, ("900", "tea"): 1, ("4", "jam"): 1}
    assert expected.pop(("1", "bird")) == 80995
    assert quantities(updated) == expected
    assert set(updated.rows.keys) == {*model.rows.keys, "900"}


def test_a_mistyped_year_is_not_now(updated):
    assert now(updated) == pd.Timestamp("2024-01-31")


def test_old_lines_come_again_and_the_log_resumes(log, updated, tmp_path, monkeypatch):
    """The order stays cancelled, its return counts once, and the stray gets its date back."""
    days = ["2025-01-27", "2025-01-28", "2025-01-29", "2025-01-30"] * 5  # one could be a slip
    resumed = lines(
        *(("jam", str(user), 1, day) for user, day in zip(range(10, 30), days, strict=True))
    )
    shrink_pieces(monkeypatch, 500)
    latest = trainer.update(updated, pd.concat([log, resumed]), tmp_path / "model", memory="1G")
    added = {(str(user), "jam"): 1 for user in range(10, 30)}
    assert quantities(latest) == quantities(updated) | added
    assert now(latest) == pd.Timestamp("2025-01-31")
    assert described(latest)["blend"]["horizon"] < 15  # the pause of a year is no part of it
