"""Decides when a checkpoint is written, and whether a run may continue from one."""

import contextlib
import dataclasses
import logging
import time
from typing import Any

import keras

from trainer import store
from trainer.batches.blocks import ShardOptions
from trainer.data.counts import Counts
from trainer.errors import InputError
from trainer.fit.checkpoints import format
from trainer.fit.checkpoints.interruption import Interruption
from trainer.fit.model import Factorizer
from trainer.fit.options import ModelOptions, RunOptions, checkpoint_path
from trainer.fit.run import Position
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.model.specification import LikelihoodState
from trainer.options import flag
from trainer.store.systems import locate

_OR_ANEW = "or start again without --resume."

logger = logging.getLogger(__name__)


class Checkpoints:
    """The checkpoint of the run that writes `out`, in the folder `out.checkpoint`.

    Args:
        given: the run's options, as the user gave them.

    Attributes:
        chosen: the settings that the user left open, once they are known. A resumed run keeps
            those that it began with, whatever the defaults are now.
    """

    def __init__(
        self, out: store.PathLike, counts: Counts, given: dict[str, Any], chief: bool
    ) -> None:
        self.path = checkpoint_path(out)
        self.chosen: dict[str, Any] | None = None
        self._defaults = _defaults()
        self._given = {name: x for name, x in given.items() if x != self._defaults.get(name, x)}
        self._counts, self._chief, self._resume = counts.fingerprint, chief, given.get("resume")
        self._found: format.Record | None = None
        if chief:
            store.check_output(self.path, "checkpoint")
        if not store.kind_of(self.path):
            if self._resume:
                logger.warning("There is no checkpoint at %s, so training starts anew.", self.path)
            return
        with contextlib.suppress(*(() if self._resume else (InputError,))):
            self._folder = store.fetch(self.path)
            self._found = format.read_record(self._folder)
        if self._resume and self._found:
            self.chosen = self._found.chosen | self._settled(self._found)
        else:
            logger.warning("This run will replace %s. To continue that, add --resume.", self.path)

    @property
    def units(self) -> dict[str, float]:
        """Those of the run that is resumed, which a warm start may have set."""
        return (
            LikelihoodState(self._found.options, {}).units if self._resume and self._found else {}
        )

    def restore(self, model: Factorizer) -> bool:
        """Whether there was a run to resume."""
        if not (self._resume and self._found):
            return False
        format.read_variables(self._folder, self._found, model.state())
        model.position = Position(**{**self._found.position, "restored": True})
        logger.info("Resuming at step %s.", f"{model.position.step:,}")
        return True

    def save(self, model: Factorizer) -> None:
        state, position = model.state(), model.position
        options = self._defaults | self._given | model.blueprint.all_options | position.plan
        options["plain_letters"] = model.counts.options.get("plain_letters", False)
        record = format.Record(
            self._counts,
            options,
            list(self._given),
            self.chosen or {},
            dataclasses.asdict(position),
            {name: name for name in state},
        )
        if self._chief and not self._is_ahead(record):
            with store.publishing(self.path, "checkpoint") as folder:
                format.write(folder, record, state)

    def save_if_possible(self, model: Factorizer) -> None:
        """A disk that is full for now is no reason to end a run."""
        try:
            self.save(model)
        except OSError as error:
            logger.warning(
                "Cannot write %s: %s. Training goes on.", self.path, error.strerror or error
            )

    def discard(self) -> None:
        if store.kind_of(self.path) != "checkpoint":
            return
        # The manifest goes last, so that what a kill leaves is still known to be ours.
        system, folder = locate(self.path)
        if system.exists(state := f"{folder}/{format.STATE}"):
            system.rm_file(state)
        system.rm_file(f"{folder}/manifest.json")
        with contextlib.suppress(OSError):  # an object store has no folder left
            system.rm(folder, recursive=True)

    def _settled(self, found: format.Record) -> dict[str, Any]:
        """What the checkpoint's run settled and the user leaves open. A change is refused."""
        if found.counts != self._counts:
            raise InputError(
                f"The checkpoint is of other data. Give the same input and options, {_OR_ANEW}"
            )
        settled = {}
        for name, default in self._defaults.items():
            # An option that is newer than the checkpoint had its default then.
            stored, value = found.options.get(name, default), self._given.get(name, default)
            if value is None and name not in found.given and name != "warm_start":
                settled[name] = stored
            elif value != stored:
                had = f"no {flag(name)}" if stored is None else f"{flag(name)} {stored}"
                raise InputError(f"The checkpoint has {had}, not {value}. Match it, {_OR_ANEW}")
        return {name: value for name, value in settled.items() if value is not None}

    def _is_ahead(self, record: format.Record) -> bool:
        """Whether the stored checkpoint is of this very run, later on: `--resume` was forgotten."""
        if not (found := self._found) or found.counts != record.counts:
            return False
        same = all(record.options.get(name) == x for name, x in found.options.items())
        return same and found.position["step"] > record.position["step"]


def _defaults() -> dict[str, Any]:
    """Of the options that decide the trained weights."""
    stages = ModelOptions(), LikelihoodOptions(), ShardOptions()
    run = {name: getattr(RunOptions, name) for name in ("epochs", "holdout", "warm_start")}
    return {name: x for stage in stages for name, x in dataclasses.asdict(stage).items()} | run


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
        if not self.model.runner.in_any_process(self._stop.requested):
            return
        path = self._checkpoints.path
        try:
            self._checkpoints.save(self.model)
        except OSError as error:
            raise OSError(
                f"Stopped, but cannot write {path}: {error.strerror or error}."
            ) from error
        self.model.runner.in_any_process(True)  # a worker that left now would bring the chief down
        raise KeyboardInterrupt(f"Saved {path}. Continue with --resume.")
