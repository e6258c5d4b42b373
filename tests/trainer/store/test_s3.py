"""s3fs against moto's server."""

import contextlib
import itertools
import json
import shutil

import fsspec
import numpy as np
import pyarrow as pa
import pytest

import trainer
from tests.trainer import samples
from tests.trainer.command import lambert, main
from trainer import store
from trainer.store.failures import StoreError
from trainer.store.remote import RemoteFolder

MANIFEST = "assets.extra/manifest.json"


def publish(url, label):
    """The least that has a model's shape, as the requests grow with the files."""
    with store.publishing(url, "model") as folder:
        (folder / "variables").mkdir()
        for name in ("saved_model.pb", f"variables/{label}"):
            (folder / name).write_text(label)
        store.write_manifest(folder, "model", 1, {"label": label})


def label_of(url):
    folder = store.fetch(url)
    label = store.read_manifest(folder, "model", 1)["label"]
    assert (folder / "saved_model.pb").read_text() == label
    return label


def objects(url):
    """By boto's own listing."""
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    listing = fsspec.filesystem("s3").call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix)
    return {item["Key"].removeprefix(prefix) for item in listing.get("Contents", [])}


def upload(source, url):
    with store.publishing(url, "model") as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)


@pytest.mark.parametrize("fault", ["one request", "one answer", "all from then on"])
def test_whichever_request_fails_the_outcome_says_which_version_loads(s3, fault):
    url, outcomes = f"{s3.bucket}/1", []
    publish(url, "first")
    s3.fail(None)
    publish(url, stands := "second")
    # Only where a request changes something does it matter that it was carried out.
    skipped = ("GET", "HEAD") if fault == "one answer" else ()
    for failing in [n for n, (method, _) in enumerate(s3.requests) if method not in skipped]:

        def fails(number, *_, failing=failing):
            return number >= failing if fault == "all from then on" else number == failing

        s3.fail(fails, applied=fault == "one answer")
        label = f"try{failing}"
        with contextlib.suppress(StoreError):  # which names the place, and gives status 1
            publish(url, label)
            stands = label
        assert len(s3.requests) > failing
        s3.fail(None)
        outcomes.append(stands == label)
        assert label_of(url) == stands
        whole = {"1/saved_model.pb", f"1/variables/{stands}", f"1/{MANIFEST}"}
        if objects(s3.bucket) != whole:
            store.check_output(url, "model")  # as the next run does
            assert objects(s3.bucket) == whole
    assert outcomes.count(False) > 10
    assert outcomes.count(True) > 1


def test_the_status_of_a_count_says_whether_it_is_stored(s3, tmp_path):
    np.save(table := tmp_path / "table.npy", np.ones((2, 3)))
    s3.fail(lambda _, method, path: method == "GET" and path.endswith(".npy"))
    assert main(["count", str(table), "--out", f"{s3.bucket}/counts"]) == 0
    s3.fail(None)
    assert trainer.load_counts(f"{s3.bucket}/counts").filled == 6


def test_a_first_save_that_is_cut_short_does_not_block_the_next(s3):
    s3.fail(lambda *_: any(path.endswith(f"/1/{MANIFEST}") for _, path in s3.requests))
    with pytest.raises(OSError, match="Cannot write"):
        publish(f"{s3.bucket}/1", "first")
    s3.fail(None)
    assert objects(f"{s3.bucket}/1/") == {"variables/first"}
    assert store.kind_of(f"{s3.bucket}/1") is None
    publish(f"{s3.bucket}/1", "second")
    assert objects(s3.bucket) == {"1/saved_model.pb", "1/variables/second", f"1/{MANIFEST}"}


def test_tensorflow_serving_sees_a_graph_only_beside_its_own_whole_files(s3):
    publish(f"{s3.bucket}/1", "old")
    s3.fail(None)
    upload(samples.text_model(), f"{s3.bucket}/1")
    changes = [
        (method, path.partition("/1/")[2])
        for method, path in s3.requests
        if method in ("PUT", "DELETE") and "/1/" in path
    ]
    assert changes[0] == ("DELETE", "saved_model.pb")
    assert changes[-1] == ("PUT", "saved_model.pb")
    assert {name for method, name in changes if method == "PUT"} == objects(f"{s3.bucket}/1/")


@pytest.mark.parametrize("moment", range(3))
def test_a_version_that_comes_back_during_a_download_is_not_mixed(s3, monkeypatch, moment):
    """The files have the same names and sizes, and the last manifest says what the first did."""
    url = f"{s3.bucket}/model"

    def put(label):
        with store.publishing(url, "model") as folder:
            for name in "abc":
                (folder / name).write_text(label)
            store.write_manifest(folder, "model", 1, {})

    put("old")
    system, downloads = RemoteFolder(url).system, itertools.count()
    get_file = system.get_file

    def interrupted(*paths):
        if next(downloads) != moment:
            return get_file(*paths)
        put("new")
        get_file(*paths)
        put("old")

    monkeypatch.setattr(system, "get_file", interrupted)
    for _ in ("from the store", "from the cache"):
        folder = store.fetch(url)
        assert [(folder / name).read_text() for name in "abc"] == ["old"] * 3


def downloads_of(s3, url):
    """A folder's label, and the files beside its manifest that reading it downloads."""
    s3.fail(None)
    label = label_of(url)
    paths = [path for method, path in s3.requests if method == "GET"]
    return label, [path for path in paths if "variables/" in path or path.endswith(".pb")]


def cached_bytes(s3):
    return sum(file.stat().st_size for file in s3.cache.glob("files/*"))


def test_a_second_query_downloads_no_array_and_gives_the_same_answer(s3):
    upload(samples.text_model(), url := f"{s3.bucket}/model")
    first = lambert("similar", url, "king").out
    s3.fail(None)
    assert lambert("similar", url, "king").out == first
    assert not [path for method, path in s3.requests if method == "GET" and ".npy" in path]
    assert s3.cache.stat().st_mode & 0o077 == 0


def test_the_cache_follows_files_that_another_program_uploads_under_the_same_manifest(s3):
    publish(url := f"{s3.bucket}/model", "old")
    assert len(downloads_of(s3, url)[1]) == 2
    fsspec.filesystem("s3").pipe_file(f"{url}/variables/old", b"NEW")
    assert (store.fetch(url) / "variables" / "old").read_text() == "NEW"
    assert downloads_of(s3, url) == ("old", [])
    assert cached_bytes(s3) == len("old") + len("NEW")


def test_the_cache_drops_what_was_used_longest_ago_and_its_readers_keep_their_files(
    s3, monkeypatch
):
    monkeypatch.setenv("LAMBERT_CACHE_GB", "13e-9")  # two models of six bytes
    for label in ("one", "two", "six"):
        publish(f"{s3.bucket}/{label}", label)
    folders = {label: store.fetch(f"{s3.bucket}/{label}") for label in ("two", "one")}
    for label in ("two", "six"):
        label_of(f"{s3.bucket}/{label}")
    assert cached_bytes(s3) == 12
    assert (folders["one"] / "saved_model.pb").read_text() == "one"
    assert downloads_of(s3, f"{s3.bucket}/two") == ("two", [])
    assert len(downloads_of(s3, f"{s3.bucket}/one")[1]) == 2


@pytest.mark.parametrize("why", ["turned off", "open to others", "cannot be made"])
def test_a_model_is_read_without_the_cache(s3, monkeypatch, why):
    if why == "turned off":
        monkeypatch.setenv("LAMBERT_CACHE_GB", "0")
    elif why == "open to others":
        s3.cache.mkdir()
        s3.cache.chmod(0o755)
    else:
        s3.cache.touch()
    publish(f"{s3.bucket}/model", "old")
    assert label_of(f"{s3.bucket}/model") == "old"
    assert not list(s3.cache.glob("*"))


def test_counts_are_not_left_in_the_cache(s3):
    trainer.count_table(np.ones((2, 3)), f"{s3.bucket}/counts")
    assert trainer.load_counts(f"{s3.bucket}/counts").filled == 6
    assert cached_bytes(s3) == 0


def test_a_store_that_the_release_left_half_replaced_opens_and_is_mended(s3):
    system, url = fsspec.filesystem("s3"), f"{s3.bucket}/model"
    for place, label in (("", "old"), ("/.next", "new")):
        files = {"saved_model.pb": 3, f"variables/{label}": 3}
        manifest = {"format": "tfp-lambert/model", "version": 1, "files": files, "label": label}
        system.pipe({f"{url}{place}/{name}": label.encode() for name in files})
        system.pipe_file(f"{url}{place}/{MANIFEST}", json.dumps(manifest).encode())
    system.pipe_file(f"{url}/saved_model.pb", b"new")
    assert label_of(url) == "new"
    store.check_output(url, "model")
    assert label_of(url) == "new"
    assert objects(f"{url}/") == {"saved_model.pb", "variables/new", MANIFEST}


def test_folder_markers_are_no_files(s3, corpus):
    system, bucket = fsspec.filesystem("s3"), s3.bucket.removeprefix("s3://")
    for key in ("model/", "model/variables/", "text/", "text/inner/"):
        system.call_s3("put_object", Bucket=bucket, Key=key)
    for label in ("old", "new"):
        publish(f"{s3.bucket}/model", label)
        assert label_of(f"{s3.bucket}/model") == label
    system.put_file(corpus, f"{s3.bucket}/text/inner/corpus.txt")
    assert trainer.count_text(f"{s3.bucket}/text").filled == trainer.count_text(corpus).filled


def test_a_pattern_reads_the_files_that_match_it_packed_or_not(s3):
    system = fsspec.filesystem("s3")
    for name, value in {
        "1.csv": 1,
        "2.csv.zst": 2,
        "10.csv": 4,
        "_3.csv": 8,
        "old/1.csv": 16,
    }.items():
        table = f"user,item,plays\nann,tea,{value}\n".encode()
        content = pa.compress(table, "zstd", asbytes=True) if name.endswith(".zst") else table
        system.pipe_file(f"{s3.bucket}/logs/{name}", content)
    for pattern, total in {
        "*.csv": 5,
        "?.csv*": 3,
        "*": 23,
        "**/1.csv": 17,
        "2.csv.zst": 2,
    }.items():
        assert trainer.count_table(f"{s3.bucket}/logs/{pattern}").to_scipy().sum() == total
    with pytest.raises(trainer.InputError, match="No file matches"):
        trainer.count_table(f"{s3.bucket}/logs/*.tsv")

    system.pipe_file(f"{s3.bucket}/cut.txt.zst", pa.compress(b"a b " * 99, "zstd", True)[:-3])
    with pytest.raises(trainer.InputError, match="Truncated"):
        trainer.count_text(f"{s3.bucket}/cut.txt.zst")


def test_a_whole_bucket_can_be_the_folder(s3):
    for label in ("old", "new"):
        publish(s3.bucket, label)
    assert label_of(s3.bucket) == "new"
    assert objects(s3.bucket) == {"saved_model.pb", "variables/new", MANIFEST}


def test_a_failure_does_not_pass_for_an_absent_file(s3):
    publish(f"{s3.bucket}/model", "old")
    s3.fail(lambda *_: True)
    for call in (store.kind_of, trainer.load, trainer.count_text):
        with pytest.raises(OSError, match=f"Cannot read {s3.bucket}/model"):
            call(f"{s3.bucket}/model")


@pytest.mark.parametrize("name", ["glove", "projector"])
def test_the_status_of_an_export_says_whether_it_is_there(s3, name, tmp_path):
    export = ["export", str(samples.table_model()), "--format", name, "--replace-spaces=_", "--out"]
    assert main([*export, str(tmp_path / "out")]) == 0
    expected = {f"/{file.name}" for file in tmp_path.glob("out/*")} or {""}
    for failing in itertools.count():
        s3.fail(lambda number, *_, failing=failing: number == failing)
        status, requests = main([*export, url := f"{s3.bucket}/{failing}x"]), len(s3.requests)
        s3.fail(None)
        assert status in (0, 1)
        assert (status == 0) == (objects(url) >= expected)
        if requests <= failing:
            break


@pytest.mark.parametrize(
    "line",
    [
        "info s3://bucket/model",
        "count s3://bucket/text.txt --out {out}",
        "count s3://bucket/plays.csv --out {out}",
        "count {corpus} --out s3://bucket/counts",
        "count {corpus} --out {out} --scratch s3://bucket/scratch",
        "count {web}/text.txt --out {out}",
        "export {model} --format parquet --out s3://bucket/vectors.parquet",
    ],
)
def test_an_unreachable_store_is_one_line(unreachable, line, corpus, tmp_path, capsys):
    places = {"out": tmp_path / "out", "model": samples.text_model(), "web": unreachable}
    assert main(line.format(corpus=corpus, **places).split()) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "s3://bucket/" in message or unreachable in message


def test_a_run_outlasts_its_store(s3, stored_counts, tmp_path, capsys):
    url = f"{s3.bucket}/model"
    train = ["train", str(stored_counts), "--dim=4", "--epochs=2", f"--scratch={tmp_path}"]
    upload(samples.table_model(), url)

    def after_the_first_checkpoint_began(*_):
        return any(path.endswith("state.npz") for _, path in s3.requests)

    s3.fail(after_the_first_checkpoint_began)
    assert main([*train, "--out", url, "--checkpoint-every=0"]) == 1
    s3.fail(None)
    said = capsys.readouterr().err
    (kept,) = tmp_path.glob("*.checkpoint")
    assert "Training goes on" in said
    assert f"The finished run is kept in {kept}." in said
    assert "Saved" not in said
    assert trainer.load(url).rows.keys == samples.USERS

    assert main([*train, "--out", url, "--resume"]) == 0
    assert "Epoch" not in capsys.readouterr().err
    unbroken = trainer.train(stored_counts, tmp_path / "unbroken", dim=4, epochs=2)
    np.testing.assert_array_equal(trainer.load(url).rows.vectors, unbroken.rows.vectors)
    assert {name.partition("/")[0] for name in objects(s3.bucket)} == {"model"}
    assert not kept.exists()
