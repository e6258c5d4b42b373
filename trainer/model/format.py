"""A model's arrays on disk, beside its SavedModel, for use without TensorFlow.

The manifest's `layout` maps each name to a file, which equal arrays share. An array that the graph
holds too is read from the SavedModel's own file: see `serving.shards`. The names are `rows.keys`,
`rows.NAME` for each of `_SIDE_DTYPES` and `rows.extras.NAME`; the same for `columns`; and for a
table `seen.starts` and `seen.columns`. docs/formats.md lists what else a model may have.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainer import store
from trainer.component import check_distinct, components
from trainer.counting import paging
from trainer.errors import InputError, TrainingError
from trainer.model import sphere
from trainer.model.data import DataReference, ModelData
from trainer.model.derived import Affine, Flipped
from trainer.model.factorization import Factorization
from trainer.model.files import read_groups, write_files
from trainer.model.parts import Part
from trainer.model.record import Record, Strongest, Withheld
from trainer.model.side import Features, Side
from trainer.model.specification import Specification
from trainer.reading.text.tokens import WordRules
from trainer.store.paths import canonical

FORMAT_VERSION = 3

SIGNS = "columns.signs"
"""What a text stores in place of `columns.factors`, if those are θ `Flipped`."""

VECTOR_MAP = "columns.vector_map"
"""What it stores in place of `columns.vectors`, if those are `Affine` in the stored factors."""

_FOLDER = "assets.extra"
_SIDE_DTYPES = {
    "vectors": np.float32,
    "factors": np.float32,
    "biases": np.float32,
    "frequencies": np.float64,
    "norms": np.float32,
}
_CORE_PREFIXES = ["rows", "columns", "seen", Strongest.prefix, Record.prefix, Withheld.prefix]
# Version 2 held its private parts itself, and these under other names.
_RENAMED_IN_VERSION_3 = {
    f"timeline.{name}": f"transcript.{name}" for name in ("tokens", "documents", "periods")
}


def open_model(source: Factorization | store.PathLike) -> Factorization:
    """The model in a local folder or at a URL, unless it is open already."""
    if isinstance(source, Factorization):
        return source
    return store.read(source, lambda folder: _read(folder, source))


def _read(folder: Path, place: store.PathLike) -> Factorization:
    """The model at `place`, with its arrays memory-mapped from `folder`, which may be a copy."""
    manifest = store.read_manifest(folder, "model", FORMAT_VERSION)
    specification = Specification.from_manifest(manifest)
    layout = {
        _RENAMED_IN_VERSION_3.get(name, name): file for name, file in manifest["layout"].items()
    }
    groups = read_groups(folder / _FOLDER, layout)
    reference = DataReference.of(manifest)

    part_types = _part_types()
    _check_known(groups, part_types)
    parts = {
        kind: kind.from_arrays(groups[kind.prefix]) for kind in part_types if kind.prefix in groups
    }
    row_noun, column_noun = specification.kind.nouns
    seen = groups.get("seen")
    columns = _with_derived_tables(groups["columns"], groups["rows"]["factors"])
    model = Factorization(
        rows=_read_side(groups["rows"], row_noun, specification.word_rules),
        columns=_read_side(columns, column_noun, specification.word_rules),
        specification=specification,
        seen=(seen["starts"], seen["columns"]) if seen else None,
        strongest=Strongest.from_arrays(groups["strongest"]) if "strongest" in groups else None,
        parts=parts,
        data=ModelData(place, reference) if reference else None,
        place=canonical(place),
        path=folder,
    )
    _ = model.scorer  # a score that this release cannot compute is refused now
    return model


def named_arrays(model: Factorization) -> dict[str, np.ndarray]:
    """The arrays to store in the model's own folder, by name. Equal arrays are one object.

    A text's `SIGNS` and `VECTOR_MAP` stand in for the tables that follow from them.

    Raises:
        TrainingError: if the weights are not finite.
    """
    arrays = _side_arrays("rows", model.rows) | _side_arrays("columns", model.columns)
    if model.seen is not None:
        starts, columns = model.seen
        arrays["seen.starts"] = np.asarray(starts, np.int64)
        arrays["seen.columns"] = np.asarray(columns, np.int32)
    for part in (model.strongest, *model.parts.values()):
        if part is not None and not part.is_private:
            for name, array in part.by_full_name().items():
                arrays[name] = np.ascontiguousarray(array)
    for name, array in arrays.items():
        arrays[name] = next(first for first in arrays.values() if _is_equal(array, first))
    if model.specification.kind.symmetric:
        _derive_contexts(arrays)
    return arrays


def private_parts(model: Factorization) -> list[Part]:
    """The parts to store in `MODEL.data`."""
    parts = [model.part(kind) for kind in _part_types() if kind.is_private]
    return [part for part in parts if part is not None]


def write(
    model: Factorization,
    arrays: Mapping[str, np.ndarray],
    variable_files: Mapping[str, Path],
    data: DataReference | None,
    folder: Path,
) -> None:
    """Adds the keys, the arrays that it lacks and the manifest to a folder with a SavedModel.

    Args:
        arrays: what `named_arrays` gave.
        variable_files: the files of those that the SavedModel holds, by name.
        data: where its private parts have been stored.
    """
    lacking = {name: array for name, array in arrays.items() if name not in variable_files}
    (folder / _FOLDER).mkdir()
    layout = write_files(folder / _FOLDER, _strings(model) | lacking)
    for name, file in variable_files.items():
        _check_holds(file, arrays[name])
        layout[name] = f"../{file.relative_to(folder).as_posix()}"
    content = {**model.specification.to_manifest(), "layout": layout}
    if data:
        content["data"] = dataclasses.asdict(data)
    store.write_manifest(folder, "model", FORMAT_VERSION, content)


def _check_holds(file: Path, array: np.ndarray) -> None:
    """TensorFlow does not promise the order of a checkpoint's bytes, so each file is read back."""
    if not _is_equal(np.load(file, mmap_mode="r"), array):
        raise RuntimeError(f"This version of TensorFlow wrote {file.name} in an unknown layout.")


def _derive_contexts(arrays: dict[str, np.ndarray]) -> None:
    """Replaces the contexts' two tables by the maps that make them, where that gives the same."""
    theta, beta = arrays["rows.factors"], arrays["columns.factors"]
    vectors = arrays["columns.vectors"]
    source = beta
    if beta.shape == theta.shape and (flipped := Flipped.find(theta, beta)):
        del arrays["columns.factors"]
        arrays[SIGNS] = flipped.signs
        source = theta
    is_stored_anyway = vectors is source or vectors is arrays["rows.vectors"]
    if not is_stored_anyway and (affine := Affine.find(source, vectors)):
        del arrays["columns.vectors"]
        arrays[VECTOR_MAP] = np.ascontiguousarray(affine.matrix)


def _with_derived_tables(stored: Mapping[str, Any], theta: np.ndarray) -> dict[str, Any]:
    """What the columns have stored, and the tables that `_derive_contexts` left out."""
    columns = dict(stored)
    if "signs" in stored:
        columns["factors"] = Flipped(theta, stored["signs"])
    if "vector_map" in stored:
        columns["vectors"] = Affine(stored.get("factors", theta), stored["vector_map"])
    return columns


def _part_types() -> list[type[Part]]:
    added = [kind for component in components() for kind in component.parts]
    owners: list[tuple[type, list[str]]] = [(Factorization, _CORE_PREFIXES)]
    check_distinct("prefix", owners + [(kind, [kind.prefix]) for kind in added])
    return [Record, Withheld, *added]


def _read_side(stored: Mapping[str, Any], noun: str, word_rules: WordRules | None) -> Side:
    extras = {
        name.removeprefix("extras."): array
        for name, array in stored.items()
        if name.startswith("extras.")
    }
    features = None
    if "features.names" in stored:
        lists = stored["features.starts"], stored["features.entries"]
        features = Features(stored["features.names"], lists)
    return Side(
        keys=stored["keys"],
        vectors=stored["vectors"],
        factors=stored["factors"],
        biases=stored["biases"],
        frequencies=stored["frequencies"],
        extras=extras,
        noun=noun,
        word_rules=word_rules,
        stored_norms=stored["norms"],
        names=stored.get("names"),
        features=features,
    )


def _check_known(prefixes: Iterable[str], part_types: Iterable[type[Part]]) -> None:
    """Arrays that no component reads may belong to the score, so they cannot be ignored."""
    known = {*_CORE_PREFIXES, *(kind.prefix for kind in part_types)}
    unknown = set(prefixes) - known
    if unknown:
        raise InputError(
            f"The model has arrays of a feature that this program lacks: {min(unknown)}. "
            "Upgrade tfp-lambert."
        )


def _side_arrays(prefix: str, side: Side) -> dict[str, np.ndarray]:
    summaries = side.norms, paging.transformed(sphere.norms, side.factors), side.biases
    if not all(np.isfinite(summary).all() for summary in summaries):
        raise TrainingError(
            f"The model's {prefix} hold NaN or infinity, so it was not saved. "
            "Train again with a lower --learning-rate."
        )
    arrays = {}
    for name, dtype in _SIDE_DTYPES.items():
        arrays[f"{prefix}.{name}"] = np.ascontiguousarray(getattr(side, name), dtype)
    for name, array in side.extras.items():
        arrays[f"{prefix}.extras.{name}"] = np.ascontiguousarray(array)
    if side.features:
        starts, entries = side.features.lists
        arrays[f"{prefix}.features.starts"] = starts
        arrays[f"{prefix}.features.entries"] = entries
    return arrays


def _is_equal(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two arrays have the same bytes, so that NaN equals itself."""
    if one is other:
        return True
    # The first row tells most arrays apart, and is far quicker to compare.
    are_alike = (one.dtype, one.shape) == (other.dtype, other.shape)
    if not (are_alike and one[:1].tobytes() == other[:1].tobytes()):
        return False
    pairs = zip(paging.in_slices(one), paging.in_slices(other), strict=True)
    return all(part.tobytes() == other_part.tobytes() for (_, part), (_, other_part) in pairs)


def _strings(model: Factorization) -> dict[str, Sequence[str]]:
    """The keys, their names and the names of their features. Equal keys are one object."""
    column_keys = model.rows.keys if model.has_same_keys else model.columns.keys
    lists = {"rows.keys": model.rows.keys, "columns.keys": column_keys}
    for prefix, side in (("rows", model.rows), ("columns", model.columns)):
        if side.names is not None:
            lists[f"{prefix}.names"] = side.names
        if side.features:
            lists[f"{prefix}.features.names"] = side.features.names
    return lists
