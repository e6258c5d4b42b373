import gzip
import importlib.util

import pandas as pd
import pytest

from trainer.errors import InputError
from trainer.evaluation.words import benchmarks
from trainer.evaluation.words.benchmarks import read_benchmark, read_benchmarks

PAIRS = {
    "tabs": "old\tnew\t1.5\nnan\tcafé\t9\n",
    "spaces": "old new 1.500000\nnan  café 9.000000",
    "windows": "\ufeffold\tnew\t1.5\r\n\r\nnan\tcafé\t9\r\n",
    "old mac": "old\tnew\t1.5\rnan\tcafé\t9\r",
    "comments": "# A set, v2\n# Word 1\tWord 2\tHuman\nold\tnew\t1.5\nnan\tcafé\t9",
    "csv": 'Word 1,Word 2,Human (mean)\n"old","new",1.5\n,,\nnan, café ,9\n',
    "semicolons": "sep=;\nMy pairs;;\n\nw1;w2;score\nold;new;1,5\nnan;café;9\n",
    "simlex": "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\tSD(SimLex)\n"
    "old\tnew\tA\t1.5\t2.7\t1\t0.4\nnan\tcafé\tN\t9\t1.7\t0\t0.6\n",
    "raters": "old\tnew\t1.5\t7\t7\t6\nnan\tcafé\t9\t10\t9\n",
    "mean last": "a,b,rater1,rater2,mean\nold,new,1,2,1.5\nnan,café,8,10,9\n",
    "scws": '1\told\ta\tnew\ta\t" an <b> old\ta new one\t1.5\t1\n'
    '2\tnan\tn\tcafé\tn\tmy nan\t" a café\t9\t8\n',
    "lemmas": "old-j new-j 1.5\nnan-n café-n 9\n",
    "scale in heading": "Word 1,Word 2,Rating (0-10)\nold,new,1.5\nnan,café,9\n",
    "backwards": "sd,SimLex999,POS,word2,word1\n0.4,1.5,A,new,old\n0.6,9,N,café,nan\n",
    "index": ",word1,word2,similarity\n0,old,new,1.5\n1,nan,café,9\n",
}
QUESTIONS = {
    "google": ": one\na1 b1 c1 d1\n: two words\nx y z w\n",
    "spreadsheet": "\ufeff: one,,,\r\na1,b1,c1,d1\r\n,,,\r\n: two words,,,\r\nx,y,z,w\r\n",
    "named": "note,word4,word3,word2,word1\n: one\nok,d1,c1,b1,a1\n: two words\n,w,z,y,x\n",
    "title": "My own four analogies\n: one\na1 b1 c1 d1\n: two words\nx y z w",
}


def read(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "set.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_benchmark(str(path), encoding)


@pytest.mark.parametrize("layout", PAIRS)
def test_every_layout_gives_the_same_pairs(tmp_path, layout):
    pairs = read(tmp_path, PAIRS[layout])
    assert pairs.words == [("old", "new"), ("nan", "café")]
    assert pairs.ratings.tolist() == [1.5, 9]


@pytest.mark.parametrize("layout", QUESTIONS)
def test_every_layout_gives_the_same_questions(tmp_path, layout):
    questions = read(tmp_path, QUESTIONS[layout])
    assert questions.words == [("a1", "b1", "c1", "d1"), ("x", "y", "z", "w")]
    assert questions.sections == ["one", "two words"]


def test_questions_need_no_sections(tmp_path):
    questions = read(tmp_path, "word1\tword2\tword3\ttarget\r\ncity\tcity's\tbank\tbank's\r\n")
    assert (questions.words, questions.sections) == ([("city", "city's", "bank", "bank's")], [""])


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
        read(tmp_path, content)


def test_another_encoding_can_be_named(tmp_path):
    assert read(tmp_path, PAIRS["tabs"].encode("utf-16"), "utf-16").words[1] == ("nan", "café")


def test_a_huge_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmarks, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="too large"):
        read(tmp_path, PAIRS["tabs"])


def test_a_folder_gives_its_benchmarks_by_name(tmp_path):
    (tmp_path / "men.txt.gz").write_bytes(gzip.compress(PAIRS["spaces"].encode()))
    for name in ("ws.csv", "ws.tab", "README", ".DS_Store"):
        (tmp_path / name).write_text(PAIRS["csv"])
    names = ["men", str(tmp_path / "ws.csv"), str(tmp_path / "ws.tab")]
    assert list(read_benchmarks([tmp_path], "utf-8")) == names


def test_without_gensim_it_says_what_to_pass(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="Name benchmark files"):
        read_benchmarks([], "utf-8")


def test_workbooks_parquet_and_json_lines_give_the_same_pairs(tmp_path):
    frame = pd.DataFrame({"score": [1.5, 9], "word1": ["old", "nan"], "word2": ["new", "café"]})
    frame.to_excel(tmp_path / "a.xlsx", startrow=2)
    frame.to_parquet(tmp_path / "b.parquet")
    frame.to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    found = read_benchmarks([tmp_path], "utf-8").values()
    expected = [("old", "new"), ("nan", "café")], [1.5, 9]
    assert [(own.words, own.ratings.tolist()) for own in found] == [expected] * 3
