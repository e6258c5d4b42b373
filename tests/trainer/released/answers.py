"""Turns what the package answers into JSON, and compares that with a recording.

A later release may add keys, columns and printed lines. It may not change or drop any.
"""

import contextlib
import csv
import dataclasses
import io
import json
import math
import re
import runpy
import shlex
import shutil
import sys
import tarfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from unittest import mock

import trainer

FOLDER = Path(__file__).parent

# Tolerances, both relative and absolute: for arithmetic on stored numbers, for what an optimizer
# finds, and for training, whose rounding differs between processors and builds up.
EXACT, OPTIMIZED, TRAINED = 1e-5, 1e-3, 2e-3

_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
_PRINTED = "printed lines"


@dataclasses.dataclass(frozen=True)
class Question:
    """`ask` runs in the unpacked samples, and may write under `out`, which starts empty.

    `narrow` takes from an answer, recorded or new, the part that must still hold.
    """

    ask: Callable[[], object]
    tolerance: float = EXACT
    narrow: Callable[[object], object] = lambda answer: answer

    def answer(self, samples):
        with contextlib.chdir(samples):
            Path("out").mkdir()
            try:
                return plain(self.ask())
            finally:
                shutil.rmtree("out")


@dataclasses.dataclass(frozen=True)
class Release:
    """The folder with the samples that a release made and the answers that it gave."""

    folder: Path

    @property
    def samples(self):
        return self.folder / "samples.tar.xz"

    @property
    def recording(self):
        return self.folder / "answers.json"

    def recorded_answers(self):
        return json.loads(self.recording.read_text("utf-8"))


RELEASE_0_1_0 = Release(FOLDER / "0.1.0")
RELEASE_488CE1E = Release(FOLDER / "release_488ce1e")


def unpack(folder, release=RELEASE_0_1_0):
    with tarfile.open(release.samples) as archive:
        archive.extractall(folder, filter="data")


def run(line):
    """Runs `lambert LINE` in this process. Returns its exit status and standard output."""
    output = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["lambert", *shlex.split(line)]),
        contextlib.redirect_stdout(output),
    ):
        try:
            runpy.run_module("trainer", run_name="__main__")
        except SystemExit as stop:
            return stop.code or 0, output.getvalue()
    return 0, output.getvalue()


def lambert(line):
    """The standard output of a command that must succeed."""
    status, output = run(line)
    assert status == 0, f"lambert {line} ended with status {status}"
    return output


def command(line):
    """What a command prints, read in the form that it has."""
    output = lambert(line)
    if "--json" in line:
        return json.loads(output)
    return records(output) if line.startswith(("recommend", "predict")) else printed(output)


class Questions(dict):
    """Questions by name, with two ways to add them."""

    def question(self, *cases, tolerance=EXACT):
        """A decorator that asks a function once, or once for each case."""

        def add(ask):
            for arguments in [(case,) for case in cases] or [()]:
                name = " ".join([ask.__name__, *arguments])
                self[name] = Question(partial(ask, *arguments), tolerance)
            return ask

        return add

    def narrow(self, name, narrow):
        """Compares only a part of one question's answer, as the rest has changed on purpose."""
        self[name] = dataclasses.replace(self[name], narrow=narrow)

    def commands(self, *lines, read=command, tolerance=EXACT):
        """Asks `read(line)` for each command line."""
        for line in lines:
            self[f"lambert {line}"] = Question(partial(read, line), tolerance)


def info(path):
    described = command(f"info {path} --json")
    described["libraries"] = dict.fromkeys(described["libraries"], True)
    return described


def refusal(call):
    """Which of the errors that a caller can catch this raises."""
    try:
        call()
    except (trainer.InputError, trainer.TrainingError) as error:
        kinds = trainer.InputError, trainer.TrainingError, ValueError, KeyError, RuntimeError
        return {kind.__name__: True for kind in kinds if isinstance(error, kind)}
    raise AssertionError("Nothing was refused.")


def number(text):
    return float(text.replace(",", "")) if _NUMBER.fullmatch(text) else text


def records(text):
    """A CSV file's lines by heading, and each heading's place."""
    reader = csv.DictReader(io.StringIO(text))
    keys = "row", "column"
    lines = [{k: x if k in keys else number(x) for k, x in line.items()} for line in reader]
    return {"places": places(reader.fieldnames), "lines": lines}


def places(names):
    return {name: place for place, name in enumerate(names)}


def printed(text):
    """The words of each line of a table. Of a line of prose, only the numbers."""
    lines = (
        re.findall(r"[^\s\[\]]*[^\s\[\],]", line) if "  " in line else _NUMBER.findall(line)
        for line in text.splitlines()
    )
    return {_PRINTED: [line for line in lines if line]}


def plain(value):
    """The value in JSON's types. Numbers keep eight digits, and NaN and infinity become text."""
    if hasattr(value, "numpy"):
        value = value.numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.8g}") if math.isfinite(value) else str(value)
    return value.decode() if isinstance(value, bytes) else value


def differences(recorded, found, tolerance, where="answer"):
    """Yields a line for each place where `found` changes or lacks something that was recorded."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, item in recorded.items():
            if key not in found:
                yield f"{where} lacks {key!r}"
            elif key == _PRINTED:
                yield from _missing_lines(item, found[key], tolerance)
            else:
                yield from differences(item, found[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(recorded, list) and isinstance(found, list):
        if len(recorded) != len(found):
            yield f"{where} had {len(recorded)} items, and has {len(found)}"
            return
        for place, pair in enumerate(zip(recorded, found, strict=True)):
            yield from differences(*pair, tolerance, f"{where}[{place}]")
    elif not _same(recorded, found, tolerance):
        yield f"{where} was {recorded!r}, and is {found!r}"


def _same(recorded, found, tolerance):
    if not {type(recorded), type(found)} <= {int, float}:
        return type(recorded) is type(found) and recorded == found
    if type(recorded) is int:
        return recorded == found
    return math.isclose(recorded, found, rel_tol=tolerance, abs_tol=tolerance)


def _missing_lines(recorded, found, tolerance):
    """Each recorded line must come in its order, with its words in theirs."""

    def same_word(old, new):
        decimals = len(old.partition(".")[2])
        old, new = number(old), number(new)
        if not (decimals and isinstance(old, float) and isinstance(new, float)):
            return old == new
        return _same(old, new, tolerance) or abs(old - new) < 1.5 * 10.0**-decimals

    def holds(line, words):
        rest = iter(line)
        return all(any(same_word(word, other) for other in rest) for word in words)

    rest = iter(found)
    for words in recorded:
        if not any(holds(line, words) for line in rest):
            yield f"no line {' '.join(words)!r} in its place among {found}"
            return
