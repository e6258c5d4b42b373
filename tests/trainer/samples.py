"""Small saved models with known contents. Each is written once a process; do not change them."""

import functools

import numpy as np
import pytest
import regex

from tests.sharing import scratch
from trainer.config import Config
from trainer.counting.kinds import Kind
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.model.specification import LikelihoodState, Specification
from trainer.predict.state import Calibration, Curves
from trainer.reading.text.tokens import WORD_PATTERN, WordRules

MARKUP = "<img src=x onerror=alert(1)>"
WORDS = [
    *["the", "man", "woman", "king", "queen", "kingdom", "café", "don't", "हिन्दी", "οδός", "nan"],
    *[f"word{number}" for number in range(189)],
]
USERS = ["007", "7", "1e5", "nan", "", "Ann Lee", "a\nb", "tab\there", "cr\r", "=1+1", "ann lee"]
ITEMS = [MARKUP, 'say "hi", twice', "no\xa0break", *[f"item{number}" for number in range(27)]]
DIM = 12
LAMBERT = {"skewness": -0.1, "scale_floor": 0.5, "literal": False}


def side(keys, seed, **extras):
    """Random vectors, factors and biases. The frequencies fall to 1."""
    random = np.random.default_rng(seed)
    vectors, factors = random.normal(size=(2, len(keys), DIM)).astype(np.float32)
    biases = random.normal(size=len(keys)).astype(np.float32)
    return Side(keys, vectors, 0.3 * factors, biases, np.arange(len(keys), 0, -1.0), extras)


def text_factors(words=WORDS, **options):
    """With the default words, `queen` is exactly `king - man + woman`."""
    options = {"tokenizer": "words", "keep_case": False, "dim": DIM, **options}
    specification = Specification(
        Kind.TEXT,
        "lmf",
        LikelihoodState(LAMBERT, {}),
        Config(options),
        history={"loss": [3.0, 2.0, 1.5]},
    )
    rows = side(words, 0)
    if words is WORDS:
        rows.vectors[4] = rows.vectors[3] - rows.vectors[1] + rows.vectors[2]
    return Factorization(rows, side(words, 1), specification)


def table_factors():
    """A Poisson model. Row `i` has `3 i` filled cells."""
    random = np.random.default_rng(2)
    seen = [np.sort(random.choice(len(ITEMS), size, replace=False)) for size in range(0, 33, 3)]
    specification = Specification(
        Kind.COUNTS,
        "poisson",
        LikelihoodState({}, {}),
        Config({"dim": DIM}),
        history={"loss": [2.0, 1.0], "val_loss": [2.5, 1.75]},
        holdout={"ndcg@10": 0.25, "log_likelihood": -1.5},
    )
    deviations = np.linspace(0.01, 0.1, len(USERS) * DIM, dtype=np.float32).reshape(-1, DIM)
    starts = np.cumsum([0, *map(len, seen)])
    rows = side(USERS, 3, vector_deviations=deviations)
    return Factorization(rows, side(ITEMS, 4), specification, (starts, np.concatenate(seen)))


def real_factors():
    """A cell is normal, with the mean `100 + 10 μ` and the standard deviation 10.01."""
    settings = {"base": "normal", "skewness": 0.0, "max_skewness": 1.0, "centre": 100, "unit": 10}
    likelihood = LikelihoodState(settings, {"log_scale": 0.0})
    return respecified(
        table_factors(), kind=Kind.REAL, model="real", likelihood=likelihood, history={}
    )


def respecified(factorization, /, **changes):
    return factorization.specified(**changes)


def without_curves(model):
    """The model without its calibration by size, so that its likelihood's formulas hold."""
    return model.with_state(Calibration, curves=Curves())


def tokenize(text, tokenizer, keep_case, plain_letters=False):
    """The rules of `trainer.reading.text.tokens`, by Python's own means."""
    unbroken = text.replace("\xad", "") if plain_letters else text
    words = regex.findall(WORD_PATTERN, unbroken) if tokenizer == "words" else text.split()
    return [WordRules(tokenizer, keep_case, plain_letters).normalize(word) for word in words]


def saved(factors):
    """The path of a model in a folder that lasts as long as the process."""
    from trainer.model.serving.writer import save

    save(factors, path := scratch() / "model")
    return path


@functools.cache
def text_model():
    return saved(text_factors())


@functools.cache
def table_model():
    return saved(table_factors())


@functools.cache
def real_model():
    return saved(real_factors())


def keyed_vectors(keys, vectors):
    KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors

    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(list(keys), vectors)
    return keyed


def assert_same_ranking(ours, theirs, tolerance=1e-4):
    assert [key for key, _ in ours] == [key for key, _ in theirs]
    scores = [[score for _, score in ranking] for ranking in (ours, theirs)]
    np.testing.assert_allclose(*scores, rtol=tolerance, atol=1e-6)
