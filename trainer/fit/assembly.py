"""Puts together the model that is saved, from its trained parameters and its counts."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.config.training import VectorOptions
from trainer.counting import paging
from trainer.counting.counts import Counts
from trainer.counting.fingerprints import Inputs
from trainer.counting.selection import is_selected
from trainer.fit.key_scales import with_centred_scales
from trainer.fit.vectors import Vectors, table_vectors, text_vectors
from trainer.model import alignment
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.prior import PRECISION
from trainer.model.record import Record, Strongest
from trainer.model.side import HELD_OUT, Lists, Side
from trainer.model.specification import Specification
from trainer.process import release_memory

# A text's model keeps about so many of its largest cells.
_STRONGEST = 250_000
# The least value among those is estimated from a sample of about so many cells.
_QUANTILE_SAMPLE = 200_000


def assemble(
    counts: Counts,
    sides: Sequence[Encoded],
    options: VectorOptions,
    specification: Specification,
    signs: np.ndarray | None,
) -> Factorization:
    """The model to save.

    Args:
        sides: the trained rows and columns.
        options: as `resolve_vectors` gave them.
        signs: `[1, dim]`, such that `β = θ * signs`, or `None` if the sides are not tied.
    """
    release_memory()
    rows, columns = (
        dataclasses.replace(side, factors=alignment.aligned(side.factors)) for side in sides
    )
    if counts.symmetric:
        vectors = text_vectors(counts.rows.keys, rows, columns, options, signs)
    else:
        vectors = table_vectors(rows, columns, options)
    row_side = _make_side(counts, 0, rows, vectors[0], specification)
    column_side = _make_side(counts, 1, columns, vectors[1], specification)
    if counts.symmetric:
        return Factorization(row_side, column_side, specification, strongest=_strongest(counts))
    seen, record = _all_cells(counts)
    model = Factorization(row_side, column_side, specification, seen).with_parts(record)
    return with_centred_scales(model)


def _make_side(
    counts: Counts, side: int, trained: Encoded, vectors: Vectors, specification: Specification
) -> Side:
    """The rows (side 0) or the columns (side 1)."""
    keys = (counts.rows, counts.columns)[side]
    extras = dict(trained.parameters)
    biases = extras.pop("bias")
    if counts.symmetric:  # only a table's new rows are fitted against the prior later
        del extras[PRECISION]
    elif counts.selection:
        extras[HELD_OUT] = np.float32(keys.frequencies - counts.marginals[side].cells)
    if trained.deviations is not None:
        extras["deviations"] = trained.deviations
        extras["vector_deviations"] = vectors.deviations
    return Side(
        keys.keys,
        vectors.means,
        trained.factors,
        biases,
        keys.frequencies,
        extras,
        counts.kind.nouns[side],
        specification.word_rules,
        names=keys.names,
    )


def _all_cells(counts: Counts) -> tuple[Lists, Record]:
    """The cells that each row has, held out or not. Stored cells are in order of rows."""
    whole = counts.whole()
    starts = np.concatenate([[0], np.cumsum(whole.marginals[0].cells)]).astype(np.int64)
    columns = paging.joined(cells["column"].copy() for cells in whole.parts())
    values = paging.joined(cells["value"].copy() for cells in whole.parts())
    inputs = Inputs.of(whole).to_array()
    record = Record(
        values, whole.events, originals=whole.originals, inputs=inputs, history=whole.history
    )
    if guests := whole.guests:
        record = dataclasses.replace(
            record, guest_steps=guests.steps, guest_keys=guests.column_keys
        )
    if selection := counts.selection:
        row_salts, column_salts = selection.salts(counts.shape, symmetric=False)
        is_trained = paging.joined(
            is_selected(row_salts[cells["row"]], column_salts[cells["column"]], selection.bounds)
            for cells in whole.parts()
        )
        record = dataclasses.replace(record, is_trained=is_trained)
    return (starts, columns), record


def _strongest(counts: Counts) -> Strongest:
    """About `_STRONGEST` of a text's cells, held out or not, or all if there are no more."""
    whole = counts.whole()
    floor = 0.0
    if whole.stored_cells > _STRONGEST:
        stride = 1 + whole.stored_cells // _QUANTILE_SAMPLE
        sample = np.concatenate([cells["value"][::stride].copy() for cells in whole.parts()])
        floor = np.quantile(sample, 1 - _STRONGEST / whole.stored_cells)
    strongest = np.concatenate([cells[cells["value"] > floor] for cells in whole.parts()])
    return Strongest(strongest, np.array([floor]))
