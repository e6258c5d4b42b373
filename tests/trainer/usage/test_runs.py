"""`change` without `--document`, on speeches whose lines are far from independent."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trainer

TOPICS = [[f"t{topic}w{word}" for word in range(8)] for topic in range(12)]
SUBJECTS = [f"s{number}" for number in range(150)]


@pytest.fixture(scope="module")
def speeches():
    """A speech says each of its subjects thrice, in one topic. That of `mouse` changes."""
    random = np.random.default_rng(0)
    rows = []
    for speech, half in enumerate(random.permutation(120) % 2):
        topics = {word: random.integers(len(TOPICS)) for word in random.choice(SUBJECTS, 50)}
        topics["mouse"] = half if random.random() < 0.7 else random.integers(len(TOPICS))
        for word in random.permutation([*topics] * 3):
            line = " ".join([word, *random.choice(TOPICS[topics[word]], 4)])
            rows.append((speech, half, line))
    return pd.DataFrame(rows, columns=["speech", "half", "text"])


def changes(source, folder, **options):
    model = trainer.train(source, folder / "model", dim=12, preset="fast", **options)
    return pd.DataFrame(model.change(all=True)).dropna(subset="p_value").set_index("word")


def write(table, folder, name_of):
    for (half, speech), lines in table.groupby(["half", "speech"])["text"]:
        path = folder / name_of(half, speech)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(*lines, sep="\n", file=file)
    return folder


def assert_finds_only_the_change(found):
    unchanged = found.loc[SUBJECTS, "p_value"]
    assert 0.005 < (unchanged < 0.05).mean() < 0.1
    assert stats.false_discovery_control(unchanged).min() > 0.05
    assert (found.index[0], found.loc["mouse", "q_value"] < 0.001) == ("mouse", True)


def test_rows_of_a_table(speeches, tmp_path):
    assert_finds_only_the_change(changes(speeches, tmp_path, text_column="text", periods="half"))


@pytest.mark.parametrize("name", ["{}.txt", "{}/{}.txt"], ids=["one file", "a file a speech"])
def test_plain_text(speeches, tmp_path, name):
    folder = write(speeches, tmp_path / "text", name.format)
    found = changes(folder, tmp_path, periods="files", input="text")
    assert_finds_only_the_change(found)
    if "/" in name:
        assert found.loc["mouse", "documents"] == (60, 60)


def test_independent_lines_all_count(speeches, tmp_path):
    halves = np.random.default_rng(1).integers(2, size=len(speeches))
    found = changes(speeches.assign(half=halves), tmp_path, text_column="text", periods="half")
    assert sum(found.loc["mouse", "documents"]) == 3 * 120
    assert found["q_value"].min() > 0.05


def test_a_few_long_speeches_raise_no_false_alarms():
    """Each speech holds several of the longest runs, and keeps each subject to one topic."""
    random = np.random.default_rng(0)
    rows = []
    for half in np.arange(40) % 2:
        topics = random.integers(len(TOPICS), size=len(SUBJECTS))
        for subject in random.integers(len(SUBJECTS), size=400):
            words = random.choice(TOPICS[topics[subject]], 4)
            rows.append((half, " ".join([SUBJECTS[subject], *words])))
    table = pd.DataFrame(rows, columns=["half", "text"])
    counts = trainer.count_text(table, text_column="text", periods="half")
    untrained = trainer.Model.open(trainer.MatrixFactorization(counts, dim=16).factorization())
    p_values = np.array([change.p_value for change in untrained.change(SUBJECTS)])
    assert 0.005 < np.mean(p_values < 0.05) < 0.12
