import contextlib
import importlib
import io
import itertools
import re
import sys
import time

import pytest

from benchmarks import processes, quality
from benchmarks.processes import LAMBERT, Usage
from tests.trainer.command import main


class Printed(str):
    @property
    def tables(self):
        return [Printed(table) for table in self.split("\n\n")]

    def row(self, name):
        """The numbers after `name` on the first line that starts with it. Spaces are free."""
        words = r"\s+".join(map(re.escape, name.split()))
        line = re.search(rf"^\s*{words}\s(.*)", self, re.MULTILINE)
        assert line, f"No line starts with {name!r} in:\n{self}"
        numbers = re.findall(r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?|\bnan\b", line[1])
        return [float(number.replace(",", "")) for number in numbers]


class TimedLines(io.StringIO):
    def __init__(self):
        super().__init__()
        self.started, self.ends = time.perf_counter(), []

    def write(self, text):
        self.ends += [time.perf_counter() - self.started] * text.count("\n")
        return super().write(text)


def measure_here(*command, **environment):
    """Runs a plain `lambert train` in this process, which has imported TensorFlow already.

    Its memory is not measured. Any other command gets a process of its own.
    """
    words = list(map(str, command))
    if environment or words[: len(LAMBERT) + 1] != [*LAMBERT, "train"]:
        return processes.measure(*command, **environment)
    log = TimedLines()
    with contextlib.redirect_stderr(log):
        assert main(words[len(LAMBERT) :]) == 0, log.getvalue()
    lines = list(zip(log.ends, log.getvalue().splitlines(), strict=True))
    return Usage(time.perf_counter() - log.started, 0.0, lines)


@pytest.fixture
def smoke(monkeypatch, capsys):
    """Runs `python -m benchmarks.NAME ARGUMENTS` in this process, and gives what it prints."""

    def run(name, *arguments, status=0):
        module = importlib.import_module(f"benchmarks.{name}")
        for user in [
            own for key, own in list(sys.modules.items()) if key.startswith("benchmarks.")
        ]:
            if user is not processes and getattr(user, "measure", None) is processes.measure:
                monkeypatch.setattr(user, "measure", measure_here)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        assert (module.main() or 0) == status
        return Printed(capsys.readouterr().out)

    return run


@pytest.fixture(scope="session")
def sets(topics, tmp_path_factory):
    """Every set that a benchmark names, on the corpus's topics.

    A fifth of the pairs share a topic, so the best rank correlation is 0.71. An analogy's answer
    is one of its third word's five fellows, so the best accuracy is 0.2.
    """
    folder = tmp_path_factory.mktemp("sets")
    topic_of = {word: topic for topic, words in topics.items() for word in words}
    pairs = itertools.combinations(topic_of, 2)
    ratings = [f"{a}\t{b}\t{9 if topic_of[a] == topic_of[b] else 1}\n" for a, b in pairs]
    questions = [
        f"{one[0]} {one[1]} {c} {d}\n"
        for one, other in itertools.permutations(topics.values(), 2)
        for c, d in itertools.permutations(other, 2)
    ]
    for name in (*quality.SIMILARITY, "EN-WS-353-ALL"):
        (folder / f"{name}.txt").write_text("".join(ratings))
    for name in quality.ANALOGIES:
        (folder / f"{name}.txt").write_text("".join(questions))
    return folder
