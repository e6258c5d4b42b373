"""Keeps `MODEL.counts` those of the model, wherever an update of text is killed.

No one step can replace both. So the new counts wait in `MODEL.data` while the model is trained and
saved, and the model records their digest. Whoever comes next can then tell whose counts are whose.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from trainer import store
from trainer.config import Config
from trainer.config.training import Provenance
from trainer.counting.counts import load_counts
from trainer.model import data
from trainer.store import PathLike

_WAITING = "counts"


def counts_path(model: PathLike) -> str:
    """Where an update leaves the counts of a model."""
    return os.fspath(model).rstrip("/") + ".counts"


def find_counts(model: PathLike) -> str | None:
    """The counts beside a model, if there are any. Nothing is written."""
    if _are_waiting(model):
        return _waiting_path(model)
    return counts_path(model) if store.kind_of(counts_path(model)) else None


@contextlib.contextmanager
def replacing_counts(model: PathLike) -> Iterator[None]:
    """A block that may call `new_counts`, and then save the model. The caller holds its lock."""
    _settle(model)
    try:
        yield
    finally:
        _settle(model)


@contextlib.contextmanager
def new_counts(model: PathLike) -> Iterator[Path]:
    """Yields a folder to fill. It becomes `MODEL.counts` if the model records `provenance`."""
    store.check_output(counts_path(model), "counts")
    data.make_data_folder(model)
    with store.publishing(_waiting_path(model), "counts") as folder:
        yield folder


def provenance(model: PathLike) -> Config:
    """What a model must record to be that of its `new_counts`."""
    return Config().replace(Provenance, counts_digest=_digest(_waiting_path(model)))


def _settle(model: PathLike) -> None:
    """Moves the waiting counts into place if they are the model's, and else removes them."""
    if _are_waiting(model):
        with store.publishing(counts_path(model), "counts", like=model) as folder:
            load_counts(_waiting_path(model)).copy_into(folder)
    beside = data.data_path(model)
    for name in store.names_in(beside):
        if name == _WAITING or name.startswith(f".{_WAITING}."):  # or what a killed writer left
            store.remove_all(f"{beside}/{name}")
    data.remove_unused(model)


def _are_waiting(model: PathLike) -> bool:
    """Whether the model has been replaced, and its counts not yet."""
    wanted = Config(store.manifest_of(model).get("options", {}))[Provenance].counts_digest
    if wanted is None or wanted == _digest(counts_path(model)):
        return False
    return wanted == _digest(_waiting_path(model))


def _waiting_path(model: PathLike) -> str:
    return f"{data.data_path(model)}/{_WAITING}"


def _digest(counts: PathLike) -> str:
    """The manifest holds a checksum of the cells, and the size of every file."""
    manifest = json.dumps(store.manifest_of(counts), sort_keys=True)
    return hashlib.sha256(manifest.encode()).hexdigest()[:16]
