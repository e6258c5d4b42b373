"""`embed` in the SavedModel, the Keras layer and the command gives what Python does."""

import gzip
import io
import json
import subprocess
import sys

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from tests.trainer import samples
from tests.trainer.command import lambert, refusal
from tests.trainer.text.test_embedding import TEXTS, in_memory, plain_tokens
from trainer.exports import text_layer


@pytest.mark.parametrize("texts", [TEXTS, TEXTS[::-1], [""], ["king"], ["kings"], ["a"], []])
def test_the_signature_and_the_pooled_layer_agree_with_python(model, texts):
    served, strings = tf.saved_model.load(model.path), tf.constant(texts, tf.string)
    for vectors in (
        served.signatures["embed"](texts=strings)["vectors"],
        text_layer(model, pooled=True)(strings[:, None]),
    ):
        np.testing.assert_allclose(vectors, model.embed(texts), atol=1e-6)


@pytest.mark.parametrize("keys", [["C++", "c++", "<unk>", "New York", "it’s"], [""]])
def test_they_agree_on_whitespace_tokens_and_with_no_ngram_at_all(keys):
    model = in_memory(samples.text_factors(keys, tokenizer="whitespace", keep_case=True))
    texts = ["C++\u3000<unk>\xa0c++, it’s", "New York", "in New\tYork New", "c+++"]
    vectors = text_layer(model, pooled=True)(tf.constant(texts))
    np.testing.assert_allclose(vectors, model.embed(texts), atol=1e-6)


def test_the_layer_gives_each_token_its_vector_and_masks_the_rest(model):
    layer = text_layer(model)
    vectors, mask = layer(tf.constant(TEXTS)).numpy(), layer.compute_mask(tf.constant(TEXTS))
    for text, row, flags in zip(TEXTS, vectors, mask.numpy(), strict=True):
        tokens = plain_tokens(model, text) or [""]
        assert flags.tolist() == [at < len(tokens) for at in range(len(flags))]
        np.testing.assert_allclose(row[flags], model.embed(tokens), atol=1e-6)
        assert not row[~flags].any()
    with pytest.raises(ValueError, match="lookup_layer"):
        layer(tf.constant([["the", "king"]]))


@pytest.mark.parametrize("pooling", ["GlobalAveragePooling1D", "GRU"])
def test_padding_changes_no_output(model, pooling):
    keras.utils.set_random_seed(0)
    pool = keras.layers.GRU(3) if pooling == "GRU" else keras.layers.GlobalAveragePooling1D()
    texts = keras.Input((), dtype="string")
    network = keras.Model(
        texts, pool(keras.layers.Dense(4, bias_initializer="ones")(text_layer(model)(texts)))
    )
    alone = [network(tf.constant([text]))[0] for text in TEXTS[:4]]
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(network.predict(tf.constant(TEXTS), verbose=0)[:4], alone, atol=1e-6)


@pytest.mark.parametrize(("pooled", "trainable"), [(False, False), (False, True), (True, True)])
def test_a_classifier_trains_saves_and_exports(model, tmp_path, pooled, trainable):
    keras.utils.set_random_seed(0)
    layer = text_layer(model, pooled=pooled, trainable=trainable)
    pooling = [] if pooled else [keras.layers.GlobalAveragePooling1D()]
    network = keras.Sequential(
        [keras.Input((), dtype="string"), layer, *pooling, keras.layers.Dense(1)]
    )
    network.compile(keras.optimizers.SGD(0.3), "mse")
    before, texts = layer.vectors.numpy(), tf.constant(["King, man!", "bananas", "", "123 queen"])
    losses = network.fit(texts, np.array([1.0, -1, 0, 0]), epochs=10, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    moved = {
        model.rows.keys[at]
        for at in np.flatnonzero(abs(layer.vectors - before).numpy().max(1) > 1e-6)
    }
    assert moved == ({"king", "man", "banana", "queen"} if trainable else set())

    network.save(tmp_path / "network.keras")
    restored = keras.saving.load_model(tmp_path / "network.keras")
    np.testing.assert_allclose(restored(texts), network(texts), atol=1e-6)
    network.export(str(tmp_path / "network"), verbose=False)
    served = tf.saved_model.load(tmp_path / "network")
    np.testing.assert_allclose(served.serve(texts), network(texts), atol=1e-6)


def test_the_command_keeps_a_row_for_every_line(model, tmp_path):
    file = tmp_path / "a.txt.gz"
    file.write_bytes(gzip.compress("\r\n".join(TEXTS).encode("utf-8-sig")))
    said = lambert("embed", model.path, file, "--out", tmp_path / "a.npy").err
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), model.embed(TEXTS))
    assert "3 of 11 texts" in said


@pytest.mark.parametrize(("suffix", "lines"), [("csv", [2, 4, 5]), ("parquet", [1, 2, 3])])
def test_the_command_keeps_a_row_for_every_cell(model, tmp_path, suffix, lines):
    frame = pd.DataFrame({"id": [7, 8, 9], "body": ['The "king",\nand queen', None, "new york"]})
    file = tmp_path / f"a.{suffix}"
    getattr(frame, f"to_{suffix}")(file, index=False)
    words = "embed", model.path, file, "--out", tmp_path / "out.parquet"
    assert "--text-column" in refusal(*words)
    lambert(*words, "--text-column", "body")
    written = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_array_equal(
        np.stack(written["vector"]), model.embed(frame["body"].fillna(""))
    )
    assert written["line"].tolist() == lines


@pytest.mark.parametrize("columns", [["body"], ["id", "body"]])
def test_a_row_of_empty_cells_keeps_its_place(model, tmp_path, columns):
    frame = pd.DataFrame({"id": ["a", None, "c"], "body": ["king", None, "queen"]})
    frame[columns].to_csv(tmp_path / "a.csv", index=False)
    out = tmp_path / "out.npy"
    lambert("embed", model.path, tmp_path / "a.csv", "--text-column", "body", "--out", out)
    np.testing.assert_array_equal(np.load(out), model.embed(["king", "", "queen"]))


@pytest.mark.parametrize(
    ("content", "out", "message"),
    [
        (b"king\n", "a.csv", ".npy or .parquet"),
        (b"", "a.npy", "empty"),
        (b"king\ncaf\xe9\n", "a.npy", "--encoding"),
        ("king".encode("utf-16-le"), "a.npy", "utf-16-le"),
    ],
)
def test_a_failure_leaves_the_earlier_vectors(model, tmp_path, content, out, message):
    (tmp_path / "a.txt").write_bytes(content)
    (tmp_path / out).write_text("earlier")
    assert message in refusal("embed", model.path, tmp_path / "a.txt", "--out", tmp_path / out)
    assert (tmp_path / out).read_text() == "earlier"


@pytest.mark.parametrize("command", ["search", "embed"])
def test_a_line_without_end_is_refused_soon_after_the_limit(model, tmp_path, monkeypatch, command):
    class Endless(io.RawIOBase):
        given = 0

        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[:] = (b"" if self.given else b"king\n").ljust(len(buffer), b"a")
            self.given += len(buffer)
            assert self.given < 10_000_000
            return len(buffer)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    rest = ["king"] if command == "search" else ["--out", tmp_path / "a.npy"]
    assert "line 2: the text has more than 5,000,000" in refusal(command, model.path, "-", *rest)


@pytest.mark.parametrize("flags", [["--input=text"], ["--text-column=body"]])
def test_the_limit_is_exact_for_lines_and_cells(model, tmp_path, monkeypatch, flags):
    monkeypatch.setattr("trainer.reading.text.texts.LONGEST_TEXT", 20)
    monkeypatch.setattr("trainer.reading.text.texts._CHARACTERS_AT_ONCE", 8)
    search = "search", model.path, tmp_path / "a.csv", "king", "--json", *flags
    (tmp_path / "a.csv").write_text(f"body\nqueen\n{'king':.<20}\nqueen\n")
    assert lambert(*search).json()["matches"][0]["line"] == 3
    (tmp_path / "a.csv").write_text(f"body\nqueen\n{'king':.<21}\nqueen\n")
    assert "line 3: the text has more than 20" in refusal(*search)


def test_search_and_guess_print_what_python_gives(model, tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("\n".join([*TEXTS, "king \x1b[2J"]), "utf-8")
    printed = lambert("search", model.path, file, "new", "york", "--top", 2, "--json").out
    expected = model.search(file, "new york", top=2)
    assert json.loads(printed) == {"matches": [match._asdict() for match in expected]}
    assert (expected[0].line, expected[0].text) == (3, "New York")
    assert "king \\x1b[2J" in lambert("search", model.path, file, "king").out
    printed = lambert("similar", model.path, "bananas", "--guess", "--json").out
    assert json.loads(printed)["neighbours"][0]["word"] == "banana"


def test_embedding_needs_no_tensorflow(model, tmp_path):
    code = "import sys; sys.modules['tensorflow'] = None; import trainer.__main__"
    words = "embed", model.path, "-", "--out", tmp_path / "a.npy"
    subprocess.run([sys.executable, "-c", code, *words], input=b"kings\n", check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), model.embed(["kings"]))
