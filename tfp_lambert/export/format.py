"""A saved fit's folder: a SavedModel, and a manifest like those of the `lambert` command."""

import json
import os
import tempfile
import zlib
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfp_lambert.export.servable import Servable

FORMAT = "tfp-lambert/fit"
VERSION = 1
_MANIFEST = "assets.extra/manifest.json"


def write(servable: Servable, folder: Path) -> None:
    """Fills an empty local folder. The manifest comes last, as it describes the other files."""
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(tf.Module(), str(folder), servable.signatures(), options)
    manifest = {
        "target": servable.target,
        **servable.about,
        "columns": dict(servable.columns),
        "inputs": servable.input_names,
        "format": FORMAT,
        "version": VERSION,
        "libraries": {"tensorflow": tf.__version__},
        "files": {name: (folder / name).stat().st_size for name in _files(folder)},
        "crc32": {name: zlib.crc32((folder / name).read_bytes()) for name in _files(folder)},
    }
    (folder / _MANIFEST).parent.mkdir()
    (folder / _MANIFEST).write_text(json.dumps(manifest, indent=1))


def export(servable: Servable, path: str | os.PathLike[str]) -> None:
    """Writes a fit beside its place, and then moves it there, in place of any earlier fit.

    Raises:
        ValueError: If anything else is there, which would be lost.
    """
    if "://" in str(path):
        raise ValueError(f"{path} is no local folder. For a URL, use `lambert fit --out`.")
    folder = Path(path).expanduser().resolve()
    earlier = {_MANIFEST, *_find_manifest(folder).get("files", ())}
    if folder.is_file() or set(_files(folder)) - earlier or _is_foreign(folder):
        raise ValueError(f"{path} holds other things than a fit. Name a new or empty folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.partial-", dir=folder.parent) as work:
        new, old = Path(work, "new"), Path(work, "old")
        write(servable, new)
        if folder.exists():
            new.chmod(folder.stat().st_mode)
            folder.rename(old)
        try:
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def read_manifest(folder: Path) -> dict[str, Any]:
    """A fit's manifest. Raises a ValueError if the folder is not a whole fit that we can read."""
    manifest = _find_manifest(folder)
    if not manifest:
        raise ValueError(
            f"{folder} is not a saved fit. `export` and `lambert fit --out` write one."
        )
    if manifest["version"] > VERSION:
        raise ValueError(
            f"{folder} is in a newer format ({manifest['version']}) than this program reads "
            f"({VERSION}). Upgrade tfp-lambert."
        )
    for name, size in manifest["files"].items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise ValueError(f"{folder} is cut off at {name}. Copy or make the folder again.")
    return manifest


def _find_manifest(folder: Path) -> dict[str, Any]:
    """That of a fit, or `{}` for any other path."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else {}


def _is_foreign(folder: Path) -> bool:
    return (folder / _MANIFEST).exists() and not _find_manifest(folder)


def _files(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return sorted(path.relative_to(folder).as_posix() for path in files)
