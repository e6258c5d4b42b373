"""`lambert update`: adds new data to a model's own, and runs the pipeline briefly from there."""

from typing import Any

from trainer import store
from trainer.backend import require_tensorflow
from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.config.options import refuse
from trainer.config.training import Provenance
from trainer.counting.counts import Counts
from trainer.counting.inputs import check_exists, names_of
from trainer.errors import InputError
from trainer.jobs.plans import check_update, plan_update
from trainer.jobs.stored_data import StoredData
from trainer.jobs.training import check_folders
from trainer.model.factorization import Factorization
from trainer.model.format import open_model
from trainer.queries import Model, load
from trainer.store import PathLike, scratch

# A manifest names this many of the latest files.
_MOST_SOURCES = 20


def update(
    model: Model | PathLike, new: Any, out: PathLike, counts: Any = None, **options: Any
) -> Model:
    """Do what `lambert update` does, and return the saved model.

    Args:
        model: a loaded model, or its path.
        new: the data to add, in any form that `train` takes.
        out: the updated model's folder, which may be that of `model`.
        counts: for text, those that the model was trained on, or their path. By default they lie
            where an update leaves them: in the model's path with `.counts` added.
        **options: the command's options.
    """
    given = Config.parse(options, [*counting_sections(), *training_sections()])
    update_with(model, new, out, counts, given)
    return load(out)


def update_with(
    model: Factorization | PathLike, new: Any, out: PathLike, counts: Any, given: Config
) -> None:
    """`update`, with its options parsed."""
    require_tensorflow()
    earlier = open_model(model)
    data = _data_of(earlier, model, counts)
    options = given.given(*counting_sections(), *training_sections())
    fixed = [option for option in options if not option.help.in_update]
    refuse([*fixed, *data.unused(given)], f"does not apply to an update of {data.noun}")
    check_update(earlier, given)
    check_exists(new)
    check_folders(out, given)
    store.check_output(out, "model")

    with scratch.using(given.resources.scratch), data.extended(new, out, given) as (total, share):
        given = given.replace(Provenance, source=_sources(earlier, new))
        plan = plan_update(earlier, total, share, given)

        from trainer.jobs.run import run_update  # TensorFlow was imported during the counting

        run_update(total, out, plan)


def _data_of(
    earlier: Factorization, model: Factorization | PathLike, counts: Counts | PathLike | None
) -> StoredData:
    if earlier.specification.kind.symmetric:
        from trainer.jobs.stored_text import StoredText

        place = earlier.path if isinstance(model, Factorization) else model
        if place is None:
            raise InputError("This model is only in memory. Export it, and update the one on disk.")
        return StoredText(earlier, place, counts)
    from trainer.jobs.stored_table import StoredTable

    if counts is not None:
        raise InputError("--counts is for text. The model of a table holds its own cells.")
    return StoredTable(earlier)


def _sources(earlier: Factorization, new: Any) -> list[str] | None:
    names = [*(earlier.config[Provenance].source or ()), *names_of(new)]
    return list(dict.fromkeys(names))[-_MOST_SOURCES:] or None
