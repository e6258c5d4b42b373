"""The evaluation of search, against scikit-learn's nDCG and against bm25s's own ranking."""

import random

import bm25s
import numpy as np
import pytest
import Stemmer
from sklearn.metrics import ndcg_score

from tests.trainer.command import lambert, refusal
from tests.trainer.text.search.collection import TOPICS, model, model_path, texts

pytestmark = pytest.mark.quick

TEXTS = ["", *texts(60)]
_pick = random.Random(1)
_TOPICS = [TOPICS[name] for name in ("money", "weather", "power")]
# Line 1 is blank, line 2 is not judged, and line 3 has only a grade of 0. Line 4 matches nothing.
QUERIES = ["", "rain", "snow", "qqq"]
QUERIES += ["s and the ".join(_pick.sample(_TOPICS[at % 3], 3)) for at in range(24)]
GRADES = np.array([_pick.choices([0, 1, 2, 3], [6, 2, 1, 1], k=len(TEXTS)) for _ in QUERIES[3:]])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    (folder / "texts.txt").write_text("\n".join(TEXTS))
    (folder / "queries.txt").write_text("\n".join(QUERIES))
    lines = [f"{query + 4}\tQ0\t{at + 1}\t{x or -1}" for (query, at), x in np.ndenumerate(GRADES)]
    (folder / "qrels").write_text("\r\n".join(["# made up", "3 0 5 0", "", *lines, lines[0]]))
    return folder / "texts.txt", folder / "queries.txt", folder / "qrels"


def figures(rankings):
    """The means over the judged queries, from the positions that each one ranked."""
    rows = []
    for grades, positions in zip(GRADES, rankings, strict=True):
        scores = np.zeros(len(TEXTS))
        scores[positions] = np.arange(len(positions), 0, -1)
        assert len(positions) in (0, 5)
        ndcg = ndcg_score([grades], [scores], k=5) if len(positions) else 0
        hits = [rank for rank, at in enumerate(positions, 1) if grades[at]]
        rows.append([ndcg, len(hits) / np.count_nonzero(grades), 1 / hits[0] if hits else 0])
    return dict(zip(["ndcg@5", "recall@5", "mrr@5"], np.mean(rows, axis=0), strict=True))


def assert_has(metrics, expected):
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def best(scores):
    return np.argsort(-scores, kind="stable")[: 5 * scores.any()]


def test_search_and_its_baselines_get_the_figures_of_their_rankings(files):
    path, queries, qrels = files
    result = model().evaluate(path, queries=queries, qrels=qrels, top=5, baselines=True)
    found = model().search(TEXTS, queries=QUERIES[3:], top=5)
    assert_has(result, figures([[match.line - 1 for match in matches] for matches in found]))
    assert (result["queries"], result["unjudged"]) == (25, 2)

    def tokens(strings):
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(strings, stopwords="en_plus", stemmer=stemmer, return_ids=False)

    library = bm25s.BM25()
    library.index(tokens(TEXTS[1:]))
    bm25 = [np.append(0, library.get_scores(query)) for query in tokens(QUERIES[3:])]
    assert_has(result["baselines"]["BM25"], figures(map(best, bm25)))
    cosines = model().embed(QUERIES[3:]) @ model().embed(TEXTS).T
    assert_has(result["baselines"]["vectors"], figures(map(best, cosines)))

    smoothed = result["baselines"]["smoothed BM25"]
    assert smoothed["lead"] == pytest.approx(result["ndcg@5"] - smoothed["ndcg@5"])
    assert smoothed["lead_interval"][0] < smoothed["lead"] < smoothed["lead_interval"][1]


def test_the_command_prints_what_python_gives(files):
    path, queries, qrels = files
    words = "evaluate", model_path(), path, "--queries", queries, "--qrels", qrels, "--baselines"
    expected = model().evaluate(TEXTS, queries=QUERIES, qrels=qrels, baselines=True)
    assert lambert(*words, "--json").json() == {str(model_path()): {"search": expected}}
    printed = lambert(*words)
    assert expected["verdict"] in printed.out
    assert f"{expected['baselines']['BM25']['ndcg@10']:.3f} [" in printed.out
    assert "left out: 2" in printed.err
    assert "--queries and --qrels" in refusal(*words[:5])
    assert "--guess does not apply" in refusal(*words, "--guess")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 0 1 1\n2 0 62 0", "line 2: there is no text on line 62"),
        ("2 0 0 1", "no text on line 0"),
        ("29 0 2 1", "no query on line 29"),
        ("1 0 2 1", "no query on line 1"),
        ("2 0 2 1\n2 0 2 2", "line 2: this pair has the grade 1 above"),
        ("2 0 FT-12 1", "is no judgement"),
        ("2 Q0 2 1 0.9 run", "is no judgement"),
        ("2 0 2 0", "no grade above 0"),
    ],
)
def test_judgements_that_do_not_fit_are_refused(files, tmp_path, content, message):
    (tmp_path / "qrels").write_text(content)
    path, queries, _ = files
    flags = "--queries", queries, "--qrels", tmp_path / "qrels"
    assert message in refusal("evaluate", model_path(), path, *flags)
