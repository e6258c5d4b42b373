"""Sequences keep their order and their repeats, also when new ones are joined to them."""

import pandas as pd
import pytest

import trainer
from tests.trainer.counting.logs import quantities, steps_of
from trainer import InputError
from trainer.counting.tables.collecting import collect
from trainer.counting.tables.joining import joined
from trainer.counting.tables.pieces import Space
from trainer.counting.tables.storing import counts_of
from trainer.reading.tables.opening import open_table

pytestmark = pytest.mark.quick

STEPS = {"ann": ["i3", "i1", "i1", "i2"], "bob": ["i2", "i3"]}
OLD = [[f"u{row}", *(f"i{(row + step**2) % 9}" for step in range(4))] for row in range(8)]


@pytest.mark.parametrize(
    "text",
    [
        "ann i3 i1 i1 i2\nbob i2 i3\n",
        "ann,i3,i1\nbob,i2,i3\nann,i1,i2\n",
        "ann\ti3 i1\nbob\ti2 i3\nann\ti1 i2\n",
        "ann\ti3,i1,i1\nann\ti2\nbob\ti2,i3\n",
        'user,sequence\nann,"i3,i1,i1,i2"\nbob,"i2,i3"\n',
        "user_id,item_id\nann,i3\nbob,i2\nann,i1\nann,i1\nbob,i3\nann,i2\n",
        "user,history\nann,\"['i3', 'i1', 'i1', 'i2']\"\nbob,\"['i2', 'i3']\"\n",
    ],
)
def test_any_layout_gives_the_same_steps(tmp_path, text):
    (tmp_path / "steps.csv").write_text(text)
    counts = trainer.count_table(tmp_path / "steps.csv", input="sequences")
    assert steps_of(counts) == STEPS
    assert quantities(counts)["ann", "i1"] == 2


def test_lists_and_frames_are_sequences_too():
    frame = pd.DataFrame({"user": STEPS.keys(), "items": STEPS.values()})
    for source in (frame, frame.explode("items"), [[row, *STEPS[row]] for row in STEPS]):
        assert steps_of(trainer.count_table(source, input="sequences")) == STEPS


def test_words_that_may_be_one_column_are_not_guessed(tmp_path):
    path = tmp_path / "steps.txt"
    path.write_text("ann\tgreen tea\nann\tred wine\nann\tgreen tea\nann\tred wine\n")
    assert steps_of(trainer.count_table(path, input="sequences"))["ann"][1] == "red wine"
    path.write_text("ann\tgreen tea\nann\tred wine\n")
    with pytest.raises(InputError, match="'green tea' may be one column or several"):
        trainer.count_table(path, input="sequences")


@pytest.mark.parametrize("header", ["user,item,timestamp", "user,sequence,note", "sequence,user"])
def test_other_columns_do_not_pass_for_events(tmp_path, header):
    cells = {"user": "ann", "item": "i1", "sequence": "i1", "timestamp": "17", "note": "new"}
    names = header.split(",")
    path = tmp_path / "steps.csv"
    path.write_text(f"{header}\n{','.join(map(cells.get, names))}\n")
    for source in (path, pd.read_csv(path)):
        with pytest.raises(InputError, match="Pick the sequences with --columns"):
            trainer.count_table(source, input="sequences")
    columns = "user,item" if "item" in names else "user,sequence"
    assert steps_of(trainer.count_table(path, input="sequences", columns=columns)) == {
        "ann": ["i1"]
    }


def after_update(new, overlap=None):
    old, new = (collect(open_table(x, input="sequences"), False, Space()) for x in (OLD, new))
    config = trainer.count_table(OLD, input="sequences").config
    return steps_of(counts_of(joined(old, new, overlap), config))


def test_new_sequences_go_on_whether_or_not_they_restate_the_old():
    wanted = {row: [*items, "i0", "new"] for row, *items in OLD}
    assert after_update([[row, "i0", "new"] for row in wanted]) == wanted
    assert after_update([[row, *items] for row, items in wanted.items()]) == wanted


def test_one_restated_sequence_is_asked_about():
    row, *items = again = [*OLD[0], "i0"]
    with pytest.raises(InputError, match=r"1 of 1 new sequences .* --no-overlap"):
        after_update([again])
    assert after_update([again], overlap=True)[row] == items
    assert after_update([again], overlap=False)[row] == OLD[0][1:] + items
