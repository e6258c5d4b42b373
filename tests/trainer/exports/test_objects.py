import sys
import unicodedata

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.trainer import samples
from trainer import InputError, load
from trainer.exports import keyed_vectors, lookup_layer


def test_keyed_vectors_work_in_gensim(tmp_path):
    pytest.importorskip("gensim")
    model = load(samples.text_model())
    keyed = keyed_vectors(model)
    samples.assert_same_ranking(model.similar("king"), keyed.most_similar("king"))
    assert keyed.get_vecattr("the", "count") == len(samples.WORDS)
    keyed.add_vectors(["added"], np.ones((1, samples.DIM)))
    keyed.save(str(tmp_path / "keyed"))
    assert len(type(keyed).load(str(tmp_path / "keyed"))) == len(samples.WORDS) + 1


def test_without_gensim_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(InputError, match=r"pip install .*\[gensim\]"):
        keyed_vectors(samples.text_model())


def test_the_layer_looks_up_as_the_model_does():
    typed = [["King", unicodedata.normalize("NFD", "café"), "unknown"]]
    expected = samples.text_factors().rows.vectors[[3, 6, 0]] * [[1], [1], [0]]
    np.testing.assert_array_equal(
        lookup_layer(samples.text_model())(tf.constant(typed))[0], expected
    )
    users = lookup_layer(samples.table_model())(tf.constant([*samples.USERS, "ANN LEE"]))
    np.testing.assert_array_equal(users[:-1], samples.table_factors().rows.vectors)
    assert not users[-1].numpy().any()


@pytest.mark.parametrize("trainable", [False, True])
def test_the_layer_trains_saves_and_exports_inside_a_model(tmp_path, trainable):
    keras.utils.set_random_seed(0)
    layer = lookup_layer(samples.text_model(), trainable=trainable)
    pooled = keras.layers.GlobalAveragePooling1D()
    model = keras.Sequential(
        [keras.Input([2], dtype="string"), layer, pooled, keras.layers.Dense(1)]
    )
    model.compile(keras.optimizers.SGD(0.05), "mse")
    words = tf.constant([["King", "man"], ["queen", "unknown"]])
    losses = model.fit(words, np.array([1.0, -1.0]), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    moved = (layer.vectors.numpy() != samples.text_factors().rows.vectors).any(axis=1)
    assert np.flatnonzero(moved).tolist() == ([1, 3, 4] if trainable else [])

    model.save(tmp_path / "own.keras")
    restored = keras.saving.load_model(tmp_path / "own.keras")
    np.testing.assert_allclose(restored(words), model(words), rtol=1e-6)
    model.export(str(tmp_path / "own"), verbose=False)
    served = tf.saved_model.load(tmp_path / "own")
    np.testing.assert_allclose(served.serve(words), model(words), rtol=1e-6)
