"""A checkpoint on disk: variables by name, and a manifest. Older versions are migrated as read."""

import contextlib
import dataclasses
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from trainer import store
from trainer.errors import InputError, TrainingError

FORMAT_VERSION = 2

STATE = "state.npz"


@dataclasses.dataclass(frozen=True)
class Record:
    """The manifest."""

    counts: str  # their fingerprint
    options: dict[str, Any]  # those that training depends on, with the defaults filled in
    given: list[str]  # the names of those among them that the user gave
    chosen: dict[str, Any]  # on a validation split
    position: dict[str, Any]
    variables: dict[str, str]  # each one's key in the archive


def write(folder: Path, record: Record, variables: Mapping[str, keras.Variable]) -> None:
    # Unlike `np.savez`, this holds one table in memory at a time.
    with zipfile.ZipFile(folder / STATE, "w") as archive:
        for name, variable in variables.items():
            with archive.open(f"{record.variables[name]}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, _finite(variable.numpy()))
    store.write_manifest(folder, "checkpoint", FORMAT_VERSION, dataclasses.asdict(record))


def read(folder: Path) -> tuple[Record, store.Snapshot]:
    """The record, and the variables' file, which stays as it is until they are wanted."""
    return _read_record(folder), store.Snapshot(folder, [STATE])


def _read_record(folder: Path) -> Record:
    manifest = store.read_manifest(folder, "checkpoint", FORMAT_VERSION)
    if manifest["version"] == 1:
        manifest = _from_version_1(manifest, folder)
    return Record(**{field.name: manifest[field.name] for field in dataclasses.fields(Record)})


def read_variables(
    files: store.Snapshot, record: Record, variables: Mapping[str, keras.Variable]
) -> None:
    """A variable that is newer than the checkpoint keeps its starting value."""
    with _arrays(files) as arrays:
        for name, key in record.variables.items():
            variables[name].assign(arrays[key])


@contextlib.contextmanager
def _arrays(files: store.Snapshot) -> Iterator[Any]:
    try:
        with files.open(STATE) as file, np.load(file) as arrays:
            yield arrays
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(
            f"{files.folder} is damaged. Copy it again, or leave out --resume."
        ) from error


def _from_version_1(manifest: dict[str, Any], folder: Path) -> dict[str, Any]:
    """It numbered the variables, kept some options in the plan, and left out text's last steps."""
    with _arrays(store.Snapshot(folder, [STATE])) as arrays:
        tables = (len(arrays) - 5) // 2
    # Its tables were the rows, the columns unless they were tied, and these models' shared numbers.
    options = manifest["options"]
    has_shared = options["model"] in ("real", "negbin") or "max_skewness" in options
    trained = ["rows", "columns"][: tables - has_shared] + ["shared"] * has_shared
    names = [*trained, "row_constants", "column_constants", "signs", "iteration", "learning_rate"]
    names += [f"{name}_squares" for name in trained]
    return manifest | {
        "options": options | manifest["position"]["plan"] | {"power": 0.4, "spelling": 0.5},
        "given": [],
        "variables": {name: str(number) for number, name in enumerate(names)},
    }


def _finite(array: np.ndarray) -> np.ndarray:
    """A step reports its loss from before its update, so the loss may not have shown this yet."""
    if not np.isfinite([array.min(), array.max()]).all():
        raise TrainingError(
            "The weights are no longer finite. Train again with a lower --learning-rate, "
            "or a larger --prior."
        )
    return array
