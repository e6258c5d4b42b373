"""Tells the ways in whether a feature is there, as its folder may have been deleted."""

from pathlib import Path

from trainer.errors import InputError


def has_feature(name: str) -> bool:
    """Whether the package `trainer.NAME` exists. It is not imported."""
    # A folder that holds only leftover bytecode does not count.
    return any((Path(__file__).parent / name).glob("*.py"))


def require_feature(name: str, needed_by: str) -> None:
    """Raises `InputError` if a feature is absent.

    Args:
        name: its package in `trainer`.
        needed_by: what the user asked for, such as a flag.
    """
    if not has_feature(name):
        raise InputError(f"{needed_by} needs trainer.{name}, which this installation lacks.")
