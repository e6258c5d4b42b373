"""A command's many results. Streaming shows in no output, and so is tested on the writer."""

import argparse
import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from tests.trainer import samples
from tests.trainer.command import lambert
from trainer.cli import records

AS_JSON = argparse.Namespace(json=True, out=None, exact=False)
KEYS = ['say "hi"', "two\n]", "[", "Björk", ""]
SCORES = [0.5, None, -2.0, None, 2.0**70]


@pytest.mark.parametrize("sizes", [[], [0], [1], [5, 0, 2]])
def test_streamed_json_is_that_of_the_whole_list(sizes, capsys, monkeypatch):
    monkeypatch.setattr("trainer.store.records._LINES_AT_ONCE", 2)
    scores = np.float32([0.5, np.nan, -2, np.inf, 2**70])
    batches = [[KEYS[:n], np.arange(n), scores[:n]] for n in sizes]
    records.write(["key", "rank", "score"], batches, AS_JSON)
    whole = [{"key": KEYS[i], "rank": i, "score": SCORES[i]} for n in sizes for i in range(n)]
    assert capsys.readouterr().out == json.dumps(whole, indent=2) + "\n"


def test_a_batch_is_printed_before_the_next_is_made(capsys):
    printed = []

    def batches():
        for key in ("first", "second"):
            yield [[key]]
            printed.append(key in capsys.readouterr().out)

    records.write(["key"], batches(), AS_JSON)
    assert printed == [True, True]


FORMULAS = ["=1+1", "+44", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1", "-inf", "'=1+2"]
HARMLESS = ["-5", "-1.5e3", "a=b", "'tis", "a;=1"]


@pytest.fixture(scope="module")
def model():
    """Its first row has no cells, and its columns are named as they are keyed."""
    factors = samples.table_factors()
    keys = [*FORMULAS, *HARMLESS, *samples.ITEMS][: len(samples.ITEMS)]
    columns = dataclasses.replace(factors.columns, keys=keys, names=keys)
    return samples.saved(dataclasses.replace(factors, columns=columns))


@pytest.mark.parametrize("flags", [(), ("--spreadsheet",)])
def test_no_text_in_a_csv_is_a_formula_and_negative_numbers_stay_numbers(model, flags):
    result = lambert("recommend", model, "007", "--top", 30, *flags)
    _, columns, _, scores, names = zip(*result.csv()[1:], strict=True)
    assert {*("'" + text for text in FORMULAS), *HARMLESS} <= set(columns) == set(names)
    assert min(map(float, scores)) < 0
    assert ',"a;=1",' in result.out


def test_exact_gives_the_text_as_it_is(model):
    lines = lambert("recommend", model, "007", "--top", 30, "--exact").csv()
    assert {*FORMULAS, *HARMLESS} <= {line[1] for line in lines}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("all.parquet", pd.read_parquet),
        ("all.json", lambda path: pd.read_json(path, dtype=False)),
        ("all.JSONL.gz", lambda path: pd.read_json(path, dtype=False, lines=True)),
        ("all.tsv", lambda path: pd.read_csv(path, sep="\t", keep_default_na=False)),
        ("all.dat", lambda path: pd.read_csv(path, keep_default_na=False)),
    ],
)
def test_a_file_has_the_format_of_its_name(model, tmp_path, name, read):
    recommend = "recommend", model, "--all"
    flags = ["--exact"] if name.endswith((".tsv", ".dat")) else []
    lambert(*recommend, *flags, "--out", tmp_path / name)
    expected = pd.DataFrame(lambert(*recommend, "--json").json())
    pd.testing.assert_frame_equal(read(tmp_path / name), expected, check_dtype=False)


def test_our_own_commands_find_the_keys_of_a_csv_that_we_wrote(model, tmp_path):
    lambert("recommend", model, "007", "=1+1", "--top", 30, "--out", lists := tmp_path / "a.csv")
    predicted = lambert("predict", model, lists, "--columns", "row,column", "--keep-spaces")
    assert all(line[2] for line in predicted.csv())
    (tmp_path / "exclude.txt").write_text("'=1+1\n")
    kept = lambert("recommend", model, "007", "--top", 30, "--exclude", tmp_path / "exclude.txt")
    assert len(kept.csv()) == 1 + 29
    assert "'=1+1" not in [line[1] for line in kept.csv()]
