"""`--forget`: finds the rows to erase, and clears what lies beside the saved model.

The update itself then fits the remaining data anew, so nothing that was learned from them stays.
"""

import dataclasses
import logging
import re
from collections.abc import Iterable, Sequence
from typing import Any

from trainer import store
from trainer.config import Config
from trainer.counting.counts import load_counts
from trainer.counting.forgotten import Forgotten
from trainer.counting.tables.erasing import rows_in, traces_of
from trainer.counting.tables.lines import TableLines
from trainer.errors import InputError
from trainer.jobs.updating.counts_beside import counts_path
from trainer.model.data import remove_older
from trainer.model.factorization import Factorization
from trainer.reading.cells.identifiers import Spellings
from trainer.reading.report import shown
from trainer.store import PathLike
from trainer.store.paths import canonical

_SHOWN_KEYS = 5
# The columns are people too, as in a table of followers, if this share of them are also rows. It
# is fitted to no table: other identifiers than numbers hardly ever stand on both sides by chance.
_ON_BOTH_SIDES = 0.1

logger = logging.getLogger(__name__)


def as_identifiers(forget: Any) -> list[str]:
    """The `forget` of a Python caller, which may be one identifier or several, and numbers."""
    if forget is None:
        return []
    is_several = isinstance(forget, Iterable) and not isinstance(forget, str)
    return [str(key) for key in forget] if is_several else [str(forget)]


def check_can_forget(earlier: Factorization, given: Config) -> None:
    """Refuses a model, or options, with which something of the rows would stay."""
    if earlier.specification.kind.symmetric:
        raise InputError(
            "--forget takes the rows of a table, and the counts of a text do not say who wrote "
            "what. Take that text out of the files, and train again."
        )
    if given.run.epochs or given.model.learning_rate:
        raise InputError(
            "--epochs and --learning-rate go on from vectors that have learned from the rows to "
            "forget. Leave them out."
        )


def find_forgotten(
    model: Factorization, typed: Sequence[str], tables: Sequence[TableLines]
) -> Forgotten:
    """What to erase from the model's own tables, and from any new one.

    Args:
        typed: the rows' identifiers, as the user gave them.

    Raises:
        InputError: for a row that neither the model nor any of the tables has.
    """
    known = {*model.rows.keys, *rows_in(tables)}
    spellings = Spellings(sorted(known))
    rows = frozenset(spellings.of(key if key in known else key.strip()) for key in typed)
    if unknown := sorted(rows.difference(known)):
        listing = ", ".join(map(shown, unknown[:_SHOWN_KEYS]))
        if len(unknown) > _SHOWN_KEYS:
            listing += f" and {len(unknown) - _SHOWN_KEYS:,} more"
        raise InputError(
            f"{model.label} and its data have no row {listing}, so nothing was changed. "
            "--forget takes identifiers as the table spells them."
        )
    if all(rows.issuperset(table.row_keys) for table in tables):
        raise InputError("The model has no other rows, so nothing would be left. Delete it.")
    return dataclasses.replace(traces_of(rows, tables), columns=_as_columns(rows, known, tables))


def without_mentions(file_names: Iterable[str], forgotten: Forgotten) -> list[str]:
    """Those of some names that hold no forgotten identifier, as `ann.csv` does."""

    def mentions(name: str, key: str) -> bool:
        return key in name and bool(re.search(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", name))

    return [name for name in file_names if not any(mentions(name, key) for key in forgotten.rows)]


def clear_up(earlier: Factorization, out: PathLike, forgotten: Forgotten) -> None:
    """Removes all older data beside the saved model `out`, and says where the rows still are."""
    remove_older(out)
    places = [] if earlier.place == canonical(out) else [f"{earlier.label} and its data"]
    counts = counts_path(out)
    if store.kind_of(counts) == "counts" and forgotten.rows & set(load_counts(counts).rows.keys):
        places.append(counts)
    logger.warning(
        "The rows are gone from %s and its data. They are still in %s.",
        out,
        ", in ".join([*places, "your own files, and in any copy or export of the old model"]),
    )


def _as_columns(
    rows: frozenset[str], row_keys: set[str], tables: Sequence[TableLines]
) -> frozenset[str]:
    """Those of the `rows` that stand among the columns as the same people."""
    column_keys = {key for table in tables for key in table.column_keys}
    on_both_sides = rows & column_keys
    are_people = len(column_keys.intersection(row_keys)) >= _ON_BOTH_SIDES * len(column_keys)
    same = frozenset(key for key in on_both_sides if are_people and not key.isdecimal())
    if others := on_both_sides - same:
        logger.info("The column %s is taken for something else, and stays.", shown(min(others)))
    return same
