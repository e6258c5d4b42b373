"""Takes a private, checked copy of a stored model.

A model's arrays are mapped from its files. If those were the user's own, `cp` onto them would mix
two models in one answer, or end the process. A copy has no `MODEL.data` beside it either.
"""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from trainer import store
from trainer.errors import InputError
from trainer.store import scratch
from trainer.store.manifest import verify_checksums
from trainer.store.paths import as_path, is_remote


class Copy:
    """One whole version of a model or of a fit, in a temporary folder that lasts as long as this.

    Attributes:
        folder: the copy.
        holds: "model" or "fit".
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
    """A string that changes whenever the manifest at `source`, or a local file of it, does."""
    try:
        manifest = store.manifest_of(source)
        names = [] if is_remote(source) else [".", *manifest.get("files", [])]
        statuses = [(as_path(source) / name).stat() for name in names]
    except (OSError, InputError, TypeError) as error:
        return str(error)
    changes = [(status.st_ino, status.st_size, status.st_ctime_ns) for status in statuses]
    return _digest([manifest, changes])


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
