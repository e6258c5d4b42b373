"""How a line of arguments is read."""

import pytest

from tests.trainer import samples
from tests.trainer.command import lambert, refusal, run


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("MODEL 007 7 --top 2", ["007", "7"]),
        ("MODEL --top 2 007 7", ["007", "7"]),
        ("MODEL 007 --top 2 7", ["007", "7"]),
        ("--top 2 MODEL --explain 7", ["7"]),
        ("MODEL --all --repeats --top 2", samples.USERS),
    ],
)
def test_names_may_stand_before_or_after_the_flags(line, rows):
    words = [samples.table_model() if word == "MODEL" else word for word in line.split()]
    _, *lines = lambert("recommend", "--exact", *words).csv()
    assert [(line[0], line[2]) for line in lines] == [(row, rank) for row in rows for rank in "12"]


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("MODEL --top 2 -- -a", "-a"),
        ("--top 2 -- MODEL --all", "--all"),
        ("MODEL 7 --top 2 -- --", "--"),
        ("MODEL --top 2 -1st", "-1st"),
    ],
)
def test_a_name_may_look_like_a_flag(line, row):
    words = [samples.table_model() if word == "MODEL" else word for word in line.split()]
    assert f"The row '{row}' is not in the model" in refusal("recommend", *words)


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--range", "-1,-10", "not '-1,-10'"),
        ("--skewness", "-2e0", "at least -1, not -2.0"),
        ("--dim", "-3", "at least 1, not -3"),
    ],
)
def test_a_value_may_start_with_a_minus(flag, value, message, tmp_path):
    assert message in refusal("train", "table.csv", "--out", tmp_path / "model", flag, value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "the following arguments are required: INPUT, --out"),
        ("recommend", "the following arguments are required: MODEL"),
        ("similar model king --top -1.5", "argument --top: invalid int value: '-1.5'"),
        ("info model -5x", "unrecognized arguments: -5x"),
    ],
)
def test_a_malformed_line_points_to_the_commands_help(line, message):
    command, *words = line.split()
    result = run(command, *words)
    assert (result.status, result.out) == (2, "")
    assert result.err == f"error: {message}\nSee: lambert {command} --help\n"
