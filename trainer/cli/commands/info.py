"""`lambert info`."""

import argparse
import time
from collections.abc import Iterator
from typing import Any

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.model.summary import describe


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument("path", metavar="COUNTS|MODEL", help="the folder to describe")
    flags.add_shared(parser, "--json")


def run(arguments: argparse.Namespace) -> None:
    """Prints what the folder holds."""
    summary = describe(arguments.path)
    if arguments.json:
        output.print_json(summary)
    else:
        output.print_table(None, _rows(_readable(summary), indent=""))


def _readable(summary: dict[str, Any]) -> dict[str, Any]:
    """With the shape and the time written out, and only the last epoch of the history."""
    summary = dict(summary)
    if "shape" in summary:
        summary["shape"] = " x ".join(map(output.show, summary["shape"]))
    blend = summary.get("blend", {})
    if blend.get("now"):
        last_event = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(blend["now"]))
        summary["blend"] = blend | {"now": last_event}
    history = summary.pop("history", None)
    if history:
        summary["epochs"] = max(len(values) for values in history.values())
        summary["last epoch"] = {name: values[-1] for name, values in history.items() if values}
    return summary


def _rows(group: dict[str, Any], indent: str) -> Iterator[tuple[str, str]]:
    """Single values first, then each inner group under its name. What is unset is left out."""
    for name, value in group.items():
        if value is not None and not isinstance(value, dict):
            yield indent + name, _show(value)
    for name, value in group.items():
        if isinstance(value, dict) and value:
            yield indent + name, ""
            yield from _rows(value, indent + "  ")


def _show(value: Any) -> str:
    if not isinstance(value, float):
        return output.show(value)
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
