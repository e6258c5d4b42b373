"""Which counts an update of text may add to, and how it counts the new text to match them."""

import shlex
from typing import Any

import numpy as np

from trainer.component import counting_sections, text_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, TextOptions
from trainer.counting.counts import Counts
from trainer.counting.inputs import InputKind, input_kind
from trainer.counting.kinds import inherited_word_rules
from trainer.counting.text.rare import Omissions, frequencies_in
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.reading.text.tokens import WordRules
from trainer.store import PathLike

# The most frequent words, which make up this share of a text, were keys from the start. Almost any
# other text would change one of their frequencies.
_COMMON_SHARE = 0.5


def check_counts(counts: Counts, model: Factorization, place: PathLike) -> None:
    """Refuses counts of other text, which would lose some of the model's or add some twice.

    Args:
        place: the model's path, for the message.
    """
    is_same = (
        counts.symmetric
        and counts.selection is None
        and _what_is_counted(counts.config) == _what_is_counted(model.config)
        and _is_same_text(counts, model)
    )
    if not is_same:
        remedy = how_to_recount(model)
        raise InputError(f"These are not the counts that {place} was trained on.\n{remedy}")


def how_to_recount(model: Factorization) -> str:
    """A line of advice, with the command that makes a model's counts again."""
    counting = model.config.counting
    reading = Config().replace(
        CountOptions, text_column=counting.text_column, encoding=counting.encoding
    )
    reading = reading.replace(TextOptions, verbatim=not model.config[WordRules].plain_prose)
    flags = _as_flags(_what_is_counted(model.config) | reading)
    return (
        "To make them again, from its first text and that of every update: "
        f"lambert count OLD_TEXT {flags} --out COUNTS"
    )


def _is_same_text(counts: Counts, model: Factorization) -> bool:
    """Whether the counts have the model's words as often as it has.

    Their keys may differ even so. Updates keep a key that one count of all the text would drop,
    and they find phrases in each text apart.
    """
    keys = zip(model.rows.keys, model.rows.frequencies.tolist(), strict=True)
    words = {key: frequency for key, frequency in keys if frequency and " " not in key}
    expected = np.array(list(words.values()))
    found = frequencies_in(counts, list(words))

    # Before version 0.3 an update recorded itself as a warm start, and knew of no rare words.
    may_be_older_update = model.config.run.warm_start and model.specification.tuning is None
    if may_be_older_update or model.config[Omissions].lacks_rare_words:
        is_common = np.cumsum(expected) - expected < _COMMON_SHARE * expected.sum()
        is_covered = bool((found >= expected).all())
        return is_covered and np.array_equal(found[is_common], expected[is_common])

    has_other_words = any(key not in words and " " not in key for key in counts.rows.keys)
    may_have_others = model.config.counting.max_vocab is not None  # in the place of phrases
    return np.array_equal(found, expected) and (may_have_others or not has_other_words)


def _what_is_counted(config: Config) -> Config:
    """The options that decide the counts. One that is newer than the config had its default."""
    kept = config.counting
    limits = Config().replace(CountOptions, min_count=kept.min_count, max_vocab=kept.max_vocab)
    options = limits | Config.of(*(config[section] for section in text_sections()))
    return options.replace(TextOptions, verbatim=None)  # the stored `WordRules` say what it did


def _as_flags(config: Config) -> str:
    options = config.given(*counting_sections())
    changed = {option: value for option, value in options.items() if value != option.default}
    return " ".join(
        option.flag if value is True else f"{option.flag} {shlex.quote(str(value))}"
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
    rules = inherited_word_rules(old.config)
    return _what_is_counted(old.config) | rules | given.only(*counting_sections())
