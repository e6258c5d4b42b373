"""A test table that overlaps the training gives the figures of its new part alone."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert
from trainer.model.record import Record

pytestmark = pytest.mark.quick


def renamed(factors):
    """With plain keys."""
    users = samples.side([f"u{row}" for row in range(factors.shape[0])], 3)
    items = samples.side([f"i{column}" for column in range(factors.shape[1])], 4)
    return dataclasses.replace(factors, rows=users, columns=items)


def with_values(factors):
    """The model, its training table, and a table of a third of the other cells."""
    random = np.random.default_rng(0)
    cells = factors.filled_cells()
    values = random.integers(1, 9, factors.shape).astype(float)
    is_trained = np.zeros(factors.shape, bool)
    is_trained[cells["row"], cells["column"]] = True

    def table(is_kept):
        rows, columns = np.nonzero(is_kept)
        keys = {"user": [f"u{row}" for row in rows], "item": [f"i{at}" for at in columns]}
        return pd.DataFrame(keys | {"value": values[is_kept]})

    model = trainer.Model.open(renamed(factors).with_parts(Record(values[is_trained])))
    return model, table(is_trained), table(~is_trained & (random.random(factors.shape) < 0.3))


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(
    ("factors", "options"),
    [(samples.table_factors, {"baselines": True}), (samples.real_factors, {})],
    ids=["counts", "real"],
)
def test_the_training_cells_are_left_out(factors, options, repeats, caplog):
    model, training, new = with_values(factors())
    expected = model.evaluate(new, repeats=repeats, **options)
    assert expected["cells"] == len(new)
    assert not caplog.text

    mixed = pd.concat([training[::2], new])
    assert model.evaluate(mixed, repeats=repeats, **options) == expected
    assert f"overlap: {len(training[::2])} of the test's {len(mixed)} lines" in caplog.text
    with pytest.raises(trainer.InputError, match="Nothing is left to test on"):
        model.evaluate(training, repeats=repeats)


def test_repeats_count_and_running_totals_are_reduced_to_them():
    model, training, new = with_values(samples.table_factors())
    later = pd.concat([training[::3].assign(value=2.0), new])
    expected = model.evaluate(later, repeats=True)
    assert expected["cells"] == len(later)
    totals = pd.concat([training, later]).groupby(["user", "item"], as_index=False).sum()
    assert model.evaluate(totals, repeats=True) == pytest.approx(expected)


def test_models_side_by_side_get_the_same_test(tmp_path):
    _, training, new = with_values(samples.table_factors())
    nothing_seen = np.zeros(len(samples.USERS) + 1, np.int64), np.zeros(0, np.int32)
    trained = renamed(samples.table_factors())
    models = map(samples.saved, (dataclasses.replace(trained, seen=nothing_seen), trained))
    pd.concat([training, new]).to_csv(tmp_path / "test.csv", index=False)
    printed = lambert("evaluate", *models, tmp_path / "test.csv", "--json")
    assert [result["test"]["cells"] for result in printed.json().values()] == [len(new)] * 2
    assert "Left out the overlap" in printed.err
