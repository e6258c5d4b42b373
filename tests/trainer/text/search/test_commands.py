"""`lambert index` and `lambert search`, and the folder between them."""

import dataclasses
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert, refusal
from tests.trainer.text.search import collection
from tests.trainer.text.search.collection import lines, model, model_path, texts
from tests.trainer.text.test_embedding import in_memory

pytestmark = pytest.mark.quick

REVIEWS = ["", *texts(20), "", "=HYPERLINK(1) XK-4471 naïve"]
QUERIES = ["stock market", "", "qqq", "XK-4471", "storms"]
# Format 1, of `STORED_TEXTS`. Every later release must open it: never make it again.
STORED = Path(trainer.__file__).parents[1] / "tests/trainer/released/index-1.tar.xz"
STORED_TEXTS = ["The batteries died", "", "Rain for The Who", "Shares of XK-4471", "A battery plug"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    (folder / "reviews.txt").write_text("\n".join(REVIEWS), "utf-8")
    (folder / "queries.txt").write_text("\n".join(QUERIES))
    lambert("index", model_path(), folder / "reviews.txt", "--out", folder / "index")
    return folder


@pytest.mark.parametrize("source", ["reviews.txt", "index"])
def test_a_file_and_its_index_give_what_python_gives(folder, source, tmp_path):
    search = "search", model_path(), folder / source, "--top", 3
    expected = model().search(REVIEWS, queries=QUERIES, top=3)
    printed = lambert(*search, "stock", "market", "--json").json()
    assert printed == {"matches": [match._asdict() for match in expected[0]]}
    assert lambert(*search, "XK-4471").out.splitlines()[1].split()[::3] == ["23", "=HYPERLINK(1)"]

    result = lambert(*search, "--queries", folder / "queries.txt")
    header, *rows = result.csv()
    assert header == ["query", "line", "rank", "score"]
    wanted = [
        [query, match.line, rank, match.score]
        for query, matches in enumerate(expected, 1)
        for rank, match in enumerate(matches, 1)
    ]
    np.testing.assert_allclose(np.array(rows, float), wanted, rtol=1e-6)
    assert [row[0] for row in rows] == list("1114555")
    assert "no rows: 2, 3" in result.err
    lambert(*search, "--queries", folder / "queries.txt", "--out", tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_text() == result.out
    model().search(folder / source, queries=QUERIES, top=3, out=tmp_path / "python.csv")
    assert (tmp_path / "python.csv").read_text() == result.out


def test_an_index_of_a_table_keeps_the_lines_of_its_rows(tmp_path):
    (tmp_path / "a.csv").write_text('id,body\n1,"rain\nand snow"\n2,battery\n')
    lambert(
        "index", model_path(), tmp_path / "a.csv", "--text-column=body", "--out", tmp_path / "i"
    )
    assert lines(tmp_path / "i", "battery") == [4]


def test_the_command_says_when_nothing_matches(folder):
    search = "search", model_path(), folder / "index"
    assert "matches 'banana'" in refusal(*search, "banana")
    assert "No text has a word of the query" in lambert(*search, "markett").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search index", "either a query or --queries"),
        ("search index rain --queries queries.txt", "either a query or --queries"),
        ("search index rain --text-column body", "does not apply to an index"),
        ("search index --queries nothing.txt", "does not exist"),
        ("search index --queries queries.csv", "a query on each line"),
        ("search index --queries queries.txt --out index/run.csv", "inside the index"),
        ("search a.csv rain --text-column body --out a.csv", "would replace the input"),
        ("search . rain", "is not a search index"),
        ("index reviews.txt --out .", "would be lost"),
        ("index reviews.txt --out index/inner", "inside the index"),
    ],
)
def test_mistakes(folder, monkeypatch, words, message):
    monkeypatch.chdir(folder)
    command, *rest = words.split()
    assert message in refusal(command, model_path(), *rest)


def test_an_index_is_refused_with_another_model(folder):
    assert "another model" in refusal("search", samples.text_model(), folder / "index", "king")
    factors = collection.factors()
    rows = dataclasses.replace(factors.rows, vectors=factors.rows.vectors + np.float32(0.001))
    retrained = in_memory(dataclasses.replace(factors, rows=rows))
    for index in (folder / "index", model().index(REVIEWS)):
        with pytest.raises(trainer.InputError, match="another model"):
            retrained.search(index, "rain")


@pytest.mark.parametrize("prefix", ["", "memory://"])
def test_an_index_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, prefix):
    path = f"{prefix}{tmp_path}/index"
    model().index(["rain", "battery"], out=path)
    assert lines(path, "battery") == [2]
    model().index(["battery", "rain"], out=path)
    assert lines(path, "battery") == [1]

    def fail(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("trainer.store.write_manifest", fail)
    with pytest.raises(KeyboardInterrupt):
        model().index(["rain", "rain", "battery"], out=path)
    assert lines(path, "battery") == [1]


def test_a_stored_index_of_format_1_opens_unless_it_is_cut_off_or_newer(tmp_path):
    with tarfile.open(STORED) as archive:
        archive.extractall(tmp_path, filter="data")
    index = tmp_path / "index"
    queries = ["battery", "The Who", "XK-4471", "plugs", "storm"]
    found = model().search(index, queries=queries)
    assert [[match.line for match in matches] for matches in found] == [
        [5, 1],
        [3],
        [4],
        [5, 1],
        [3],
    ]
    assert found[1][0].text == STORED_TEXTS[2]
    assert lambert("info", index, "--json").json()["texts"] == 5

    search = "search", model_path(), index, "rain"
    (index / "postings.weights.npy").write_bytes(b"")
    assert "is cut off" in refusal(*search)
    manifest = json.loads((index / "manifest.json").read_text())
    (index / "manifest.json").write_text(json.dumps(manifest | {"version": 2}))
    assert "newer format" in refusal(*search)


def test_a_query_of_an_index_imports_neither_tensorflow_nor_the_indexer(folder):
    code = "import sys; sys.modules.update(tensorflow=None, bm25s=None); import trainer.__main__"
    words = "search", model_path(), folder / "index", "XK-4471"
    assert b"HYPERLINK" in subprocess.check_output([sys.executable, "-c", code, *words])
