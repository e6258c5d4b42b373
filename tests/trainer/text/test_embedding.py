"""`embed`, `similarity` and guessing, against the method written out plainly."""

import collections
import dataclasses
import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trainer
from tests.trainer import samples
from tests.trainer.released.answers import unpack
from trainer import threads
from trainer.model.keys import ngrams
from trainer.queries import Model
from trainer.reading.text.tokens import WordRules
from trainer.text import embedding

KEYS = [
    *samples.WORDS[:11],
    *["new", "york", "city", "hall", "friend", "friendly", "unfriendly", "banana", "naïve"],
    *["new york", "new york city", "city hall", "the king of spain", "naïve café"],
]
TEXTS = [
    "The King is dead.",
    "unfriendliest",
    "New York",
    "",
    "?! 12345",
    "in new york city hall, and in New\xa0York: the king of Spain, the king of",
    "new",
    "york city",
    "DON’T ask the naïve Café, naïvely; bananas, BANANAS and ba\xadnana",
    "हिन्दीभाषी ΟΔΌΣ οδόστρωμα 🙂 kingdoms_queens",
    "king" * 30,
]


def in_memory(factors):
    def ruled(side):
        return dataclasses.replace(side, word_rules=factors.specification.word_rules)

    return Model(ruled(factors.rows), ruled(factors.columns), factors.specification, path=None)


def factors():
    plain = samples.text_factors(KEYS, plain_letters=True)
    frequencies = 1e5 / np.arange(1.0, len(KEYS) + 1) ** 3
    return dataclasses.replace(plain, rows=dataclasses.replace(plain.rows, frequencies=frequencies))


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def grams(word):
    return [f" {word} "[at : at + n] for n in range(3, 7) for at in range(len(word) + 3 - n)]


def plain_guess(model, word):
    having = collections.defaultdict(list)
    for key in model:
        for gram in grams(key) if " " not in key else ():
            having[gram].append(key)
    scores = collections.Counter()
    for gram in grams(word) if len(word) <= 100 else ():
        for key in having[gram]:
            scores[key] += (len(key) + 2) ** -0.5
    weights = {key: max(x / max(scores.values()) - 0.2, 0) ** 2 for key, x in scores.items()}
    return unit(sum((x * unit(model[key]) for key, x in weights.items()), np.zeros(model.dim)))


def plain_tokens(model, text):
    words = samples.tokenize(text, "words", False, True)
    spans = [
        (start, end)
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        if end == start + 1 or " ".join(words[start:end]) in model.rows.keys
    ]
    outer = [(a, b) for a, b in spans if sum(c <= a and b <= d for c, d in spans) == 1]
    return [" ".join(words[start:end]) for start, end in outer]


def plain_embed(model, text):
    counts = dict(zip(model, np.maximum(model.rows.frequencies, 1), strict=True))
    total = np.zeros(model.dim)
    for token in plain_tokens(model, text):
        share = counts.get(token, min(counts.values())) / sum(counts.values())
        vector = unit(model[token]) if token in counts else plain_guess(model, token)
        total += 3e-4 / (3e-4 + share) * vector
    return unit(total)


@pytest.mark.parametrize("at_once", [20, 10**6])
def test_embed_follows_the_method(model, monkeypatch, at_once):
    monkeypatch.setattr(embedding, "_CHARACTERS_AT_ONCE", at_once)
    vectors = model.embed(iter(TEXTS))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [plain_embed(model, text) for text in TEXTS], atol=1e-6)
    assert [at for at, vector in enumerate(vectors) if not vector.any()] == [3, 4, 10]
    np.testing.assert_allclose(model.embed("New York"), unit(model["new york"]), atol=1e-6)
    assert model.embed([]).shape == (0, model.dim)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.text(st.sampled_from("aB9_' \t\x1c-.") | st.sampled_from("é’\xa0\xadİﬁΣ\u0301"), max_size=12)
    | st.text(st.characters(codec="ascii")),
    st.sampled_from(["words", "whitespace"]),
    st.booleans(),
    st.booleans(),
)
def test_the_quick_ways_of_splitting_give_the_words_of_the_pattern(text, tokenizer, case, plain):
    expected = samples.tokenize(text, tokenizer, case, plain)
    assert WordRules(tokenizer, case, plain).split(text) == expected


def test_lists_of_tokens_are_normalized_and_not_split(model):
    vectors = model.embed([["The", "KING"], ("new", "york"), ["king,queen"]])
    np.testing.assert_array_equal(vectors[:2], model.embed(["the king", "new york"]))
    np.testing.assert_allclose(vectors[2], plain_guess(model, "king,queen"), atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["king", None], r"texts\[1\] is None"),
        (pd.Series(["king", "man", np.nan]), r"texts\[2\] is nan"),
        ([["king", 7]], r"texts\[0\]"),
        (pd.DataFrame({"text": ["king"]}), "not a DataFrame"),
        (b"king", "not a bytes"),
    ],
)
def test_what_is_no_text_is_named(model, texts, message):
    with pytest.raises(trainer.InputError, match=message):
        model.embed(texts)


def test_a_table_has_no_texts():
    model = in_memory(samples.table_factors())
    for ask in (model.embed, functools.partial(model.similar, guess=True)):
        with pytest.raises(trainer.InputError, match="model of text"):
            ask("ann")
    assert len(model) == len(samples.USERS)


def test_the_index_holds_only_so_many_letters_and_no_common_ngram(monkeypatch):
    monkeypatch.setattr(ngrams, "_MOST_LETTERS", 12)
    monkeypatch.setattr(ngrams, "_MOST_WORDS", 2)
    model = in_memory(samples.text_factors(["king", "a b", "ring", "sing", "queen"]))
    vectors = model.embed(["kin", "queens", "xing", "queen"])
    np.testing.assert_allclose(vectors[0], unit(model["king"]), atol=1e-6)
    assert vectors.any(axis=1).tolist() == [True, False, False, True]


def test_similarity_is_the_cosine(model, caplog):
    one, other = (plain_embed(model, text) for text in TEXTS[:2])
    assert model.similarity(*TEXTS[:2]) == pytest.approx(one @ other, abs=1e-6)
    assert not caplog.text
    cosines = model.similarity(TEXTS[0], [*TEXTS[:2], "12345"])
    np.testing.assert_allclose(cosines, [1, one @ other, 0], atol=1e-6)
    assert "1 of the texts" in caplog.text
    with pytest.raises(trainer.InputError, match="2 texts for 3"):
        model.similarity(TEXTS[:2], TEXTS[:3])


def test_similar_guesses_only_when_asked(model):
    with pytest.raises(KeyError):
        model.similar("unfriendliest")
    gensim = samples.keyed_vectors(KEYS, model.rows.vectors)
    guessed = plain_guess(model, "unfriendliest").astype(np.float32)
    expected = gensim.most_similar([guessed, "man"], ["king"])
    samples.assert_same_ranking(
        model.similar("unfriendliest", "man", minus="king", guess=True), expected
    )
    with pytest.raises(trainer.InputError, match="'12345' has no word"):
        model.similar("12345", guess=True)


def test_a_released_model_embeds(tmp_path):
    unpack(tmp_path)
    model = trainer.load(tmp_path / "models/text")
    word = max(model, key=len)
    texts = [f"{word}s", f"The {word}, {model.rows.keys[0]}!"]
    expected = [plain_embed(model, text) for text in texts]
    assert np.any(expected, axis=1).all()
    np.testing.assert_allclose(model.embed(texts), expected, atol=1e-6)


def test_threads_change_no_vector(model):
    many = [f"{text} {index}king" for index in range(80) for text in TEXTS]  # enough for three
    with threads.limited_to(1):
        alone = model.embed(many)
    with threads.limited_to(3):
        np.testing.assert_array_equal(model.embed(many), alone)
