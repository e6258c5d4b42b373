"""A checkpoint on disk: variables by name, and a manifest. Older versions are migrated as read."""

import contextlib
import dataclasses
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import keras
import msgspec
import numpy as np

from trainer import store
from trainer.config import Config
from trainer.counting import paging
from trainer.errors import InputError, TrainingError
from trainer.fit.run import Position
from trainer.fit.step import copying
from trainer.store.path_options import with_file_names

FORMAT_VERSION = 2

STATE = "state.npz"


@dataclasses.dataclass(frozen=True)
class Record:
    """A checkpoint's manifest.

    Attributes:
        counts: their fingerprint.
        options: those that training depends on, with the defaults filled in.
        given: the names of those among them that the user gave.
        chosen: the settings that were chosen on a validation split.
        position: how far the run has come.
        variables: each one's key in the archive, by its name.
    """

    counts: str
    options: Config
    given: list[str]
    chosen: Config
    position: Position
    variables: dict[str, str]

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Self:
        """The inverse of `to_manifest`."""
        position = manifest["position"]
        return cls(
            counts=manifest["counts"],
            options=with_file_names(Config(manifest["options"])),
            given=manifest["given"],
            chosen=Config(manifest["chosen"]),
            position=msgspec.convert(position | {"plan": position["plan"] or None}, Position),
            variables=manifest["variables"],
        )

    def to_manifest(self) -> dict[str, Any]:
        """As JSON."""
        return {
            "counts": self.counts,
            "options": with_file_names(self.options).to_dict(),
            "given": self.given,
            "chosen": self.chosen.to_dict(),
            "position": dataclasses.asdict(self.position)
            | {"plan": self.position.config.to_dict()},
            "variables": self.variables,
        }

    def is_ahead_of(self, current: "Record") -> bool:
        """Whether this is the `current` run at a later step. That run may know more options."""
        current_options = current.options.to_dict()
        options = self.options.to_dict().items()
        has_same_options = all(current_options.get(name) == value for name, value in options)
        is_same_run = self.counts == current.counts and has_same_options
        return is_same_run and self.position.step > current.position.step


def write(folder: Path, record: Record, variables: Mapping[str, keras.Variable]) -> None:
    """Writes a checkpoint. Raises `TrainingError` if a variable is not finite."""
    # Unlike `np.savez`, this holds at most one table in memory at a time.
    with zipfile.ZipFile(folder / STATE, "w") as archive:
        for name, variable in variables.items():
            array = copying.read(variable)
            with (
                archive.open(f"{record.variables[name]}.npy", "w", force_zip64=True) as file,
                paging.releasing([array]),
            ):
                np.lib.format.write_array(file, _checked_finite(array))
    store.write_manifest(folder, "checkpoint", FORMAT_VERSION, record.to_manifest())


def read(folder: Path) -> tuple[Record, store.Snapshot]:
    """The record, and the variables' file, which stays as it is until they are wanted."""
    manifest = store.read_manifest(folder, "checkpoint", FORMAT_VERSION)
    files = store.Snapshot(folder, [STATE])
    if manifest["version"] == 1:
        manifest = _from_version_1(manifest, files)
    return Record.from_manifest(manifest), files


def read_variables(
    files: store.Snapshot, record: Record, variables: Mapping[str, keras.Variable]
) -> None:
    """Assigns the stored values. A variable that is newer than the checkpoint keeps its own."""
    with _open_arrays(files) as arrays:
        for name, key in record.variables.items():
            copying.assign(variables[name], arrays[key])


@contextlib.contextmanager
def _open_arrays(files: store.Snapshot) -> Iterator[Any]:
    try:
        with files.open(STATE) as file, np.load(file) as arrays:
            yield arrays
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(
            f"{files.folder} is damaged. Copy it again, or leave out --resume."
        ) from error


def _from_version_1(manifest: dict[str, Any], files: store.Snapshot) -> dict[str, Any]:
    """It numbered the variables, kept some options in the plan, and left out text's last steps."""
    options = manifest["options"]
    untrained = ["row_constants", "column_constants", "signs", "iteration", "learning_rate"]
    with _open_arrays(files) as arrays:
        tables = (len(arrays) - len(untrained)) // 2  # each came with Adagrad's squares

    # Its tables were the rows, the columns unless they were tied, and some models' shared ones.
    has_shared = options["model"] in ("real", "negbin") or "max_skewness" in options
    shared = ["shared"] if has_shared else []
    trained = ["rows", "columns"][: tables - len(shared)] + shared
    names = [*trained, *untrained, *(f"{name}_squares" for name in trained)]
    return manifest | {
        "options": options | manifest["position"]["plan"] | {"power": 0.4, "spelling": 0.5},
        # It did not note what the user gave. A warm start is never a default, so that was given.
        "given": ["warm_start"] if options.get("warm_start") else [],
        "variables": {name: str(number) for number, name in enumerate(names)},
    }


def _checked_finite(array: np.ndarray) -> np.ndarray:
    """A step reports its loss from before its update, so the loss may not have shown this yet."""
    if not np.isfinite([array.min(), array.max()]).all():
        raise TrainingError(
            "The weights are no longer finite. Train again with a lower --learning-rate, "
            "or a larger --prior."
        )
    return array
