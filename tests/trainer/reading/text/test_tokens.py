"""Counting, Python, the SavedModel and the Keras layer agree on a word, by new rules or old."""

import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer import samples
from tests.trainer.fit.test_checkpoints import OPTIONS, stop_at_first_checkpoint
from tests.trainer.released.test_version_2 import ARCHIVE, extracted
from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting.text.corpus import count_files
from trainer.exports import lookup_layer
from trainer.exports.layer import VectorLookup
from trainer.jobs.updating.text_counts import counting_config
from trainer.model.serving.writer import save
from trainer.reading.text.tokens import WordRules
from trainer.usage.options import UseOptions

TEXT = "İstanbul istanbul I\u0307STANBUL ﬁnal Final infor\xadmation information"
TYPED = ["İstanbul", "I\u0307STANBUL", "Istanbul", "ﬁNAL", "infor\xadmation"]
DOTTED = "i\u0307stanbul"


def count_by_rules(path, plain_letters):
    """No option selects the old rules: only counts and checkpoints that were stored have them."""
    config = Config().replace(CountOptions, min_count=1)
    return count_files(
        path, None, config.replace(WordRules, plain_letters=plain_letters, plain_prose=False)
    )


@pytest.mark.parametrize(
    ("plain_letters", "found"),
    [
        (True, ["istanbul", "istanbul", "istanbul", "final", "information"]),
        (False, [DOTTED, DOTTED, "istanbul", "ﬁnal", None]),
    ],
)
def test_a_word_is_found_as_it_was_counted(tmp_path, plain_letters, found):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    counts = count_by_rules(tmp_path / "a.txt", plain_letters)
    stored = {"plain_letters": counts.config[WordRules].plain_letters} if plain_letters else {}
    save(samples.text_factors(counts.rows.keys, **stored), tmp_path / "model")
    model, served = trainer.load(tmp_path / "model"), tf.saved_model.load(tmp_path / "model")
    vectors = dict(zip(model.rows.keys, model.rows.vectors, strict=True))
    expected = [vectors[word] if word else np.zeros(samples.DIM) for word in found]

    assert [model.rows.keys[at] if at >= 0 else None for at in model.rows.find(TYPED)] == found
    np.testing.assert_array_equal(served(tf.constant(TYPED)), expected)
    layer = lookup_layer(model)
    config = keras.saving.serialize_keras_object(layer)
    if not plain_letters:
        del config["config"]["word_rules"]["plain_letters"]
    restored = keras.saving.deserialize_keras_object(config, {"VectorLookup": VectorLookup})
    restored.set_weights(layer.get_weights())
    np.testing.assert_array_equal(restored(tf.constant(TYPED)), expected)
    frequencies = counts.rows.frequencies
    np.testing.assert_allclose(
        served.signatures["sentences"](sentences=tf.constant([TEXT]))["vectors"][0],
        frequencies @ model.rows.vectors / np.sqrt(frequencies.sum()),
        atol=1e-5,
    )


def test_a_run_that_began_under_the_old_rules_resumes_under_them(tmp_path):
    text = tmp_path / "a.txt"
    text.write_text(f"{TEXT} &amp;\n" * 9, "utf-8")
    stop_at_first_checkpoint(count_by_rules(text, plain_letters=False), tmp_path / "model")
    path = tmp_path / "model.checkpoint/manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["options"]["plain_letters"], manifest["options"]["plain_prose"]
    path.write_text(json.dumps(manifest))
    model = trainer.train(text, tmp_path / "model", resume=True, **OPTIONS)
    assert {"ﬁnal", "amp"} < set(model.rows.keys)


def test_a_run_that_began_under_the_new_rules_resumes_under_them(tmp_path):
    text = tmp_path / "a.txt"
    text.write_text(f"{TEXT} &amp;\n" * 9, "utf-8")
    stop_at_first_checkpoint(text, tmp_path / "model")
    model = trainer.train(text, tmp_path / "model", resume=True, **OPTIONS)
    assert sorted(model.rows.keys) == ["final", "information", "istanbul"]
    assert "İSTANBUL" in model


def test_an_update_reads_new_text_by_the_rules_that_a_release_stored(tmp_path):
    stored = extracted(ARCHIVE, tmp_path)
    new = pd.DataFrame({"text": ["&amp; <em>col·legi</em> 我们喜欢音乐"] * 9})
    old = trainer.load_counts(stored / "speech-counts")
    config = counting_config(old, new, Config({"text_column": "text"}))
    added = set(count_files(new, None, config.without(UseOptions)).rows.keys)
    assert added == {"amp", "em", "col", "legi", "我们喜欢音乐"}
