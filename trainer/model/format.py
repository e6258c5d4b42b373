"""A model's arrays on disk, beside its SavedModel, for use without TensorFlow.

The manifest's `layout` maps each name to a file, which equal arrays share. The names are
`rows.keys`, `rows.NAME` for each of `_SIDE_DTYPES` and `rows.extras.NAME`; the same for `columns`;
and for a table `seen.starts` and `seen.columns`. docs/formats.md lists what else a model may have.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from trainer import store
from trainer.component import components
from trainer.counting.npy import write_array
from trainer.errors import InputError, TrainingError
from trainer.model import sphere
from trainer.model.factorization import Factorization, Record, SomePart, Strongest
from trainer.model.parts import Part
from trainer.model.side import Features, Side
from trainer.model.specification import Specification
from trainer.reading.tokens import WordRules

FORMAT_VERSION = 2

_FOLDER = "assets.extra"
_SIDE_DTYPES = {
    "vectors": np.float32,
    "factors": np.float32,
    "biases": np.float32,
    "frequencies": np.float64,
    "norms": np.float32,
}


def open_model(source: Factorization | store.PathLike) -> Factorization:
    """The model in a local folder or at a URL, unless it is open already."""
    return source if isinstance(source, Factorization) else store.read(source, read)


def read(folder: Path) -> Factorization:
    """The model in a local folder, with its arrays memory-mapped."""
    manifest = store.read_manifest(folder, "model", FORMAT_VERSION)
    specification = Specification.from_manifest(manifest)
    groups = _read_groups(folder / _FOLDER, manifest["layout"])

    part_types = [kind for component in components() for kind in component.parts]
    _check_known(groups, part_types)
    parts = {
        kind: kind.from_arrays(groups[kind.prefix]) for kind in part_types if kind.prefix in groups
    }
    row_noun, column_noun = specification.kind.nouns
    seen = groups.get("seen")
    model = Factorization(
        rows=_read_side(groups["rows"], row_noun, specification.word_rules),
        columns=_read_side(groups["columns"], column_noun, specification.word_rules),
        specification=specification,
        seen=(seen["starts"], seen["columns"]) if seen else None,
        record=_read_part(Record, groups),
        strongest=_read_part(Strongest, groups),
        parts=parts,
        path=folder,
        is_stored=True,
    )
    _ = model.scorer  # a score that this release cannot compute is refused now
    return model


def named_arrays(model: Factorization) -> dict[str, np.ndarray]:
    """The arrays to store, by name. Equal arrays are one object.

    Raises:
        TrainingError: if the weights are not finite.
    """
    arrays = _side_arrays("rows", model.rows) | _side_arrays("columns", model.columns)
    if model.seen is not None:
        starts, columns = model.seen
        arrays["seen.starts"] = np.asarray(starts, np.int64)
        arrays["seen.columns"] = np.asarray(columns, np.int32)
    for part in (model.record, model.strongest, *model.parts.values()):
        if part is not None:
            for name, array in part.to_arrays().items():
                arrays[f"{part.prefix}.{name}"] = np.ascontiguousarray(array)
    for name, array in arrays.items():
        arrays[name] = next(first for first in arrays.values() if _is_equal(array, first))
    return arrays


@contextlib.contextmanager
def writing(model: Factorization, arrays: dict[str, np.ndarray], folder: Path) -> Iterator[None]:
    """Writes the keys and arrays in a thread while the body runs, and then the manifest.

    Args:
        arrays: what `named_arrays` gave.
    """
    with ThreadPoolExecutor(1) as pool:
        layout = pool.submit(_write_files, model, arrays, folder / _FOLDER)
        yield
    content = {**model.specification.to_manifest(), "layout": layout.result()}
    store.write_manifest(folder, "model", FORMAT_VERSION, content)


def _read_groups(folder: Path, layout: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """The files' contents. That of the name `rows.extras.size` is at `["rows"]["extras.size"]`."""
    contents = {file: _read_file(folder / file) for file in dict.fromkeys(layout.values())}
    groups: dict[str, dict[str, Any]] = {}
    for name, file in layout.items():
        prefix, _, rest = name.partition(".")
        groups.setdefault(prefix, {})[rest] = contents[file]
    return groups


def _read_file(file: Path) -> Any:
    if file.suffix == ".json":
        return store.read_keys(file)
    try:
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    except ValueError as error:
        raise InputError(f"{file} is damaged. Copy or train the model again.") from error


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


def _read_part(kind: type[SomePart], groups: Mapping[str, Any]) -> SomePart | None:
    return kind.from_arrays(groups[kind.prefix]) if kind.prefix in groups else None


def _check_known(prefixes: Iterable[str], part_types: Iterable[type[Part]]) -> None:
    """Arrays that no component reads may belong to the score, so they cannot be ignored."""
    known = {"rows", "columns", "seen", Record.prefix, Strongest.prefix}
    known |= {kind.prefix for kind in part_types}
    unknown = set(prefixes) - known
    if unknown:
        raise InputError(
            f"The model has arrays of a feature that this program lacks: {min(unknown)}. "
            "Upgrade tfp-lambert."
        )


def _side_arrays(prefix: str, side: Side) -> dict[str, np.ndarray]:
    summaries = side.norms, sphere.norms(side.factors), side.biases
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
    if one is other:
        return True
    # The first row tells most arrays apart, and is far quicker to compare.
    starts_alike = one.dtype == other.dtype and np.array_equal(one[:1], other[:1])
    return starts_alike and np.array_equal(one, other)


def _write_files(
    model: Factorization, arrays: dict[str, np.ndarray], folder: Path
) -> dict[str, str]:
    """Returns the layout."""
    folder.mkdir()
    return _write_strings(model, folder) | _write_arrays(arrays, folder)


def _write_strings(model: Factorization, folder: Path) -> dict[str, str]:
    """Writes the keys, their names and the names of their features."""
    lists = {"rows.keys": model.rows.keys}
    if not model.has_same_keys:
        lists["columns.keys"] = model.columns.keys
    for prefix, side in (("rows", model.rows), ("columns", model.columns)):
        if side.names is not None:
            lists[f"{prefix}.names"] = side.names
        if side.features:
            lists[f"{prefix}.features.names"] = side.features.names

    layout = {"rows.keys": "rows.keys.json", "columns.keys": "rows.keys.json"}
    for name, strings in lists.items():
        layout[name] = f"{name}.json"
        store.write_keys(folder / layout[name], strings)
    return layout


def _write_arrays(arrays: dict[str, np.ndarray], folder: Path) -> dict[str, str]:
    """Writes each array once, under the first of its names."""
    files_by_id: dict[int, str] = {}
    for name, array in arrays.items():
        if id(array) not in files_by_id:
            files_by_id[id(array)] = f"{name}.npy"
            with (folder / f"{name}.npy").open("wb") as file:
                write_array(file, array)
    return {name: files_by_id[id(array)] for name, array in arrays.items()}
