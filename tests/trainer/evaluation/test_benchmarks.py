"""Benchmark files as their publishers lay them out."""

import gzip
import importlib.util

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trainer import InputError
from trainer.evaluation import evaluate

WORDS = ["old", "new", "nan", "café", "sun", "moon"]
COSINES = np.array([0.1, 0.9, 0.7])
RATINGS = [1.5, 9, 4]
PAIRS = {
    "tabs": "old\tnew\t1.5\nnan\tcafé\t9\nsun\tmoon\t4\n",
    "spaces": "old new 1.500000\nnan  café 9.000000\nsun moon 4.000000",
    "windows": "\ufeffold\tnew\t1.5\r\n\r\nnan\tcafé\t9\r\nsun\tmoon\t4\r\n",
    "old mac": "old\tnew\t1.5\rnan\tcafé\t9\rsun\tmoon\t4\r",
    "comments": "# A set, v2\n# Word 1\tWord 2\tHuman\nold\tnew\t1.5\nnan\tcafé\t9\nsun\tmoon\t4",
    "csv": 'Word 1,Word 2,Human (mean)\n"old","new",1.5\n,,\nnan, café ,9\nsun,moon,4\n',
    "semicolons": "sep=;\nMy pairs;;\n\nw1;w2;score\nold;new;1,5\nnan;café;9\nsun;moon;4\n",
    "simlex": "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\tSD(SimLex)\n"
    "old\tnew\tA\t1.5\t2.7\t1\t0.4\nnan\tcafé\tN\t9\t1.7\t0\t0.6\nsun\tmoon\tN\t4\t5\t1\t0.9\n",
    "raters": "old\tnew\t1.5\t7\t7\t6\nnan\tcafé\t9\t10\t9\nsun\tmoon\t4\t2\t6\n",
    "mean last": "a,b,rater1,rater2,mean\nold,new,1,2,1.5\nnan,café,8,10,9\nsun,moon,7,1,4\n",
    "scws": '1\told\ta\tnew\ta\t" an <b> old\ta new one\t1.5\t1\n'
    '2\tnan\tn\tcafé\tn\tmy nan\t" a café\t9\t8\n'
    "3\tsun\tn\tmoon\tn\tthe sun is up\tthe moon is down\t4\t7\n",
    "lemmas": "old-j new-j 1.5\nnan-n café-n 9\nsun-n moon-n 4\n",
    "scale in heading": "Word 1,Word 2,Rating (0-10)\nold,new,1.5\nnan,café,9\nsun,moon,4\n",
    "backwards": "sd,SimLex999,POS,word2,word1\n"
    "0.4,1.5,A,new,old\n0.6,9,N,café,nan\n0.9,4,N,moon,sun\n",
    "index": ",word1,word2,similarity\n0,old,new,1.5\n1,nan,café,9\n2,sun,moon,4\n",
}
QUESTIONS = {
    "google": ": one\na1 b1 c1 d1\n: two words\nx y z w\n",
    "spreadsheet": "\ufeff: one,,,\r\na1,b1,c1,d1\r\n,,,\r\n: two words,,,\r\nx,y,z,w\r\n",
    "named": "note,word4,word3,word2,word1\n: one\nok,d1,c1,b1,a1\n: two words\n,w,z,y,x\n",
    "title": "My own four analogies\n: one\na1 b1 c1 d1\n: two words\nx y z w",
}


def pairs_model():
    """Each two of `WORDS` have their one of `COSINES`."""
    vectors = np.tile([1.0, 0.0], (len(WORDS), 1))
    vectors[1::2] = np.stack([COSINES, np.sqrt(1 - COSINES**2)], axis=1)
    return WORDS, vectors


def analogies_model(*questions):
    """It answers these questions rightly, and wrongly if they are read backwards."""
    words, vectors = [], []
    axes = np.eye(3 * len(questions)).reshape(len(questions), 3, -1)
    for question, (a, b, c) in zip(questions, axes, strict=True):
        answer = (b - a + c) / np.sqrt(3)
        words += [*question, f"decoy of {question[0]}"]
        vectors += [a, b, c, answer, c - answer + b]
    return words, np.array(vectors)


def score(tmp_path, content, model=None, **options):
    path = tmp_path / "set.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return evaluate(model or pairs_model(), path, resamples=0, **options)["set"]


def assert_scored_the_pairs(result):
    assert (result.task, result.covered, result.total) == ("similarity", 3, 3)
    assert result.pearson == pytest.approx(stats.pearsonr(COSINES, RATINGS).statistic, abs=1e-6)


@pytest.mark.parametrize("layout", PAIRS)
def test_every_layout_gives_the_same_pairs(tmp_path, layout):
    assert_scored_the_pairs(score(tmp_path, PAIRS[layout]))


@pytest.mark.parametrize("layout", QUESTIONS)
def test_every_layout_gives_the_same_questions(tmp_path, layout):
    model = analogies_model(["a1", "b1", "c1", "d1"], ["x", "y", "z", "w"])
    result = score(tmp_path, QUESTIONS[layout], model)
    assert (result.score, result.covered, result.total) == (1, 2, 2)
    sizes = {name: section.total for name, section in result.sections.items()}
    assert sizes == {"one": 1, "two words": 1}


def test_questions_need_no_sections(tmp_path):
    content = "word1\tword2\tword3\ttarget\r\ncity\tcity's\tbank\tbank's\r\n"
    result = score(tmp_path, content, analogies_model(["city", "city's", "bank", "bank's"]))
    assert (result.score, result.covered, result.total) == (1, 1, 1)
    assert not any(result.sections)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a benchmark"),
        ("Some prose that is no benchmark at all.\n", "not a benchmark"),
        ("a b 1\nc d 2\n\ne f n/a\n", "line 4: there is no score"),
        ("old new n/a\nc d 2\ne f 3\n", "line 1: there is no score"),
        ("word1,word2,score\nold,new,\nc,d,2\ne,f,3\n", "line 2: there is no score"),
        ("old,new,about 7\nc,d,2\ne,f,3\n", "line 1: there is no score"),
        ("old,new,1\nc,d,2\nTotal,,3\n", "line 3: a word is missing"),
        ('"old\nage",new,1\nc,d,2\ne,f,3\n', "line 1"),
        ("word1,word2,word3,word4\n", "no whole question"),
        ("e,f,g,h\ni,j,,l\n", "line 2: an analogy needs 4 words, not 3"),
        (": s\na b c d\na b c\ne f g h\n", "line 3: an analogy needs 4 words"),
        ("café b 1".encode("cp1252"), "--encoding"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, content)


def test_another_encoding_can_be_named(tmp_path):
    assert_scored_the_pairs(score(tmp_path, PAIRS["tabs"].encode("utf-16"), encoding="utf-16"))


def test_a_huge_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.evaluation.words.benchmark_files.MAX_BYTES", 10)
    with pytest.raises(InputError, match="too large"):
        score(tmp_path, PAIRS["tabs"])


def test_a_folder_gives_its_benchmarks_by_name(tmp_path):
    (tmp_path / "men.txt.gz").write_bytes(gzip.compress(PAIRS["spaces"].encode()))
    for name in ("ws.csv", "ws.tab", "README", ".DS_Store"):
        (tmp_path / name).write_text(PAIRS["csv"])
    names = ["men", str(tmp_path / "ws.csv"), str(tmp_path / "ws.tab")]
    assert list(evaluate(pairs_model(), tmp_path, resamples=0)) == names


def test_without_gensim_it_says_what_to_pass(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="Name benchmark files"):
        evaluate(pairs_model())


def test_workbooks_parquet_and_json_lines_give_the_same_pairs(tmp_path):
    frame = pd.DataFrame({"score": RATINGS, "word1": WORDS[::2], "word2": WORDS[1::2]})
    frame.to_excel(tmp_path / "a.xlsx", startrow=2)
    frame.to_parquet(tmp_path / "b.parquet")
    frame.to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    report = evaluate(pairs_model(), tmp_path, resamples=0)
    assert list(report) == ["a", "b", "c"]
    for result in report.values():
        assert_scored_the_pairs(result)
