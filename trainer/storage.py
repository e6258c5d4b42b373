"""Folders that appear whole or not at all: stored counts, checkpoints and models.

A folder is described by a JSON manifest that lists its files. A path is local, or an fsspec URL.
"""

import atexit
import contextlib
import ctypes
import errno
import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trainer.errors import InputError

PathLike = str | os.PathLike[str]

_MANIFESTS = {
    "counts": "manifest.json",
    "checkpoint": "manifest.json",
    "model": "assets.extra/manifest.json",
}
_NOUNS = {"counts": "stored counts", "checkpoint": "a checkpoint", "model": "a model"}
_FORMAT_PREFIX = "tfp-lambert/"
_LIBRARIES = ("tfp-lambert", "tensorflow", "tensorflow-probability", "keras", "numpy")
# File browsers drop these into any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
# Where an object store holds a new version until it has replaced the old one.
_STAGE = ".next"


def write_keys(path: PathLike, keys: Iterable[str]) -> None:
    """Write a vocabulary as a JSON list, which holds any string."""
    text = json.dumps(list(keys), ensure_ascii=False, separators=(",", ":"))
    Path(path).write_bytes(text.encode("utf-8", "surrogatepass"))


def read_keys(path: PathLike) -> list[str]:
    """Read what `write_keys` wrote."""
    try:
        return json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged. Copy or make its folder again.") from error


def write_manifest(folder: Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Describe a filled folder. Call it last: it records the size of every file there.

    The manifest is `content` with the keys `format`, `version`, `libraries` and `files` added.
    """
    path = folder / _MANIFESTS[kind]
    files = {name: (folder / name).stat().st_size for name in _files_under(folder)}
    files.pop(_MANIFESTS[kind], None)
    own = {"format": _FORMAT_PREFIX + kind, "version": version, "libraries": _library_versions()}
    manifest = {**content, **own, "files": files}
    path.parent.mkdir(exist_ok=True)
    # `default` turns NumPy's numbers and arrays into Python's.
    path.write_text(json.dumps(manifest, indent=1, default=lambda array: array.tolist()))


def read_manifest(folder: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """The manifest of a local folder, after checking that the folder is a whole `kind`."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the folder of {_NOUNS[kind]}.")
    found, manifest = _describe(folder)
    if found is None and (folder / _MANIFESTS[kind]).is_file():
        raise InputError(
            f"The manifest of {folder} is cut off, or is not ours. Copy or make the folder again."
        )
    if found is None:
        raise InputError(
            f"{folder} is not {_NOUNS[kind]}, or is cut off: it has no {_MANIFESTS[kind]}."
        )
    if found != kind:
        raise InputError(f"{folder} holds {_NOUNS[found]}, not {_NOUNS[kind]}.")
    if manifest["version"] > newest_version:
        raise InputError(
            f"{folder} is in a newer format ({manifest['version']}) than this program reads "
            f"({newest_version}). Upgrade tfp-lambert."
        )
    for name, size in manifest["files"].items():
        file = folder / name
        if not file.is_file() or file.stat().st_size != size:
            fault = f"has {file.stat().st_size} of {size} bytes" if file.is_file() else "is missing"
            raise InputError(f"{folder} is cut off: {name} {fault}. Copy or make the folder again.")
    return manifest


def kind_of(path: PathLike) -> str | None:
    """`counts`, `checkpoint` or `model`, or `None` for anything else."""
    if _is_remote(path):
        store = _Store(path)
        return store.describe(store.readable_root())[0]
    return _describe(fetch(path))[0]


def fetch(path: PathLike) -> Path:
    """A local path as it is; for a URL, a local copy of the folder that lasts until exit."""
    if not _is_remote(path):
        local = _local(path)
        _recover(local)
        return local
    folder = Path(tempfile.mkdtemp(prefix="lambert-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _Store(path).download(folder)
    return folder


def check_output(path: PathLike, kind: str) -> None:
    """Refuse a path that cannot be written, or where publishing would delete a user's files."""
    if _is_remote(path):
        _Store(path).check(kind)
        return
    target = _local(path).resolve()
    _recover(target)
    if target.exists():
        if not target.is_dir():
            raise InputError(f"{path} is a file. Name a new or empty folder.")
        _check_replaceable(path, kind, _files_under(target), *_describe(target))
        if os.path.ismount(target) or target == Path.cwd():
            raise InputError(
                f"{path} is the current folder or a mount point, so it cannot be replaced whole. "
                f"Name a folder inside it, such as {os.path.join(path, kind)}."
            )
    parent = next(parent for parent in target.parents if parent.exists())
    try:
        # Only trying tells: os.access is wrong for root, on network shares and with quotas.
        os.rmdir(tempfile.mkdtemp(prefix=_partial_prefix(target), dir=parent))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror} ({parent}). Name another folder."
        ) from error


@contextlib.contextmanager
def publishing(path: PathLike, kind: str) -> Iterator[Path]:
    """Give an empty local folder to fill, ending with `write_manifest`; then move it to `path`.

    Whenever the process dies, `path` holds the earlier version or the new one, whole.
    """
    check_output(path, kind)
    if _is_remote(path):
        with tempfile.TemporaryDirectory(prefix="lambert-") as scratch:
            yield Path(scratch)
            check_output(path, kind)
            _Store(path).publish(Path(scratch), kind)
        return
    target = _local(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _workspace(target) as workspace:
        folder = workspace / "new"
        folder.mkdir()
        yield folder
        for name in [*_files_under(folder), "."]:
            _flush(folder / name)
        check_output(path, kind)  # Files may have been put there since the work began.
        _replace(folder, target)
        _flush(target.parent)


def _is_remote(path: PathLike) -> bool:
    return "://" in str(path) and not str(path).startswith("file://")


def _local(path: PathLike) -> Path:
    return Path(os.fspath(path).removeprefix("file://")).expanduser()


def _library_versions() -> dict[str, str]:
    from importlib import metadata  # Slow to import, and readers do not need it.

    versions = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _files_under(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted(files + links):
            yield Path(parent, name).relative_to(folder).as_posix()


def _parse(text: bytes) -> tuple[str | None, dict[str, Any]]:
    """The kind that a manifest declares, and the manifest; `None` if it is not one of ours."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        manifest = json.loads(text)
        for kind in _MANIFESTS:
            if manifest["format"] == _FORMAT_PREFIX + kind:
                return kind, manifest
    return None, {}


def _describe(folder: Path) -> tuple[str | None, dict[str, Any]]:
    for name in sorted(set(_MANIFESTS.values())):
        if (folder / name).is_file():
            return _parse((folder / name).read_bytes())
    return None, {}


def _check_replaceable(
    path: PathLike, kind: str, files: Iterable[str], found: str | None, manifest: dict[str, Any]
) -> None:
    if found not in (kind, None):
        raise InputError(f"{path} holds {_NOUNS[found]}, not {_NOUNS[kind]}. Name another folder.")
    ours = {*manifest["files"], _MANIFESTS[kind]} if found else set()
    for name in files:
        if name not in ours and name.rpartition("/")[2] not in _LITTER:
            raise InputError(
                f"{path} holds other things, such as {name}, which would be lost. "
                "Move them, or name a new or empty folder."
            )


def _partial_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _previous(target: Path) -> Path:
    return target.with_name(f".{target.name}.previous")


@contextlib.contextmanager
def _workspace(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`. Those that killed writers left behind are removed."""
    prefix = _partial_prefix(target)
    for sibling in target.parent.iterdir():
        if sibling.name.startswith(prefix):
            # A live writer holds its lock; the kernel has released a dead one's.
            with contextlib.suppress(OSError), (sibling / "lock").open("r+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _discard(sibling)
    workspace = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    try:
        with (workspace / "unlocked").open("w") as lock:
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            (workspace / "unlocked").rename(workspace / "lock")
            yield workspace
    finally:
        _discard(workspace)


def _discard(workspace: Path) -> None:
    # The lock goes last, so that the next writer can finish an interrupted removal.
    shutil.rmtree(workspace / "new", ignore_errors=True)
    shutil.rmtree(workspace, ignore_errors=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False if the system or the file system cannot."""
    libc = ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    current_folder, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
    if hasattr(libc, "renameat2"):
        return libc.renameat2(current_folder, one, current_folder, other, swap) == 0
    return hasattr(libc, "renamex_np") and libc.renamex_np(one, other, swap) == 0


def _replace(folder: Path, target: Path) -> None:
    if not target.exists():
        folder.rename(target)
    elif not _exchange(folder, target):
        # As on NFS. If we die between the two renames, `_recover` puts the old version back.
        shutil.rmtree(_previous(target), ignore_errors=True)
        target.rename(_previous(target))
        folder.rename(target)
        _previous(target).rename(folder)


def _recover(target: Path) -> None:
    if target.name and not target.exists() and _previous(target).is_dir():
        _previous(target).rename(target)


class _Store:
    """A folder in an object store, which has no rename.

    A new version is uploaded to `_STAGE`, manifest last. From then on readers use that copy, while
    it is copied over the old version. Removing the stage's manifest sends them back.
    """

    def __init__(self, url: PathLike) -> None:
        import fsspec

        self.url = str(url)
        try:
            self.fs, root = fsspec.core.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot open {url}: {error}") from error
        self.fs.invalidate_cache()
        self.root = root.rstrip("/")
        self.stage = f"{self.root}/{_STAGE}"

    def describe(self, root: str) -> tuple[str | None, dict[str, Any]]:
        for name in sorted(set(_MANIFESTS.values())):
            if self.fs.isfile(f"{root}/{name}"):
                return _parse(self.fs.cat_file(f"{root}/{name}"))
        return None, {}

    def readable_root(self) -> str:
        return self.stage if self.describe(self.stage)[0] else self.root

    def files(self, root: str) -> list[str]:
        names = (name.removeprefix(root + "/") for name in self.fs.find(root))
        # A name that ends in a slash is a store's marker for a folder.
        return [name for name in names if name and not name.endswith("/") and name != root]

    def download(self, folder: Path) -> None:
        root = self.readable_root()
        kind, manifest = self.describe(root)
        if kind is None:
            raise InputError(
                f"{self.url} holds no counts, checkpoint or model: it has no manifest."
            )
        for name in [*manifest["files"], _MANIFESTS[kind]]:
            if not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise InputError(f"The manifest of {self.url} names a file outside it: {name}.")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):  # `read_manifest` reports it.
                self.fs.get_file(f"{root}/{name}", str(folder / name))

    def check(self, kind: str) -> None:
        if self.fs.isfile(self.root):
            raise InputError(f"{self.url} is a file. Name a new or empty folder.")
        self.settle()
        files = [name for name in self.files(self.root) if not name.startswith(_STAGE + "/")]
        _check_replaceable(self.url, kind, files, *self.describe(self.root))
        probe = f"{self.stage}/probe"
        try:
            self.fs.makedirs(self.stage, exist_ok=True)
            self.fs.pipe_file(probe, b"")
            self.fs.rm_file(probe)
        except (OSError, NotImplementedError) as error:
            raise InputError(f"Cannot write {self.url}: {error}. Name another folder.") from error

    def publish(self, folder: Path, kind: str) -> None:
        for name in sorted(_files_under(folder), key=lambda name: name == _MANIFESTS[kind]):
            self.fs.put_file(str(folder / name), self._prepared(f"{self.stage}/{name}"))
        self.settle()

    def settle(self) -> None:
        """Copy a whole staged version over the old one; then clear the stage, whole or not."""
        kind, manifest = self.describe(self.stage)
        if kind is not None:
            for name in self.describe(self.root)[1].get("files", {}).keys() - manifest["files"]:
                with contextlib.suppress(FileNotFoundError):
                    self.fs.rm_file(f"{self.root}/{name}")
            for name in [*manifest["files"], _MANIFESTS[kind]]:
                self.fs.cp_file(f"{self.stage}/{name}", self._prepared(f"{self.root}/{name}"))
            self.fs.rm_file(f"{self.stage}/{_MANIFESTS[kind]}")
        for name in self.files(self.stage):
            self.fs.rm_file(f"{self.stage}/{name}")

    def _prepared(self, file: str) -> str:
        self.fs.makedirs(file.rpartition("/")[0], exist_ok=True)
        return file
