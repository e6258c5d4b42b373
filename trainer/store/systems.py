"""Finds the file system of a URL: fsspec's if it has one, and else TensorFlow's."""

import contextlib
from collections.abc import Iterator
from typing import Any

import fsspec

from trainer.errors import InputError, import_extra


def locate_file(path: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Returns fsspec's file system for a path or URL, and the path within it."""
    try:
        return fsspec.url_to_fs(path)
    except (ImportError, ValueError) as error:
        if path.startswith(("s3://", "s3a://")):
            import_extra("s3fs", "s3")
        raise InputError(f"Cannot open {path}: {error}") from error


def locate(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """As `locate_file`, for a stored folder. The file system may be unable to open streams."""
    try:
        return locate_file(url)
    except InputError:
        from tensorflow.io import gfile  # takes seconds

        if url.partition("://")[0] in gfile.get_registered_schemes():
            return _TensorFlowFiles(gfile), url
        raise


def type_of(system: fsspec.AbstractFileSystem, path: str) -> str | None:
    """Returns `file`, `directory`, or `None` if nothing is there.

    fsspec's `isfile` and `exists` would take any failure for a no.
    """
    try:
        return system.info(path)["type"]
    except (FileNotFoundError, NotADirectoryError):
        return None


def files_at(system: fsspec.AbstractFileSystem, folder: str) -> list[str]:
    """Returns the sorted, relative names of the files under a folder; none if it is absent.

    fsspec's `find` and `walk` hide failures, and s3fs's `find` stumbles over folder markers.
    """
    system.invalidate_cache(folder)
    try:
        entries = system.ls(folder, detail=True)
    except FileNotFoundError:
        return []
    names = []
    for entry in entries:
        path = entry["name"].rstrip("/")
        if path == folder:  # its marker
            continue
        name = path.rpartition("/")[2]
        if entry["type"] == "directory":
            names += [f"{name}/{inner}" for inner in files_at(system, f"{folder}/{name}")]
        else:
            names.append(name)
    return sorted(names)


class _TensorFlowFiles(fsspec.AbstractFileSystem):
    """As much of `tf.io.gfile` as a stored folder needs. Paths keep their scheme."""

    cachable = False

    def __init__(self, gfile: Any) -> None:
        super().__init__()
        self._gfile = gfile

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        with _tensorflow_errors_as_os_errors():
            if not self._gfile.exists(path):
                raise FileNotFoundError(path)
            if self._gfile.isdir(path):
                return {"name": path, "type": "directory", "size": 0}
            return {"name": path, "type": "file", "size": self._gfile.stat(path).length}

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        self.info(path)
        with _tensorflow_errors_as_os_errors():
            names = [f"{path}/{name.rstrip('/')}" for name in self._gfile.listdir(path)]
        return [self.info(name) for name in names] if detail else names

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        with _tensorflow_errors_as_os_errors():
            self._gfile.makedirs(path)

    def rm_file(self, path: str) -> None:
        with _tensorflow_errors_as_os_errors():
            self._gfile.remove(path)

    def pipe_file(self, path: str, value: bytes, **_: Any) -> None:
        with _tensorflow_errors_as_os_errors(), self._gfile.GFile(path, "wb") as file:
            file.write(value)

    def cat_file(self, path: str, *_: Any, **__: Any) -> bytes:
        with _tensorflow_errors_as_os_errors(), self._gfile.GFile(path, "rb") as file:
            return file.read()

    def cp_file(self, source: str, target: str, **_: Any) -> None:
        with _tensorflow_errors_as_os_errors():
            if self._gfile.exists(target):  # some systems would add to it
                self._gfile.remove(target)
            self._gfile.copy(source, target)

    get_file = put_file = cp_file


@contextlib.contextmanager
def _tensorflow_errors_as_os_errors() -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except tf.errors.NotFoundError as error:
        raise FileNotFoundError(error.message) from error
    except tf.errors.OpError as error:
        raise OSError(error.message) from error
