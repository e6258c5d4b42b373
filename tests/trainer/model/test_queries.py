import json
import os
import pickle
import shutil
import unicodedata

import numpy as np
import pytest

from tests.trainer import samples
from trainer import InputError, Model, exports, load

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def text():
    return load(samples.text_model())


@pytest.fixture(scope="module")
def table():
    return load(samples.table_model())


@pytest.fixture(scope="module")
def gensim():
    return samples.keyed_vectors(samples.WORDS, samples.text_factors().rows.vectors)


def test_everything_comes_back_memory_mapped(table):
    factors = samples.table_factors()
    for ours, given in [(table.rows, factors.rows), (table.columns, factors.columns)]:
        assert ours.keys == given.keys
        for name in ("vectors", "factors", "biases", "frequencies"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(given, name))
        np.testing.assert_equal(ours.extras, given.extras)
        assert isinstance(ours.vectors.base, np.memmap)
    np.testing.assert_equal(table.seen, factors.seen)
    stored = table.specified(libraries={}).specification
    assert stored.to_manifest() == factors.specification.to_manifest()


def test_neighbours_are_gensims(text, gensim):
    samples.assert_same_ranking(text.similar("king"), gensim.most_similar("king"))
    samples.assert_same_ranking(
        text.similar("king", "the", minus="man", top=25),
        gensim.most_similar(["king", "the"], ["man"], topn=25),
    )


def test_analogies_are_gensims(text, gensim, monkeypatch):
    monkeypatch.setattr("trainer.model.neighbours._CACHED_VALUES", 7 * samples.DIM)
    question = ["king", "woman"], ["man"]
    assert text.analogy("man", "king", "woman")[0][0] == "queen"
    samples.assert_same_ranking(
        text.analogy("man", "king", "woman"), gensim.most_similar(*question)
    )
    samples.assert_same_ranking(
        text.analogy("man", "king", "woman", method="3CosMul"),
        gensim.most_similar_cosmul(*question),
    )


def test_columns_have_neighbours_too(table):
    gensim = samples.keyed_vectors(samples.ITEMS, samples.table_factors().columns.vectors)
    samples.assert_same_ranking(table.similar("item3", side="column"), gensim.most_similar("item3"))


def test_top_above_the_candidates_gives_fewer(table):
    assert sorted(key for key, _ in table.similar("7", top=10**9)) == sorted(
        set(samples.USERS) - {"7"}
    )


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("KING", "king"),
        ("\xa0king ", "king"),
        (unicodedata.normalize("NFD", "Café"), "café"),
        ("Don’t", "don't"),
    ],
)
def test_a_word_is_normalized_as_in_training(text, typed, word):
    np.testing.assert_array_equal(text[typed], text.rows.vectors[samples.WORDS.index(word)])


def test_identifiers_match_exactly(table):
    assert table.rows.find([*samples.USERS, "07", "ANN LEE", 7]).tolist() == [*range(11), -1, -1, 1]
    assert table.vectors(["item0", "item1"], side="column").shape == (2, samples.DIM)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("kign", "king"), ("Quen", "queen"), ("cafe", "café"), ("kinkdomm", "kingdom")],
)
def test_an_unknown_word_gets_suggestions(text, typed, meant):
    with pytest.raises(InputError, match=f"'{typed}' is not in the model. Did you mean '{meant}'"):
        text.similar(typed)


def test_a_model_in_memory_is_in_no_folder(tmp_path, monkeypatch):
    model = Model.open(samples.text_factors())
    assert model.path is None
    monkeypatch.chdir(tmp_path)
    exports.export(model, "vectors.txt", "word2vec")
    assert (tmp_path / "vectors.txt").read_text().startswith(f"200 {samples.DIM}\nthe ")
    with pytest.raises(InputError, match=r"^The model has no held-out metrics"):
        model.evaluate()


def test_an_unknown_word_is_a_key_error_that_crosses_processes(text):
    with pytest.raises(KeyError) as caught:
        text["z" * 10**6]
    assert len(str(pickle.loads(pickle.dumps(caught.value)))) < 130


def test_scores_are_the_bilinear_form(table):
    given = samples.table_factors()
    rows, columns = given.rows, given.columns
    expected = rows.factors @ columns.factors.T + rows.biases[:, None] + columns.biases
    i, j = np.random.default_rng(0).integers(11, size=(2, 20_000))
    scores = table.score([rows.keys[k] for k in i], [columns.keys[k] for k in j])
    np.testing.assert_allclose(scores, expected[i, j], atol=1e-5)
    np.testing.assert_allclose(table.score("7", columns.keys), expected[1], atol=1e-5)


def test_cosine_deviations_match_the_delta_method(table, text):
    rows = samples.table_factors().rows
    lengths = np.linalg.norm(rows.vectors, axis=1, keepdims=True)
    units, spread = rows.vectors / lengths, rows.extras["vector_deviations"] / lengths
    cosines = units[1:] @ units[0]
    of_query = (units[1:] - cosines[:, None] * units[0]) * spread[0]
    of_others = (units[0] - cosines[:, None] * units[1:]) * spread[1:]
    expected = np.sqrt((of_query**2 + of_others**2).sum(axis=1))
    np.testing.assert_allclose(table.cosine_deviations("007", rows.keys[1:]), expected, rtol=0.12)
    assert text.cosine_deviations("king", ["queen"]) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.similar(), "at least one word"),
        (lambda model: model.similar("king", top=0), "--top"),
        (lambda model: model.similar("king", side="rows"), "row or column"),
        (lambda model: model.analogy("man", "king", "the", method="x"), "3cosadd"),
        (lambda model: model.score(["man"] * 2, ["man"] * 3), "2 rows for 3 columns"),
    ],
)
def test_bad_queries_are_explained(text, call, message):
    with pytest.raises(InputError, match=message):
        call(text)


@pytest.mark.parametrize(
    "file", ["variables/variables.data-00000-*", "assets.extra/manifest.json", "saved_model.pb"]
)
def test_a_cut_off_model_says_so(tmp_path, file):
    copy = shutil.copytree(samples.text_model(), tmp_path / "model")
    os.truncate(next(copy.glob(file)), 100)
    with pytest.raises(InputError, match="cut off"):
        load(copy)


def test_a_newer_model_says_so(tmp_path):
    copy = shutil.copytree(samples.text_model(), tmp_path / "model")
    manifest = copy / "assets.extra" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="newer format"):
        load(copy)
