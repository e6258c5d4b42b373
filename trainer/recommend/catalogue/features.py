"""Gives a side its features, and from them a guess at the factors of keys with few cells."""

import dataclasses
import itertools

import numpy as np
import scipy.sparse

from trainer.model.side import NUDGES, Features, Side
from trainer.recommend.catalogue import feature_files as reading

_RIDGE = 1.0
_WORTH = 2.0  # the cells that say as much of a key as its features do
_MOST_STEPS, _TOLERANCE = 50, 1e-2


def with_features(side: Side, found: reading.Features) -> Side:
    """The same keys, and then those that only `found` has. These have a frequency of 0."""
    keys = [*side.keys, *(key for key in found if key not in side.positions)]
    lists = [found.get(key, []) for key in keys]
    numbers = dict(zip(dict.fromkeys(itertools.chain(*lists)), itertools.count()))
    entries = np.fromiter((numbers[name] for own in lists for name in own), np.int32)
    features = Features(list(numbers), (np.cumsum([0, *map(len, lists)]), entries))
    added = len(keys) - len(side)
    frequencies = np.pad(side.frequencies, (0, added))

    learned = {"factors": side.factors, "biases": side.biases[:, None]}
    if side.vectors is not side.factors:
        learned["vectors"] = side.vectors
    guesses = _guess(unit_rows(features), np.hstack(list(learned.values())), side.frequencies > 0)
    ends = np.cumsum([x.shape[1] for x in learned.values()])
    # A prior about the guess, and not about 0, would have moved a key by about this share of it.
    shares = (_WORTH / (_WORTH + frequencies[:, None])).astype(np.float32)
    arrays = {}
    for (name, own), guess in zip(learned.items(), np.hsplit(guesses, ends[:-1]), strict=True):
        own = np.pad(own, ((0, added), (0, 0)))
        moved = own if name == "biases" else own + shares * guess
        arrays[name] = np.where(frequencies[:, None] > 0, moved, guess)
    nudges = (arrays["factors"] - np.pad(side.factors, ((0, added), (0, 0)))) * (frequencies > 0)[
        :, None
    ]
    return dataclasses.replace(
        side,
        keys=keys,
        factors=arrays["factors"],
        vectors=arrays.get("vectors", arrays["factors"]),
        biases=arrays["biases"][:, 0],
        frequencies=frequencies,
        extras={name: _extended(x, added) for name, x in side.extras.items()} | {NUDGES: nudges},
        names=side.names and [*side.names, *[""] * added],
        features=features,
    )


def unit_rows(features: Features) -> scipy.sparse.csr_array:
    """`[keys, features]` by inverse frequency. A feature of one key alone says nothing."""
    starts, entries = features.lists
    count, keys = len(starts) - 1, features.holders
    weights = np.where(keys > 1, np.log((count + 1) / np.maximum(keys, 1)), 0)[entries]
    owners = np.repeat(np.arange(count), np.diff(starts))
    weights /= np.maximum(np.sqrt(np.bincount(owners, weights**2)), 1e-30)[owners]
    shape = count, len(features.names)
    matrix = scipy.sparse.csr_array((weights.astype("f4"), entries, starts), shape, copy=True)
    matrix.eliminate_zeros()
    return matrix


def _guess(features: scipy.sparse.csr_array, learned: np.ndarray, is_had: np.ndarray) -> np.ndarray:
    """Every key's ridge regression of `learned` on its features, fitted on the keys with cells."""
    import scipy.sparse.linalg  # every job imports this module, and few have features

    known, mean = features[np.flatnonzero(is_had)], learned[is_had].mean(axis=0)
    targets, back = learned[is_had] - mean, known.T.tocsr()

    def times(flat: np.ndarray) -> np.ndarray:
        weights = flat.reshape(targets.shape)
        return (known @ (back @ weights) + np.float32(_RIDGE) * weights).ravel()

    system = scipy.sparse.linalg.LinearOperator((targets.size,) * 2, times, dtype=np.float32)
    dual, _ = scipy.sparse.linalg.cg(system, targets.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    return (features @ (back @ dual.reshape(targets.shape)) + mean).astype(np.float32)


def _extended(numbers: np.ndarray, added: int) -> np.ndarray:
    """A new key is a typical one, but its deviations are as wide as any."""
    usual = np.median(numbers) if numbers.ndim == 1 else numbers.max(axis=0)
    return np.concatenate([numbers, np.broadcast_to(usual, (added, *numbers.shape[1:]))])
