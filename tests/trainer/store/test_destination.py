"""Single files that a command writes."""

import bz2
import functools
import gzip
import io
import lzma
import os
import shutil
import signal
import stat
import subprocess
import sys
import zipfile

import fsspec
import numpy as np
import pyarrow as pa
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert, refusal
from tests.trainer.model.serving.test_writer import files_limited_to
from trainer.exports import embed_file, export

KILLED_WHILE_WRITING = """
import os, sys
from trainer.store.destination import writing
with writing(sys.argv[1]) as stream:
    stream.write(b"half" * 10_000)
    os.kill(os.getpid(), 9)
"""


def by_arrow(codec):
    return lambda packed: pa.input_stream(pa.py_buffer(packed), codec).read()


DECOMPRESSORS = {
    "gz": gzip.decompress,
    "bz2": bz2.decompress,
    "xz": functools.partial(lzma.decompress, format=lzma.FORMAT_XZ),
    "lzma": functools.partial(lzma.decompress, format=lzma.FORMAT_ALONE),
    "ZST": by_arrow("zstd"),
    "lz4": by_arrow("lz4"),
    "zip": lambda packed: zipfile.ZipFile(io.BytesIO(packed)).read("v.txt"),
}


@pytest.mark.parametrize("suffix", DECOMPRESSORS)
def test_a_file_is_compressed_as_its_name_says_and_can_be_read_back(tmp_path, suffix):
    model = trainer.load(samples.text_model())
    export(model, plain := tmp_path / "v.txt", "glove")
    export(model, packed := tmp_path / f"v.txt.{suffix}", "glove")
    assert DECOMPRESSORS[suffix](packed.read_bytes()) == plain.read_bytes()
    assert model.search(packed, "king", input="text") == model.search(plain, "king", input="text")


@pytest.mark.parametrize(
    "line",
    [
        "recommend absent --all --out all.xlsx",
        "predict absent pairs.csv --out all.npy.gz",
        "change absent --out all.csv.7z",
        "export absent --format glove --out v.parquet",
        "export absent --format word2vec --out v.csv",
        "export absent --format parquet --out v.txt",
        "export absent --format projector --out v.zip",
        "count {corpus} --out counts.parquet",
        "train {corpus} --out model.keras",
        "train {corpus} --out memory://bucket/model.tar.gz",
    ],
)
def test_a_name_that_promises_another_format_is_refused_first(line, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = line.format(corpus=corpus).split()
    assert refusal(*words).startswith(f"error: Cannot write {words[-1]}: ")
    assert not list(tmp_path.iterdir())


def test_a_replaced_file_keeps_its_mode_and_group_and_is_private_meanwhile(
    tmp_path, other_group, monkeypatch
):
    (out := tmp_path / "v.npy").write_text("earlier")
    os.chown(out, -1, other_group)
    out.chmod(0o640)
    modes = []

    def texts():
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".*"))
        yield "king"

    embed_file(samples.text_model(), texts(), out)
    assert modes == [0o700]
    assert (stat.S_IMODE(out.stat().st_mode), out.stat().st_gid) == (0o640, other_group)
    assert np.load(out).shape == (1, samples.DIM)


def test_the_next_export_removes_what_a_killed_one_left(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "v.txt"])
    assert killed.returncode == -signal.SIGKILL
    assert [path.name[:15] for path in tmp_path.iterdir()] == [".v.txt.partial-"]
    export(samples.text_model(), tmp_path / "v.txt", "glove")
    assert [path.name for path in tmp_path.iterdir()] == ["v.txt"]


@pytest.mark.parametrize(
    "out",
    [
        "file://{}/model/x",
        "file:{}/model/assets.extra/x",
        "local://{}/model/new/../x",
        "{}/link/x",
        "{}/model.data",
        "file://{}/model.data/x",
        "memory://{}/model/x",
    ],
)
def test_nothing_is_written_inside_a_model_or_its_data(tmp_path, out):
    shutil.copytree(samples.text_model(), model := tmp_path / "model")
    (tmp_path / "link").symlink_to(model / "variables")
    fsspec.filesystem("memory").put(str(model), str(model), recursive=True)
    before = sorted(tmp_path.rglob("*"))
    for command in (["export", model, "--format", "glove"], ["recommend", model, "king"]):
        assert "is inside the" in refusal(*command, "--out", out.format(tmp_path))
    assert sorted(tmp_path.rglob("*")) == before


def test_embed_names_the_disk_that_is_full(tmp_path):
    (texts := tmp_path / "texts.txt").write_text("king\n" * 1000)
    embed = "embed", samples.text_model(), texts, "--out"
    lambert(*embed, out := tmp_path / "v.npy")
    with files_limited_to(10_000):
        assert refusal(*embed, out) == f"error: Cannot write {out}: File too large"
    assert len(np.load(out)) == 1000


def test_embed_to_a_store_waits_in_a_temporary_file_and_names_that_disk(s3, tmp_path):
    model = trainer.load(samples.text_model())
    embed_file(model, ["king", "man"], url := f"{s3.bucket}/v.npy")
    with files_limited_to(10_000), pytest.raises(OSError, match="TMPDIR"):
        embed_file(model, ["king"] * 1000, url)
    with fsspec.open(url) as stream:
        np.testing.assert_array_equal(np.load(stream), model.embed(["king", "man"]))
