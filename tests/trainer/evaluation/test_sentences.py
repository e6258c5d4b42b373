"""Sentence pairs, and word pairs with unseen words guessed."""

import numpy as np
import pytest
from scipy import stats

from tests.trainer import samples
from tests.trainer.command import lambert
from tests.trainer.evaluation.test_benchmarks import PAIRS
from tests.trainer.text.test_embedding import KEYS, TEXTS, factors, in_memory, plain_embed
from trainer.evaluation import evaluate
from trainer.evaluation.words.benchmarks import SentencePairs, read_benchmark

A, B, C, D = "A man, a plan.", 'He is 6" tall.', "Dogs are barking", "It rains a lot."
LAYOUTS = {
    "csv": f'"{A}","He is 6"" tall.",1.5\n{C},{D},4\n',
    "tabs": f"{A}\t{B}\t1.5\r\n{C}\t{D}\t4\r\n",
    "score first": f"score\ttext_a\ttext_b\n1.5\t{A}\t{B}\n4\t{C}\t{D}\n",
    "sts": f"main-news\tMSRpar\t2012test\t0001\t1.5\t{A}\t{B}\n"
    f"main-forum\tanswers\t2016\t0002\t4\t{C}\t{D}\tsource one\tsource two\n",
    "glue": "index\tgenre\tyear\tsentence1\tsentence2\tscore\n"
    f"0\tnews\t2012\t{A}\t{B}\t1.5\n1\tnews\t2013\t{C}\t{D}\t4\n",
    "sick": "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
    f"1\t{A}\t{B}\t1.5\tNEUTRAL\n2\t{C}\t{D}\t4\tNEUTRAL\n",
    "label": f'idx;label;one;other\n0;1,5;{A};"He is 6"" tall."\n1;4;{C};{D}\n',
}


def read(tmp_path, content):
    (tmp_path / "set.txt").write_bytes(content.encode())
    return read_benchmark(str(tmp_path / "set.txt"), "utf-8")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_sentences(tmp_path, layout):
    pairs = read(tmp_path, LAYOUTS[layout])
    assert type(pairs) is SentencePairs
    assert (pairs.words, pairs.ratings.tolist()) == ([(A, B), (C, D)], [1.5, 4])


def test_words_with_their_contexts_are_no_sentence_pairs(tmp_path):
    rows = PAIRS["scws"].replace("my nan", "my old nan")
    assert type(read(tmp_path, rows)) is not SentencePairs


def written(path, pairs):
    ratings = np.random.default_rng(0).integers(6, size=len(pairs))
    lines = (f"{a}\t{b}\t{x}\n" for (a, b), x in zip(pairs, ratings, strict=True))
    path.write_text("".join(lines), "utf-8")
    return ratings


@pytest.mark.parametrize(
    ("task", "texts", "guess"),
    [
        ("sentences", [f"{text} 1 2 3" for text in TEXTS[:9] if text], False),
        ("similarity", ["king", "Queens", "friendliest", "new york", "xyz", "city"], True),
    ],
)
def test_all_pairs_are_scored_by_embed(tmp_path, task, texts, guess):
    model = in_memory(factors())
    pairs = [(one, other) for at, one in enumerate(texts) for other in texts[:at]]
    ratings = written(tmp_path / "set.txt", pairs)
    cosines = [plain_embed(model, one) @ plain_embed(model, other) for one, other in pairs]
    score = evaluate(model, tmp_path / "set.txt", guess=guess)["set"]
    expected = stats.spearmanr(cosines, ratings)[0], stats.pearsonr(cosines, ratings)[0]
    assert (score.score, score.pearson) == pytest.approx(expected, abs=1e-5)
    assert (score.task, score.covered, score.total) == (task, np.count_nonzero(cosines), len(pairs))
    assert score.covered < score.total


def test_other_tools_vectors_are_matched_in_any_case(tmp_path):
    texts = ["the king is dead", "THE QUEENS of york", "a friendly new city", "a man and woman"]
    written(tmp_path / "set.txt", [(one, other) for one in texts for other in texts if one < other])
    vectors = factors().rows.vectors
    lower, upper = (
        evaluate(([case(key) for key in KEYS], vectors), tmp_path / "set.txt")["set"]
        for case in (str.lower, str.upper)
    )
    assert lower == upper
    assert lower.covered == 6


def test_the_command_shows_pearsons_correlation(tmp_path):
    texts = ["the king is dead", "the queen of york", "a man and a woman"]
    path = tmp_path / "set.txt"
    written(path, [(one, other) for one in texts for other in texts])
    printed = lambert("evaluate", samples.text_model(), path).out
    report = evaluate(samples.text_model(), path)
    assert ["Pearson", f"{report['set'].pearson:.3f}"] == printed.split()[-2:]
    assert report.mean_similarity is None


@pytest.mark.parametrize(("phrases", "right"), [(True, 1), (False, 0)])
def test_a_phrase_is_no_candidate_where_only_a_word_can_be_right(tmp_path, phrases, right):
    model = samples.text_factors([*samples.WORDS[:5], "the queen"], phrases=phrases)
    model.rows.vectors[:] = np.eye(6, samples.DIM)
    model.rows.vectors[5] = model.rows.vectors[3] - model.rows.vectors[1] + model.rows.vectors[2]
    model.rows.vectors[4] += model.rows.vectors[5]
    (tmp_path / "set.txt").write_text("man king woman queen\n")
    assert evaluate(in_memory(model), tmp_path / "set.txt")["set"].score == right
