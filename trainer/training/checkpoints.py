"""Saves a run as it goes, so that `--resume` continues it exactly."""

import contextlib
import dataclasses
import json
import logging
import os
import time
import zipfile
from typing import Any

import keras
import numpy as np

from trainer import storage
from trainer.counting.counts import Counts
from trainer.errors import InputError, TrainingError
from trainer.options import flag
from trainer.storage.systems import locate
from trainer.training.interruption import Interruption
from trainer.training.model import MatrixFactorization, Position
from trainer.training.options import RunOptions

FORMAT_VERSION = 1

_STATE = "state.npz"
_OR_ANEW = "or start again without --resume."

logger = logging.getLogger(__name__)


class Checkpoints:
    """The checkpoint of the run that writes `out`, in the folder `out.checkpoint`.

    Attributes:
        chosen: the settings chosen on a validation split, once they are known.
    """

    def __init__(self, out: storage.PathLike, counts: Counts, run: RunOptions, chief: bool) -> None:
        self.path = os.fspath(out).rstrip("/") + ".checkpoint"
        self.chosen: dict[str, Any] | None = None
        self._counts, self._run, self._chief = counts.fingerprint, run, chief
        self._found: dict[str, Any] = {}
        if chief:
            storage.check_output(self.path, "checkpoint")
        if not storage.kind_of(self.path):
            if run.resume:
                logger.warning("There is no checkpoint at %s, so training starts anew.", self.path)
            return
        try:
            self._folder = storage.fetch(self.path)
            self._found = storage.read_manifest(self._folder, "checkpoint", FORMAT_VERSION)
        except InputError:
            if run.resume:
                raise
        if not run.resume:
            logger.warning("This run will replace %s. To continue that, add --resume.", self.path)
        elif self._found["counts"] != self._counts:
            raise InputError(
                f"The checkpoint is of other data. Give the same input and options, {_OR_ANEW}"
            )
        else:
            self.chosen = self._found["chosen"]

    def restore(self, model: MatrixFactorization) -> bool:
        """Whether there was a run to resume."""
        if not (self._run.resume and self._found):
            return False
        for name, value in self._options(model).items():
            if (stored := self._found["options"].get(name)) != value:
                had = f"no {flag(name)}" if stored is None else f"{flag(name)} {stored}"
                raise InputError(f"The checkpoint has {had}, not {value}. Match it, {_OR_ANEW}")
        try:
            with np.load(self._folder / _STATE) as arrays:
                for index, variable in enumerate(model.state()):
                    variable.assign(arrays[str(index)])
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise InputError(f"{self.path} is damaged. Copy it again, {_OR_ANEW}") from error
        model.position = Position(**{**self._found["position"], "restored": True})
        logger.info("Resuming at step %s.", f"{model.position.step:,}")
        return True

    def save(self, model: MatrixFactorization) -> None:
        if not self._chief:
            return
        run = {"counts": self._counts, "options": self._options(model), "chosen": self.chosen}
        if self._is_ahead(run, model.position):
            return
        with storage.publishing(self.path, "checkpoint") as folder:
            # Unlike `np.savez`, this holds one table in memory at a time.
            with zipfile.ZipFile(folder / _STATE, "w") as archive:
                for index, variable in enumerate(model.state()):
                    with archive.open(f"{index}.npy", "w", force_zip64=True) as file:
                        np.lib.format.write_array(file, _finite(variable.numpy()))
            content = {**run, "position": dataclasses.asdict(model.position)}
            storage.write_manifest(folder, "checkpoint", FORMAT_VERSION, content)

    def save_if_possible(self, model: MatrixFactorization) -> None:
        """A disk that is full for now is no reason to end a run."""
        try:
            self.save(model)
        except OSError as error:
            logger.warning("Cannot write %s: %s. Training goes on.", self.path, _reason(error))

    def discard(self) -> None:
        if storage.kind_of(self.path) != "checkpoint":
            return
        # The manifest goes last, so that what a kill leaves is still known to be ours.
        system, folder = locate(self.path)
        if system.exists(state := f"{folder}/{_STATE}"):
            system.rm_file(state)
        system.rm_file(f"{folder}/manifest.json")
        with contextlib.suppress(OSError):  # an object store has no folder left
            system.rm(folder, recursive=True)

    def _options(self, model: MatrixFactorization) -> dict[str, Any]:
        options = {"holdout": self._run.holdout, "warm_start": self._run.warm_start}
        return json.loads(json.dumps(options | model.settings()))

    def _is_ahead(self, run: dict[str, Any], position: Position) -> bool:
        """Whether the stored checkpoint is of this very run, later on: `--resume` was forgotten."""
        if any(self._found.get(name) != value for name, value in run.items()):
            return False
        found = self._found["position"]
        return found["plan"] == position.plan and found["step"] > position.step


class Saver(keras.callbacks.Callback):
    """Saves every so many seconds, and before an interruption ends the run."""

    def __init__(self, checkpoints: Checkpoints, seconds: float, stop: Interruption) -> None:
        super().__init__()
        self._checkpoints, self._seconds, self._stop = checkpoints, seconds, stop

    def on_train_begin(self, logs: Any = None) -> None:
        self._saved_at = time.monotonic()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._stop_if_asked()
        if time.monotonic() - self._saved_at > self._seconds:
            self._checkpoints.save_if_possible(self.model)
            self._saved_at = time.monotonic()

    def on_train_end(self, logs: Any = None) -> None:
        self._stop_if_asked()

    def _stop_if_asked(self) -> None:
        if not self.model.runner.anywhere(self._stop.requested):
            return
        path = self._checkpoints.path
        try:
            self._checkpoints.save(self.model)
        except OSError as error:
            raise OSError(f"Stopped, but cannot write {path}: {_reason(error)}.") from error
        self.model.runner.anywhere(True)  # a worker that left now would bring the chief down
        raise KeyboardInterrupt(f"Saved {path}. Continue with --resume.")


def _finite(array: np.ndarray) -> np.ndarray:
    """A step reports its loss from before its update, so the loss may not have shown this yet."""
    if not np.isfinite([array.min(), array.max()]).all():
        raise TrainingError(
            "The weights are no longer finite. Train again with a lower --learning-rate, "
            "or a larger --prior."
        )
    return array


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
