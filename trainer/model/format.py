"""A model's arrays on disk, beside its SavedModel, for use without TensorFlow.

The manifest's `layout` maps each name to a file, which equal arrays share. The names are
`rows.keys`, `rows.NAME` for each of `_ARRAYS` and `rows.extras.NAME`; the same for `columns`; and
for a table `seen.starts` and `seen.columns`. docs/formats.md lists what else a table may have.
"""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from trainer import store
from trainer.component import components
from trainer.counting.npy import write_array
from trainer.errors import InputError, TrainingError
from trainer.model import sphere
from trainer.model.factorization import Factorization, Record, Strongest
from trainer.model.parts import Part
from trainer.model.side import Features, Side
from trainer.model.specification import Specification

FORMAT_VERSION = 2

_FOLDER = "assets.extra"
_ARRAYS = {"vectors": "f4", "factors": "f4", "biases": "f4", "frequencies": "f8", "norms": "f4"}


def named_arrays(model: Factorization) -> dict[str, np.ndarray]:
    """What is stored. Equal arrays are one object."""
    arrays = _side_arrays("rows", model.rows) | _side_arrays("columns", model.columns)
    if model.seen is not None:
        arrays["seen.starts"] = np.asarray(model.seen[0], np.int64)
        arrays["seen.columns"] = np.asarray(model.seen[1], np.int32)
    for part in filter(None, (model.record, model.strongest, *model.parts.values())):
        for name, array in part.to_arrays().items():
            arrays[f"{part.prefix}.{name}"] = np.ascontiguousarray(array)
    for name, array in arrays.items():
        arrays[name] = next(other for other in arrays.values() if _is_equal(array, other))
    return arrays


@contextlib.contextmanager
def writing(model: Factorization, arrays: dict[str, np.ndarray], folder: Path) -> Iterator[None]:
    """Add the arrays and keys while the SavedModel is written, and last the manifest."""
    with ThreadPoolExecutor(1) as pool:
        layout = pool.submit(_write_files, model, arrays, folder)
        yield
    content = {**model.specification.to_manifest(), "layout": layout.result()}
    store.write_manifest(folder, "model", FORMAT_VERSION, content)


def _write_files(
    model: Factorization, arrays: dict[str, np.ndarray], folder: Path
) -> dict[str, str]:
    (extra := folder / _FOLDER).mkdir()
    files = {"rows.keys": "rows.keys.json", "columns.keys": "rows.keys.json"}
    store.write_keys(extra / files["rows.keys"], model.rows.keys)
    if list(model.columns.keys) != list(model.rows.keys):
        files["columns.keys"] = "columns.keys.json"
        store.write_keys(extra / files["columns.keys"], model.columns.keys)
    for side, own in (("rows", model.rows), ("columns", model.columns)):
        for part, names in (
            ("names", own.names),
            ("features.names", own.features.names if own.features else None),
        ):
            if names is not None:
                files[f"{side}.{part}"] = f"{side}.{part}.json"
                store.write_keys(extra / f"{side}.{part}.json", names)
    written: dict[int, str] = {}
    for name, array in arrays.items():
        files[name] = written.setdefault(id(array), f"{name}.npy")
        if files[name] == f"{name}.npy":
            with (extra / files[name]).open("wb") as file:
                write_array(file, array)
    return files


def open_model(source: Factorization | store.PathLike) -> Factorization:
    """The model in a local folder or at a URL, unless it is open already."""
    return source if isinstance(source, Factorization) else store.read(source, read)


def read(folder: Path) -> Factorization:
    """The model in a local folder, with its arrays memory-mapped."""
    manifest = store.read_manifest(folder, "model", FORMAT_VERSION)
    specification = Specification.from_manifest(manifest)
    read_once = functools.cache(lambda file: _read_file(folder / _FOLDER / file))
    parts = {name: read_once(file) for name, file in manifest["layout"].items()}

    def under(group: str) -> dict[str, Any]:
        prefix = f"{group}."
        return {key.removeprefix(prefix): x for key, x in parts.items() if key.startswith(prefix)}

    def side(name: str, noun: str) -> Side:
        own = {part: parts[f"{name}.{part}"] for part in ("keys", *_ARRAYS)}
        own["stored_norms"] = own.pop("norms")
        own["extras"], own["names"] = under(f"{name}.extras"), parts.get(f"{name}.names")
        if found := under(f"{name}.features"):
            own["features"] = Features(found["names"], (found["starts"], found["entries"]))
        return Side(**own, noun=noun, word_rules=specification.word_rules)

    rows, columns = map(side, ("rows", "columns"), specification.kind.nouns)
    seen = (parts["seen.starts"], parts["seen.columns"]) if "seen.starts" in parts else None
    record = Record.from_arrays(under(Record.prefix)) if under(Record.prefix) else None
    strongest = Strongest.from_arrays(under(Strongest.prefix)) if under(Strongest.prefix) else None
    kinds = [kind for component in components() for kind in component.parts]
    _check_known(parts, kinds)
    added = {kind: kind.from_arrays(under(kind.prefix)) for kind in kinds if under(kind.prefix)}
    model = Factorization(
        rows, columns, specification, seen, record, strongest, added, folder, is_stored=True
    )
    _ = model.scorer  # a score that this release cannot compute is refused now
    return model


def _check_known(names: Iterable[str], kinds: Iterable[type[Part]]) -> None:
    """Arrays that no component reads may belong to the score, so they cannot be ignored."""
    known = {"rows", "columns", "seen", Record.prefix, Strongest.prefix}
    known |= {kind.prefix for kind in kinds}
    if unknown := {name.partition(".")[0] for name in names} - known:
        raise InputError(
            f"The model has arrays of a feature that this program lacks: {min(unknown)}. "
            "Upgrade tfp-lambert."
        )


def _side_arrays(name: str, side: Side) -> dict[str, np.ndarray]:
    if not all(np.isfinite(x).all() for x in (side.norms, sphere.norms(side.factors), side.biases)):
        raise TrainingError(
            f"The model's {name} hold NaN or infinity, so it was not saved. "
            "Train again with a lower --learning-rate."
        )
    arrays = {part: np.ascontiguousarray(getattr(side, part), to) for part, to in _ARRAYS.items()}
    arrays |= {f"extras.{part}": np.ascontiguousarray(x) for part, x in side.extras.items()}
    if side.features:
        arrays["features.starts"], arrays["features.entries"] = side.features.lists
    return {f"{name}.{part}": array for part, array in arrays.items()}


def _is_equal(one: np.ndarray, other: np.ndarray) -> bool:
    firsts = one.dtype == other.dtype and np.array_equal(one[:1], other[:1])
    return one is other or (firsts and np.array_equal(one, other))


def _read_file(file: Path) -> Any:
    if file.suffix == ".json":
        return store.read_keys(file)
    try:
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    except ValueError as error:
        raise InputError(f"{file} is damaged. Copy or train the model again.") from error
