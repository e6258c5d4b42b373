"""`lambert update`: adds new data to a model's own, and runs the pipeline on the sum."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

from trainer import store
from trainer.backend import require_tensorflow
from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.config.options import refuse
from trainer.config.training import Provenance
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.counting.inputs import check_exists, names_of
from trainer.errors import InputError
from trainer.jobs.training import check_folders
from trainer.jobs.updating.forgetting import (
    as_identifiers,
    check_can_forget,
    clear_up,
    without_mentions,
)
from trainer.jobs.updating.plans import check_update, plan_update
from trainer.jobs.updating.stored_data import StoredData
from trainer.model.data import check_data_path, remove_unused
from trainer.model.factorization import Factorization
from trainer.model.format import open_model
from trainer.queries import Model, load
from trainer.store import PathLike, scratch
from trainer.store.lock import locked
from trainer.store.paths import canonical, is_remote

# A manifest names this many of the latest files.
_MOST_SOURCES = 20

logger = logging.getLogger(__name__)


def update(
    model: Model | PathLike,
    new: Any = None,
    out: PathLike | None = None,
    counts: Any = None,
    *,
    forget: Any = None,
    **options: Any,
) -> Model:
    """Do what `lambert update` does, and return the saved model.

    Args:
        model: a loaded model, or its path.
        new: the data to add, in any form that `train` takes. With `forget` there may be none.
        out: the updated model's folder, which may be that of `model`.
        counts: for text, those that the model was trained on, or their path. By default they lie
            where an update leaves them: in the model's path with `.counts` added.
        forget: for a table, a row or several to erase from the model and its data.
        **options: the command's options.
    """
    if out is None:
        raise InputError("Name the updated model's folder, with out=.")
    given = Config.parse(options, [*counting_sections(), *training_sections()])
    update_with(model, new, out, counts, as_identifiers(forget), given)
    return load(out)


def update_with(
    model: Factorization | PathLike,
    new: Any,
    out: PathLike,
    counts: Any,
    forget: Sequence[str],
    given: Config,
) -> None:
    """`update`, with its options parsed."""
    from trainer.counting.fingerprints import hashing_once

    if forget and isinstance(new, list | tuple) and not new:
        new = None
    if new is None and not forget:
        raise InputError("Give the new data to add, or the rows to --forget.")
    require_tensorflow()
    check_exists(new)
    check_folders(out, given)
    check_data_path(out)
    # Held from before the model is read, so that a second update adds to the first one's result.
    with locked(out), scratch.using(given.resources.scratch), hashing_once():
        store.check_output(out, "model")
        earlier = _latest(model, out)
        if forget:
            check_can_forget(earlier, given)
        data = _data_of(earlier, counts, forget)
        options = given.given(*counting_sections(), *training_sections())
        fixed = [option for option in options if not option.help.in_update]
        refuse([*fixed, *data.unused(given)], f"does not apply to an update of {data.noun}")
        check_update(earlier, given)

        with data.extended(new, out, given) as extension:
            if extension.counts is None:
                _keep(earlier, extension.provenance, out)
                return
            sources = _sources(earlier, new, extension.forgotten)
            given = given.replace(Provenance, source=sources) | extension.provenance
            plan = plan_update(earlier, extension.counts, extension.share, given)
            plan = dataclasses.replace(
                plan, forgotten=extension.forgotten, withheld=extension.withheld
            )

            # TensorFlow was imported during the counting.
            from trainer.jobs.updating.run import run_update

            run_update(extension.counts, out, plan)
        if extension.forgotten:
            clear_up(earlier, out, extension.forgotten)


def _latest(model: Factorization | PathLike, out: PathLike) -> Factorization:
    """A model that was loaded from `out` is opened again, as an update may have come between."""
    is_in_place = isinstance(model, Factorization) and model.place == canonical(out)
    return open_model(out if is_in_place else model)


def _keep(earlier: Factorization, provenance: Config, out: PathLike) -> None:
    """With nothing to learn, `out` is the same model. A nightly job may go on to serve it."""
    if earlier.place == canonical(out) and not provenance.to_dict():
        remove_unused(out)  # which a killed update may have left
        return
    from trainer.model.serving.writer import save

    save(earlier.specified(config=earlier.config | provenance), out, like=earlier.place)
    logger.info("Saved %s, unchanged", out)


def _data_of(
    earlier: Factorization, counts: Counts | PathLike | None, forget: Sequence[str]
) -> StoredData:
    if earlier.specification.kind.symmetric:
        from trainer.jobs.updating.stored_text import StoredText

        if earlier.place is None or earlier.path is None:
            raise InputError("This model is only in memory. Export it, and update the one on disk.")
        place = earlier.place if is_remote(earlier.place) else earlier.path
        return StoredText(earlier, place, counts)
    from trainer.jobs.updating.stored_table import StoredTable

    if counts is not None:
        raise InputError("--counts is for text. The model of a table keeps its own cells.")
    return StoredTable(earlier, forget)


def _sources(earlier: Factorization, new: Any, forgotten: Forgotten) -> list[str] | None:
    names = [*(earlier.config[Provenance].source or ()), *names_of(new)]
    return without_mentions(dict.fromkeys(names), forgotten)[-_MOST_SOURCES:] or None
