"""`lambert evaluate --next`, against brute force."""

import collections
import dataclasses
import itertools
import re

import numpy as np
import pytest

import trainer
from tests.trainer import journeys
from tests.trainer.command import lambert, refusal
from tests.trainer.recommend.answers import keys
from trainer.counting.history import of_lines
from trainer.model.record import Withheld


def figures(lists, wanted, top=10):
    ranks = np.array([[*x[:top], y].index(y) + 1 for x, y in zip(lists, wanted, strict=True)])
    is_hit = [y in x[:top] for x, y in zip(lists, wanted, strict=True)]
    ndcg = np.mean(is_hit / np.log2(ranks + 1))
    return {"events": len(wanted), f"ndcg@{top}": ndcg, f"hit_rate@{top}": np.mean(is_hit)}


def with_history(model, rows, columns, times=None):
    """A test of the last events learns from the history alone, so no training is needed."""
    record = dataclasses.replace(model.record, history=of_lines(rows, columns, 1, times))
    return model.with_parts(record)


def with_sequences(model, sequences):
    rows = np.repeat(np.arange(len(sequences)), [*map(len, sequences)])
    return with_history(model, rows, np.concatenate(sequences))


def test_the_last_events_score_as_with_a_model_that_never_saw_them(of_sequences):
    random = np.random.default_rng(0)
    by_row = {row: journeys.sequences()[row] for row in of_sequences.rows.keys}
    wanted = [journeys.walk(random, items[-1], 2)[-1] for items in by_row.values()]
    longer = [[*items, last] for items, last in zip(by_row.values(), wanted, strict=True)]
    model = with_sequences(of_sequences, [*map(of_sequences.columns.find, longer)])
    lists = [keys(of_sequences.recommend(row)) for row in by_row]
    assert model.evaluate(top=5) == pytest.approx(figures(lists, wanted, top=5))


def test_the_baselines_against_brute_force(of_sequences):
    sequences = list(journeys.sequences().values())
    sizes = collections.Counter(item for items in sequences for item in items[:-1])
    steps = collections.Counter(x for s in sequences for x in itertools.pairwise(s[:-1]))
    lines = of_sequences.evaluate(baselines=True)["baselines"]

    def ndcg(name, score):
        gains = []
        for *past, wanted in sequences:
            left_out = {"past": past, "last": past[-1:], "nothing": []}
            items = set(sizes) - set(left_out[lines[name]["settings"]["without"]])
            scores = sorted((score(past[-1], item) for item in items), reverse=True)
            ranks = [at + 1 for at, x in enumerate(scores) if x == score(past[-1], wanted)]
            gains.append(np.mean([(rank <= 10) / np.log2(rank + 1) for rank in ranks]))
        return pytest.approx(np.mean(gains), abs=1e-6)

    assert lines["popular"]["ndcg@10"] == ndcg("popular", lambda _, item: sizes[item])
    damping = lines["Markov chain"]["settings"]["damping"]
    assert lines["Markov chain"]["ndcg@10"] == ndcg(
        "Markov chain", lambda x, y: (steps[x, y] * (sizes[y] + 1) ** -damping, sizes[y])
    )
    assert lines["model"]["ndcg@10"] > lines["Markov chain"]["ndcg@10"]
    assert lines["Markov chain"]["ndcg@10"] > lines["item neighbours"]["ndcg@10"] > 0.3


@pytest.mark.parametrize("is_dated", [False, True])
def test_random_sequences_score_chance(of_sequences, is_dated):
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(1500), 3)
    times = 1e9 + 86400 * random.integers(50, size=len(rows)) if is_dated else None
    model = with_history(of_sequences, rows, random.integers(60, size=len(rows)), times)
    assert model.evaluate(next=True)["hit_rate@10"] == pytest.approx(10 / 60, abs=0.025)


def test_a_last_item_that_no_one_else_has_is_missed(of_sequences):
    model = with_sequences(of_sequences, [[0, 1, 2 + row] for row in range(50)])
    assert model.evaluate()["hit_rate@10"] == 0


def test_a_tested_log_is_judged_on_each_later_event(of_log):
    """The first visit after the cut is one that `recommend` can be asked about."""
    later = journeys.log().query("when >= @journeys.CUT")
    assert of_log.evaluate(next=True)["events"] == len(later)
    reading = {"columns": "customer,item", "time": "when", "session": "visit"}
    assert of_log.evaluate(journeys.log(), next=True, **reading) == of_log.evaluate(next=True)

    firsts = later[later["when"] == later.groupby("customer")["when"].transform("min")]
    lists, wanted = [], []
    for customer, items in firsts.groupby("customer")["item"].agg(list).items():
        wanted += items
        baskets = [items[:length] for length in range(len(items))]
        lists += [keys(of_log.recommend(customer, basket=x, next=True)) for x in baskets]
    assert of_log.evaluate(firsts, next=True, **reading) == pytest.approx(figures(lists, wanted))


def test_a_test_table_of_sequences_may_hold_their_ends_or_the_whole(of_sequences, tmp_path):
    stored = dict(list(journeys.sequences().items())[:40])
    ends = {row: ["i1", "i22" if at % 2 else "unknown"] for at, row in enumerate(stored)}
    lists = [keys(of_sequences.recommend(row, basket=["i1"])) for row in stored]
    expected = figures(lists, [items[-1] for items in ends.values()])
    for table in (ends, {row: stored[row] + ends[row] for row in stored}):
        path = journeys.write_sequences(tmp_path / "test.txt", table)
        assert of_sequences.evaluate(path) == pytest.approx(expected)

    for table in (stored, {row: items[-1:] for row, items in stored.items()}):
        path = journeys.write_sequences(tmp_path / "old.txt", table)
        with pytest.raises(trainer.InputError, match="was trained on the test's sequences"):
            of_sequences.evaluate(path)


def test_the_command_prints_four_places_and_no_coverage(of_sequences):
    printed = lambert("evaluate", of_sequences.path, "--next", "--baselines").out
    ndcg = of_sequences.evaluate()["ndcg@10"]
    assert re.search(rf"ndcg@10 +{ndcg:.4f}\n", printed)
    assert re.search(r"Markov chain +0\.\d{4} \[", printed)
    assert "cover" not in printed
    (result,) = lambert("evaluate", of_sequences.path, "--json").json().values()
    assert result["test"]["ndcg@10"] == ndcg
    assert "--repeats does not apply" in refusal("evaluate", of_sequences.path, "--repeats")


def test_counts_of_one_have_no_coverage(of_log):
    assert (of_log.part(Withheld).events["value"] == 1).all()
    later = journeys.log().query("when >= @journeys.CUT").drop_duplicates(["customer", "item"])
    metrics = of_log.evaluate(later, columns="customer,item", time="when", by_size=True)
    assert metrics.keys() == {"cells", "known_cells", "ndcg@10", "recall@10", "coverage_by_size"}
    assert metrics["coverage_by_size"] == []
