"""Which counts an update of text may add to, and how it counts the new text to match them."""

from typing import Any

import numpy as np

from trainer.component import counting_sections, text_sections
from trainer.config import Config
from trainer.config.counting import CountOptions
from trainer.counting.counts import Counts
from trainer.counting.inputs import InputKind, input_kind
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.reading.tokens import WordRules
from trainer.store import PathLike


def check_counts(counts: Counts, model: Factorization, place: PathLike) -> None:
    """Refuses counts of other text, which would lose some of the model's or add some twice.

    Args:
        place: the model's path, for the message.
    """
    is_same = (
        counts.selection is None
        and _what_is_counted(counts.config) == _what_is_counted(model.config)
        and counts.rows.keys == list(model.rows.keys)
        and np.array_equal(counts.rows.frequencies, model.rows.frequencies)
    )
    if not is_same:
        remedy = how_to_recount(model)
        raise InputError(f"These are not the counts that {place} was trained on.\n{remedy}")


def how_to_recount(model: Factorization) -> str:
    """A line of advice, with the command that makes a model's counts again."""
    flags = _as_flags(_what_is_counted(model.config))
    return f"To make them again: lambert count OLD_TEXT {flags} --out COUNTS"


def _what_is_counted(config: Config) -> Config:
    """The options that decide the counts. One that is newer than the config had its default."""
    kept = config.counting
    limits = Config().replace(CountOptions, min_count=kept.min_count, max_vocab=kept.max_vocab)
    return limits | Config.of(*(config[section] for section in text_sections()))


def _as_flags(config: Config) -> str:
    options = config.given(*counting_sections())
    changed = {option: value for option, value in options.items() if value != option.default}
    return " ".join(
        option.flag if value is True else f"{option.flag} {value}"
        for option, value in changed.items()
    )


def counting_config(old: Counts, new: Any, given: Config) -> Config:
    """The new text is read and split as the old was, unless the user says otherwise."""
    if input_kind(new, given) is InputKind.TABLE:
        given = Config().replace(CountOptions, text_column=old.config.counting.text_column) | given
    kind = input_kind(new, given)
    if kind is InputKind.STORED:
        raise InputError("NEW is the new text itself. The earlier counts go after --counts.")
    if kind is not InputKind.TEXT:
        raise InputError("The model is of text, and this is a table. Give --text-column.")
    rules = Config().replace(WordRules, plain_letters=old.config[WordRules].plain_letters)
    return _what_is_counted(old.config) | rules | given.only(*counting_sections())
