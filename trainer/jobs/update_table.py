"""Adds cells or events to the model of a table: training goes on briefly, with no new trials."""

import dataclasses
import logging
from typing import Any

import numpy as np

from trainer import store
from trainer.counting.counts import Counts
from trainer.counting.sources import check_exists, names_of
from trainer.errors import InputError
from trainer.fit.checks import check_options
from trainer.fit.options import LogOptions, ModelOptions, VectorOptions
from trainer.jobs import train as run
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.model.queries import StoredModel
from trainer.model.specification import Specification
from trainer.options import flag, options_of, split_options
from trainer.reading.options import TableOptions
from trainer.reading.table import Table
from trainer.store import PathLike

_READING = {"input", "encoding", *(field.name for field in dataclasses.fields(TableOptions))}
TABLE_OPTIONS = _READING | {
    *("names", "features", "row_features", "threads"),
    *("epochs", "learning_rate", "seed", "resume", "checkpoint_every"),
}
"""What an update may be given. All else stays as the model has it."""

# The next export of a log is written as the last one was.
_HABITS = ("skip_bad_rows", "keep_spaces")
# Training stops early on purpose, so many more steps, or large ones, would rank worse.
_EPOCHS_A_SHARE, _OF_RATE = 4, 0.25
_SMALL_TABLE, _LEAST_EPOCHS = 1_000_000, 4

logger = logging.getLogger(__name__)


def update_table(earlier: StoredModel, new: Any, out: PathLike, given: dict[str, Any]) -> None:
    for name in given.keys() - TABLE_OPTIONS:
        raise InputError(f"{flag(name)} does not apply to an update of a table. Leave it out.")
    given = {name: value for name, value in given.items() if value is not None}
    split_options(given, *run.COUNTING, *run.TRAINING)
    own, log = earlier.specification, LogOptions(**options_of(given, LogOptions))
    _check_model(earlier, log)
    check_exists(new)
    check_exists(log.files)
    store.check_output(out, "model")

    from trainer.counting.joining import joined
    from trainer.counting.tables import counts_of
    from trainer.recommend.catalogue.catalogue import Catalogue

    old, added = _table_of(earlier), _read(earlier, new, given)
    whole = joined(old, added)
    settings = options_of(own.options, *run.COUNTING) | {"headings": own.options.get("headings")}
    counts = counts_of(whole, own.kind, settings | {"date_order": whole.date_order})
    more, rows, columns = (
        len(getattr(whole, name)) - len(getattr(old, name))
        for name in ("values", "row_keys", "column_keys")
    )
    message = "Adding %s %s. %s rows and %s columns get their first."
    logger.info(message, f"{more:,}", "cells" if old.times is None else "events", rows, columns)
    catalogue = Catalogue.of(earlier).extended(counts, log, given.get("encoding", "utf-8"))
    options = _training_options(own, counts, more / len(whole.values))
    options |= {name: x for name, x in given.items() if name not in _READING}
    check_options(own.kind, options, counts.options)
    options["source"] = list(dict.fromkeys([*own.options.get("source", ()), *names_of(new)]))[-20:]
    settled: dict[str, Any] = {"shifts": own.shifts, "curves": dataclasses.asdict(own.curves)}
    if own.blend.reach:
        settled["blend"] = dataclasses.asdict(own.blend)

    from trainer.jobs.job import run_job

    run_job(counts, out, earlier, options, catalogue, settled)
    logger.info("Saved %s", out)


def _check_model(model: StoredModel, log: LogOptions) -> None:
    own = model.specification
    if not model.is_stored:
        raise InputError(
            "This model holds only the rows that were folded in. Update the one on disk."
        )
    if model.record is None:
        raise InputError(
            f"{model.path} is from a release that did not store its cells. Train once on all the "
            "data, the old and the new. That model can be updated."
        )
    if not find_likelihood(own.model, own.kind).takes_steps:
        raise InputError(
            f"--model {own.model} cannot go on from its vectors. Train on all the data."
        )
    for name, side in (("features", model.columns), ("row_features", model.rows)):
        if getattr(log, name) and not side.features:
            raise InputError(
                f"The model was trained without {flag(name)}, so they have no weight in its score. "
                "Train on all the data with them."
            )
    if model.record.events is not None and model.record.test is not None:
        logger.warning("The model lacks the events that it was tested on, unless NEW has them.")


def _table_of(model: StoredModel) -> Table:
    """Without the keys that only have features, which come after all others."""
    assert model.record is not None
    events = model.record.events
    cells = model.filled_cells() if events is None else events
    keys = [
        list(side.keys[: np.flatnonzero(side.frequencies)[-1] + 1] if side.features else side.keys)
        for side in (model.rows, model.columns)
    ]
    times = None if events is None else events["time"]
    return Table(keys[0], keys[1], cells["row"], cells["column"], cells["value"], times=times)


def _read(model: StoredModel, new: Any, given: dict[str, Any]) -> Table:
    from trainer.model.matching import read_like

    stored = model.specification.options
    reading = {name: stored[name] for name in _HABITS if name in stored}
    if not stored.get("headings") and not given.keys() & {"columns", "time", "name_column"}:
        reading |= {name: stored.get(name) for name in ("columns", "time", "name_column")}
    table = read_like(model, new, reading | {n: x for n, x in given.items() if n in _READING})
    if bool(stored.get("time")) != (table.times is not None):
        raise InputError(
            "The model learns from time. Say when the new events were, with --time COLUMN."
            if stored.get("time")
            else "The model was trained without --time. Leave it out, or train on all the events."
        )
    if (given.get("input") or stored.get("input")) == "baskets":  # numbered by their lines
        last = max((int(key) for key in model.rows.keys if key.isdecimal()), default=0)
        table = dataclasses.replace(table, row_keys=[str(last + int(x)) for x in table.row_keys])
    elif (model.columns.find(table.column_keys) < 0).all() and (
        model.rows.find(table.column_keys) >= 0
    ).any():
        raise InputError("The new table's columns are the model's rows. Swap them with --columns.")
    return table


def _training_options(earlier: Specification, counts: Counts, share: float) -> dict[str, Any]:
    """The model's own, with fewer and smaller steps if the new cells are a small `share` of all."""
    own = earlier.options
    family = find_likelihood(earlier.model, earlier.kind, earlier.likelihood.settings)
    recipe = family.recipes[earlier.kind](counts, own["dim"], own["preset"])
    options = options_of(own, ModelOptions, VectorOptions)
    options |= options_of(earlier.likelihood.settings, LikelihoodOptions)
    if options.get("discrete") and any((own["value"] % 1).any() for own in counts.parts()):
        raise InputError("The model is of whole counts, and some new ones are not. Round them.")
    effort = min(1, _EPOCHS_A_SHARE * share)
    epochs = max(
        _LEAST_EPOCHS if counts.filled < _SMALL_TABLE else 1, round(recipe.epochs * effort)
    )
    return options | {
        "epochs": epochs,
        "learning_rate": recipe.learning_rate * max(_OF_RATE, effort),
    }
