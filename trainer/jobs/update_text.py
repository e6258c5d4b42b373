"""Adds text to a model: its counts are summed with the new ones, and training goes on briefly."""

import dataclasses
import logging
import os
from typing import Any

import numpy as np

from trainer import store
from trainer.counting.counts import Counts, NewCounts, load_counts
from trainer.counting.options import ResourceOptions, TextOptions
from trainer.counting.sources import check_exists, count_any_text, input_kind
from trainer.errors import InputError
from trainer.fit.options import VectorOptions
from trainer.jobs import train as run
from trainer.jobs.importing import count_while_importing
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.model.queries import StoredModel
from trainer.model.specification import Specification
from trainer.options import flag, options_of, split_options
from trainer.store import PathLike, scratch

TEXT_OPTIONS = {
    *("input", "text_column", "encoding", "delimiter", "header", "min_count", "max_vocab"),
    *(field.name for field in dataclasses.fields(ResourceOptions)),
    *("epochs", "learning_rate", "seed", "resume", "checkpoint_every"),
}
"""What an update may be given. All else stays as the model has it."""

_KEPT = ("model", "dim", "preset", "seed", "prior", "clip", "posterior", "mode", "block_size")

logger = logging.getLogger(__name__)


def update_text(
    model: PathLike,
    new: Any,
    out: PathLike,
    counts: Counts | PathLike | None,
    given: dict[str, Any],
) -> None:
    """Save the updated model in `out`, and the summed counts beside it."""
    for name in given.keys() - TEXT_OPTIONS:
        raise InputError(f"{flag(name)} does not apply to an update of text. Leave it out.")
    given = {name: value for name, value in given.items() if value is not None}
    split_options(given, *run.COUNTING, *run.TRAINING)
    earlier = StoredModel.open(model)
    _check_model(earlier.specification)
    old = _counts_of(earlier, model, counts)
    check_exists(new)
    counting = _counting_options(old, new, options_of(given, *run.COUNTING))
    store.check_output(out, "model")
    store.check_output(counts_path(out), "counts")

    def count(folder: PathLike | None) -> Counts:
        return count_any_text(new, folder, counting, old.options.get("plain_letters", False), old)

    # The sum takes its place only after the model has, so a failure leaves a pair that matches.
    with (
        scratch.using(given.get("scratch")),
        store.publishing(counts_path(out), "counts") as folder,
    ):
        total = count_while_importing(count, False, "memory" in given, NewCounts(folder, folder))
        logger.info("The new text adds %s keys.", f"{len(total.rows) - len(old.rows):,}")
        share = 1 - old.rows.frequencies.sum() / total.rows.frequencies.sum()
        options = _training_options(earlier.specification, total, share)
        options |= options_of(given, *run.TRAINING) | {"threads": given.get("threads")}
        run.train(total, out, warm_start=model, **options)
    logger.info("Saved %s, for the next update", counts_path(out))


def counts_path(model: PathLike) -> str:
    return os.fspath(model).rstrip("/") + ".counts"


def _check_model(specification: Specification) -> None:
    if specification.options.get("input") == "glove":
        raise InputError("The model is of GloVe's counts, to which no text can be added.")
    for name in ("periods", "senses"):
        if specification.options.get(name):
            raise InputError(
                f"A model with {flag(name)} cannot be updated. Train on all the text, with "
                "--warm-start."
            )
    if not find_likelihood(specification.model, specification.kind).takes_steps:
        raise InputError(
            f"--model {specification.model} cannot go on from its vectors. Train on all the text."
        )


def _counts_of(model: StoredModel, place: PathLike, counts: Counts | PathLike | None) -> Counts:
    """Other counts would give a model that has forgotten some text, or has read some twice."""
    settings = _settled(model.specification.options)
    typed = (
        flag(name) if value is True else f"{flag(name)} {value}"
        for name, value in settings.items()
        if value != getattr(TextOptions, name, None)
    )
    remedy = f"To make them again: lambert count OLD_TEXT {' '.join(typed)} --out COUNTS"
    if counts is None and not store.kind_of(counts_path(place)):
        raise InputError(f"Give --counts, those that {place} was trained on.\n{remedy}")
    old = counts if isinstance(counts, Counts) else load_counts(counts or counts_path(place))
    is_same = old.rows.keys == list(model.rows.keys) and _settled(old.options) == settings
    if old.selection or not (
        is_same and np.array_equal(old.rows.frequencies, model.rows.frequencies)
    ):
        raise InputError(f"These are not the counts that {place} was trained on.\n{remedy}")
    return old


def _settled(options: dict[str, Any]) -> dict[str, Any]:
    """The options that decide what is counted. One that is newer than these had its default."""
    own = dataclasses.asdict(TextOptions(**options_of(options, TextOptions)))
    return {name: options.get(name) for name in ("min_count", "max_vocab")} | own


def _counting_options(old: Counts, new: Any, given: dict[str, Any]) -> dict[str, Any]:
    if input_kind(new, given) == "table" and old.options.get("text_column") is not None:
        given = {"text_column": old.options["text_column"]} | given
    if (kind := input_kind(new, given)) == "stored":
        raise InputError("NEW is the new text itself. The earlier counts go after --counts.")
    if kind != "text":
        raise InputError("The model is of text, and this is a table. Give --text-column.")
    return _settled(old.options) | given


def _training_options(earlier: Specification, total: Counts, share: float) -> dict[str, Any]:
    """The model's own, with fewer epochs if the new text is a small `share` of all."""
    own = earlier.options
    family = find_likelihood(earlier.model, earlier.kind)
    recipe = family.recipes[earlier.kind](total, own["dim"], own["preset"])
    options = {name: own.get(name) for name in _KEPT} | options_of(own, VectorOptions)
    options |= options_of(earlier.likelihood.settings, LikelihoodOptions)
    return options | {"epochs": max(1, round(recipe.epochs * min(1, 2 * share)))}
