"""Tells the ways in whether a feature is there, as its folder may have been deleted."""

import importlib.util

from trainer.errors import InputError


def has_feature(name: str) -> bool:
    """Whether the package `trainer.NAME` exists. It is not imported."""
    spec = importlib.util.find_spec(f"trainer.{name}")
    # A folder that holds only leftover bytecode is found too, but has no origin.
    return spec is not None and spec.origin is not None


def require_feature(name: str, needed_by: str) -> None:
    """Raises `InputError` if a feature is absent.

    Args:
        name: its package in `trainer`.
        needed_by: what the user asked for, such as a flag.
    """
    if not has_feature(name):
        raise InputError(f"{needed_by} needs trainer.{name}, which this installation lacks.")
