"""Describes a model, a fit, stored counts or a checkpoint."""

import sys
from pathlib import Path
from typing import Any

from trainer import store
from trainer.config import Config
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.format import open_model
from trainer.store.path_options import with_file_names

# The entries of a manifest that a description leaves out.
_INTERNAL_ENTRIES = (
    *("format", "files", "crc32", "layout", "data"),
    *("checksum", "curves", "coverage", "predictors"),
)


def describe(path: store.PathLike) -> dict[str, Any]:
    """What a folder `holds`, its `shape`, its size in `bytes`, and the rest of its manifest."""
    return store.read(path, lambda folder: _describe(folder, path))


def outline(model: Factorization) -> dict[str, Any]:
    """The sizes that a model's specification does not give: `shape`, `dim`, a table's `cells`."""
    sizes: dict[str, Any] = {"shape": list(model.shape), "dim": model.dim}
    if model.seen is not None:
        _, seen_columns = model.seen
        sizes["cells"] = len(seen_columns)
    return sizes


def stored_metrics(model: Factorization, name: store.PathLike) -> dict[str, Any]:
    """The held-out metrics that training stored.

    Args:
        name: what the error calls the model if it has none.
    """
    if not model.specification.holdout:
        raise InputError(
            f"{name} has no held-out metrics. Name a test table, or train with --holdout 0.2."
        )
    return dict(model.specification.holdout)


def _describe(folder: Path, path: store.PathLike) -> dict[str, Any]:
    """`folder` is the local copy of `path`, which messages name."""
    holds = _contents_of(folder, path)
    # Counts of any version can be described, as only their manifest is read.
    manifest = store.read_manifest(folder, holds, sys.maxsize)
    summary: dict[str, Any] = {"holds": holds}
    if holds == "model":
        summary |= outline(open_model(folder))
    summary |= {name: value for name, value in manifest.items() if name not in _INTERNAL_ENTRIES}
    if "options" in manifest:
        summary["options"] = with_file_names(Config(manifest["options"])).to_dict()
    summary["bytes"] = sum(manifest["files"].values())
    return summary


def _contents_of(folder: Path, path: store.PathLike) -> str:
    kind = store.kind_of(folder)
    if kind:
        return kind
    if (folder / "saved_model.pb").exists():
        return "model"
    fault = "is neither counts nor a model" if folder.exists() else "does not exist"
    raise InputError(f"{path} {fault}. Give a folder that `lambert count`, `train` or `fit` wrote.")
