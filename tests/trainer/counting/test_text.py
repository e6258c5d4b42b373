"""`count_text` and `count_tokens`, against a brute-force count.

Some tests shrink the sizes of pieces, tasks and shards, so that a small text has many of each.
"""

import bz2
import collections
import gzip
import io
import lzma
import threading
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trainer
from tests.trainer.samples import tokenize
from trainer.config import Config
from trainer.counting.sources import count_any_text
from trainer.counting.text import chunks, matrix, pairs, words
from trainer.reading.text import streaming as reading

CLEAN = "the cat sat on the mat\nthe dog sat\ncafé au lait the cat\n"


def brute_force(lines, window=10, weighting="harmonic", min_count=1):
    seen = collections.Counter(word for line in lines for word in line)
    counts = collections.Counter()
    for line in lines:
        kept = [word for word in line if seen[word] >= min_count]
        for i, word in enumerate(kept):
            for j in range(max(0, i - window), i):
                weight = 1 / (i - j) if weighting == "harmonic" else 1
                counts[word, kept[j]] += weight
                counts[kept[j], word] += weight
    return dict(counts)


def as_dict(counts):
    cells, keys = counts.to_scipy().tocoo(), counts.rows.keys
    return {(keys[i], keys[j]): x for i, j, x in zip(*cells.coords, cells.data, strict=True)}


def count(tmp_path, content, name="text.txt", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return trainer.count_text([path], **{"min_count": 1, **options})


@pytest.fixture
def small_pieces(monkeypatch):
    """Many pieces, tasks and shards from a small text."""
    monkeypatch.setattr(reading, "PIECE_CHARACTERS", 40)
    monkeypatch.setattr(words, "PIECE_TOKENS", 7)
    monkeypatch.setattr(matrix, "_MOST_TOKENS_A_TASK", 20)
    monkeypatch.setattr(matrix, "SHARD_CELLS", 100)


@pytest.mark.parametrize("weighting", ["harmonic", "flat"])
@pytest.mark.parametrize("window", [1, 3, 25])
@pytest.mark.parametrize("task_tokens", [20, 1000], ids=["spilled", "in memory"])
@pytest.mark.usefixtures("small_pieces")
@pytest.mark.quick
def test_counts_equal_a_brute_force_count(tmp_path, monkeypatch, window, weighting, task_tokens):
    monkeypatch.setattr(matrix, "_MOST_TOKENS_A_TASK", task_tokens)
    random = np.random.default_rng(window)
    lines = [[f"w{n}" for n in random.zipf(1.3, size) % 90] for size in (0, 1, 300, 5, 40, 2)]
    options = {"window": window, "weighting": weighting, "min_count": 3}
    expected = pytest.approx(brute_force(lines, **options), rel=1e-7)
    counts = count(tmp_path, "\n".join(" ".join(line) for line in lines), **options)
    assert as_dict(counts) == expected
    assert as_dict(trainer.count_tokens(iter(lines), **options)) == expected
    np.testing.assert_allclose(counts.marginals[0].sums, counts.to_scipy().sum(axis=1))
    assert list(counts.rows.frequencies) == sorted(counts.rows.frequencies, reverse=True)


@pytest.mark.usefixtures("small_pieces")
def test_one_long_line_is_counted_across_pieces_that_hold_no_kept_word(tmp_path):
    line = ["a", "b", *(f"rare{n}" for n in range(60)), "b", "a"]
    counts = count(tmp_path, " ".join(line), min_count=2, window=3)
    assert as_dict(counts) == pytest.approx(brute_force([line], 3, min_count=2))


@pytest.mark.usefixtures("small_pieces")
def test_a_corpus_on_one_line_is_read_in_bounded_pieces(tmp_path):
    line = "one\u00a0two three\u3000" * 200
    (tmp_path / "text8").write_text(line, "utf-8")
    pieces = list(reading.text_pieces([tmp_path / "text8"], "utf-8", False))
    assert max(map(len, pieces)) <= 3 * reading.PIECE_CHARACTERS
    assert [word for piece in pieces for word in piece.split()] == line.split()


@pytest.mark.usefixtures("small_pieces")
def test_a_corpus_on_one_line_is_counted_by_all_threads_at_once(tmp_path, monkeypatch):
    together = threading.Barrier(3)
    threads = set()
    count_pairs = pairs.count_pairs

    def after_meeting(*arguments):
        if threading.get_ident() not in threads:
            threads.add(threading.get_ident())
            together.wait(60)
        return count_pairs(*arguments)

    monkeypatch.setattr(pairs, "count_pairs", after_meeting)
    line = ["one", "two", "three"] * 60
    assert as_dict(count(tmp_path, " ".join(line), threads=3)) == pytest.approx(brute_force([line]))
    assert len(threads) == 3


def test_words_stay_apart_when_their_hashes_agree_or_outgrow_their_table(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_FIRST_DISTINCT", 2)
    # Thue and Morse's word and its complement agree in any polynomial hash of 64 bits.
    twins = ["".join(letters[n.bit_count() % 2] for n in range(2048)) for letters in ("ab", "ba")]
    twins = ["samestart" + twin for twin in twins]
    near_twins = ["a" * n + end for n in range(1, 20) for end in ("", "b", "ba")]
    line = [*twins, *near_twins, twins[1], *reversed(near_twins)]
    assert as_dict(count(tmp_path, " ".join(line))) == pytest.approx(brute_force([line]))


@pytest.mark.parametrize("task_tokens", [3000, 10**6], ids=["spilled", "in memory"])
def test_rows_of_thousands_of_columns_equal_a_brute_force_count(monkeypatch, task_tokens):
    monkeypatch.setattr(matrix, "_MOST_TOKENS_A_TASK", task_tokens)
    monkeypatch.setattr(pairs, "_BUFFER_ENTRIES", 100)
    random = np.random.default_rng(0)
    lines = [[f"w{n}" for n in line] for line in random.integers(6000, size=(400, 30))]
    counts = trainer.count_tokens(lines, min_count=1, window=2, weighting="flat", threads=2)
    assert as_dict(counts) == brute_force(lines, window=2, weighting="flat")


def test_a_url_that_cannot_be_opened_is_named():
    with pytest.raises(trainer.InputError, match=r"Cannot open nosuch://a\.txt"):
        trainer.count_text(["nosuch://a.txt"])


@pytest.mark.usefixtures("small_pieces")
def test_threads_do_not_change_the_counts(tmp_path, corpus):
    text = corpus.read_text()[:3000]
    one, five = (count(tmp_path, text, threads=n, subsample=0.01) for n in (1, 5))
    assert one.fingerprint == five.fingerprint


def test_subsampling_thins_a_word_by_the_square_root_of_its_frequency():
    counts = trainer.count_tokens([["a", "b"]] * 40_000, subsample=0.125)
    assert as_dict(counts)["a", "b"] == pytest.approx(40_000 * 0.5 * 0.5, rel=0.03)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.text("aBé'’e\u0301İΣσ\xadﬁ_+9 \t\u00a0\u2003\u200d.कि\x1c", max_size=30),
    st.sampled_from(["words", "whitespace"]),
    st.booleans(),
)
def test_counting_and_lookup_agree_on_what_a_word_is(tmp_path_factory, line, tokenizer, keep_case):
    line = f"x {line} x"
    options = {"tokenizer": tokenizer, "keep_case": keep_case}
    counts = count(tmp_path_factory.mktemp("text"), line, **options)
    assert as_dict(counts) == pytest.approx(
        brute_force([tokenize(line, **options, plain_letters=True)])
    )


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("crlf.txt", CLEAN.replace("\n", "\r\n"), {}),
        ("mac.txt", CLEAN.replace("\n", "\r"), {}),
        ("bom.txt", "\ufeff" + CLEAN, {}),
        ("blank.txt", "\n\n" + CLEAN.replace("\n", "\n \n").rstrip(), {}),
        ("nfd.txt", unicodedata.normalize("NFD", CLEAN), {}),
        ("spaces.txt", CLEAN.replace(" c", "\u00a0c").replace(" s", "\u3000s"), {}),
        ("upper.txt", CLEAN.upper(), {}),
        ("wiki.txt", f'<doc id="1" url="u" title="Cat">\n{CLEAN}</doc>\n', {}),
        ("text.gz", gzip.compress(CLEAN.encode()), {}),
        ("text.bz2", bz2.compress(CLEAN.encode()), {}),
        ("text.xz", lzma.compress(CLEAN.encode()), {}),
        ("star[1]*.txt", CLEAN, {}),
        ("windows.txt", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("notepad.txt", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, name, content, options, tokenizer):
    counts = count(tmp_path, content, name, tokenizer=tokenizer, **options)
    assert as_dict(counts) == pytest.approx(brute_force([x.split() for x in CLEAN.splitlines()]))


def test_a_folder_several_files_and_standard_input_equal_one_file(tmp_path, monkeypatch):
    expected = as_dict(count(tmp_path, CLEAN))
    paths = [tmp_path / "folder" / name for name in ("a", "sub/b.txt", "sub/c.txt")]
    paths[1].parent.mkdir(parents=True)
    for path, line in zip(paths, CLEAN.splitlines(), strict=True):
        path.write_text(line)
    (tmp_path / "folder/.DS_Store").write_bytes(b"\xff\x00")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    for source in (tmp_path / "folder", paths, "-"):
        assert as_dict(trainer.count_text(source, min_count=1)) == expected


def test_combining_marks_stay_in_their_word(tmp_path):
    marked = ["हिन्दी", "น้ำ", "كَتَبَ", "naïve", "don't"]
    assert set(count(tmp_path, ", ".join(marked) + ".").rows.keys) == set(marked)


def test_the_whitespace_tokenizer_reserves_no_word(tmp_path):
    tokens = ["new_york", "c++", "<unk>", "nan", "null", "[UNK]", '"']
    counts = count(tmp_path, " ".join(tokens), tokenizer="whitespace", keep_case=True)
    assert set(counts.rows.keys) == set(tokens)


def test_counts_above_two_to_the_24_are_exact(tmp_path):
    size, window = 400_001, 50
    counts = count(tmp_path, "a " * size, window=window, weighting="flat")
    assert as_dict(counts) == {("a", "a"): 2 * sum(size - d for d in range(1, window + 1))}
    assert as_dict(counts)["a", "a"] > 2**25


def test_max_vocab_keeps_the_most_frequent(tmp_path):
    assert count(tmp_path, CLEAN, max_vocab=3).rows.keys == ["the", "cat", "sat"]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "", {}, "empty"),
        ("a.txt", "... !!!\n", {}, "no words"),
        ("a.txt", CLEAN, {"min_count": 9}, "--min-count 9.*highest count is 4"),
        ("a.txt", "a\nb\n", {}, "No line holds two"),
        ("a.txt", CLEAN.encode("cp1252"), {}, r"a\.txt is not utf-8.*--encoding"),
        ("a.txt", CLEAN[:20].encode("utf-16-le"), {}, "--encoding"),
        ("a.txt", CLEAN, {"encoding": "klingon"}, "unknown"),
        ("a.xz", lzma.compress(CLEAN.encode())[:-9], {}, r"Cannot read .*a\.xz"),
        ("a.gz", CLEAN, {}, r"Cannot read .*a\.gz"),
        ("a.dat", "user\titem\tn\n2\t51\t13\n2\t52\t1.5\n3\t52\t1\n", {}, "--input pairs"),
        ("a.txt", CLEAN, {"window": 0}, "--window must be at least 1"),
        ("a.txt", CLEAN, {"memory": "lots"}, "--memory"),
        ("a.txt", CLEAN, {"columns": "a,b"}, "--columns does not apply"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, name, content, options, message):
    with pytest.raises(trainer.InputError, match=message):
        count(tmp_path, content, name, out=tmp_path / "out", **options)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_numbers_are_words_for_one_who_insists(tmp_path):
    assert count(tmp_path, "1 2\n2 3\n2 1\n", input="text").rows.keys == ["2", "1", "3"]


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        (["a b c"], r"sentences\[0\] is 'a b c'"),
        ([["a", "b"], ["a", 1]], r"sentences\[1\]\[1\] is 1"),
        ([["a", None]], r"sentences\[0\]\[1\] is None"),
        ([["a", np.nan]], r"sentences\[0\]\[1\] is nan"),
        ([["a", "b"], np.nan], r"sentences\[1\] is nan"),
        ([["a", "b"], None], r"sentences\[1\] is None"),
        ([{"text": "a b"}], r"sentences\[0\] is \{'text'"),
        ({"one": ["a", "b"]}, "not a dict"),
    ],
)
def test_tokens_must_be_lists_of_strings(sentences, message):
    with pytest.raises(trainer.InputError, match=message):
        trainer.count_tokens(sentences)


def test_typeset_and_turkish_text_equals_the_plain_text(tmp_path):
    typeset = "ﬁnal infor\xadmation oﬃce\nİstanbul I\u0307zmir is\u2060tanbul ılık"
    plain = [["final", "information", "office"], ["istanbul", "izmir", "istanbul", "ılık"]]
    assert as_dict(count(tmp_path, typeset)) == pytest.approx(brute_force(plain))
    assert "İstanbul" in count(tmp_path, typeset, keep_case=True).rows.keys
    assert {"ﬁnal", "izmir"} < set(count(tmp_path, typeset, tokenizer="whitespace").rows.keys)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet", "t.jsonl", "t.xlsx", "frame"])
def test_a_column_of_text_equals_the_plain_file(tmp_path, name):
    texts = ['The cat, "Tom", sat\non the mat', None, "café au lait " * 30, "NA dog"]
    frame, path = pd.DataFrame({"id": range(4), "body": texts}), tmp_path / name
    {
        "t.csv": lambda: frame.to_csv(path),
        "t.tsv.gz": lambda: frame.to_csv(path, sep="\t"),
        "t.parquet": lambda: frame.to_parquet(path),
        "t.jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "t.xlsx": lambda: frame.to_excel(path),
        "frame": lambda: None,
    }[name]()
    counts = trainer.count_text(frame if name == "frame" else path, text_column="body", min_count=1)
    assert as_dict(counts) == pytest.approx(
        as_dict(count(tmp_path, "\n".join(filter(None, texts))))
    )


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("limits", [{"min_count": 9}, {"min_count": 9, "max_vocab": 6}])
def test_rare_words_that_become_keys_bring_their_pairs_with_each_other(limits):
    texts = [
        [["a", "b", "x", "c", "y", "a"], ["b", "y", "x"], ["a", "b", "c"] * 9, ["once"]] * times
        + [[word] for word in words]
        for times, words in [(2, ["p", "q"]), (1, ["p"]), (2, ["q"])]
    ]
    config = Config({"threads": 2, **limits})
    counts = None
    for text in texts:
        counts = count_any_text(text, None, config, counts)
    expected = brute_force([line for text in texts for line in text], min_count=9)
    assert counts.rows.keys == ["a", "b", "c", "x", "y"]
    assert counts.rows.frequencies[-2:].tolist() == [10, 10]
    of_late_words = {pair: count for pair, count in expected.items() if {"x", "y"} & set(pair)}
    assert {pair: as_dict(counts)[pair] for pair in of_late_words} == pytest.approx(of_late_words)


def test_the_share_of_dropped_tokens_is_said(tmp_path, caplog):
    caplog.set_level("INFO", "trainer")
    count(tmp_path, "a b a b a b c d", min_count=2)
    assert "Read 8 tokens of 4 words. --min-count 2 dropped 2 words, 25.0% of" in caplog.text
