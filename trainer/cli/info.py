"""`lambert info`."""

import argparse
import time
from collections.abc import Iterator
from typing import Any

from trainer.cli import flags, output
from trainer.model.summary import describe


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="COUNTS|MODEL", help="the folder to describe")
    flags.add_shared(parser, "--json")


def run(arguments: argparse.Namespace) -> None:
    summary = describe(arguments.path)
    if arguments.json:
        output.print_json(summary)
        return
    if "shape" in summary:
        summary["shape"] = " x ".join(map(output.show, summary["shape"]))
    if now := summary.get("blend", {}).get("now"):
        summary["blend"]["now"] = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(now))
    if history := summary.pop("history", None):
        summary["epochs"] = max(map(len, history.values()))
        summary["last epoch"] = {name: values[-1] for name, values in history.items() if values}
    output.print_table(None, _rows(summary, indent=""))


def _rows(group: dict[str, Any], indent: str) -> Iterator[tuple[str, str]]:
    """Single values first, then each inner group under its name. What is unset is left out."""
    for name, value in sorted(group.items(), key=lambda item: isinstance(item[1], dict)):
        if isinstance(value, dict):
            if value:
                yield indent + name, ""
                yield from _rows(value, indent + "  ")
        elif isinstance(value, float):
            yield indent + name, f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
        elif value is not None:
            yield indent + name, output.show(value)
