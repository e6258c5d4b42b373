"""A fit of `lambert fit` in the store: written whole or not at all, at a local path or a URL."""

from typing import TYPE_CHECKING

from trainer import store
from trainer.errors import InputError
from trainer.store.lock import locked

if TYPE_CHECKING:
    from tfp_lambert.export.loading import SavedFit
    from tfp_lambert.export.servable import Servable


def is_fit(path: store.PathLike) -> bool:
    """Whether a folder holds a fit, as opposed to a factorization. It imports no TensorFlow."""
    return store.kind_of(path) == "fit"


def open_fit(path: store.PathLike) -> "SavedFit":
    """`tfp_lambert.load_fit` of one whole version, even while a writer replaces it."""
    import tfp_lambert

    try:
        return store.read(path, tfp_lambert.load_fit)
    except ValueError as error:
        raise InputError(str(error)) from None


def save_fit(servable: "Servable", path: store.PathLike) -> None:
    """Publishes a fit, in place of any earlier one."""
    import tensorflow as tf

    from tfp_lambert.export import format
    from trainer.model.serving.writer import as_os_error

    with locked(path), store.publishing(path, "fit") as folder:
        try:
            format.write(servable, folder)
        except tf.errors.OpError as error:
            raise as_os_error(error) from error
