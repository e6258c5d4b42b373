"""Takes a private, checked copy of a stored model.

A model's arrays are mapped from its files. If those were the user's own, `cp` onto them would mix
two models in one answer, or end the process.
"""

import contextlib
import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from trainer import store
from trainer.model.data import DataReference, ModelData, data_path
from trainer.store import scratch
from trainer.store.manifest import verify_checksums
from trainer.store.paths import as_path, is_remote


class Copy:
    """One whole version of a model or of a fit, in a temporary folder that lasts as long as this.

    Attributes:
        folder: the copy.
        holds: "model" or "fit".
        data: the original's `MODEL.data`, which is not copied. Its files are never written twice.
        identifier: a digest of the manifest, which is the same for each copy of a version.
    """

    def __init__(self, source: store.PathLike) -> None:
        self._workspace = scratch.workspace()
        self.folder = self._workspace.folder / "model"
        try:
            self.holds = store.read(source, self._copy_from)
            manifest = store.read_manifest(self.folder, self.holds, sys.maxsize)
            verify_checksums(self.folder, manifest, source)
        except BaseException:
            self.remove()
            raise
        if is_remote(source):
            shutil.rmtree(self._original)  # a download, which would stay until the process ends
        reference = DataReference.of(manifest)
        self.data = ModelData(source, reference) if reference else None
        self.identifier = _digest(manifest)

    def remove(self) -> None:
        """Deletes it now."""
        self._workspace.remove()

    def _copy_from(self, original: Path) -> str:
        holds = "fit" if store.kind_of(original) == "fit" else "model"
        store.read_manifest(original, holds, sys.maxsize)  # refuses any other folder uncopied
        self._original = original
        shutil.rmtree(self.folder, ignore_errors=True)  # `store.read` may be trying again
        try:
            shutil.copytree(original, self.folder, copy_function=shutil.copyfile)
        except shutil.Error as error:
            (_, _, reason), *_ = error.args[0]
            raise OSError(f"Cannot copy {original} to {scratch.location()}: {reason}.") from error
        return holds


def fingerprint(source: store.PathLike) -> str:
    """A string that changes whenever the model at `source` does, or its data comes or goes."""
    try:
        manifest = store.manifest_of(source)
        if is_remote(source):
            return _digest(manifest)
        changes = _changes(as_path(source), manifest)
    except (OSError, ValueError, TypeError) as error:
        return str(error)
    with contextlib.suppress(OSError, ValueError, TypeError):
        if reference := DataReference.of(manifest):
            data = Path(data_path(source), reference.folder)
            changes += _changes(data, store.manifest_of(data))
    return _digest([manifest, changes])


def _changes(folder: Path, manifest: dict[str, Any]) -> list[tuple[int, int, int]]:
    statuses = [(folder / name).stat() for name in [".", *manifest.get("files", [])]]
    return [(status.st_ino, status.st_size, status.st_ctime_ns) for status in statuses]


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
