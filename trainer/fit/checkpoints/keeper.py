"""Finds, restores and writes the checkpoint of one run."""

import dataclasses
import logging
from typing import Any

from trainer import store
from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.shards.blocks import Layout
from trainer.errors import InputError
from trainer.fit.checkpoints import format, places, settings
from trainer.fit.fitter import Fitter
from trainer.fit.measurements import Measurements
from trainer.fit.model import MatrixFactorization
from trainer.model.specification import LikelihoodState
from trainer.store.failures import reason

logger = logging.getLogger(__name__)


class Checkpoints:
    """The checkpoint of the run that writes `out`, in the folder `out.checkpoint`.

    Args:
        given: the run's options, as the user gave them.
        is_chief: whether this process is the one that writes.
        measurements: the rest of `chosen`, for which a checkpoint waits.

    Attributes:
        chosen: the settings that the user left open, once they are known. A resumed run keeps
            those that it began with, whatever the defaults are now.

    Raises:
        InputError: under `--resume`, if the checkpoint is damaged or is of another run.
    """

    def __init__(
        self,
        out: store.PathLike,
        counts: Counts,
        given: Config,
        is_chief: bool,
        measurements: Measurements,
    ) -> None:
        self.path = places.checkpoint_path(out)
        self.is_chief = is_chief
        self.chosen: Config | None = None
        self._spare_places = places.spare_places(out)
        self._out = out
        self._given = given
        self._measurements = measurements
        self._fingerprint = counts.fingerprint
        self._found: format.Record | None = None  # what was stored when this run began
        self._resumed: format.Record | None = None  # the same, if this run continues it
        self._unread_variables: store.Snapshot | None = None
        self._stored_step: int | None = None  # the step of this run that `_stored_at` holds
        if is_chief:
            store.check_output(self.path, "checkpoint")

        self._stored_at = places.find_checkpoint(out)
        if self._stored_at and given.run.resume:
            self._resumed, self._unread_variables = store.read(self._stored_at, format.read)
            self._found = self._resumed
            self.chosen = settings.resumed_settings(self._resumed, counts, given)
        elif self._stored_at:
            self._found = _read_if_sound(self._stored_at)
            message = "This run will replace %s. To continue that, add --resume."
            logger.warning(message, self._stored_at)
        elif given.run.resume:
            logger.warning("There is no checkpoint at %s, so training starts anew.", self.path)

    @property
    def units(self) -> dict[str, Any]:
        """The likelihood's units in the run that is resumed, which a warm start may have set."""
        if self._resumed is None:
            return {}
        return LikelihoodState(self._resumed.options.to_dict(), {}).units

    def layout(self, counts: Counts, fitter: Fitter) -> Layout | None:
        """How the run that is resumed cut its counts into shards, if there is such a run."""
        if self._resumed is None or not self._resumed.position.plan:
            return None
        stored = self._resumed.position.plan.layout
        if not stored:  # version 1 stored none, and cut all counts for XLA
            return fitter.choose_layout(counts, kernels=False)
        return Layout.of(counts, *stored)

    def restore(self, model: MatrixFactorization) -> bool:
        """Gives the model the stored variables and position. Returns whether there were any."""
        if self._resumed is None or self._unread_variables is None:
            return False
        format.read_variables(self._unread_variables, self._resumed, model.state())
        self._unread_variables = None
        model.position = dataclasses.replace(self._resumed.position, restored=True)
        self._stored_step = model.position.step
        remark = ": training has finished" if has_finished(model) else ""
        logger.info("Resuming at step %s%s.", f"{model.position.step:,}", remark)
        return True

    def save_if_possible(self, model: MatrixFactorization) -> None:
        """Saves, or only warns: a disk or a store that fails for now is no reason to end a run."""
        try:
            self._save(model, self.path)
        except (OSError, InputError) as error:
            logger.warning("%s. Training goes on.", reason(error))

    def holds(self, model: MatrixFactorization) -> bool:
        """Whether the run is stored as it is now."""
        return model.position.step == self._stored_step

    def keep(self, model: MatrixFactorization) -> str:
        """Stores a run that is ending, wherever that is possible, and returns the place.

        Raises:
            OSError: if every place fails.
        """
        failures = []
        for place in (self.path, *self._spare_places):
            try:
                if not self.holds(model):
                    self._save(model, place)
                return self._stored_at or self.path
            except (OSError, InputError) as error:
                failures.append(reason(error))
        raise OSError(f"The run could not be kept anywhere. {failures[0]}.")

    def discard(self) -> None:
        """Removes the checkpoint, once the model is saved."""
        places.remove_checkpoints([self.path, *self._spare_places])

    def _save(self, model: MatrixFactorization, place: str) -> None:
        variables = model.state()
        record = format.Record(
            counts=self._fingerprint,
            options=settings.recorded_settings(model, self._given),
            given=[option.name for option in settings.deciding_values(self._given)],
            chosen=(self.chosen or Config()) | self._measurements.settings(),
            position=model.position,
            variables={name: name for name in variables},
        )
        # A user who forgot `--resume` must not lose the later steps of this very run.
        would_lose_steps = self._found is not None and self._found.is_ahead_of(record)
        if would_lose_steps or not self.is_chief:
            return
        with store.publishing(place, "checkpoint", like=self._out) as folder:
            format.write(folder, record, variables)
        self._stored_step = model.position.step
        self._stored_at = place
        places.remove_checkpoints([spare for spare in self._spare_places if spare != place])


def has_finished(model: MatrixFactorization) -> bool:
    """Whether no step is left to take."""
    plan = model.position.plan
    if not plan:
        return not model.model_config.likelihood.takes_steps
    return model.position.step >= plan.steps


def _read_if_sound(place: str) -> format.Record | None:
    try:
        record, _ = store.read(place, format.read)
    except InputError:
        return None
    return record
