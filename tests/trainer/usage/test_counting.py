"""Periods and documents as they are read, and each period's counts against brute force."""

import collections
import datetime
import tempfile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer import drift
from tests.trainer.command import lambert
from tests.trainer.samples import text_factors
from trainer.reading.text import streaming as reader

LINE = "one two three"


def count(labels, **options):
    frame = pd.DataFrame({"when": labels, "text": LINE})
    return trainer.count_text(frame, text_column="text", periods="when", min_count=1, **options)


class Line(NamedTuple):
    words: list
    document: object
    period: int


def options_of(counts):
    with tempfile.TemporaryDirectory() as folder:
        counts.save(folder)
        return lambert("info", folder, "--json").json()["options"]


def lines_of(counts):
    """Each line with words, from the files that docs/formats.md describes."""
    with tempfile.TemporaryDirectory() as folder:
        counts.save(folder)
        tokens = np.load(f"{folder}/tokens.npy")
        documents = np.load(f"{folder}/documents.npy")
        periods = np.load(f"{folder}/periods.npy")
    lines = np.split(tokens, np.flatnonzero(tokens < 0))[1:-1]
    return [
        Line([counts.rows.keys[token] for token in line[1:]], document, periods[document])
        for line, document in zip(lines, documents, strict=True)
        if len(line) > 1
    ]


@pytest.mark.parametrize("task_tokens", [500, 10**6], ids=["spilled", "in memory"])
def test_each_period_has_the_counts_of_its_own_lines(monkeypatch, task_tokens):
    monkeypatch.setattr(reader, "PIECE_CHARACTERS", 3000)
    monkeypatch.setattr("trainer.counting.text.matrix._MOST_TOKENS_A_TASK", task_tokens)
    table = drift.speeches()[:600].sample(frac=1, random_state=0, ignore_index=True)
    # A cell may be empty, hold several lines, or be longer than a piece.
    table.loc[[0, 7, 9], "text"] = "", "wolf bear\r\n\nlynx rarity otter", "iron zinc tin " * 600
    counts = trainer.count_text(table, window=2, **drift.OPTIONS)
    position = {key: at for at, key in enumerate(counts.rows.keys)}
    lines = []
    for speech, year, cell in table.itertuples(index=False):
        for line in filter(None, cell.splitlines()):
            words = [word for word in line.split() if word in position]
            lines.append(Line(words, speech, (year >= 1900) + (year >= 2000)))
    expected = np.zeros((3, *counts.shape))
    frequencies = collections.Counter()
    for words, _, period in lines:
        frequencies.update((period, word) for word in words)
        for gap in (1, 2):
            for one, other in zip(words, words[gap:], strict=False):
                expected[period, position[one], position[other]] += 1 / gap
    expected = expected + expected.transpose(0, 2, 1)

    for period, part in enumerate(counts.periods):
        np.testing.assert_allclose(part.to_scipy().toarray(), expected[period])
        assert part.rows.frequencies.tolist() == [frequencies[period, key] for key in position]
    np.testing.assert_allclose(counts.to_scipy().toarray(), expected.sum(axis=0))
    found = lines_of(counts)
    assert [(x.words, x.period) for x in found] == [(x.words, x.period) for x in lines]
    assert len({(a.document, b.document) for a, b in zip(found, lines, strict=True)}) == 15
    assert options_of(counts)["period_documents"] == [5, 5, 5]


def test_the_transcript_holds_phrases_as_embed_finds_them():
    table = drift.speeches()[:900].copy()
    for old, new in (("nile", "new york"), ("rhine", "new york city"), ("volga", "city hall")):
        table["text"] = table["text"].str.replace(old, new)
    counts = trainer.count_text(table, phrases=True, subsample=0.01, min_count=1, **drift.OPTIONS)
    side = text_factors(counts.rows.keys).rows
    assert {"new york", "city hall"} < set(side.keys)
    expected = [side.with_phrases(line.split()) for line in table["text"]]
    assert [words for words, _, _ in lines_of(counts)] == expected
    frequencies = sum(period.rows.frequencies for period in counts.periods)
    np.testing.assert_array_equal(frequencies, counts.rows.frequencies)


@pytest.mark.parametrize(
    ("labels", "names", "ordered"),
    [
        ([10, 9, -1.5], ["-1.5", "9", "10"], True),
        ([2001.0, 1999.0], ["1999", "2001"], True),
        (["1 May 2020", "3 April 2020"], ["3 April 2020", "1 May 2020"], True),
        (["2020-Q1", "2019-Q4"], ["2019-Q4", "2020-Q1"], True),
        (["Whig", " Tory ", "Tory", "nan"], ["Whig", "Tory", "nan"], False),
    ],
)
def test_values_are_periods_and_numbers_or_dates_have_an_order(labels, names, ordered):
    counts = count(labels)
    options = options_of(counts)
    assert (options["period_names"], options["period_order"]) == (names, ordered)
    assert [names[line.period] for line in lines_of(counts)] == [
        str(x).strip().removesuffix(".0") for x in labels
    ]


@pytest.mark.parametrize(
    ("labels", "cuts"),
    [
        (["2020", "1999", "2000"], 2000),
        (["2020-01-01", "1999-12-31 23:59", "2000-01-01"], "2000"),
        (["13/01/2020", "02/03/2000", "03/03/2000"], "2000-03-03"),
        (pd.to_datetime(["2020-01-01", "2000-02-29", "2000-03-01"]), [datetime.date(2000, 3, 1)]),
        ([20200101, 20000229, 20000301], "2000-03"),
    ],
)
def test_a_cut_starts_a_period(labels, cuts):
    assert [period for _, _, period in lines_of(count(labels, cuts=cuts))] == [1, 0, 1]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, 1], {}, "holds only '1', so there is only one period"),
        ([1, 9], {"cuts": "3,5"}, r"The period 3\.\.5 has no text: 'when' runs from 1 to 9"),
        ([1, 9], {"cuts": "5,3"}, "--cuts must rise"),
        ([1, 9], {"cuts": "soon"}, "--cuts 'soon' is not a number"),
        (
            ["1", "n/a", "9"],
            {"cuts": "5"},
            "row 2: 'n/a' in the column 'when' is not a date or a number",
        ),
        (["2020-01-01", "2020-02-30"], {"cuts": "2020-02"}, "row 2: '2020-02-30' .* is not a date"),
        (["01/02/2020", "03/04/2020"], {"cuts": "2020-03"}, "ambiguous.*--date-order"),
        (["a", None, "b"], {}, "row 2: the column 'when' is empty.*--skip-bad-rows"),
        (range(101), {}, "101 values of 'when'.*--cuts"),
        ([1, 2], {"document": "text"}, "is the text itself"),
        ([1, 2], {"document": "author"}, "has no column 'author'"),
    ],
)
def test_a_bad_column_is_explained(labels, options, message):
    with pytest.raises(trainer.InputError, match=message):
        count(labels, **options)


def test_unlabelled_rows_can_be_skipped_and_split_documents_are_reported(caplog):
    frame = pd.DataFrame({"year": [1, 2, None, 7, 8], "by": list("aabac"), "text": LINE})
    options = {"periods": "year", "cuts": 5, "document": "by", "skip_bad_rows": True}
    counts = trainer.count_text(frame, text_column="text", min_count=1, **options)
    assert [line[1:] for line in lines_of(counts)] == [(0, 0), (0, 0), (1, 1), (2, 1)]
    for warning in ("Left out 1 rows", "such as 'a', lie in several periods", "cannot test '..5'"):
        assert warning in caplog.text


def test_files_and_folders_are_periods(tmp_path):
    for name, content in {
        "9/a.txt": f"{LINE}\n" * 2,
        "9/b.txt": LINE,
        "10.txt": f"{LINE}\r\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    options = {"periods": "files", "min_count": 1}
    by_line = options_of(trainer.count_text([tmp_path / "10.txt", tmp_path / "9"], **options))
    assert (by_line["period_names"], by_line["period_documents"]) == (["10", "9"], [1, 3])
    by_file = options_of(trainer.count_text(tmp_path, document="files", **options))
    assert (by_file["period_names"], by_file["period_documents"]) == (["9", "10"], [2, 1])

    for number in range(3):
        (tmp_path / f"9/{number}.txt").write_text(f"{LINE} {number}\n" * 2)
    assert options_of(trainer.count_text(tmp_path, **options))["period_documents"] == [5, 1]
    (tmp_path / "9/a.txt").write_text(f"{LINE}\n" * 20)  # most of its period
    assert options_of(trainer.count_text(tmp_path, **options))["period_documents"] == [27, 1]

    empty = tmp_path / "empty.txt"
    empty.write_text("\n")
    mistakes = {
        "The period empty has no text": ([tmp_path / "9", empty], options),
        "only one period": (tmp_path / "10.txt", options),
        "given twice": ([empty, empty], options),
        "names a column, but this is read as plain text": (tmp_path, {"periods": "year"}),
        "--cuts divides a column": (tmp_path, options | {"cuts": 1}),
        "--document applies to": (tmp_path, {"document": "files"}),
    }
    for message, (source, given) in mistakes.items():
        with pytest.raises(trainer.InputError, match=message):
            trainer.count_text(source, **given)


def test_tables_are_periods_and_a_saved_copy_has_them(tmp_path):
    for name in ("old", "new"):
        (tmp_path / f"{name}.csv").write_text(f"id;text\n1;{LINE}\n1;{LINE}\n2;{name} {LINE}\n")
    files = [tmp_path / "old.csv", tmp_path / "new.csv"]
    counts = trainer.count_text(
        files, text_column="text", periods="files", document="id", min_count=1
    )
    counts.save(tmp_path / "copy")
    copy = trainer.load_counts(tmp_path / "copy")
    assert [line[1:] for line in lines_of(copy)] == [(0, 0), (0, 0), (1, 0), (2, 1), (2, 1), (3, 1)]
    assert [period.filled for period in copy.periods] == [12, 12]


def test_other_labels_make_other_counts():
    assert count([1, 2, 2]).fingerprint != count([1, 1, 2]).fingerprint


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["Feb 2021", "November 2020", "12/2020"], ["November 2020", "12/2020", "Feb 2021"]),
        (["1990.0", "1800", "1990"], ["1800", "1990.0"]),
        (["3 Jan 21", "3 Jan 45"], ["3 Jan 45", "3 Jan 21"]),
    ],
)
def test_periods_as_people_write_them_have_an_order(labels, names):
    options = options_of(count(labels))
    assert (options["period_names"], options["period_order"]) == (names, True)


def test_old_compact_dates_are_cut():
    counts = count(["17900108", "19450106"], cuts="1900-01-01")
    assert options_of(counts)["period_documents"] == [1, 1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1950", "NA", "1800"], "holds 'NA' among its numbers"),
        (["01/01/05", "01/01/20"], "ambiguous"),
        (["1990", "1990.0"], "only one period"),
    ],
)
def test_periods_that_would_be_misread_are_refused(labels, message):
    with pytest.raises(trainer.InputError, match=message):
        count(labels)
