"""Streaming, which no command's output shows, and so is tested on the writer itself."""

import argparse
import json

import numpy as np
import pytest

from trainer.cli import records

AS_JSON = argparse.Namespace(json=True)
KEYS = ['say "hi"', "two\n]", "[", "Björk", ""]
SCORES = [0.5, None, -2.0, None, 2.0**70]


@pytest.mark.parametrize("sizes", [[], [0], [1], [5, 0, 2]])
def test_streamed_json_is_that_of_the_whole_list(sizes, capsys, monkeypatch):
    monkeypatch.setattr(records, "_LINES_AT_ONCE", 2)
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
