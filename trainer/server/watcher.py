"""Serves each new version of a model's folder, once that is whole and warm."""

import gc
import logging
import math
import threading
import time
import weakref
from typing import Self

from trainer import store
from trainer.errors import InputError
from trainer.queries import Model
from trainer.redaction import without_secrets
from trainer.server.copies import fingerprint
from trainer.server.version import Version
from trainer.store.paths import as_path, is_remote

_LOCAL_SECONDS = 0.25  # between two looks at a folder
_REMOTE_SECONDS = 5.0
# A full disk or a lost connection may mend without any change to the model.
_RETRY_SECONDS = 30.0

logger = logging.getLogger(__name__)


class Watcher:
    """Holds the version to serve. As a context manager, it looks for new ones in a thread.

    Attributes:
        version: the newest one that has worked.
        problem: why what the folder holds now is not served, if it is not.
    """

    def __init__(self, source: Model | store.PathLike) -> None:
        self.problem: str | None = None
        self._stopping = threading.Event()
        self._has_garbage = threading.Event()
        self._retry_at = math.inf
        self._thread = None
        if not isinstance(source, Model):
            # A link is not resolved, since it may be pointed at another model.
            source = source if is_remote(source) else as_path(source).absolute()
            arguments = source, fingerprint(source)
            self._thread = threading.Thread(target=self._watch, args=arguments, daemon=True)
        self.version = Version.open(source)

    def __enter__(self) -> Self:
        if self._thread:
            self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _watch(self, source: store.PathLike, tried: str) -> None:
        """`tried` is the fingerprint that the folder had when it was last opened."""
        previous = tried
        while not self._stopping.wait(_REMOTE_SECONDS if is_remote(source) else _LOCAL_SECONDS):
            if self._has_garbage.is_set():
                self._has_garbage.clear()
                gc.collect()  # a model's caches refer back to it
            current = fingerprint(source)
            is_due = current != tried or time.monotonic() > self._retry_at
            if is_due and current == previous:  # or else it is still being written
                tried = current
                self._take_up(source, current)
            previous = current

    def _take_up(self, source: store.PathLike, expected_fingerprint: str) -> None:
        self._retry_at = math.inf
        try:
            version = Version.open(source)
        except Exception as error:  # whatever is wrong with a new model, the old one goes on
            self._report(error)
            self._has_garbage.set()
            if isinstance(error, OSError):
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            return
        if fingerprint(source) != expected_fingerprint:
            self._retry_at = 0.0  # it was written to while it was copied
            return
        weakref.finalize(self.version, self._has_garbage.set)
        self.version, self.problem = version, None
        logger.info("Serving the new version of %s.", source)

    def _report(self, error: Exception) -> None:
        is_explained = isinstance(error, InputError | OSError)
        problem = without_secrets(str(error) if is_explained else f"It is damaged: {error!r}")
        if problem != self.problem:
            logger.warning("warning: The earlier model is still served. %s", problem)
        self.problem = problem
