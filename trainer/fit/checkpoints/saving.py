"""When a checkpoint is written: every so often, on an interruption, and after a failure."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import keras

from trainer.errors import InputError, TrainingError
from trainer.fit.checkpoints.interruption import Abandoned, Interruption, holding_signals
from trainer.fit.checkpoints.keeper import Checkpoints, has_finished
from trainer.fit.distribute.runners import explained_failures
from trainer.fit.model import MatrixFactorization
from trainer.store.failures import reason


class Saver(keras.callbacks.Callback):
    """Saves every so many seconds, and before an interruption ends the run."""

    def __init__(
        self, checkpoints: Checkpoints, seconds: float, interruption: Interruption
    ) -> None:
        super().__init__()
        self._checkpoints = checkpoints
        self._seconds = seconds
        self._interruption = interruption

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
        if not self.model.runner.in_any_process(self._interruption.requested):
            return
        place = self._checkpoints.keep(self.model)
        self.model.runner.in_any_process(True)  # a worker that left now would bring the chief down
        raise _stopped(place)


@contextlib.contextmanager
def kept_on_failure(checkpoints: Checkpoints, model: MatrixFactorization) -> Iterator[None]:
    """Keeps the run if anything fails once it has finished, or if a file fails before that.

    The error is raised again, with where the run is kept and how to go on.
    """
    try:
        with explained_failures():
            yield
    except Abandoned:
        raise
    except (Exception, KeyboardInterrupt) as error:
        is_finished = has_finished(model)
        is_worth_keeping = is_finished or (isinstance(error, OSError) and model.position.step > 0)
        if not (checkpoints.is_chief and is_worth_keeping):
            raise
        error_type = _type_to_raise(error)
        try:
            with holding_signals():
                place = checkpoints.keep(model)
        except OSError as failure:
            raise error_type(f"{reason(error)}.\n{failure}") from error
        if error_type is KeyboardInterrupt:
            raise _stopped(place) from None
        run = "finished run" if is_finished else "run"
        effect = "only saves it" if is_finished else "continues it"
        raise error_type(
            f"{reason(error)}.\nThe {run} is kept in {place}. "
            f"The same command with --resume {effect}."
        ) from error


def _type_to_raise(error: BaseException) -> type[BaseException]:
    for error_type in (KeyboardInterrupt, InputError, OSError):
        if isinstance(error, error_type):
            return error_type
    return TrainingError


def _stopped(place: str) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"Saved {place}. Continue with --resume.")
