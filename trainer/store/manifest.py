"""The manifest, which says what a folder holds and whether all of it is there."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trainer.errors import InputError
from trainer.store.paths import PathLike

# Where each kind of folder keeps its manifest.
MANIFESTS = {
    "counts": "manifest.json",
    "checkpoint": "manifest.json",
    "data": "manifest.json",
    "export": "manifest.json",
    "fit": "assets.extra/manifest.json",
    "index": "manifest.json",
    "model": "assets.extra/manifest.json",
}
SAVED_MODELS = ("fit", "model")
MANIFEST_NAMES = tuple(sorted(set(MANIFESTS.values())))

_NOUNS = {
    "counts": "stored counts",
    "checkpoint": "a checkpoint",
    "data": "a model's data",
    "export": "an export",
    "fit": "a fitted distribution",
    "index": "a search index",
    "model": "a model",
}
_FORMAT_PREFIX = "tfp-lambert/"
_LIBRARIES = ("tfp-lambert", "tensorflow", "tensorflow-probability", "keras", "numpy")
# Where a SavedModel keeps the files of its users, such as TensorFlow Serving's warm-up requests.
_ASSETS = "assets.extra/"
# File browsers drop these into any folder that they show.
_BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write_manifest(folder: Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Describes a filled folder. Call it last, since it records the size of every file there.

    Args:
        folder: a local folder.
        kind: one of `MANIFESTS`.
        version: the version of that kind's format.
        content: what else to record. It may hold NumPy's numbers and arrays. The keys `format`,
            `version`, `libraries` and `files` are added to it, and for a model `crc32`.
    """
    sizes = {name: (folder / name).stat().st_size for name in files_under(folder)}
    sizes.pop(MANIFESTS[kind], None)
    manifest = {
        **content,
        "format": _FORMAT_PREFIX + kind,
        "version": version,
        "libraries": _library_versions(),
        "files": sizes,
    }
    if kind == "model":
        # No query reads the graph, whose bytes differ even between two saves of one model.
        manifest["crc32"] = {
            name: _crc32(folder / name) for name in sizes if not name.endswith(".pb")
        }
    path = folder / MANIFESTS[kind]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(manifest, indent=1, default=lambda array: array.tolist()))


def read_manifest(folder: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Returns a local folder's manifest, after checking that the folder is a whole `kind`.

    Args:
        folder: a local folder.
        kind: one of `MANIFESTS`.
        newest_version: the newest version of that kind's format that the caller can read.
    """
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the folder of {_NOUNS[kind]}.")
    found_kind, manifest = find_manifest(folder)
    if found_kind is None and (folder / MANIFESTS[kind]).is_file():
        raise InputError(
            f"The manifest of {folder} is cut off, or is not ours. Copy or make the folder again."
        )
    if found_kind is None:
        raise InputError(
            f"{folder} is not {_NOUNS[kind]}, or is cut off: it has no {MANIFESTS[kind]}."
        )
    if found_kind != kind:
        raise InputError(f"{folder} holds {_NOUNS[found_kind]}, not {_NOUNS[kind]}.")
    if manifest["version"] > newest_version:
        raise InputError(
            f"{folder} is in a newer format ({manifest['version']}) than this program reads "
            f"({newest_version}). Upgrade tfp-lambert."
        )
    for name, size in manifest["files"].items():
        _check_file(folder, name, size)
    return manifest


def verify_checksums(folder: Path, manifest: Mapping[str, Any], path: PathLike) -> None:
    """Reads a saved model's files through, and refuses any that its manifest was not written for.

    Sizes cannot tell a half-copied model from a whole one, as two trainings give the same sizes.

    Args:
        path: what the message calls the local `folder`.
    """
    for name, checksum in manifest.get("crc32", {}).items():
        if _crc32(folder / name) != checksum:
            raise InputError(
                f"{path} is half copied or damaged: {name} does not belong to its manifest. "
                "Copy or make the folder again."
            )


def find_manifest(folder: Path) -> tuple[str | None, dict[str, Any]]:
    """Returns a local folder's kind and manifest, or `(None, {})`. Its files are not checked."""
    for name in MANIFEST_NAMES:
        if (folder / name).is_file():
            return parse_manifest((folder / name).read_bytes())
    return None, {}


def parse_manifest(text: bytes) -> tuple[str | None, dict[str, Any]]:
    """Returns the kind that a manifest declares and the manifest, or `(None, {})` if not ours."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        manifest = json.loads(text)
        for kind in MANIFESTS:
            if manifest["format"] == _FORMAT_PREFIX + kind:
                return kind, manifest
    return None, {}


def check_replaceable(
    path: PathLike,
    kind: str,
    files: Iterable[str],
    found_kind: str | None,
    manifest: dict[str, Any],
) -> None:
    """Refuses to replace a folder that holds another kind, or files that would be lost.

    Args:
        path: the folder, for messages.
        kind: what is about to be written.
        files: the names of the files that are there now.
        found_kind: what the folder's manifest declares, if it has one.
        manifest: that manifest.
    """
    if found_kind not in (kind, None):
        raise InputError(
            f"{path} holds {_NOUNS[found_kind]}, not {_NOUNS[kind]}. Name another folder."
        )
    ours = {*manifest["files"], MANIFESTS[kind]} if found_kind else set()
    for name in files:
        is_browser_file = name.rpartition("/")[2] in _BROWSER_FILES
        if not (name in ours or is_browser_file or _is_asset(kind, name)):
            raise InputError(
                f"{path} holds other things, such as {name}, which would be lost. "
                "Move them, or name a new or empty folder."
            )


def added_assets(
    path: PathLike,
    kind: str,
    files: Iterable[str],
    old_manifest: Mapping[str, Any],
    new_manifest: Mapping[str, Any],
) -> list[str]:
    """Returns the files that the user put into a model's `assets.extra`. A new version keeps them.

    Args:
        path: the folder, for messages.
        kind: what is about to be written.
        files: the names of the files that are there now.
        old_manifest, new_manifest: those of the two versions, or `{}` for none.

    Raises:
        InputError: if the new version has a file of the same name.
    """
    ours = old_manifest.get("files", {})
    added = [name for name in files if _is_asset(kind, name) and name not in ours]
    for name in added:
        if name in new_manifest.get("files", {}):
            raise InputError(f"The new model needs the name of {name} in {path}. Move that file.")
    return added


def files_under(folder: Path) -> Iterator[str]:
    """Yields the relative names of a local folder's files. A link to a folder counts as a file."""

    def fail(error: OSError) -> None:  # a folder that cannot be listed must not pass for empty
        raise error

    for parent, folders, files in os.walk(folder, onerror=fail):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted(files + links):
            yield Path(parent, name).relative_to(folder).as_posix()


def _is_asset(kind: str, name: str) -> bool:
    return kind in SAVED_MODELS and name.startswith(_ASSETS) and name != MANIFESTS[kind]


def _check_file(folder: Path, name: str, expected_size: int) -> None:
    file = folder / name
    if not file.is_file():
        fault = "is missing"
    elif file.stat().st_size != expected_size:
        fault = f"has {file.stat().st_size} of {expected_size} bytes"
    else:
        return
    raise InputError(f"{folder} is cut off: {name} {fault}. Copy or make the folder again.")


def _crc32(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _library_versions() -> dict[str, str]:
    from importlib import metadata  # slow to import, and readers do not need it

    versions = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
