import os
import threading
import uuid

import fsspec
import numpy as np
import pandas as pd
import pytest

from tests.trainer import samples
from trainer import InputError, load
from trainer.exports import export

pytestmark = pytest.mark.quick

GENSIM_SETTINGS = {
    "word2vec": {},
    "word2vec-binary": {"binary": True},
    "glove": {"no_header": True},
}


def read_in_gensim(path, **settings):
    return pytest.importorskip("gensim").models.KeyedVectors.load_word2vec_format(path, **settings)


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr("trainer.exports.selection._VALUES_AT_ONCE", 100)


@pytest.mark.parametrize("format", GENSIM_SETTINGS)
@pytest.mark.parametrize("name", ["new/vectors [1]", "vectors.gz"])
def test_gensim_gives_our_neighbours(tmp_path, format, name):
    model = load(samples.text_model())
    export(model, tmp_path / name, format)
    keyed = read_in_gensim(str(tmp_path / name), **GENSIM_SETTINGS[format])
    assert keyed.index_to_key == samples.WORDS
    np.testing.assert_array_equal(keyed.vectors, model.rows.vectors)
    samples.assert_same_ranking(model.similar("café"), keyed.most_similar("café"))


@pytest.mark.parametrize("format", [*GENSIM_SETTINGS, "projector"])
def test_keys_that_a_format_cannot_hold_get_a_remedy(tmp_path, format):
    with pytest.raises(InputError, match="--replace-spaces _ or use --format parquet"):
        export(samples.table_model(), tmp_path / "out", format)
    assert not list(tmp_path.iterdir())


def test_the_remedy_works(tmp_path):
    export(samples.table_model(), tmp_path / "out", "word2vec", replace_spaces="_")
    keys = read_in_gensim(tmp_path / "out").index_to_key
    assert keys[:9] == ["007", "7", "1e5", "nan", "_", "Ann_Lee", "a_b", "tab_here", "cr_"]
    with pytest.raises(InputError, match="'7' and '' would both become '7'"):
        export(samples.table_model(), tmp_path / "out", "word2vec", replace_spaces="7")


def test_pandas_reads_any_identifier_from_parquet_at_a_url():
    url, rows = f"memory://{uuid.uuid4().hex}/rows.parquet", samples.table_factors().rows
    export(samples.table_model(), url, "parquet")
    with fsspec.open(url) as stream:
        frame = pd.read_parquet(stream)
    assert frame["key"].tolist() == samples.USERS
    np.testing.assert_array_equal(np.stack(frame["vector"]), rows.vectors)
    np.testing.assert_array_equal(frame["frequency"], rows.frequencies)


@pytest.mark.parametrize("path", [samples.table_model, samples.real_model])
def test_folded_biases_make_inner_products_our_scores(tmp_path, path):
    model, sides = load(path()), {}
    for side in ("row", "column"):
        export(model, tmp_path / side, "parquet", side=side, fold_biases=True)
        sides[side] = np.stack(pd.read_parquet(tmp_path / side)["vector"])
    expected = [model.score(user, samples.ITEMS) for user in samples.USERS]
    np.testing.assert_allclose(sides["row"] @ sides["column"].T, expected, rtol=1e-6, atol=1e-5)


def test_tensorboard_serves_the_projector_export(tmp_path):
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
    from werkzeug.test import Client

    (tmp_path / "notes").write_text("mine")
    export(samples.text_model(), tmp_path, "projector")
    export(samples.table_model(), tmp_path, "projector", side="column")
    routes = ProjectorPlugin(TBContext(logdir=str(tmp_path))).get_plugin_apps()

    def get(route):
        return Client(routes[route]).get(query_string={"run": ".", "name": "vectors"})

    assert get("/info").json["embeddings"][0]["tensorShape"] == [30, samples.DIM]
    vectors = np.frombuffer(get("/tensor").data, np.float32)
    np.testing.assert_array_equal(vectors, samples.table_factors().columns.vectors.ravel())
    labels = [line.split("\t")[0] for line in get("/metadata").text.splitlines()]
    assert labels == ["column", *samples.ITEMS]
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_failure_keeps_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("earlier")
    monkeypatch.setattr("pyarrow.compute.binary_join", full_disk)
    with pytest.raises(OSError, match=r"Cannot write .*out: No space left"):
        export(samples.text_model(), tmp_path / "out", "word2vec")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    arguments = samples.text_model(), pipe, "glove"
    threading.Thread(target=export, args=arguments, daemon=True).start()
    assert len(pipe.read_text().splitlines()) == len(samples.WORDS)
    assert pipe.is_fifo()


def test_bad_requests_lose_nothing(tmp_path):
    model = samples.text_model()
    (tmp_path / "metadata.tsv").write_text("mine")
    for out, format, options, message in [
        (tmp_path, "glove", {}, "is a folder"),
        (tmp_path, "projector", {}, "another program's metadata.tsv"),
        (tmp_path / "metadata.tsv", "projector", {}, "needs a folder"),
        (tmp_path / "out", "npy", {}, "must be one of"),
        (tmp_path / "out", "glove", {"replace_spaces": " "}, "without spaces"),
        (model / "saved_model.pb", "glove", {}, "inside the model"),
    ]:
        with pytest.raises(InputError, match=message):
            export(model, out, format, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_int8_in_parquet_is_within_half_a_step_of_each_row(tmp_path, monkeypatch):
    monkeypatch.undo()  # batches of the usual size, on which the file's size depends
    model = samples.text_factors([f"w{number}" for number in range(3000)])
    vectors = model.rows.vectors
    vectors[:100] *= 1e-4
    vectors[100] = 0
    for dtype in ("float32", "int8"):
        export(model, tmp_path / dtype, "parquet", dtype=dtype)
    frame = pd.read_parquet(tmp_path / "int8")
    codes = np.stack(frame["vector"])
    assert codes.dtype == np.int8
    errors = abs(codes * frame[["scale"]].to_numpy() - vectors)
    assert (errors <= abs(vectors).max(axis=1, keepdims=True) / 253).all()
    saving = (tmp_path / "float32").stat().st_size - (tmp_path / "int8").stat().st_size
    assert saving > 0.6 * vectors.nbytes


@pytest.mark.parametrize("format", [*GENSIM_SETTINGS, "projector", "spacy"])
def test_int8_is_refused_where_it_would_be_misread(tmp_path, format):
    with pytest.raises(InputError, match=f"{format} cannot hold int8.*model2vec or parquet"):
        export(samples.text_factors(), tmp_path / "out", format, dtype="int8")
    assert not list(tmp_path.iterdir())
