"""Writes trained factors as a SavedModel, with arrays beside it for use without TensorFlow."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from trainer import storage
from trainer.errors import TrainingError
from trainer.saved import layout, sphere
from trainer.saved.factors import Factors, Side
from trainer.saved.signatures import Lookup


def save(factors: Factors, path: storage.PathLike) -> None:
    """Publish a model at a local path or a URL, replacing an earlier model there."""
    arrays = _side_arrays("rows", factors.rows) | _side_arrays("columns", factors.columns)
    if factors.seen is not None:
        arrays["seen.starts"] = np.asarray(factors.seen[0], np.int64)
        arrays["seen.columns"] = np.asarray(factors.seen[1], np.int32)
    _share_equal(arrays)
    with storage.publishing(path, "model") as folder:
        _write_graph(Lookup(factors, arrays), folder, path)
        files = _write_extra(factors, arrays, folder / layout.FOLDER)
        content = {**factors.description, "layout": files}
        storage.write_manifest(folder, "model", layout.FORMAT_VERSION, content)


def _side_arrays(name: str, side: Side) -> dict[str, np.ndarray]:
    arrays = {
        part: np.ascontiguousarray(getattr(side, part), np.float32)
        for part in ("vectors", "factors", "biases")
    }
    arrays["norms"] = sphere.norms(arrays["vectors"])
    for finite in (arrays["norms"], sphere.norms(arrays["factors"]), arrays["biases"]):
        if not np.isfinite(finite).all():
            raise TrainingError(
                f"The model's {name} hold NaN or infinity, so it was not saved. "
                "Train again with a lower --learning-rate."
            )
    arrays["frequencies"] = np.asarray(side.frequencies, np.float64)
    arrays |= {f"extras.{part}": np.asarray(array) for part, array in side.extras.items()}
    for part, array in arrays.items():
        if len(array) != len(side.keys):
            raise ValueError(f"{name}.{part} has {len(array)} rows for {len(side.keys)} keys.")
    return {f"{name}.{part}": array for part, array in arrays.items()}


def _share_equal(arrays: dict[str, np.ndarray]) -> None:
    """Make equal arrays one object, so that each is stored once."""
    distinct: list[np.ndarray] = []
    for name, array in arrays.items():
        for other in distinct:
            if array.dtype == other.dtype and all(
                np.array_equal(array[:rows], other[:rows]) for rows in (1, None)
            ):
                arrays[name] = other
                break
        else:
            distinct.append(array)


def _write_graph(lookup: Lookup, folder: Path, path: storage.PathLike) -> None:
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(lookup, str(folder), lookup.named_signatures(), options)
    except tf.errors.OpError as error:
        # A full disk, for one. The message ends with the system's reason.
        reason = error.message.rpartition("; ")[2].partition(" [Op:")[0].strip()
        raise OSError(f"Cannot write {path}: {reason}") from error


def _write_extra(factors: Factors, arrays: dict[str, np.ndarray], folder: Path) -> dict[str, str]:
    folder.mkdir()
    files = {"rows.keys": "rows.keys.json", "columns.keys": "rows.keys.json"}
    storage.write_keys(folder / files["rows.keys"], factors.rows.keys)
    if list(factors.columns.keys) != list(factors.rows.keys):
        files["columns.keys"] = "columns.keys.json"
        storage.write_keys(folder / files["columns.keys"], factors.columns.keys)
    written: dict[int, str] = {}
    for name, array in arrays.items():
        if id(array) not in written:
            written[id(array)] = f"{name}.npy"
            _write_array(folder / f"{name}.npy", np.ascontiguousarray(array))
        files[name] = written[id(array)]
    return files


def _write_array(path: Path, array: np.ndarray) -> None:
    # On a full disk np.save reports only a byte count; Python's own write names the cause.
    if array.dtype.hasobject:
        raise ValueError(f"{path.stem} holds Python objects, which only a pickle could store.")
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.data)
