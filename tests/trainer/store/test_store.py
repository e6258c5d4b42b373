"""Stored folders: by counting into them, and by `store` itself where a fault must be placed."""

import errno
import itertools
import json
import os
import signal
import stat
import struct
import subprocess
import sys
import uuid
from unittest import mock

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import trainer
from trainer import InputError, store
from trainer.store import scratch

pytestmark = pytest.mark.quick


def publish(path, label, kind="counts"):
    with store.publishing(path, kind) as folder:
        (folder / "data").write_text(label)
        (folder / "inner").mkdir()
        (folder / "inner" / label).write_text(label)
        store.write_manifest(folder, kind, 1, {"label": label})


def label_of(path, kind="counts"):
    folder = store.fetch(path)
    label = store.read_manifest(folder, kind, 1)["label"]
    assert (folder / "data").read_text() == label
    return label


def count(path, value):
    """Stores a table of one cell."""
    trainer.count_table(np.array([[value]]), path)


def value_at(path):
    return trainer.load_counts(path).to_scipy().sum()


@pytest.fixture(params=["local", "url"])
def place(request, tmp_path):
    if request.param == "url":
        return f"memory://{uuid.uuid4().hex}/out"
    return str(tmp_path / "new" / "out [1]")


def listing(place):
    fs, root = fsspec.core.url_to_fs(place)
    parent = root.rpartition("/")[0]
    return sorted(name.removeprefix(root) for name in fs.find(parent))


@pytest.mark.parametrize("kind", ["counts", "checkpoint", "model"])
def test_a_new_version_replaces_the_old_and_leaves_nothing_else(place, kind):
    assert store.kind_of(place) is None
    publish(place, "old", kind)
    publish(place, "new", kind)
    assert store.kind_of(place) == kind
    assert label_of(place, kind) == "new"
    manifest = "/assets.extra/manifest.json" if kind == "model" else "/manifest.json"
    assert listing(place) == sorted(["/data", "/inner/new", manifest])


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_version(place, fault):
    publish(place, "old")
    before = listing(place)

    def write():
        with store.publishing(place, "counts") as folder:
            (folder / "data").write_text("half")
            raise fault

    with pytest.raises(type(fault)):
        write()
    assert label_of(place) == "old"
    assert listing(place) == before


KILLED_AT_NTH_FILE_OPERATION = """
import os, sys
from trainer import store
store.manifest._library_versions = dict
if sys.argv[3] == "renames":
    store.local._exchange = lambda first, second: False
left = int(sys.argv[2])
def hook(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir", "ctypes.dlsym"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
with store.publishing(sys.argv[1], "counts") as folder:
    (folder / "data").write_text("new")
    store.write_manifest(folder, "counts", 1, {"label": "new"})
    sys.addaudithook(hook)
"""


@pytest.mark.parametrize("way", ["exchange", "renames"])
def test_kill_9_at_any_moment_leaves_a_whole_version(tmp_path, way):
    out, seen = tmp_path / "out", set()
    for moment in range(1, 7):
        publish(out, "old")
        assert not list(tmp_path.glob(".out.partial-*/new")), "the killed writer's data is removed"
        command = [sys.executable, "-c", KILLED_AT_NTH_FILE_OPERATION, out, str(moment), way]
        assert subprocess.run(command).returncode == -signal.SIGKILL
        seen.add(label_of(out))
    assert seen == {"old", "new"}


def test_an_object_store_is_readable_whichever_request_fails(monkeypatch):
    seen = set()
    for failing in itertools.count():
        url = f"memory://{uuid.uuid4().hex}/out"
        publish(url, "old")
        requests = itertools.count()

        def flaky(method, requests=requests, failing=failing):
            def call(*arguments, **settings):
                if next(requests) >= failing:
                    raise KeyboardInterrupt
                return method(*arguments, **settings)

            return call

        with monkeypatch.context() as patch:
            for name in ("put_file", "cp_file", "rm_file"):
                patch.setattr(MemoryFileSystem, name, flaky(getattr(MemoryFileSystem, name)))
            try:
                publish(url, "new")
                break
            except KeyboardInterrupt:
                pass
        seen.add(label_of(url))
        publish(url, "last")
        assert listing(url) == ["/data", "/inner/last", "/manifest.json"]
    assert seen == {"old", "new"}


def test_a_live_writer_is_not_cleaned_away(tmp_path):
    with store.publishing(tmp_path / "out", "counts") as folder:
        (folder / "data").write_text("slow")
        publish(tmp_path / "out", "quick")
        store.write_manifest(folder, "counts", 1, {"label": "slow"})
    assert label_of(tmp_path / "out") == "slow"


@pytest.mark.parametrize("earlier", [False, True])
def test_a_folder_with_other_things_is_refused(place, earlier):
    if earlier:
        count(place, 1)
    system, folder = fsspec.core.url_to_fs(place)
    system.makedirs(folder, exist_ok=True)
    system.pipe_file(f"{folder}/a.txt", b"mine")
    before = listing(place)
    with pytest.raises(InputError, match=r"other things, such as a\.txt"):
        count(place, 2)
    assert listing(place) == before


def test_a_file_added_during_the_work_is_not_lost(tmp_path):
    def write():
        with store.publishing(tmp_path / "out", "counts"):
            (tmp_path / "out").mkdir()
            (tmp_path / "out" / "notes").write_text("mine")

    with pytest.raises(InputError, match="notes"):
        write()
    assert (tmp_path / "out" / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("../file", "is a file"),
        ("../file/inside", "Cannot write"),
        ("../model", "holds a model, not stored counts"),
        (".", "current folder"),
        ("nosuchprotocol://bucket/counts", "Cannot open"),
    ],
)
def test_other_bad_outputs_are_refused(tmp_path, monkeypatch, out, message):
    (tmp_path / "file").write_text("")
    publish(tmp_path / "model", "old", "model")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    with pytest.raises(InputError, match=message):
        count(out, 1)


def test_a_link_keeps_pointing_at_the_new_version(tmp_path):
    count(tmp_path / "real", 1)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    count(tmp_path / "link", 2)
    assert (tmp_path / "link").is_symlink()
    assert value_at(tmp_path / "real") == 2


def test_the_folder_has_ordinary_permissions(tmp_path):
    count(tmp_path / "out", 1)
    (tmp_path / "plain").mkdir()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode


def modes_under(folder):
    paths = [folder, *folder.rglob("*")]
    return {str(path.relative_to(folder)): stat.S_IMODE(path.stat().st_mode) for path in paths}


def test_a_replaced_folder_keeps_its_modes_and_a_new_file_takes_the_most_private(tmp_path):
    publish(out := tmp_path / "out", "old")
    modes = {".": 0o750, "inner": 0o710, "data": 0o664, "manifest.json": 0o644, "inner/old": 0o640}
    for name, mode in modes.items():
        (out / name).chmod(mode)
    publish(out, "new")
    modes["inner/new"] = modes.pop("inner/old")
    assert modes_under(out) == modes


def test_a_replaced_folder_keeps_its_group(tmp_path, other_group):
    count(out := tmp_path / "out", 1)
    for path in (out, *out.rglob("*")):
        os.chown(path, -1, other_group)
    count(out, 2)
    assert {path.stat().st_gid for path in (out, *out.rglob("*"))} == {other_group}


def test_a_group_that_cannot_be_kept_gives_its_rights_to_no_other(
    tmp_path, other_group, monkeypatch
):
    count(out := tmp_path / "out", 1)
    os.chown(out, -1, other_group)
    out.chmod(0o750)
    monkeypatch.setattr(os, "chown", mock.Mock(side_effect=PermissionError))
    count(out, 2)
    assert modes_under(out)["."] == 0o700


def test_a_replaced_folder_keeps_its_access_list(tmp_path):
    """The mode shows the list's mask as the group's rights, though the group itself has none."""
    anyone = 2**32 - 1
    entries = [(1, 7, anyone), (2, 5, 12345), (4, 0, anyone), (16, 5, anyone), (32, 0, anyone)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    count(out := tmp_path / "out", 1)
    try:
        os.setxattr(out, "system.posix_acl_access", listed)
    except (AttributeError, OSError):
        pytest.skip("This disk has no access lists")
    count(out, 2)
    assert os.getxattr(out, "system.posix_acl_access") == listed


def test_no_one_else_can_enter_a_folder_that_is_being_written(place, tmp_path):
    with scratch.using(str(tmp_path)), store.publishing(place, "counts") as folder:
        assert folder.parent.stat().st_mode & 0o077 == 0
        store.write_manifest(folder, "counts", 1, {})


def test_a_first_version_can_be_as_private_as_another_folder(tmp_path):
    publish(model := tmp_path / "model", "old", "model")
    (model / "inner").chmod(0o700)
    (model / "data").chmod(0o600)
    with store.publishing(tmp_path / "out", "counts", like=model) as folder:
        store.write_manifest(folder, "counts", 1, {})
    assert modes_under(tmp_path / "out") == {".": 0o700, "manifest.json": 0o600}


def test_a_model_is_replaced_around_the_warm_up_file_of_tensorflow_serving(place):
    publish(place, "old", "model")
    system, folder = fsspec.core.url_to_fs(place)
    system.pipe_file(warm_up := f"{folder}/assets.extra/tf_serving_warmup_requests", b"mine")
    for label in ("new", "newer"):
        publish(place, label, "model")
        assert label_of(place, "model") == label
        assert system.cat_file(warm_up) == b"mine"


def test_an_added_asset_is_not_overwritten_by_a_file_of_the_new_model(place):
    publish(place, "old", "model")
    system, folder = fsspec.core.url_to_fs(place)
    system.pipe_file(f"{folder}/assets.extra/names.json", b"mine")

    def write():
        with store.publishing(place, "model") as new:
            (new / "assets.extra").mkdir()
            (new / "assets.extra" / "names.json").write_text("ours")
            store.write_manifest(new, "model", 1, {})

    with pytest.raises(InputError, match=r"names\.json"):
        write()
    assert system.cat_file(f"{folder}/assets.extra/names.json") == b"mine"


def change_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda out: os.truncate(out / "row-keys", 1), "cut off: row-keys has 1 of 5 bytes"),
        (lambda out: (out / "row-keys").unlink(), "cut off: row-keys is missing"),
        (lambda out: (out / "row-keys").write_text("?????"), "row-keys is damaged"),
        (lambda out: os.truncate(out / "manifest.json", 20), "cut off"),
        (lambda out: (out / "manifest.json").unlink(), "no manifest.json"),
        (lambda out: out.rename(out.with_name("gone")), "does not exist"),
        (lambda out: change_manifest(out, version=1000), "newer format"),
        (lambda out: change_manifest(out, format="tfp-lambert/checkpoint"), "holds a checkpoint"),
    ],
)
def test_a_damaged_folder_is_explained(tmp_path, damage, message):
    count(tmp_path / "out", 1)
    damage(tmp_path / "out")
    with pytest.raises(InputError, match=message):
        trainer.load_counts(tmp_path / "out")


def test_the_manifest_is_plain_json_with_versions(tmp_path):
    store.write_manifest(tmp_path, "counts", 1, {"total": np.float32(2), "shape": np.arange(2)})
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["total"], manifest["shape"]) == (2, [0, 1])
    assert manifest["libraries"]["numpy"] == np.__version__


def test_keys_hold_any_string(tmp_path):
    keys = ["", " ", "a\nb", "a\r", "\x00", "007", "nan", '"', "é", "e\u0301", "\udc80", "😀"]
    store.write_keys(tmp_path / "keys", keys)  # no table can hold the empty key or half an emoji
    assert store.read_keys(tmp_path / "keys") == keys
