import dataclasses
import json
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import tensorflow as tf

from tests.trainer import samples
from tests.trainer.samples import tokenize
from trainer import load


@pytest.fixture(scope="module")
def text():
    return tf.saved_model.load(samples.text_model())


@pytest.fixture(scope="module")
def table():
    return tf.saved_model.load(samples.table_model())


def call(lookup, name, **inputs):
    outputs = lookup.signatures[name](**{key: tf.constant(value) for key, value in inputs.items()})
    return {key: value.numpy() for key, value in outputs.items()}


def ranking(outputs, query):
    is_of_query = outputs["queries"] == query
    keys = [key.decode() for key in outputs["keys"][is_of_query]]
    return list(zip(keys, outputs["scores"][is_of_query], strict=True))


def sentence_vector(factors, words):
    known = [factors.rows.keys.index(word) for word in words if word in factors.rows.keys]
    return factors.rows.vectors[known].sum(axis=0) / np.sqrt(max(len(known), 1))


@pytest.mark.quick
def test_lookup_normalizes_as_training_did(text):
    typed = ["King", "king\xa0", unicodedata.normalize("NFD", "CAFÉ"), "DON’T", "ΟΔΌΣ", "nothing"]
    expected = samples.text_factors().rows.vectors[[3, 3, 6, 7, 9, 0]] * ([[1]] * 5 + [[0]])
    np.testing.assert_array_equal(text(tf.constant(typed)), expected)
    np.testing.assert_array_equal(call(text, "serving_default", keys=typed)["vectors"], expected)
    assert text(tf.constant([["king", "man"]])).shape == (1, 2, samples.DIM)
    assert text(tf.constant("king")).shape == (samples.DIM,)


def test_a_table_holds_any_identifier_exactly(table, text):
    factors = samples.table_factors()
    np.testing.assert_array_equal(table(tf.constant(samples.USERS)), factors.rows.vectors)
    columns = call(table, "column_vectors", keys=samples.ITEMS)["vectors"]
    np.testing.assert_array_equal(columns, factors.columns.vectors)
    known = call(table, "known", keys=["007", "07", "cr", "item0", "ANN LEE", "king"])
    assert known["row"].tolist() == [True, False, False, False, False, False]
    assert known["column"].tolist() == [False, False, False, True, False, False]


@pytest.mark.parametrize(
    ("name", "side", "keys"),
    [("neighbours", "row", samples.USERS), ("column_neighbours", "column", samples.ITEMS)],
)
@pytest.mark.parametrize("top", [3, 1000])
def test_neighbours_are_gensims(table, name, side, keys, top):
    gensim = samples.keyed_vectors(keys, load(samples.table_model()).side(side).vectors)
    outputs = call(table, name, keys=[keys[2], "unknown", keys[0]], top=top)
    samples.assert_same_ranking(ranking(outputs, 0), gensim.most_similar(keys[2], topn=top))
    samples.assert_same_ranking(ranking(outputs, 2), gensim.most_similar(keys[0], topn=top))
    assert ranking(outputs, 1) == []


def test_pairs_are_scored(table):
    scores = call(table, "score", rows=["7", "", "?", "7"], columns=["item0"] * 3 + ["?"])["scores"]
    expected = load(samples.table_model()).score(["7", ""], "item0")
    np.testing.assert_allclose(scores, [*expected, np.nan, np.nan], atol=1e-5)


@pytest.mark.parametrize("top", [4, 1000])
def test_recommendations_leave_out_what_a_row_has(table, top):
    model = load(samples.table_model())
    outputs = call(table, "recommend", rows=["unknown", *samples.USERS], top=top)
    starts, seen = samples.table_factors().seen
    for i, user in enumerate(samples.USERS):
        unseen = [
            item for j, item in enumerate(samples.ITEMS) if j not in seen[starts[i] : starts[i + 1]]
        ]
        expected = sorted(zip(unseen, model.score(user, unseen), strict=True), key=lambda p: -p[1])
        samples.assert_same_ranking(ranking(outputs, i + 1), expected[:top])
    assert ranking(outputs, 0) == []
    assert call(table, "recommend", rows=["unknown"], top=top)["keys"].size == 0


def test_padded_recommendations_are_the_flat_ones_whatever_else_is_in_the_batch(table):
    rows = ["unknown", *samples.USERS, "7"]
    padded = call(table, "recommend_padded", rows=rows)
    assert padded["keys"].shape == padded["scores"].shape == (len(rows), len(samples.ITEMS))
    assert padded["lengths"].tolist() == [0, *range(30, -1, -3), 27]
    flat = call(table, "recommend", rows=rows, top=100)
    for query, length in enumerate(padded["lengths"]):
        keys, scores = padded["keys"][query], padded["scores"][query]
        listed = list(zip(map(bytes.decode, keys[:length]), scores[:length], strict=True))
        assert listed == ranking(flat, query)
        assert set(keys[length:]) <= {b""}
        assert set(scores[length:]) <= {np.finfo(np.float32).min}
    for query in (0, 2):
        alone = call(table, "recommend_padded", rows=rows[query : query + 1])
        np.testing.assert_array_equal(alone["keys"], padded["keys"][query : query + 1])
    inputs = table.signatures["recommend_padded"].structured_input_signature[1]
    assert [spec.shape.as_list() for spec in inputs.values()] == [[None]]


def test_sentences_are_split_as_in_counting(text):
    sentences = [
        "The king, the QUEEN!\nDon’t\xa0café-man",
        "",
        unicodedata.normalize("NFD", "“Café” हिन्दी\u2003word7_word8 'woman'"),
        "nothing known",
    ]
    factors = samples.text_factors()
    expected = [sentence_vector(factors, tokenize(line, "words", False)) for line in sentences]
    vectors = call(text, "sentences", sentences=sentences)["vectors"]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert not call(text, "sentences", sentences=[""])["vectors"].any()


def test_whitespace_tokens_keep_their_case_and_marks():
    words = ["C++", "c++", "<unk>", "new_york", "it’s"]
    factors = samples.text_factors(words, tokenizer="whitespace", keep_case=True)
    lookup = tf.saved_model.load(samples.saved(dataclasses.replace(factors, columns=factors.rows)))
    np.testing.assert_array_equal(lookup(tf.constant(words)), factors.rows.vectors)
    sentence = "C++\u3000<unk>\xa0NEW_YORK it’s\tc++,"
    vectors = call(lookup, "sentences", sentences=[sentence])["vectors"]
    np.testing.assert_allclose(vectors[0], sentence_vector(factors, sentence.split()), atol=1e-5)


def test_keras_loads_it_as_a_layer():
    import keras

    layer = keras.layers.TFSMLayer(str(samples.text_model()), call_endpoint="serving_default")
    vectors = layer(tf.constant(["man"]))["vectors"]
    np.testing.assert_array_equal(vectors, samples.text_factors().rows.vectors[[1]])


@pytest.mark.filterwarnings("ignore:Model doesn't support `jit_compile=True`")
def test_a_compiled_model_trains_on_that_layer():
    import keras

    layer = keras.layers.TFSMLayer(str(samples.text_model()), call_endpoint="serving_default")
    layer.supports_jit = False
    keys = keras.Input((), dtype="string")
    model = keras.Model(keys, keras.layers.Dense(1)(layer(keys)["vectors"]))
    model.compile("sgd", "mse", jit_compile=True)  # as "auto" is on a GPU
    data = tf.constant(["man", "king"]), tf.constant([0.0, 1.0])
    assert model.train_on_batch(*data) > model.test_on_batch(*data)


def test_the_signatures_without_top_can_be_batched(text):
    """A server joins requests along the first axis, and cuts the outputs at the same places."""
    words = ["king", "unknown", "man", "woman"]
    for name in ("serving_default", "column_vectors", "known", "sentences", "embed", "score"):
        inputs = text.signatures[name].structured_input_signature[1]
        batches = words, words[:1], words[1:]
        joined, *parts = (call(text, name, **dict.fromkeys(inputs, batch)) for batch in batches)
        for output, values in joined.items():
            assert len(values) == len(words)
            np.testing.assert_allclose(values, np.concatenate([p[output] for p in parts]), 1e-6)


WITH_TENSORFLOW_ALONE = """
import json, sys
sys.modules["trainer"] = sys.modules["tfp_lambert"] = sys.modules["tensorflow_probability"] = None
import tensorflow as tf
eager = tf.saved_model.load(sys.argv[1])(tf.constant(["King"])).numpy()
with tf.Graph().as_default(), tf.compat.v1.Session() as session:  # as TensorFlow Serving does
    graph = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = graph.signature_def["serving_default"]
    feed = {signature.inputs["keys"].name: ["King"]}
    served = session.run(signature.outputs["vectors"].name, feed)
print(json.dumps([eager[0].tolist(), served[0].tolist()]))
"""


def test_it_loads_without_this_project():
    command = [sys.executable, "-c", WITH_TENSORFLOW_ALONE, samples.text_model()]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    np.testing.assert_array_equal(json.loads(printed), samples.text_factors().rows.vectors[[3, 3]])
