"""Saves a run as it goes, so that `--resume` continues it exactly."""

import contextlib
import dataclasses
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from trainer import storage
from trainer.errors import InputError
from trainer.options import flag
from trainer.training.model import MatrixFactorization, Position
from trainer.training.options import RunOptions

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


class Checkpoints:
    """The checkpoint of the run that writes `out`, in the folder `out.checkpoint`."""

    def __init__(self, out: storage.PathLike, run: RunOptions, chief: bool) -> None:
        self._path = os.fspath(out).rstrip("/") + ".checkpoint"
        self._run, self._chief = run, chief
        self._manifest: dict[str, Any] | None = None
        if chief:
            storage.check_output(self._path, "checkpoint")
        if run.resume and storage.kind_of(self._path):
            self._folder = storage.fetch(self._path)
            self._manifest = storage.read_manifest(self._folder, "checkpoint", FORMAT_VERSION)
        elif run.resume:
            logger.warning("There is no checkpoint at %s, so training starts anew.", self._path)

    def chosen_settings(self) -> dict[str, Any] | None:
        """What the interrupted run chose on its validation split."""
        return self._manifest["chosen"] if self._manifest else None

    def restore(self, model: MatrixFactorization) -> bool:
        if not self._manifest:
            return False
        advice = "or start again without --resume."
        if self._manifest["counts"] != model.counts.fingerprint:
            raise InputError(f"The checkpoint is of other data. Give the same input, {advice}")
        for name, value in json.loads(json.dumps(model.settings())).items():
            if (stored := self._manifest["options"].get(name)) != value:
                raise InputError(
                    f"The checkpoint has {flag(name)} {stored}, not {value}. Give that, {advice}"
                )
        for index, variable in enumerate(_state(model)):
            variable.assign(np.load(self._folder / f"{index}.npy"))
        model.position = Position(**{**self._manifest["position"], "restored": True})
        return True

    @contextlib.contextmanager
    def saving(self, chosen: dict[str, Any]) -> Iterator[keras.callbacks.Callback]:
        """A callback that saves now and then, and before Ctrl-C or SIGTERM ends the run."""
        saver = _Saver(self._path, self._run.checkpoint_every, chosen, self._chief)
        signals = [signal.SIGINT, signal.SIGTERM]
        if threading.current_thread() is not threading.main_thread():
            signals = []
        previous = {number: signal.signal(number, saver.interrupt) for number in signals}
        try:
            yield saver
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def discard(self) -> None:
        if storage.kind_of(self._path) == "checkpoint":
            import fsspec

            system, path = fsspec.url_to_fs(self._path)
            system.rm(path, recursive=True)


class _Saver(keras.callbacks.Callback):
    def __init__(self, path: str, seconds: float, chosen: dict[str, Any], chief: bool) -> None:
        super().__init__()
        self._path, self._seconds, self._chosen, self._chief = path, seconds, chosen, chief
        self._saved_at = time.monotonic()
        self._interrupted = False

    def interrupt(self, number: int, frame: Any) -> None:
        self._interrupted = True

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._chief and (self._interrupted or time.monotonic() - self._saved_at > self._seconds):
            self._save()
            self._saved_at = time.monotonic()
        if self._interrupted:
            raise KeyboardInterrupt(f"Saved {self._path}. Continue with --resume.")

    def _save(self) -> None:
        content = {
            "counts": self.model.counts.fingerprint,
            "options": self.model.settings(),
            "chosen": self._chosen,
            "position": dataclasses.asdict(self.model.position),
        }
        with storage.publishing(self._path, "checkpoint") as folder:
            for index, variable in enumerate(_state(self.model)):
                np.save(folder / f"{index}.npy", variable.numpy())
            storage.write_manifest(folder, "checkpoint", FORMAT_VERSION, content)


def _state(model: MatrixFactorization) -> list[keras.Variable]:
    return [*model.weights, *model.optimizer.variables]
