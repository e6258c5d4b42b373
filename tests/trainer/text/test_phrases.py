"""Finding phrases, counting with them, and adding new text to stored counts."""

import collections

import numpy as np
import pytest

import trainer
from tests.trainer.counting.test_text import as_dict, brute_force
from trainer.config import Config
from trainer.counting.sources import count_any_text
from trainer.counting.text import earlier, matrix, words
from trainer.text import runs

PLANTED = ["new york", "new york city", "world war", "world war ii", "rio de la plata"]


def planted_lines(seed=0, count=400, planted=PLANTED):
    """Random words, some of them too rare to keep, and the planted phrases among them."""
    random = np.random.default_rng(seed)
    pool = [*(f"w{n}" for n in range(40)), "the", "the", "the", "of", "of", "city", *planted]
    lines = [" ".join(random.choice(pool, random.integers(14))) for _ in range(count)]
    return [line.replace("w0", f"rare{seed}x{n}").split() for n, line in enumerate(lines)]


def with_phrases(lines, keys, window):
    """Any two keys that do not overlap count by the kept words between them."""
    pairs, frequencies = collections.Counter(), collections.Counter()
    for line in lines:
        spans = [
            (start, end, key)
            for start in range(len(line))
            for end in range(start + 1, min(start + 4, len(line)) + 1)
            if (key := " ".join(line[start:end])) in keys
        ]
        for _, end, one in spans:
            frequencies[one] += 1
            for start, _, other in spans:
                distance = 1 + sum(word in keys for word in line[end:start])
                if start >= end and distance <= window:
                    pairs[one, other] += 1 / distance
                    pairs[other, one] += 1 / distance
    return dict(pairs), dict(frequencies)


def frequencies_of(counts):
    return dict(zip(counts.rows.keys, counts.rows.frequencies, strict=True))


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize("task_tokens", [200, 10**6], ids=["spilled", "in memory"])
def test_planted_phrases_are_found_and_counted_exactly(monkeypatch, window, task_tokens):
    monkeypatch.setattr(words, "PIECE_TOKENS", 100)
    monkeypatch.setattr(matrix, "_MOST_TOKENS_A_TASK", task_tokens)
    monkeypatch.setattr(runs, "_TOKENS_A_REDUCE", 500)
    lines = planted_lines()
    counts = trainer.count_tokens(lines, phrases=True, window=window)
    assert {key for key in counts.rows.keys if " " in key} == set(PLANTED)
    pairs, frequencies = with_phrases(lines, set(counts.rows.keys), window)
    assert as_dict(counts) == pytest.approx(pairs)
    assert frequencies_of(counts) == frequencies
    of_words = {pair: x for pair, x in as_dict(counts).items() if " " not in "".join(pair)}
    assert of_words == pytest.approx(brute_force(lines, window, min_count=5))


def test_a_line_that_is_cut_between_tasks_loses_no_pair(monkeypatch):
    monkeypatch.setattr(words, "PIECE_TOKENS", 12)
    monkeypatch.setattr(matrix, "_MOST_TOKENS_A_TASK", 12)
    random = np.random.default_rng(0)
    line = [word for n in random.integers(30, size=40) for word in ("new", "york", f"w{n}")]
    counts = trainer.count_tokens([line], phrases=True, min_count=1, window=5)
    assert "new york" in counts.rows.keys
    assert as_dict(counts) == pytest.approx(with_phrases([line], set(counts.rows.keys), 5)[0])


def test_text_without_collocations_gets_none(corpus, text_counts, caplog):
    assert as_dict(trainer.count_text(corpus, window=5, phrases=True)) == as_dict(text_counts)
    assert "No words stand together" in caplog.text


def test_a_phrase_under_max_vocab_keeps_its_words():
    keys = trainer.count_tokens(planted_lines(), phrases=True, max_vocab=10).rows.keys
    assert len(keys) == 10
    assert "new york" in keys
    assert all(word in keys for key in keys for word in key.split())


def test_subsampling_thins_a_phrase_as_it_does_a_word_of_its_frequency():
    lines = planted_lines(count=4000, planted=["hong kong", "solo"])
    counts = trainer.count_tokens(lines, phrases=True, subsample=0.004, window=2)
    sums = dict(zip(counts.rows.keys, counts.marginals[0].sums, strict=True))
    rates = {key: sums[key] / frequencies_of(counts)[key] for key in ("hong kong", "solo")}
    assert rates["hong kong"] == pytest.approx(rates["solo"], rel=0.2)
    assert rates["solo"] < 2  # of 3 with every word kept


@pytest.mark.parametrize("with_them", [False, True], ids=["words", "phrases"])
def test_new_text_is_added_to_stored_counts(monkeypatch, with_them):
    monkeypatch.setattr(matrix, "SHARD_CELLS", 150)
    monkeypatch.setattr(earlier, "_SHARDS_A_SPILL", 2)
    options = {"window": 3, "phrases": with_them}
    old = planted_lines()
    new = [*planted_lines(1, planted=["hong kong", "w7", "w7"]), ["a", "world", "war"]]
    before = trainer.count_tokens(old, **options)
    # The sum that `trainer.update` makes, without the training after it.
    total = count_any_text(new, None, Config(options), earlier=before)

    added = {"hong", "kong", "hong kong"} if with_them else {"hong", "kong"}
    assert set(total.rows.keys) == set(before.rows.keys) | added
    pairs, frequencies = with_phrases(old + new, set(total.rows.keys), 3)
    assert as_dict(total) == pytest.approx(pairs)
    assert frequencies_of(total) == frequencies
    assert list(total.rows.frequencies) == sorted(total.rows.frequencies, reverse=True)
