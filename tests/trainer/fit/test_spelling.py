import itertools

import numpy as np
import pytest

import trainer
from trainer.fit.spelling import add_spelling

pytestmark = pytest.mark.quick

STEMS = ["walk", "talk", "jump", "paint", "grüß", "खेल", "banana", "climb", "dream", "shout"]
WORDS = [stem + ending for stem, ending in itertools.product(STEMS, ["", "s", "ed", "ing", "er"])]


def ngrams(word):
    marked = f" {word} "
    return {marked[at : at + n] for n in range(3, 7) for at in range(len(marked) - n + 1)}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def by_definition(words, vectors, weight):
    units = unit(vectors)
    guesses = np.zeros_like(vectors)
    for index, word in enumerate(words):
        means = []
        for ngram in ngrams(word):
            others = [n for n, other in enumerate(words) if n != index and ngram in ngrams(other)]
            if others:
                means.append(units[others].sum(axis=0) / (len(others) + 3))
        guesses[index] = np.sum(means, axis=0) / np.sqrt(len(means))
    slope = np.vdot(guesses, units) / np.vdot(guesses, guesses)
    return vectors + weight * slope * guesses * np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def counts():
    """Each line has forms of two stems that are next to each other in `STEMS`."""
    random = np.random.default_rng(0)
    lines = [
        random.choice(np.roll(WORDS, -5 * (line % 10))[:10], 8).tolist() for line in range(300)
    ]
    return trainer.count_tokens(lines)


def vectors_of(counts, **options):
    return trainer.MatrixFactorization(counts, dim=12, **options).factorization().rows.vectors


def test_it_equals_the_definition_and_is_the_default_for_text(counts):
    plain = vectors_of(counts, spelling=0)
    for weight, options in ((0.5, {"spelling": 0.5}), (1.0, {})):
        expected = by_definition(counts.rows.keys, plain, weight)
        assert np.abs(expected - plain).max() > 0.01
        np.testing.assert_allclose(vectors_of(counts, **options), expected, atol=1e-4)


def test_it_is_off_if_a_factor_is_named_and_refused_for_tables(counts):
    named = vectors_of(counts, vectors="word")
    np.testing.assert_array_equal(named, vectors_of(counts, vectors="word", spelling=0))
    with pytest.raises(trainer.InputError, match="text only"):
        vectors_of(trainer.count_table(np.eye(3)), spelling=1.0)


def test_it_takes_noise_away():
    random = np.random.default_rng(0)
    truth = np.repeat(random.normal(size=(len(STEMS), 12)), 5, axis=0)
    vectors = (truth + random.normal(size=truth.shape)).astype(np.float32)
    before = np.vecdot(unit(vectors), unit(truth)).mean()
    add_spelling(WORDS, vectors, 0.5)
    assert np.vecdot(unit(vectors), unit(truth)).mean() > before + 0.03


@pytest.mark.parametrize("words", [[f"item{n}" for n in range(2000)], ["a", "b"], ["a"]])
def test_spelling_that_says_nothing_moves_nothing(words):
    vectors = np.random.default_rng(0).normal(size=(len(words), 50)).astype(np.float32)
    before = vectors.copy()
    add_spelling(words, vectors, 1.0)
    assert np.vecdot(unit(vectors), unit(before)).min() > 0.995
