"""Gives a model the keys of an earlier one that its own data lacks."""

import dataclasses
import itertools
import logging
from collections.abc import Collection

import numpy as np

from trainer.config import Config
from trainer.counting import paging
from trainer.counting.forgotten import Forgotten
from trainer.fit.rotation import factor_rotation, tied_signs
from trainer.fit.vectors import Vectors, table_vectors, text_vectors
from trainer.model import alignment
from trainer.model.carried import Carried
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.side import DEVIATIONS, VECTOR_DEVIATIONS, Side

# A key without counts is taken to have this frequency, so that its log is finite.
_MIN_FREQUENCY = 0.5

logger = logging.getLogger(__name__)


def with_earlier_keys(
    model: Factorization, earlier: Factorization, forgotten: Forgotten
) -> Factorization:
    """The model with those keys after its own. They have a frequency of 0.

    Their factors turn as those of the shared keys have, and the vectors are made again from the
    factors of all keys. So they keep their relations, and are comparable with the others.

    Args:
        model: as training gives it, before any component has added to it.
        forgotten: the keys that are not to be carried over.
    """
    was_carried = earlier.config[Carried]
    row_sources, learned_rows = _lacking(model.rows, earlier.rows, was_carried.rows, forgotten.rows)
    learned_before = earlier.columns.keys[was_carried.columns]  # from other data than the rows'
    left_out = forgotten.columns | forgotten.touched.difference(learned_before)
    column_sources, learned_columns = _lacking(
        model.columns, earlier.columns, was_carried.columns, left_out
    )
    if not len(row_sources) and not len(column_sources):
        return model

    kind = model.specification.kind
    growth = model.rows.frequencies.sum() / earlier.rows.frequencies.sum()
    count_growth = growth if kind.absent_is_zero else None
    rotation = factor_rotation(earlier, model)
    rows = _extended(model.rows, earlier.rows, row_sources, rotation, count_growth)
    columns = _extended(model.columns, earlier.columns, column_sources, rotation, count_growth)
    signs = tied_signs(model)
    if signs is not None:
        columns = dataclasses.replace(columns, factors=alignment.copy(rows.factors * signs))

    options = model.config.vectors
    encoded = [Encoded(side.factors, {}, side.extras.get(DEVIATIONS)) for side in (rows, columns)]
    if kind.symmetric:
        tie = None if signs is None else signs[None]
        vectors = text_vectors(list(rows.keys), encoded[0], encoded[1], options, tie)
    else:
        vectors = table_vectors(encoded[0], encoded[1], options)
    rows, columns = map(_with_vectors, (rows, columns), vectors)

    seen = model.seen
    if seen is not None:
        starts, entries = seen
        seen = np.pad(starts, (0, len(row_sources)), "edge"), entries
    trained_rows, trained_columns = model.shape
    carried = Carried(
        (trained_rows, trained_rows + learned_rows),
        (trained_columns, trained_columns + learned_columns),
    )
    _report(learned_rows, rows.noun)
    if not kind.symmetric:
        _report(learned_columns, columns.noun)
    model = dataclasses.replace(model, rows=rows, columns=columns, seen=seen)
    return model.specified(config=model.config | Config.of(carried))


def bias_shifts(before: np.ndarray, now: np.ndarray | float, growth: float) -> np.ndarray:
    """What to add to some keys' biases in other data, as more data means larger counts.

    Args:
        before, now: the `[keys]` frequencies in the earlier data, and in the other.
        growth: the ratio of the two totals.
    """
    ratios = np.maximum(now, _MIN_FREQUENCY) / np.maximum(before, _MIN_FREQUENCY)
    return np.log(ratios) - np.log(growth) / 2


def _lacking(
    side: Side, earlier: Side, was_carried: slice, left_out: Collection[str]
) -> tuple[np.ndarray, int]:
    """The positions of the earlier keys that `side` lacks, and how many have learned from cells.

    Those come first. Any others had only features, and get new factors from them if they can.
    """
    is_lacking = np.ones(len(earlier), bool)
    sources = np.append(earlier.find(side.keys), earlier.find(list(left_out))).astype(int)
    is_lacking[sources[sources >= 0]] = False
    has_learned = earlier.frequencies > 0
    has_learned[was_carried] = True
    learned = np.flatnonzero(is_lacking & has_learned)
    return np.append(learned, np.flatnonzero(is_lacking & ~has_learned)), len(learned)


def _extended(
    side: Side, earlier: Side, sources: np.ndarray, rotation: np.ndarray, growth: float | None
) -> Side:
    """The side with the `earlier` keys at `sources`, in all but its vectors.

    Args:
        rotation: `[dim, dim]`, from the earlier factors' axes to those of `side`.
        growth: for counts, the ratio of this data's total to the earlier one's.
    """
    biases = earlier.biases[sources]
    if growth is not None:
        biases = biases + bias_shifts(earlier.frequencies[sources], 0, growth)

    extras = {}
    for name, extra in side.extras.items():
        if name in earlier.extras:
            added = earlier.extras[name][sources]
            if name == DEVIATIONS:
                added = np.sqrt(added**2 @ rotation**2)
        else:
            added = np.broadcast_to(np.median(extra, axis=0), (len(sources), *extra.shape[1:]))
        extras[name] = np.concatenate([extra, added], dtype=extra.dtype)

    kept = (part for _, part in paging.in_slices(side.factors))
    runs = paging.slices((len(sources), len(rotation)))
    turned = (paging.take(earlier.factors, sources[run]) @ rotation for run in runs)
    factors = paging.joined(itertools.chain(kept, turned))
    names = None
    if side.names or earlier.names:
        names = _names(side, np.arange(len(side))) + _names(earlier, sources)
    return dataclasses.replace(
        side,
        keys=[*side.keys, *(earlier.keys[source] for source in sources)],
        factors=alignment.aligned(factors),
        biases=np.concatenate([side.biases, biases], dtype=np.float32),
        frequencies=np.pad(side.frequencies, (0, len(sources))),
        extras=extras,
        names=names,
    )


def _names(side: Side, positions: np.ndarray) -> list[str]:
    return [side.names[position] if side.names else "" for position in positions]


def _with_vectors(side: Side, vectors: Vectors) -> Side:
    deviations = {} if vectors.deviations is None else {VECTOR_DEVIATIONS: vectors.deviations}
    return dataclasses.replace(side, vectors=vectors.means, extras=side.extras | deviations)


def _report(count: int, noun: str) -> None:
    if count:
        message = "%s of the earlier model's %ss are not in this data, and are carried over."
        logger.info(message, f"{count:,}", noun)
