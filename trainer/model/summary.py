"""Describes a model, stored counts or a checkpoint."""

import sys
from pathlib import Path
from typing import Any

from trainer import store
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.format import open_model

_INTERNAL = ("format", "files", "layout", "checksum", "curves", "coverage")


def describe(path: store.PathLike) -> dict[str, Any]:
    """What a folder `holds`, its `shape`, its size in `bytes`, and the rest of its manifest."""
    return store.read(path, lambda folder: _describe(folder, path))


def _describe(folder: Path, path: store.PathLike) -> dict[str, Any]:
    holds = store.kind_of(folder) or ("model" if (folder / "saved_model.pb").exists() else None)
    if holds is None:
        fault = "is neither counts nor a model" if folder.exists() else "does not exist"
        raise InputError(f"{path} {fault}. Give a folder that `lambert count` or `train` wrote.")
    # Counts of any version can be described, as only their manifest is read.
    manifest = store.read_manifest(folder, holds, sys.maxsize)
    summary = {"holds": holds, **(outline(open_model(folder)) if holds == "model" else {})}
    summary |= {name: value for name, value in manifest.items() if name not in _INTERNAL}
    return summary | {"bytes": sum(manifest["files"].values())}


def stored_metrics(model: Factorization, name: store.PathLike) -> dict[str, Any]:
    """The held-out figures that training stored."""
    if not model.specification.holdout:
        raise InputError(
            f"{name} has no held-out metrics. Name a test table, or train with --holdout 0.2."
        )
    return dict(model.specification.holdout)


def outline(model: Factorization) -> dict[str, Any]:
    """The sizes that a model's specification does not give."""
    sizes: dict[str, Any] = {"shape": list(model.shape), "dim": model.dim}
    return sizes if model.seen is None else sizes | {"cells": len(model.seen[1])}
