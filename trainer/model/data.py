"""`MODEL.data`: what a model was trained on, which lies beside it and is not shipped with it.

Each save adds a folder there, under a new name which the model's manifest gives. Only then is the
model replaced, and only after that are the older folders removed. So the model and its data change
together, in the one step that replaces the model.
"""

import contextlib
import dataclasses
import functools
import logging
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from trainer import store
from trainer.errors import InputError
from trainer.model.files import Groups, read_groups, write_files
from trainer.model.parts import Part
from trainer.store.failures import explaining, reason
from trainer.store.paths import PathLike, canonical, is_remote

FORMAT_VERSION = 1

# A folder of ours, or what a killed writer has left of one.
_OURS = re.compile(r"\.?([0-9a-f]{32})(\..+)?")

logger = logging.getLogger(__name__)


class MissingDataError(InputError):
    """Something needs the data of a model, and that cannot be read."""


@dataclasses.dataclass(frozen=True)
class DataReference:
    """A model's note of its data, as its manifest has it under `data`.

    Attributes:
        folder: the name of a folder in `MODEL.data`.
        parts: the prefixes of the parts in that folder.
    """

    folder: str
    parts: tuple[str, ...]

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> Self | None:
        """That in a model's manifest, if the model has data."""
        return msgspec.convert(manifest.get("data"), cls | None)


class ModelData:
    """The private parts of a stored model. A model opens, and serves, without them.

    Args:
        model: the model's path or URL.
    """

    def __init__(self, model: PathLike, reference: DataReference) -> None:
        self.prefixes = reference.parts
        self._model = model
        self._place = f"{data_path(model)}/{reference.folder}"
        if not is_remote(model):  # the next update removes these files, and a mapping outlasts that
            with contextlib.suppress(MissingDataError):
                _ = self.groups

    @functools.cached_property
    def groups(self) -> Groups:
        """The parts' arrays. Those at a URL are downloaded at the first call."""
        try:
            if store.kind_of(self._place):
                return store.read(self._place, _read_folder)
        except (OSError, InputError) as error:
            message = f"This needs the data of {self._model}, which cannot be read"
            raise MissingDataError(f"{message}: {reason(error)}.") from error
        raise MissingDataError(
            f"This needs the data that {self._model} was trained on, and {self._place} is not "
            "there. Move or copy a model's .data folder along with it, or train again."
        )


def data_path(model: PathLike) -> str:
    """Where a model's data lies. That of a link lies beside the model itself."""
    return f"{canonical(model)}.data"


def check_data_path(model: PathLike) -> None:
    """Refuses a place for the model beside which no data can be stored."""
    path = data_path(model)
    if not is_remote(path) and Path(path).is_file():
        raise InputError(f"{path} is a file, and the model's data goes there. Name another --out.")


def make_data_folder(model: PathLike) -> None:
    """Makes `MODEL.data` for its owner alone. One that is there keeps its permissions."""
    check_data_path(model)
    path = data_path(model)
    if not is_remote(path):
        with explaining("write", path):
            Path(path).mkdir(mode=0o700, parents=True, exist_ok=True)


@contextlib.contextmanager
def storing(parts: Sequence[Part], model: PathLike) -> Iterator[DataReference | None]:
    """Stores private parts, for a block that replaces the model. The caller holds its lock.

    Yields:
        What the new model's manifest must say, if there are any parts.
    """
    try:
        yield _add(parts, model) if parts else None
    finally:
        remove_unused(model)


def remove_unused(model: PathLike) -> None:
    """Removes the data of the versions that `model` no longer is. The caller holds its lock."""
    path = data_path(model)
    try:
        unused = _older_folders(model)
        if unused and not is_remote(model):
            needed = unused & _left_behind_by_neighbours(Path(canonical(model)))
            # Shipped copies look like backups, and a nightly one must not keep a log for each.
            unused -= set(sorted(needed, key=lambda name: Path(path, name).stat().st_mtime)[-1:])
        for name in sorted(unused):
            store.remove_all(f"{path}/{name}")
    except OSError as error:  # the model may be saved, and must not seem to have failed
        logger.warning("%s. The next save removes the old data.", reason(error))
    if not is_remote(path):
        with contextlib.suppress(OSError):
            Path(path).rmdir()


def remove_older(model: PathLike) -> None:
    """The same, also for data that a neighbour needs. A failure is an error, not a warning."""
    for name in _older_folders(model):
        store.remove_all(f"{data_path(model)}/{name}")


def _older_folders(model: PathLike) -> set[str]:
    return set(filter(_OURS.fullmatch, store.names_in(data_path(model)))) - {_folder_of(model)}


def _add(parts: Sequence[Part], model: PathLike) -> DataReference:
    make_data_folder(model)
    reference = DataReference(uuid.uuid4().hex, tuple(part.prefix for part in parts))
    contents = {name: array for part in parts for name, array in part.by_full_name().items()}
    path, earlier = data_path(model), _folder_of(model)
    like = f"{path}/{earlier}" if earlier else None
    with store.publishing(f"{path}/{reference.folder}", "data", like) as folder:
        layout = write_files(folder, contents)
        store.write_manifest(folder, "data", FORMAT_VERSION, {"layout": layout})
    return reference


def _read_folder(folder: Path) -> Groups:
    return read_groups(folder, store.read_manifest(folder, "data", FORMAT_VERSION)["layout"])


def _folder_of(model: PathLike) -> str | None:
    reference = DataReference.of(store.manifest_of(model))
    return reference.folder if reference else None


def _left_behind_by_neighbours(model: Path) -> set[str]:
    """The folders that the models beside this one need, and do not have in their own `.data`.

    After `mv shop shop-old`, the only copy of the old events is still in `shop.data`.
    """
    needed = set()
    for neighbour in model.parent.iterdir():
        with contextlib.suppress(OSError):
            folder = _folder_of(neighbour)
            if folder and not Path(data_path(neighbour), folder).is_dir():
                needed.add(folder)
    return needed
