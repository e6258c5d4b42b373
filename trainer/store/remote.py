"""Replaces a folder in an object store."""

import contextlib
import dataclasses
import json
import logging
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from trainer.errors import InputError
from trainer.store.failures import as_os_errors, reason
from trainer.store.manifest import MANIFESTS, check_replaceable, describe, parse
from trainer.store.paths import PathLike
from trainer.store.systems import files_at, locate, type_of

# TensorFlow Serving takes a folder for whole once this is there.
_GRAPH = "saved_model.pb"
# A manifest's key that is new at every writing, so that a reader notices any.
_STAMP = "stamp"
_MOST_DOWNLOADS = 50

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class _Version:
    """A manifest, and the folder that it was found in."""

    place: str
    kind: str
    manifest: dict[str, Any]

    @property
    def names(self) -> list[str]:
        """In the order of writing."""
        return sorted([*self.manifest["files"], MANIFESTS[self.kind]], key=_rank)


class Store:
    """A folder in an object store, which has no rename. It has one writer at a time.

    Beside the folder, the new version is uploaded and the old one is copied. Then the folder is
    emptied and filled. Until it is whole again, readers take the copy of the old version.
    """

    def __init__(self, url: PathLike) -> None:
        self.url = str(url)
        self.fs, root = locate(self.url)
        self.root = root.rstrip("/")
        parent, _, name = self.root.rpartition("/")
        has_parent = parent and not parent.endswith(":/")
        self.staging = f"{parent}/.{name}.staging" if has_parent else f"{self.root}/.staging"
        self.new, self.old = f"{self.staging}/new", f"{self.staging}/old"
        # Version 0.1 kept a whole new version here, while it copied that over the old one.
        self.next = f"{self.root}/.next"

    def kind(self) -> str | None:
        return next((version.kind for version in self._readable()), None)

    def download(self, folder: Path) -> None:
        for _ in range(_MOST_DOWNLOADS):
            fault = "holds no counts, checkpoint or model: it has no manifest"
            for version in self._readable():
                try:
                    missing = self._download(version, folder)
                except OSError:
                    if self._is_current(version):
                        raise
                    break
                if not self._is_current(version):
                    break
                if not missing:
                    return
                fault = f"is cut off: {missing} is missing. Copy or make the folder again"
            else:
                raise InputError(f"{self.url} {fault}.")
        raise OSError("It is replaced faster than it can be read")

    def check(self, kind: str) -> None:
        self._prepare(kind)
        try:
            self._make_folders(self.new, ["probe"])
            self.fs.pipe_file(f"{self.new}/probe", b"")
            self.fs.rm_file(f"{self.new}/probe")
        except (PermissionError, NotImplementedError) as error:
            raise InputError(
                f"Cannot write {self.url}: {reason(error)}. Name another folder."
            ) from error

    def publish(self, folder: Path, kind: str) -> None:
        old, present = self._prepare(kind)
        new, stamp = _Version(self.new, kind, describe(folder)[1]), uuid.uuid4().hex
        try:
            with as_os_errors():
                self._fill(self.new, dataclasses.replace(new, place=str(folder)), self.fs.put_file)
                if old and present >= {*old.names}:
                    self._fill(self.old, old, self.fs.cp_file)
                self._delete(self.root, present & {*old.names} if old else set())
                self._fill(self.root, new, self.fs.cp_file, stamp)
        except OSError:
            # Put the old version back. If only the last answer was lost, the new one is there.
            with contextlib.suppress(OSError), as_os_errors():
                if (found := self._settle()[0]) and found.manifest.get(_STAMP) == stamp:
                    return
            raise
        try:
            with as_os_errors():
                self._delete(self.staging, self._files(self.staging))
        except OSError as error:
            logger.warning(
                "%s is saved, but %s is left until the next save: %s.",
                *(self.url, self.staging, reason(error)),
            )

    def remove(self, kind: str) -> None:
        version, present = self._settle()
        if version and version.kind == kind:
            self._delete(self.root, present & {*version.names})
            with contextlib.suppress(OSError):  # an object store has no folder left
                self.fs.rmdir(self.root)

    def _prepare(self, kind: str) -> tuple[_Version | None, set[str]]:
        self.fs.invalidate_cache()
        if type_of(self.fs, self.root) == "file":
            raise InputError(f"{self.url} is a file. Name a new or empty folder.")
        old, present = self._settle()
        found = (old.kind, old.manifest) if old else (None, {})
        check_replaceable(self.url, kind, sorted(present), *found)
        return old, present

    def _settle(self) -> tuple[_Version | None, set[str]]:
        """Clear up after a writer that stopped. Returns the folder's version, and its files."""
        files = {place: self._files(place) for place in (self.root, self.staging)}
        for place in (self.next, self.old, self.new):
            top, _, name = place.rpartition("/")
            files[place] = {f.partition("/")[2] for f in files[top] if f.startswith(f"{name}/")}
        if not (files[self.next] or files[self.staging]):
            return self._listed(self.root, files[self.root]), files[self.root]

        places = self.next, self.root, self.old, self.new
        versions = [v for place in places if (v := self._listed(place, files[place]))]
        whole = (v for v in versions if v.place != self.new and files[v.place] >= {*v.names})
        current = next(whole, None)
        is_in_place = current and current.place == self.root
        if not is_in_place and any(version.place != self.root for version in versions):
            self._delete(self.root, files[self.root] & {n for v in versions for n in v.names})
            if current:
                self._fill(self.root, current, self.fs.cp_file)
        for place in (self.next, self.staging):
            self._delete(place, files[place])
        present = self._files(self.root)
        return self._listed(self.root, present), present

    def _listed(self, place: str, files: set[str]) -> _Version | None:
        names = sorted(files & {*MANIFESTS.values()})
        return self._version(place, names[0]) if names else None

    def _readable(self) -> Iterator[_Version]:
        """The versions that a reader tries in turn. A writer may finish during the search."""
        found, refusal = False, None
        for place in (self.next, self.root, self.old, self.root):
            for name in sorted({*MANIFESTS.values()}):
                try:
                    version = self._version(place, name)
                except PermissionError as error:
                    # To those who may read but not list, S3 says this of an absent file too.
                    refusal = error if place == self.root else refusal
                    continue
                if version:
                    found = True
                    yield version
                    break
        if refusal and not found:
            raise refusal

    def _version(self, place: str, name: str) -> _Version | None:
        self.fs.invalidate_cache()
        try:
            kind, manifest = parse(self.fs.cat_file(f"{place}/{name}"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return _Version(place, kind, manifest) if kind else None

    def _is_current(self, version: _Version) -> bool:
        with contextlib.suppress(PermissionError):  # see `_readable`
            return self._version(version.place, MANIFESTS[version.kind]) == version
        return False

    def _download(self, version: _Version, folder: Path) -> str | None:
        """Returns the name of a file that is missing."""
        for name in reversed(version.names):
            if not (file := folder / name).resolve().is_relative_to(folder.resolve()):
                raise InputError(f"The manifest of {self.url} names a file outside it: {name}.")
            file.parent.mkdir(parents=True, exist_ok=True)
            if name == MANIFESTS[version.kind]:
                own = {key: value for key, value in version.manifest.items() if key != _STAMP}
                file.write_text(json.dumps(own, indent=1))
                continue
            try:
                self.fs.get_file(f"{version.place}/{name}", str(file))
            except FileNotFoundError:
                return name
        return None

    def _fill(
        self, place: str, source: _Version, copy: Callable[[str, str], Any], stamp: str = ""
    ) -> None:
        self._make_folders(place, source.names)
        for name in source.names:
            if name == MANIFESTS[source.kind]:
                manifest = source.manifest | {_STAMP: stamp or uuid.uuid4().hex}
                self.fs.pipe_file(f"{place}/{name}", json.dumps(manifest, indent=1).encode())
            else:
                copy(f"{source.place}/{name}", f"{place}/{name}")

    def _delete(self, place: str, names: set[str]) -> None:
        """The manifest goes last, so that what a kill leaves is still known to be ours."""
        for name in sorted(names, key=lambda name: ((1, 2, 0)[_rank(name)], name)):
            with contextlib.suppress(FileNotFoundError):
                self.fs.rm_file(f"{place}/{name}")

    def _files(self, place: str) -> set[str]:
        return set(files_at(self.fs, place))

    def _make_folders(self, place: str, names: list[str]) -> None:
        if "s3" not in self.fs.protocol:  # It has none, and would try to make the bucket.
            for folder in {f"{place}/{name}".rpartition("/")[0] for name in names}:
                self.fs.makedirs(folder, exist_ok=True)


def _rank(name: str) -> int:
    return 2 if name.endswith(_GRAPH) else int(name.endswith(tuple(MANIFESTS.values())))
