"""The counts behind a model of text. They lie beside it, and an update adds the new text's."""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any

from trainer import store
from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.config.options import Option
from trainer.counting.counts import Counts, load_counts
from trainer.counting.sources import count_any_text
from trainer.counting.writing import NewCounts
from trainer.errors import InputError
from trainer.jobs.counting import count_while_importing
from trainer.jobs.stored_data import StoredData
from trainer.jobs.text_counts import check_counts, counting_config, how_to_recount
from trainer.model.factorization import Factorization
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
        config = counting_config(old, new, given)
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
        place, counts = self._place, self._counts
        if counts is None and not store.kind_of(counts_path(place)):
            remedy = how_to_recount(self._model)
            raise InputError(f"Give --counts, those that {place} was trained on.\n{remedy}")
        old = counts if isinstance(counts, Counts) else load_counts(counts or counts_path(place))
        check_counts(old, self._model, place)
        return old


def counts_path(model: PathLike) -> str:
    """Where an update leaves the counts of a model."""
    return os.fspath(model).rstrip("/") + ".counts"
