"""Gives a side its features, and from them an estimate of the factors of keys with few cells."""

import dataclasses

import numpy as np
import scipy.sparse

from trainer.model.side import NUDGES, Features, Side
from trainer.recommend.catalogue import feature_files

# The penalty of the regression of what keys have learned on their features.
_RIDGE = 1.0
# This many cells say as much of a key as its features do.
_FEATURES_WORTH = 2.0
# These end the conjugate gradients that solve the regression.
_MOST_STEPS = 50
_TOLERANCE = 1e-2


def with_features(side: Side, features_by_key: feature_files.Features, carried: slice) -> Side:
    """The side with these features.

    A key that only `features_by_key` has is added at the end, with a frequency of 0 and with the
    factors that its features predict. The other keys move towards their predictions: the fewer
    their cells, the further. The `carried` ones stay as an earlier model has learned them.
    """
    new_keys = [key for key in features_by_key if key not in side.positions]
    keys = [*side.keys, *new_keys]
    features = _indexed([features_by_key.get(key, []) for key in keys])
    frequencies = _padded(side.frequencies, len(keys))
    has_learned = frequencies > 0
    has_learned[carried] = True

    learned = {"factors": side.factors, "biases": side.biases[:, None]}
    if side.vectors is not side.factors:
        learned["vectors"] = side.vectors
    predicted = _predict_each(unit_rows(features), learned, side.frequencies > 0)

    # A prior about the prediction, and not about 0, would have moved a key by about this share.
    shares = (_FEATURES_WORTH / (_FEATURES_WORTH + frequencies[:, None])).astype(np.float32)
    shares[carried] = 0

    def moved(name: str) -> np.ndarray:
        nudged = _padded(learned[name], len(keys)) + shares * predicted[name]
        return np.where(has_learned[:, None], nudged, predicted[name])

    factors = moved("factors")
    extras = {name: _with_typical(array, len(new_keys)) for name, array in side.extras.items()}
    extras[NUDGES] = (factors - _padded(side.factors, len(keys))) * has_learned[:, None]
    return dataclasses.replace(
        side,
        keys=keys,
        factors=factors,
        vectors=moved("vectors") if "vectors" in learned else factors,
        biases=np.where(has_learned, _padded(side.biases, len(keys)), predicted["biases"][:, 0]),
        frequencies=frequencies,
        extras=extras,
        names=[*side.names, *("" for _ in new_keys)] if side.names else None,
        features=features,
    )


def unit_rows(features: Features) -> scipy.sparse.csr_array:
    """`[keys, features]`, weighted by inverse frequency, with rows of length 1.

    A feature of one key alone says nothing, and is left out.
    """
    starts, entries = features.lists
    key_count = len(starts) - 1
    rarities = np.log((key_count + 1) / np.maximum(features.holders, 1))
    weights = np.where(features.holders > 1, rarities, 0)[entries]
    owners = np.repeat(np.arange(key_count), np.diff(starts))
    lengths = np.sqrt(np.bincount(owners, weights**2))
    weights /= np.maximum(lengths, 1e-30)[owners]

    shape = key_count, len(features.names)
    matrix = scipy.sparse.csr_array((weights.astype(np.float32), entries, starts), shape, copy=True)
    matrix.eliminate_zeros()
    return matrix


def _indexed(lists: list[list[str]]) -> Features:
    """Numbers the features of each key, in the order in which they first appear."""
    positions: dict[str, int] = {}
    entries = (positions.setdefault(name, len(positions)) for names in lists for name in names)
    starts = np.cumsum([0, *map(len, lists)])
    indexed_lists = starts, np.fromiter(entries, np.int32)
    return Features(list(positions), indexed_lists)


def _predict_each(
    features: scipy.sparse.csr_array, learned: dict[str, np.ndarray], has_cells: np.ndarray
) -> dict[str, np.ndarray]:
    """Does `_predict` for several arrays in one regression."""
    predicted = _predict(features, np.hstack(list(learned.values())), has_cells)
    ends = np.cumsum([array.shape[1] for array in learned.values()])
    return dict(zip(learned, np.hsplit(predicted, ends[:-1]), strict=True))


def _predict(
    features: scipy.sparse.csr_array, learned: np.ndarray, has_cells: np.ndarray
) -> np.ndarray:
    """Predicts what each key would learn from its features, by ridge regression in its dual form.

    Args:
        features: `[keys, features]`.
        learned: `[trained keys, width]`. Those keys come first.
        has_cells: `[trained keys]`, the ones that the regression is fitted to.

    Returns:
        `[keys, width]`.
    """
    import scipy.sparse.linalg  # every job imports this module, and few have features

    design = features[np.flatnonzero(has_cells)]
    transposed = design.T.tocsr()
    mean = learned[has_cells].mean(axis=0)
    targets = learned[has_cells] - mean

    def multiply(flat: np.ndarray) -> np.ndarray:
        dual = flat.reshape(targets.shape)
        return (design @ (transposed @ dual) + np.float32(_RIDGE) * dual).ravel()

    shape = targets.size, targets.size
    system = scipy.sparse.linalg.LinearOperator(shape, multiply, dtype=np.float32)
    dual, _ = scipy.sparse.linalg.cg(system, targets.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
    coefficients = transposed @ dual.reshape(targets.shape)
    return (features @ coefficients + mean).astype(np.float32)


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    """With zeros for the new keys."""
    padded = np.zeros((length, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


def _with_typical(array: np.ndarray, added: int) -> np.ndarray:
    """With values for `added` new keys: typical ones, but deviations as wide as any."""
    typical = np.median(array) if array.ndim == 1 else array.max(axis=0)
    return np.concatenate([array, np.broadcast_to(typical, (added, *array.shape[1:]))])
