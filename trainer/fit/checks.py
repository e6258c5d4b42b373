"""Refuses options that do not go together. It needs no counts, so it can come before counting."""

from collections.abc import Mapping
from typing import Any

from trainer.counting.kinds import Kind
from trainer.counting.shards.blocks import ShardOptions
from trainer.errors import InputError
from trainer.fit.options import LogOptions, ModelOptions, RunOptions
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.options import flag, options_of

BLENDED = "lmf"
"""The model whose μ is the log rate of a filled cell, which is what the signals are fitted to."""

_OF_STEPS = {"learning_rate", "prior", "clip", "posterior", "precision"}
_OF_TEXT = {"vectors", "context_weight", "spelling"}


def check_options(kind: Kind, options: Mapping[str, Any], counted_with: Mapping[str, Any]) -> None:
    """Check the `options` that the user gave against each other, and against the kind of data."""
    given = {name: value for name, value in options.items() if value is not None}
    model = given.get("model", ModelOptions.model)
    family = find_likelihood(model, kind, given)
    of_steps = (_OF_STEPS | options_of(given, RunOptions, ShardOptions).keys()) - {"resume"}
    for name in given:
        if name in of_steps and not family.takes_steps:
            raise InputError(f"{flag(name)} does not apply to --model {model}. Leave it out.")
        if name in _OF_TEXT and not kind.symmetric:
            raise InputError(f"{flag(name)} applies to text only. Leave it out.")
        if name == "tune" and not kind.ranked:
            raise InputError("--tune applies to tables of counts only. Leave it out.")
    for name in options_of(given, LikelihoodOptions):
        if name == "range" and name not in family.defaults:
            raise InputError("--range is for a table of real values. Add --model real.")
        if name not in family.defaults:
            raise InputError(f"{flag(name)} does not apply to --model {model} on this input.")
    if given.get("posterior") and given.get("prior") == 0:
        raise InputError("--posterior needs a proper prior. Give a --prior above 0.")
    _check_logs(kind, given, bool(counted_with.get("time")))
    _check_periods(given, counted_with.get("periods") is not None)
    family.check(given, counted_with)
    ShardOptions(**options_of(given, ShardOptions)).check(kind)


def _check_logs(kind: Kind, given: Mapping[str, Any], is_timed: bool) -> None:
    for name in options_of(given, LogOptions):
        if kind.symmetric:
            raise InputError(f"{flag(name)} applies to tables, not to text. Leave it out.")
        if name in ("test_after", "half_life") and not is_timed:
            raise InputError(f"{flag(name)} needs the times of the events. Give --time COLUMN.")
    for name in [*["time"] * is_timed, *(given.keys() & {"features", "row_features"})]:
        if not kind.ranked or given.get("model", BLENDED) != BLENDED:
            raise InputError(f"{flag(name)} applies to --model {BLENDED} on counts. Leave it out.")
        if given.get("tune") == "likelihood":
            raise InputError(f"With {flag(name)}, the trials rank. Leave out --tune likelihood.")
    if given.get("test_after") and given.get("holdout"):
        raise InputError("--test-after and --holdout both choose the test. Give one of them.")
    if given.get("names") and given.get("name_column"):
        raise InputError("--names and --name-column both give the names. Give one of them.")


def _check_periods(given: Mapping[str, Any], has_periods: bool) -> None:
    """Offsets move a word and its context together, so those must be tied."""
    if "period_prior" in given and not has_periods:
        raise InputError("--period-prior applies to --periods only. Leave it out.")
    untied = {"model": ("skipgram", "svd"), "posterior": (True,)}
    for name, value in given.items() if has_periods else ():
        if value in untied.get(name, ()) or (name == "smoothing" and value != 1):
            typed = flag(name) if value is True else f"{flag(name)} {value}"
            raise InputError(f"{typed} does not go with --periods. Leave one of them out.")


def check_earlier(earlier: Factorization, options: Mapping[str, Any]) -> None:
    """Refuse a model that cannot be the start of one with these options."""
    own = earlier.specification
    kept = {"model": own.model, "dim": earlier.dim, "range": own.likelihood.settings.get("range")}
    for name, had in kept.items():
        if had != (given := options.get(name, getattr(ModelOptions, name, None))):
            raise InputError(
                f"The earlier model has {flag(name)} {had}, not {given}. "
                "Match it, or leave out --warm-start."
            )
