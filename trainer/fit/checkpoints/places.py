"""Where a run's checkpoint may lie."""

import contextlib
import hashlib
import logging
import os

from trainer import store
from trainer.store import scratch
from trainer.store.failures import reason
from trainer.store.paths import canonical, is_remote

logger = logging.getLogger(__name__)


def checkpoint_path(out: store.PathLike) -> str:
    """Where the checkpoint of the run that writes `out` normally lies."""
    return os.fspath(out).rstrip("/") + ".checkpoint"


def spare_places(out: store.PathLike) -> list[str]:
    """Places for a run that has ended and cannot be kept beside `out`.

    They follow from the command, so that the same command finds them again.
    """
    digest = hashlib.sha256(os.fsencode(canonical(out))).hexdigest()[:12]
    name = f"lambert-{os.getuid()}-{digest}.checkpoint"
    return [os.path.join(folder, name) for folder in (scratch.location(), os.path.expanduser("~"))]


def find_checkpoint(out: store.PathLike) -> str | None:
    """Where the run's checkpoint lies, if it has one.

    A spare one is the latest, as writing any checkpoint removes the other spare ones.
    """
    for place in spare_places(out):
        with contextlib.suppress(PermissionError):
            if store.kind_of(place) and os.stat(place).st_uid == os.getuid():
                return place
    path = checkpoint_path(out)
    return path if store.kind_of(path) else None


def remove_checkpoints(places: list[str]) -> None:
    """Removes them, or only warns. What supersedes them is safe, and must not seem to fail."""
    for place in places:
        try:
            store.remove(place, "checkpoint")
        except OSError as error:
            if os.path.exists(place) or is_remote(place):
                logger.warning("%s. It is no longer needed.", reason(error))
