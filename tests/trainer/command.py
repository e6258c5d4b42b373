"""Runs the `lambert` command in this process, by its public entry, `python -m trainer`.

```python
lambert("similar", path, "king", "--json").json()
assert "Did you mean" in refusal("similar", path, "kign")
assert run("fit", table, "--column", "size").status == 1
```
"""

import contextlib
import csv
import dataclasses
import importlib
import io
import json
import pkgutil
import runpy
import sys
import tomllib
from pathlib import Path
from unittest import mock

_PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))

main = pkgutil.resolve_name(_PROJECT["project"]["scripts"]["lambert"])
"""The installed script's entry. It takes a list of words, prints as it goes, and gives a status."""


@dataclasses.dataclass(frozen=True)
class Result:
    """A command's exit status, standard output and standard error."""

    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def csv(self):
        """The fields of each line, the header's too."""
        return list(csv.reader(io.StringIO(self.out, newline="")))


def run(*words):
    """Runs `lambert WORDS`, whatever its status. A word may be a path or a number."""
    arguments = [str(word) for word in words]
    if arguments[:1] in (["count"], ["train"], ["update"]):
        # Until TensorFlow is imported, these take the process for their own, and tune it for good.
        importlib.import_module("tensorflow")
    out, err = io.StringIO(), io.StringIO()
    status = 0
    with (
        mock.patch.object(sys, "argv", ["lambert", *arguments]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            runpy.run_module("trainer", run_name="__main__")
        except SystemExit as stop:
            status = stop.code or 0
    return Result(status, out.getvalue(), err.getvalue())


def lambert(*words):
    """Runs a command that must succeed."""
    result = run(*words)
    assert result.status == 0, result.err
    return result


def refusal(*words):
    """Runs a command that must fail with one line of error and no output. Returns that line."""
    result = run(*words)
    assert (result.status, result.out) == (1, ""), result
    assert result.err.count("\n") == 1, result.err
    return result.err.rstrip("\n")
