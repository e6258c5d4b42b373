"""Replaces a folder in an object store."""

import contextlib
from pathlib import Path
from typing import Any

from trainer.errors import InputError
from trainer.store.manifest import MANIFESTS, PathLike, check_replaceable, files_under, parse

# Where a new version is held until it has replaced the old one.
_STAGE = ".next"


class Store:
    """A folder in an object store, which has no rename.

    A new version is uploaded to `_STAGE`, manifest last. From then on readers use that copy, while
    it is copied over the old version. Removing the stage's manifest sends them back.
    """

    def __init__(self, url: PathLike) -> None:
        from trainer.store.systems import locate  # a local folder need not wait for fsspec

        self.url = str(url)
        self.fs, root = locate(self.url)
        self.fs.invalidate_cache()
        self.root = root.rstrip("/")
        self.stage = f"{self.root}/{_STAGE}"

    def describe(self, root: str) -> tuple[str | None, dict[str, Any]]:
        for name in sorted(set(MANIFESTS.values())):
            if self.fs.isfile(f"{root}/{name}"):
                return parse(self.fs.cat_file(f"{root}/{name}"))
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
        for name in [*manifest["files"], MANIFESTS[kind]]:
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
        check_replaceable(self.url, kind, files, *self.describe(self.root))
        probe = f"{self.stage}/probe"
        try:
            self.fs.makedirs(self.stage, exist_ok=True)
            self.fs.pipe_file(probe, b"")
            self.fs.rm_file(probe)
        except (OSError, NotImplementedError) as error:
            raise InputError(f"Cannot write {self.url}: {error}. Name another folder.") from error

    def publish(self, folder: Path, kind: str) -> None:
        for name in sorted(files_under(folder), key=lambda name: name == MANIFESTS[kind]):
            self.fs.put_file(str(folder / name), self._prepared(f"{self.stage}/{name}"))
        self.settle()

    def settle(self) -> None:
        """Copy a whole staged version over the old one; then clear the stage, whole or not."""
        kind, manifest = self.describe(self.stage)
        if kind is not None:
            for name in self.describe(self.root)[1].get("files", {}).keys() - manifest["files"]:
                with contextlib.suppress(FileNotFoundError):
                    self.fs.rm_file(f"{self.root}/{name}")
            for name in [*manifest["files"], MANIFESTS[kind]]:
                self.fs.cp_file(f"{self.stage}/{name}", self._prepared(f"{self.root}/{name}"))
            self.fs.rm_file(f"{self.stage}/{MANIFESTS[kind]}")
        for name in self.files(self.stage):
            self.fs.rm_file(f"{self.stage}/{name}")

    def _prepared(self, file: str) -> str:
        self.fs.makedirs(file.rpartition("/")[0], exist_ok=True)
        return file
