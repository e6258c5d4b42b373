"""Decides when a checkpoint is written, and whether a run may continue from one."""

import contextlib
import dataclasses
import logging
import os
import time
from collections.abc import Iterator
from typing import Any

import keras

from trainer import store
from trainer.component import training_sections
from trainer.config import Config
from trainer.config.options import declared, flag
from trainer.config.training import (
    VectorOptions,
)
from trainer.counting.counts import Counts
from trainer.counting.shards.blocks import Layout
from trainer.errors import InputError, TrainingError
from trainer.fit.checkpoints import format
from trainer.fit.checkpoints.interruption import Abandoned, Interruption, holding_signals
from trainer.fit.checkpoints.places import checkpoint_path, find_checkpoint, spare_places
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.fitter import Fitter
from trainer.fit.model import MatrixFactorization
from trainer.fit.run import Position
from trainer.model.specification import LikelihoodState
from trainer.reading.tokens import WordRules
from trainer.store.failures import reason
from trainer.store.paths import is_remote

_OF_VECTORS = ("power", "spelling")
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

    def __init__(self, out: store.PathLike, counts: Counts, given: Config, chief: bool) -> None:
        self.path, self._spares = checkpoint_path(out), spare_places(out)
        self.chosen: Config | None = None
        self._defaults = _defaults()
        self._given = {
            option.name: value
            for option, value in given.given(*training_sections()).items()
            if option.help.decides_weights and value != option.default
        }
        self._counts, self._chief, self._resume = counts.fingerprint, chief, given.run.resume
        self._found: format.Record | None = None
        self._files: store.Snapshot | None = None
        self._kept: dict[int, str] = {}  # the step that this run has stored, and its place
        if chief:
            store.check_output(self.path, "checkpoint")
        self._found_at = find_checkpoint(out)
        if not self._found_at:
            if self._resume:
                logger.warning("There is no checkpoint at %s, so training starts anew.", self.path)
            return
        with contextlib.suppress(*(() if self._resume else (InputError,))):
            self._found, files = store.read(self._found_at, format.read)
        if self._resume and self._found:
            self.chosen, self._files = (
                Config(self._found.chosen | self._settled(self._found)),
                files,
            )
            if counts.symmetric and not given.vectors.vectors:
                self.chosen |= Config(self._found.options).only(VectorOptions)
        else:
            logger.warning(
                "This run will replace %s. To continue that, add --resume.", self._found_at
            )

    @property
    def units(self) -> dict[str, float]:
        """Those of the run that is resumed, which a warm start may have set."""
        return (
            LikelihoodState(self._found.options, {}).units if self._resume and self._found else {}
        )

    def layout(self, counts: Counts, fitter: Fitter) -> Layout | None:
        """That of the run that is resumed. Version 1 stored none, and cut all counts for XLA."""
        if not (self._resume and self._found and self._found.position["plan"]):
            return None
        numbers = self._found.position["plan"].get("layout")
        return Layout.of(counts, *numbers) if numbers else fitter.choose_layout(counts, False)

    def restore(self, model: MatrixFactorization) -> bool:
        """Whether there was a run to resume."""
        if not (self._files and self._found and self._found_at):
            return False
        format.read_variables(self._files, self._found, model.state())
        self._files, self._kept = None, {self._found.position["step"]: self._found_at}
        model.position = Position(**{**self._found.position, "restored": True})
        rest = ": training has finished" if has_finished(model) else ""
        logger.info("Resuming at step %s%s.", f"{model.position.step:,}", rest)
        return True

    def save(self, model: MatrixFactorization, spare: str | None = None) -> None:
        state, position = model.state(), model.position
        # A model that takes no steps has a rate of 0, which no user could give back.
        settled = model.model_config.settled.to_dict() | position.plan if position.plan else {}
        options = self._defaults | self._given | settled
        options |= {name: getattr(model.model_config.vectors, name) for name in _OF_VECTORS}
        options["plain_letters"] = model.counts.config[WordRules].plain_letters
        record = format.Record(
            self._counts,
            options,
            list(self._given),
            (self.chosen or Config()).to_dict(),
            dataclasses.asdict(position),
            {name: name for name in state},
        )
        if self._chief and not self._is_ahead(record):
            place = spare or self.path
            with store.publishing(place, "checkpoint") as folder:
                format.write(folder, record, state)
            self._kept = {position.step: place}
            _remove([other for other in self._spares if other != place])

    def save_if_possible(self, model: MatrixFactorization) -> None:
        """A disk or a store that fails for now is no reason to end a run."""
        try:
            self.save(model)
        except (OSError, InputError) as error:
            logger.warning("%s. Training goes on.", reason(error))

    def keep(self, model: MatrixFactorization) -> str:
        """Store a run that is ending, wherever that is possible. Returns the place."""
        failures = []
        for spare in (None, *self._spares):
            try:
                if model.position.step not in self._kept:
                    self.save(model, spare)
                return self._kept.get(model.position.step, self._found_at or self.path)
            except (OSError, InputError) as error:
                failures.append(reason(error))
        raise OSError(f"The run could not be kept anywhere. {failures[0]}.")

    @contextlib.contextmanager
    def guarding(self, model: MatrixFactorization) -> Iterator[None]:
        """Keep the run if anything fails once it has finished, or if a file fails before that."""
        try:
            with explained_failures():
                yield
        except Abandoned:
            raise
        except (Exception, KeyboardInterrupt) as error:
            finished = has_finished(model)
            is_sound = finished or (isinstance(error, OSError) and model.position.step)
            if not (self._chief and is_sound):
                raise
            kinds = KeyboardInterrupt, InputError, OSError
            kind = next((kind for kind in kinds if isinstance(error, kind)), TrainingError)
            try:
                with holding_signals():
                    place = self.keep(model)
            except OSError as failure:
                raise kind(f"{reason(error)}.\n{failure}") from error
            if kind is KeyboardInterrupt:
                raise _stopped(place) from None
            run, rest = ("finished run", "only saves it") if finished else ("run", "continues it")
            raise kind(
                f"{reason(error)}.\nThe {run} is kept in {place}. "
                f"The same command with --resume {rest}."
            ) from error

    def discard(self) -> None:
        _remove([self.path, *self._spares])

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
                other = "" if value is None else f", not {value}"
                raise InputError(f"The checkpoint has {had}{other}. Match it, {_OR_ANEW}")
        return {name: value for name, value in settled.items() if value is not None}

    def _is_ahead(self, record: format.Record) -> bool:
        """Whether the stored checkpoint is of this very run, later on: `--resume` was forgotten."""
        if not (found := self._found) or found.counts != record.counts:
            return False
        same = all(record.options.get(name) == x for name, x in found.options.items())
        return same and found.position["step"] > record.position["step"]


def has_finished(model: MatrixFactorization) -> bool:
    """Whether no step is left to take."""
    if plan := model.position.plan:
        return model.position.step >= plan["epochs"] * plan["steps_per_epoch"]
    return not model.model_config.likelihood.takes_steps


def _stopped(place: str) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"Saved {place}. Continue with --resume.")


def _remove(places: list[str]) -> None:
    """What supersedes them is safe by now, so a failure here must not look like its own."""
    for place in places:
        try:
            store.remove(place, "checkpoint")
        except OSError as error:
            if os.path.exists(place) or is_remote(place):
                logger.warning("%s. It is no longer needed.", reason(error))


def _defaults() -> dict[str, Any]:
    """Of the options that decide the trained weights."""
    options = declared(*training_sections())
    return {option.name: option.default for option in options if option.help.decides_weights}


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
        place = self._checkpoints.keep(self.model)
        self.model.runner.in_any_process(True)  # a worker that left now would bring the chief down
        raise _stopped(place)
