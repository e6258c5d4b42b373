"""The counts behind a model of text. They lie beside it, and an update adds the new text's."""

import contextlib
import functools
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.config.options import Option
from trainer.counting.counts import Counts, load_counts
from trainer.counting.fingerprints import Inputs, Source
from trainer.counting.sources import count_any_text
from trainer.counting.writing import NewCounts
from trainer.errors import EmptyInputError, InputError
from trainer.jobs.counting import count_while_importing
from trainer.jobs.updating import counts_beside
from trainer.jobs.updating.stored_data import Extension, StoredData
from trainer.jobs.updating.text_counts import check_counts, counting_config, how_to_recount
from trainer.model.factorization import Factorization
from trainer.store import PathLike
from trainer.store.paths import canonical

logger = logging.getLogger(__name__)


class StoredText(StoredData):
    """The counts that a model was trained on.

    Args:
        place: the model's path, as the user gave it.
        counts: those counts or their path, if they are not beside the model.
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
    def extended(self, new: Any, out: PathLike, given: Config) -> Iterator[Extension]:
        with counts_beside.replacing_counts(out):
            try:
                extension = self._add(new, out, given)
            except EmptyInputError as nothing:
                logger.info("%s There is nothing to add.", nothing)
                extension = self._carry_over(out)
            yield extension
        if extension.counts:
            logger.info("Saved %s, for the next update", counts_beside.counts_path(out))

    def _add(self, new: Any, out: PathLike, given: Config) -> Extension:
        # The same command again gives the same --counts, which the model has outgrown by then.
        latest = self._counts_beside or self._old_counts
        column = given.counting.text_column or latest.config.counting.text_column
        new = Source.of_text(new, column).without_blanks().given
        config = counting_config(latest, new, given)
        new = Inputs.of(latest).new_part_of(Source.of_text(new, config.counting.text_column))

        old = self._old_counts
        with counts_beside.new_counts(out) as folder:
            total = count_while_importing(
                lambda folder: count_any_text(new, folder, config, old),
                is_stored=False,
                is_capped=given.resources.memory is not None,
                out=NewCounts(folder, folder),
            )
        logger.info("The new text adds %s keys.", f"{len(total.rows) - len(old.rows):,}")
        share = 1 - old.rows.frequencies.sum() / total.rows.frequencies.sum()
        return Extension(total, share, counts_beside.provenance(out))

    def _carry_over(self, out: PathLike) -> Extension:
        """The old counts go to `out` as they are, unless they lie there."""
        beside = self._counts_beside
        if beside and canonical(out) == self._model.place:
            return Extension()
        with counts_beside.new_counts(out) as folder:
            (beside or self._old_counts).copy_into(folder)
        return Extension(provenance=counts_beside.provenance(out))

    @functools.cached_property
    def _counts_beside(self) -> Counts | None:
        """Those that an update has left beside the model, if they are still its own."""
        path = counts_beside.find_counts(self._place)
        if path is None:
            return None
        try:
            counts = load_counts(path)
            check_counts(counts, self._model, self._place)
        except InputError:
            if self._counts is None:
                raise
            return None
        return counts

    @functools.cached_property
    def _old_counts(self) -> Counts:
        """Those of `--counts`, or else those beside the model."""
        given = self._counts
        if given is not None:
            counts = given if isinstance(given, Counts) else load_counts(given)
            try:
                check_counts(counts, self._model, self._place)
            except InputError as error:
                if self._counts_beside is None:
                    raise
                cause, _, remedy = str(error).partition("\n")
                advice = "Those lie beside it, so leave out --counts."
                raise InputError(f"{cause} {advice}\n{remedy}") from None
            return counts
        if beside := self._counts_beside:
            return beside
        remedy = how_to_recount(self._model)
        raise InputError(f"Give --counts, those that {self._place} was trained on.\n{remedy}")
