"""Where a run's checkpoint may lie."""

import contextlib
import hashlib
import os

from trainer import store
from trainer.store import scratch
from trainer.store.paths import canonical


def checkpoint_path(out: store.PathLike) -> str:
    """Where the checkpoint of the run that writes `out` normally lies."""
    return os.fspath(out).rstrip("/") + ".checkpoint"


def spare_places(out: store.PathLike) -> list[str]:
    """For a run that has ended and cannot be kept beside `out`. They follow from the command."""
    digest = hashlib.sha256(os.fsencode(canonical(out))).hexdigest()[:12]
    name = f"lambert-{os.getuid()}-{digest}.checkpoint"
    return [os.path.join(folder, name) for folder in (scratch.location(), os.path.expanduser("~"))]


def find_checkpoint(out: store.PathLike) -> str | None:
    """A spare one is the latest, as writing any checkpoint removes the others."""
    for place in spare_places(out):
        with contextlib.suppress(PermissionError):
            if store.kind_of(place) and os.stat(place).st_uid == os.getuid():
                return place
    return path if store.kind_of(path := checkpoint_path(out)) else None
