"""Adds new data to a trained model, in the way that suits its kind."""

from typing import Any

from trainer.backend import require_tensorflow
from trainer.errors import InputError
from trainer.model.queries import StoredModel
from trainer.store import PathLike


def update(
    model: StoredModel | PathLike, new: Any, out: PathLike, counts: Any = None, **options: Any
) -> None:
    """See `trainer.update`."""
    require_tensorflow()
    earlier = StoredModel.open(model)
    if earlier.specification.kind.symmetric:
        from trainer.jobs.update_text import update_text

        place = earlier.path if isinstance(model, StoredModel) else model
        update_text(place, new, out, counts, options)
    else:
        from trainer.jobs.update_table import update_table

        if counts is not None:
            raise InputError("--counts is for text. The model of a table holds its own cells.")
        update_table(earlier, new, out, options)
