"""The counts behind a model of text. They lie beside it, and an update adds the new text's."""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from trainer import store
from trainer.component import counting_sections, text_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, TableOptions
from trainer.config.options import Option
from trainer.counting.counts import Counts, load_counts
from trainer.counting.inputs import InputKind, input_kind
from trainer.counting.sources import count_any_text
from trainer.counting.writing import NewCounts
from trainer.errors import InputError
from trainer.jobs.counting import count_while_importing
from trainer.jobs.stored_data import StoredData
from trainer.model.factorization import Factorization
from trainer.reading.tokens import WordRules
from trainer.store import PathLike

logger = logging.getLogger(__name__)


class StoredText(StoredData):
    """The counts that a model was trained on.

    Args:
        place: the model's path, as the user gave it.
        counts: those counts or their path, if they are not in `counts_path(place)`.
    """

    noun = "text"

    def __init__(
        self, model: Factorization, place: PathLike, counts: Counts | PathLike | None
    ) -> None:
        if model.config.counting.input == "glove":
            raise InputError("The model is of GloVe's counts, to which no text can be added.")
        self._model = model
        self._place = place
        self._counts = counts

    def unused(self, given: Config) -> Iterable[Option]:
        """A column of text needs only two of the table readers' options."""
        return given.replace(TableOptions, delimiter=None, header=None).given(TableOptions)

    @contextlib.contextmanager
    def extended(self, new: Any, out: PathLike, given: Config) -> Iterator[tuple[Counts, float]]:
        old = self._old_counts()
        config = _counting_config(old, new, given)
        store.check_output(counts_path(out), "counts")
        # The sum takes its place only after the model has, so a failure leaves a pair that matches.
        with store.publishing(counts_path(out), "counts") as folder:
            total = count_while_importing(
                lambda folder: count_any_text(new, folder, config, old),
                is_stored=False,
                is_capped=given.resources.memory is not None,
                out=NewCounts(folder, folder),
            )
            logger.info("The new text adds %s keys.", f"{len(total.rows) - len(old.rows):,}")
            yield total, 1 - old.rows.frequencies.sum() / total.rows.frequencies.sum()
        logger.info("Saved %s, for the next update", counts_path(out))

    def _old_counts(self) -> Counts:
        """Other counts would give a model that has forgotten some text, or has read some twice."""
        model, place, counts = self._model, self._place, self._counts
        settings = _what_is_counted(model.config)
        remedy = f"To make them again: lambert count OLD_TEXT {_as_flags(settings)} --out COUNTS"
        if counts is None and not store.kind_of(counts_path(place)):
            raise InputError(f"Give --counts, those that {place} was trained on.\n{remedy}")
        old = counts if isinstance(counts, Counts) else load_counts(counts or counts_path(place))
        is_same = (
            old.selection is None
            and _what_is_counted(old.config) == settings
            and old.rows.keys == list(model.rows.keys)
            and np.array_equal(old.rows.frequencies, model.rows.frequencies)
        )
        if not is_same:
            raise InputError(f"These are not the counts that {place} was trained on.\n{remedy}")
        return old


def counts_path(model: PathLike) -> str:
    """Where an update leaves the counts of a model."""
    return os.fspath(model).rstrip("/") + ".counts"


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


def _counting_config(old: Counts, new: Any, given: Config) -> Config:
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
