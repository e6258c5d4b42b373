"""What `search` puts first, and what it leaves out."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest

import trainer
from tests.trainer.text.search.collection import TOPICS, lines, model, texts

pytestmark = pytest.mark.quick


def test_a_match_unpacks_as_its_line_cosine_and_text():
    reviews = ["", *texts(30)]
    found = model().search(reviews, "the battery cable", top=5)
    assert len(found) == 5
    for line, cosine, text in found:
        assert text == reviews[line - 1]
        assert cosine == pytest.approx(model().similarity(text, "the battery cable"), abs=1e-6)
    scores = [match.score for match in pickle.loads(pickle.dumps(found))]
    assert scores == sorted(scores, reverse=True)


def test_batches_frames_and_tokens_give_the_same_matches(monkeypatch):
    reviews = texts(30)
    expected = model().search(reviews, "storm and rain")
    monkeypatch.setattr("trainer.reading.text.texts._TEXTS_AT_ONCE", 4)
    frame = pd.DataFrame({"id": 0, "body": reviews})
    assert model().search(frame, "storm and rain", text_column="body") == expected
    assert model().search([text.split() for text in reviews], "storm and rain") == expected


def test_the_vectors_decide_between_texts_that_bm25_cannot_tell_apart():
    reviews = ["dalt rain storm", "dalt plug cable", "battery plum pear melon grape apple"]
    assert lines(reviews, "dalt fuse")[:2] == [2, 1]
    assert lines(reviews, "dalt snow")[:2] == [1, 2]


def test_a_text_gains_from_neighbours_that_match():
    """The model knows none of these words. The two texts with only `alpha` tie under BM25."""

    def filler(letter):
        return " ".join(letter + ending for ending in "bcdfghjklmnpqrtvwxz")

    reviews = [f"alpha {filler('o')}", f"alpha {filler('u')}"]
    reviews += [f"alpha beta {filler('u')[:30]} {filler(letter)[30:]}" for letter in "ei"]
    reviews += [f"{filler('o')[:30]} {filler(letter)[30:]}" for letter in "yj"]
    assert lines(reviews, "beta alpha")[2:] == [2, 1]


def test_the_one_text_with_the_whole_query_beats_a_cluster_with_most_of_it():
    reviews = [f"stock stock market market {text}" for text in texts(30)[::3]] + texts(60)
    reviews.append("A plum, a market, a pear, some stock, a melon and a zebra")
    assert lines(reviews, "zebra stock market")[0] == len(reviews)


def test_copies_tie_in_the_order_of_their_lines():
    reviews = texts(90)
    reviews[40] = reviews[7] = reviews[80] = "volt of fuse of dalt of gomp"
    found = model().search(reviews, "gomp fuse volt dalt")[:3]
    assert [match.line for match in found] == [8, 41, 81]
    assert len({match.score for match in found}) == 1


def test_the_best_of_many_texts_are_among_the_candidates():
    """With enough texts that the candidates are picked group by group, and a remainder."""
    reviews = ["rain storm cloud wind"] * 7001
    wanted = [*random.Random(0).sample(range(7000), 9), 7000]
    for at in wanted:
        reviews[at] = "rain rain"
    assert lines(reviews, "rains") == sorted(at + 1 for at in wanted)


@pytest.mark.parametrize("query", ["stock market", "markett"])
def test_a_text_without_the_words_is_found_by_meaning_and_others_are_not(query):
    (match,) = model().search(["Rain is due.", "Shares fell.", ""], query)
    assert match.line == 2
    assert match.score <= 0


def test_texts_that_are_near_in_meaning_follow_those_with_the_words():
    assert lines(["a plug", "some snow", "The battery of the rain"], "battery") == [3, 1]


@pytest.mark.parametrize("query", ["banana", "stoxyzzy", "the of is", "stock-9999"])
def test_a_query_that_matches_nothing_gets_nothing(query):
    assert model().search(texts(30), query) == []


@pytest.mark.parametrize("query", ["qqq", "", "?!"])
def test_a_query_with_nothing_to_go_by_is_refused(query):
    with pytest.raises(trainer.InputError, match="No text matches"):
        model().search(texts(9), query)


def test_texts_of_only_stop_words_or_of_nothing_can_be_searched():
    assert lines(["", "to be or not", "it is"], "it is") == [3]
    assert lines(["", "?"], "rain") == []


def test_many_queries_get_what_each_gets_alone():
    index = model().index(texts(40))
    queries = [" ".join(words[:2]) for words in TOPICS.values()]
    expected = [model().search(index, query, 3) for query in queries]
    assert model().search(index, queries=["", *queries, "qqq"], top=3) == [[], *expected, []]
    assert model().search(index, queries=np.array(queries), top=3) == expected


def test_matching_words_share_a_stem_with_the_query():
    index = model().index(["The Batteries of the car", *texts(9)])
    assert index.matching_words("the battery", "The Batteries of the car") == {"batteries"}
