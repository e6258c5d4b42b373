"""Replaces a folder in an object store.

A store cannot rename, so a save to `NAME` takes four steps:

1. The new version is uploaded to `.NAME.staging/new`, beside the folder.
2. The old one is copied to `.NAME.staging/old`.
3. The folder is emptied, `saved_model.pb` first, and filled, `saved_model.pb` last. Until it is
   whole, our readers take the copy of the old version.
4. The staging is removed.

A manifest has a `stamp` that is new at every writing, by which a reader notices a replacement. A
folder that version 0.1 left with a whole `.next` inside is read from there.
"""

import contextlib
import dataclasses
import json
import logging
import shutil
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from trainer.errors import InputError
from trainer.store import downloads, scratch
from trainer.store.downloads import Cache
from trainer.store.failures import as_os_errors, reason
from trainer.store.manifest import (
    MANIFEST_NAMES,
    MANIFESTS,
    SAVED_MODELS,
    added_assets,
    check_replaceable,
    find_manifest,
    parse_manifest,
)
from trainer.store.paths import PathLike
from trainer.store.suffixes import check_folder_name
from trainer.store.systems import files_at, locate, type_of

# TensorFlow Serving, which reads gs://, takes a folder for whole once this file is there.
_GRAPH = "saved_model.pb"
# A manifest's key whose value is new at every writing, so that a reader notices any replacement.
_STAMP = "stamp"
_MAX_DOWNLOAD_ATTEMPTS = 50
_REQUESTS_AT_ONCE = 8

logger = logging.getLogger(__name__)


class _MissingFileError(OSError):
    """A file that the manifest lists is not in the store. The message is its name."""


@dataclasses.dataclass(frozen=True)
class _Version:
    """A manifest, and the folder that it was found in."""

    place: str
    kind: str
    manifest: dict[str, Any]

    @property
    def names(self) -> list[str]:
        """Its files in the order of writing: the data, the manifest, and last the graph."""
        names = [*self.manifest["files"], MANIFESTS[self.kind]]
        return sorted(names, key=lambda name: (_is_graph(name), _is_manifest(name)))


class RemoteFolder:
    """A folder in an object store, which has no rename. It has one writer at a time.

    Beside the folder, the new version is uploaded and the old one is copied. Then the folder is
    emptied and filled. Until it is whole again, readers take the copy of the old version.

    Attributes:
        url: the folder, as the user named it.
        system: its fsspec file system.
    """

    def __init__(self, url: PathLike) -> None:
        self.url = str(url)
        self.system, root = locate(self.url)
        self._root = root.rstrip("/")
        parent, _, name = self._root.rpartition("/")
        has_parent = parent and not parent.endswith(":/")
        self._staging = f"{parent}/.{name}.staging" if has_parent else f"{self._root}/.staging"
        self._new = f"{self._staging}/new"
        self._old = f"{self._staging}/old"
        # Version 0.1 kept a whole new version here, while it copied that over the old one.
        self._next = f"{self._root}/.next"

    def kind(self) -> str | None:
        """Returns what the folder holds, or `None` if it has no manifest."""
        version = next(self._readable_versions(), None)
        return version.kind if version else None

    def manifest(self) -> dict[str, Any]:
        """Returns the manifest as it was written, or `{}` if the folder has none."""
        version = next(self._readable_versions(), None)
        manifest = version.manifest if version else {}
        return {key: value for key, value in manifest.items() if key != _STAMP}

    def names(self) -> list[str]:
        """Returns the names of the files and folders that lie directly in it."""
        return sorted({name.partition("/")[0] for name in self._files(self._root)})

    def download(self) -> Path:
        """Copies one whole version into a local folder, and starts over if it is replaced.

        The folder lasts until exit. A model's files come from the cache, if they are unchanged.
        """
        for _ in range(_MAX_DOWNLOAD_ATTEMPTS):
            if folder := self._try_download():
                return folder
        raise OSError("It is replaced faster than it can be read")

    def check(self, kind: str) -> None:
        """Refuses a folder that cannot be written, or that holds other things than a `kind`."""
        self._prepare(kind)
        try:
            self._make_folders(self._new, ["probe"])
            self.system.pipe_file(f"{self._new}/probe", b"")
            self.system.rm_file(f"{self._new}/probe")
        except (PermissionError, NotImplementedError) as error:
            raise InputError(
                f"Cannot write {self.url}: {reason(error)}. Name another folder."
            ) from error

    def publish(self, folder: Path, kind: str) -> None:
        """Replaces the folder's content with that of a local folder, which has a manifest."""
        old, present = self._prepare(kind)
        _, manifest = find_manifest(folder)
        old_names = set(old.names) if old else set()
        added_assets(self.url, kind, present, old.manifest if old else {}, manifest)  # they stay
        stamp = uuid.uuid4().hex
        try:
            with as_os_errors():
                self._fill(self._new, _Version(str(folder), kind, manifest), self.system.put_file)
                if old and old_names <= present:
                    self._fill(self._old, old, self.system.cp_file)
                self._delete(self._root, present & old_names)
                staged = _Version(self._new, kind, manifest)
                self._fill(self._root, staged, self.system.cp_file, stamp)
        except OSError:
            # Put the old version back. If only the last answer was lost, the new one is there.
            with contextlib.suppress(OSError), as_os_errors():
                current, _ = self._recover()
                if current and current.manifest.get(_STAMP) == stamp:
                    return
            raise
        self._clear_staging()

    def remove(self, kind: str) -> None:
        """Deletes the files of a `kind`, if the folder holds one."""
        version, present = self._recover()
        if version and version.kind == kind:
            self._delete(self._root, present & set(version.names))
            with contextlib.suppress(OSError):  # an object store has no folder left
                self.system.rmdir(self._root)

    def remove_all(self) -> None:
        """Deletes every file under the folder, and what a killed writer has left beside it."""
        for place in (self._staging, self._root):
            self._delete(place, self._files(place))

    def _prepare(self, kind: str) -> tuple[_Version | None, set[str]]:
        """As `_recover`, but also refuses a folder that a `kind` must not replace."""
        self.system.invalidate_cache()
        if type_of(self.system, self._root) == "file":
            raise InputError(f"{self.url} is a file. Name a new or empty folder.")
        old, present = self._recover()
        if not present and "/" in self._root.strip("/"):  # a bucket may be named like a file
            check_folder_name(self.url)
        found_kind, manifest = (old.kind, old.manifest) if old else (None, {})
        check_replaceable(self.url, kind, sorted(present), found_kind, manifest)
        return old, present

    def _recover(self) -> tuple[_Version | None, set[str]]:
        """Clears up after a writer that stopped. Returns the folder's version and its files."""
        files = self._files_by_place()
        present = files[self._root]
        if files[self._next] or files[self._staging]:
            self._restore_root(files)
            for place in (self._next, self._staging):
                self._delete(place, files[place])
            present = self._files(self._root)
        return self._listed_version(self._root, present), present

    def _files_by_place(self) -> dict[str, set[str]]:
        """The files of every place that may hold a version, from only two listings."""
        files = {place: self._files(place) for place in (self._root, self._staging)}
        for place in (self._next, self._old, self._new):
            parent, _, name = place.rpartition("/")
            prefix = f"{name}/"
            files[place] = {
                file.removeprefix(prefix) for file in files[parent] if file.startswith(prefix)
            }
        return files

    def _restore_root(self, files: dict[str, set[str]]) -> None:
        """Puts the version that readers get back into the folder, in place of a partial one."""
        versions = []
        for place in (self._next, self._root, self._old, self._new):
            if version := self._listed_version(place, files[place]):
                versions.append(version)
        whole_versions = [
            version
            for version in versions
            if version.place != self._new and set(version.names) <= files[version.place]
        ]
        current = whole_versions[0] if whole_versions else None
        is_in_place = current is not None and current.place == self._root
        if is_in_place or all(version.place == self._root for version in versions):
            return
        ours = {name for version in versions for name in version.names}
        self._delete(self._root, files[self._root] & ours)
        if current:
            self._fill(self._root, current, self.system.cp_file)

    def _clear_staging(self) -> None:
        try:
            with as_os_errors():
                self._delete(self._staging, self._files(self._staging))
        except OSError as error:
            logger.warning(
                "%s is saved, but %s is left until the next save: %s.",
                self.url,
                self._staging,
                reason(error),
            )

    def _listed_version(self, place: str, files: set[str]) -> _Version | None:
        for name in MANIFEST_NAMES:
            if name in files:
                return self._read_version(place, name)
        return None

    def _readable_versions(self) -> Iterator[_Version]:
        """The versions that a reader tries in turn.

        The folder itself is tried twice, since a writer may finish during the search.
        """
        found_any = False
        refusal = None
        for place in (self._next, self._root, self._old, self._root):
            for name in MANIFEST_NAMES:
                try:
                    version = self._read_version(place, name)
                except PermissionError as error:
                    # To those who may read but not list, S3 says this of an absent file too.
                    if place == self._root:
                        refusal = error
                    continue
                if version:
                    found_any = True
                    yield version
                    break
        if refusal and not found_any:
            raise refusal

    def _read_version(self, place: str, manifest_name: str) -> _Version | None:
        self.system.invalidate_cache()
        try:
            kind, manifest = parse_manifest(self.system.cat_file(f"{place}/{manifest_name}"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return _Version(place, kind, manifest) if kind else None

    def _is_current(self, version: _Version) -> bool:
        try:
            return self._read_version(version.place, MANIFESTS[version.kind]) == version
        except PermissionError:  # it may be absent: see `_readable_versions`
            return False

    def _try_download(self) -> Path | None:
        """Returns `None` if a writer replaced the version while it was being downloaded."""
        fault = "holds no counts, checkpoint or model: it has no manifest"
        for version in self._readable_versions():
            try:
                return self._download_version(version)
            except OSError as error:
                if not self._is_current(version):
                    return None
                if not isinstance(error, _MissingFileError):
                    raise
                fault = f"is cut off: {error} is missing. Copy or make the folder again"
        raise InputError(f"{self.url} {fault}.")

    def _download_version(self, version: _Version) -> Path | None:
        """Returns `None` if the version was replaced meanwhile."""
        sizes = version.manifest["files"]
        # Other folders are read once in a run, and hold data that must not be left lying about.
        is_served = version.kind in SAVED_MODELS
        cache = Cache.with_room_for(sum(sizes.values())) if is_served else None
        tags = self._tags(version, list(sizes)) if cache else {}
        if cache and all(tags.values()):
            with downloads.new_folder(cache.home) as folder:
                is_whole = self._download_through(cache, version, tags, folder)
        else:
            with scratch.explaining_full_disk(), downloads.new_folder(scratch.location()) as folder:
                self._write_outline(version, folder)
                self._get_files(version, list(sizes), folder)
                is_whole = self._is_current(version)
        if not is_whole:
            shutil.rmtree(folder, ignore_errors=True)
        return folder if is_whole else None

    def _download_through(
        self, cache: Cache, version: _Version, tags: dict[str, str], folder: Path
    ) -> bool:
        """Downloads the files that the cache lacks. Returns false if they changed meanwhile."""
        self._write_outline(version, folder)
        urls = {name: f"{self.url.rstrip('/')}/{name}" for name in tags}
        absent = [name for name in tags if not cache.take(urls[name], tags[name], folder / name)]
        cache.make_room(sum(version.manifest["files"][name] for name in absent))
        with cache.explaining_full_disk():
            self._get_files(version, absent, folder)
        if not self._is_current(version):
            return False
        # Another program's upload need not change the manifest first.
        if any(tag != tags[name] for name, tag in self._tags(version, absent).items()):
            return False
        for name in absent:
            cache.keep(urls[name], tags[name], folder / name)
        return True

    def _write_outline(self, version: _Version, folder: Path) -> None:
        """Makes a version's inner folders, and writes its manifest."""
        for name in version.names:
            file = folder / name
            if not file.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"The manifest of {self.url} names a file outside it: {name}.")
            file.parent.mkdir(parents=True, exist_ok=True)
        unstamped = {key: value for key, value in version.manifest.items() if key != _STAMP}
        (folder / MANIFESTS[version.kind]).write_text(json.dumps(unstamped, indent=1))

    def _get_files(self, version: _Version, names: list[str], folder: Path) -> None:
        for name in names:
            try:
                self.system.get_file(f"{version.place}/{name}", str(folder / name))
            except FileNotFoundError as error:
                raise _MissingFileError(name) from error

    def _tags(self, version: _Version, names: list[str]) -> dict[str, str]:
        """Each file's ETag, which changes with its content. It is empty if the store gives none."""

        def tag_of(name: str) -> str:
            try:
                details = self.system.info(f"{version.place}/{name}")
            except FileNotFoundError as error:
                raise _MissingFileError(name) from error
            return details.get("ETag") or details.get("etag") or ""

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return dict(zip(names, pool.map(tag_of, names), strict=True))

    def _fill(
        self, place: str, source: _Version, copy: Callable[[str, str], Any], stamp: str = ""
    ) -> None:
        """Copies a version to `place`. Its manifest there gets `stamp`, or else a new one."""
        self._make_folders(place, source.names)
        for name in source.names:
            if name == MANIFESTS[source.kind]:
                manifest = source.manifest | {_STAMP: stamp or uuid.uuid4().hex}
                self.system.pipe_file(f"{place}/{name}", json.dumps(manifest, indent=1).encode())
            else:
                copy(f"{source.place}/{name}", f"{place}/{name}")

    def _delete(self, place: str, names: set[str]) -> None:
        """The graph goes first. The manifest goes last, so what a kill leaves is known as ours."""
        order = sorted(names, key=lambda name: (not _is_graph(name), _is_manifest(name), name))
        for name in order:
            with contextlib.suppress(FileNotFoundError):
                self.system.rm_file(f"{place}/{name}")

    def _files(self, place: str) -> set[str]:
        return set(files_at(self.system, place))

    def _make_folders(self, place: str, names: list[str]) -> None:
        if "s3" in self.system.protocol:  # it has no folders, and would try to make the bucket
            return
        for folder in {f"{place}/{name}".rpartition("/")[0] for name in names}:
            self.system.makedirs(folder, exist_ok=True)


def _is_graph(name: str) -> bool:
    return name.endswith(_GRAPH)


def _is_manifest(name: str) -> bool:
    return name.endswith(MANIFEST_NAMES)
