"""The errors that a user can act on. The command line shows them without a traceback."""

import importlib
from types import ModuleType

from trainer.redaction import RedactedError


class InputError(RedactedError, ValueError):
    """A file, option or key is wrong. The message names the cause and the remedy."""


class EmptyInputError(InputError):
    """The whole input holds nothing to count, or nothing new. For an update that is no failure."""


class TrainingError(RedactedError, RuntimeError):
    """Training could not go on, for instance because the loss turned NaN."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {module}, which is not installed. "
            f'In the tfp-lambert folder, run: pip install ".[{extra}]"'
        ) from error
