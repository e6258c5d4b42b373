"""Decides whether a table is trained as counts or as real values, and on what range."""

import logging
from collections.abc import Callable

from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.fit.checks import check_options
from trainer.model.likelihoods import likelihoods_for
from trainer.model.ratings import Scale, find_range, find_scale, has_every_line

Recount = Callable[[Config], Counts]

logger = logging.getLogger(__name__)


def needs_real_values(config: Config) -> bool:
    """Whether the named model takes real values, and no counts."""
    model = config.model.model
    return model in likelihoods_for(Kind.REAL) and model not in likelihoods_for(Kind.COUNTS)


def as_what_they_are(counts: Counts, config: Config, recount: Recount | None) -> Counts:
    """The counts, or real values in their place if they are ratings and no model is named.

    Args:
        recount: reads the table again, if it is still at hand.
    """
    from trainer.counting.tables import as_real_values, without_strays

    is_model_named = config.replace(ModelOptions, model=None) != config
    scale = None if is_model_named else find_scale(counts)
    if scale is None:
        return without_strays(counts, config.resources)
    if not scale.is_sure:
        raise _question(scale, counts, "may be ratings or counts")
    as_real = config.replace(ModelOptions, model="real")
    if counts.is_dated or counts.selection or not _is_valid(as_real, counts):
        raise _question(scale, counts, "look like ratings, but the options are for counts")

    logger.info(
        "The values look like ratings, and are trained as such. For counts, give --model lmf."
    )
    if has_every_line(counts):
        return as_real_values(counts, config.resources)
    if recount is None:
        raise InputError(
            "These counts look like ratings, whose zeros and repeats the counting has lost. Count "
            "the table again with --real, or give --model lmf if they are counts."
        )
    return recount(as_real)


def _question(scale: Scale, counts: Counts, doubt: str) -> InputError:
    values = "The values"
    flags = "--model real"
    if scale.ends:
        values += f", from {scale.ends.low:g} to {scale.ends.high:g},"
        flags += f" --range {scale.ends}"
    if counts.is_dated:
        flags += " and no --time"
    return InputError(f"{values} {doubt}. For ratings give {flags}; for counts, --model lmf.")


def with_range(counts: Counts, config: Config, begun_with: Config | None) -> Config:
    """The config, with the ends of the scale that real values are on, if any.

    Args:
        begun_with: the options of the model or the checkpoint that this run continues.
    """
    ends = None if config.likelihood.range else find_range(counts)
    if ends is None:
        return config
    chosen = str(ends) if begun_with is None else begun_with.likelihood.range
    bounded = config.replace(LikelihoodOptions, range=chosen)
    if not chosen or not _is_valid(bounded, counts):
        return config
    logger.info("The values are on a scale, and predictions stay on it: --range %s.", chosen)
    return bounded


def _is_valid(config: Config, counts: Counts) -> bool:
    """Whether these options go with real values."""
    try:
        check_options(Kind.REAL, config, counts.config)
    except InputError:
        return False
    return True
