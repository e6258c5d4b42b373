"""The manifest, which says what a folder holds and whether all of it is there; and key files."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trainer.errors import InputError
from trainer.store.paths import PathLike

MANIFESTS = {
    "counts": "manifest.json",
    "checkpoint": "manifest.json",
    "model": "assets.extra/manifest.json",
}
_NOUNS = {"counts": "stored counts", "checkpoint": "a checkpoint", "model": "a model"}
_FORMAT_PREFIX = "tfp-lambert/"
_LIBRARIES = ("tfp-lambert", "tensorflow", "tensorflow-probability", "keras", "numpy")
# File browsers drop these into any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write_manifest(folder: Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Describe a filled folder. Call it last: it records the size of every file there.

    The manifest is `content` with the keys `format`, `version`, `libraries` and `files` added.
    """
    path = folder / MANIFESTS[kind]
    files = {name: (folder / name).stat().st_size for name in files_under(folder)}
    files.pop(MANIFESTS[kind], None)
    own = {"format": _FORMAT_PREFIX + kind, "version": version, "libraries": _library_versions()}
    manifest = {**content, **own, "files": files}
    path.parent.mkdir(exist_ok=True)
    # `default` turns NumPy's numbers and arrays into Python's.
    path.write_text(json.dumps(manifest, indent=1, default=lambda array: array.tolist()))


def read_manifest(folder: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """The manifest of a local folder, after checking that the folder is a whole `kind`."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the folder of {_NOUNS[kind]}.")
    found, manifest = describe(folder)
    if found is None and (folder / MANIFESTS[kind]).is_file():
        raise InputError(
            f"The manifest of {folder} is cut off, or is not ours. Copy or make the folder again."
        )
    if found is None:
        raise InputError(
            f"{folder} is not {_NOUNS[kind]}, or is cut off: it has no {MANIFESTS[kind]}."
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


def describe(folder: Path) -> tuple[str | None, dict[str, Any]]:
    for name in sorted(set(MANIFESTS.values())):
        if (folder / name).is_file():
            return parse((folder / name).read_bytes())
    return None, {}


def parse(text: bytes) -> tuple[str | None, dict[str, Any]]:
    """The kind that a manifest declares, and the manifest; `None` if it is not one of ours."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        manifest = json.loads(text)
        for kind in MANIFESTS:
            if manifest["format"] == _FORMAT_PREFIX + kind:
                return kind, manifest
    return None, {}


def check_replaceable(
    path: PathLike, kind: str, files: Iterable[str], found: str | None, manifest: dict[str, Any]
) -> None:
    if found not in (kind, None):
        raise InputError(f"{path} holds {_NOUNS[found]}, not {_NOUNS[kind]}. Name another folder.")
    ours = {*manifest["files"], MANIFESTS[kind]} if found else set()
    for name in files:
        if name not in ours and name.rpartition("/")[2] not in _LITTER:
            raise InputError(
                f"{path} holds other things, such as {name}, which would be lost. "
                "Move them, or name a new or empty folder."
            )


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


def files_under(folder: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:  # A folder that cannot be listed must not pass for empty.
        raise error

    for parent, folders, files in os.walk(folder, onerror=fail):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted(files + links):
            yield Path(parent, name).relative_to(folder).as_posix()


def _library_versions() -> dict[str, str]:
    from importlib import metadata  # Slow to import, and readers do not need it.

    versions = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
