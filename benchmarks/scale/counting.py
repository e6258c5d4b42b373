"""Counts a corpus, and then ten times as much text, under a cap on memory.

    python -m benchmarks.scale.counting CORPUS [--times 10] [--memory 2G]

The larger text repeats the corpus. In each copy, every word but the 20 most frequent is exchanged
for another of about its frequency, so that new pairs keep coming.
"""

import argparse
import collections
import json
import tempfile
from pathlib import Path

import fsspec
import numpy as np

from benchmarks.processes import LAMBERT, measure
from trainer.cli.output import print_table


def write_copies(lines: list[list[str]], copies: int, path: Path) -> None:
    """Writes the corpus as it is, and then further copies with their words exchanged."""
    frequencies = collections.Counter(word for line in lines for word in line)
    words = np.array([word for word, _ in frequencies.most_common()], object)
    # Ranks 20 to 39, 40 to 79, and so on.
    bands = np.split(words, 20 * 2 ** np.arange(20))
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for copy in range(copies):
            shuffled = [bands[0], *map(random.permutation, bands[1:])] if copy else bands
            exchange = dict(zip(words, np.concatenate(shuffled), strict=True)).__getitem__
            file.writelines(" ".join(map(exchange, line)) + "\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--memory", default="2G")
    arguments = parser.parse_args()
    with fsspec.open(arguments.corpus, "rt", compression="infer") as file:
        lines = [line.split() for line in file]
    rows = []
    seconds = []
    for copies in (1, arguments.times):
        with tempfile.TemporaryDirectory() as folder:
            text, out = Path(folder, "text.txt"), Path(folder, "counts")
            write_copies(lines, copies, text)
            options = "--min-count", 20, "--memory", arguments.memory, "--out", out
            usage = measure(*LAMBERT, "count", text, *options)
            manifest = json.loads((out / "manifest.json").read_text())
        sizes = copies * sum(map(len, lines)), manifest["shape"][0], manifest["cells"]
        seconds.append(usage.seconds)
        rows.append([*sizes, usage.seconds, usage.seconds / seconds[0], usage.gigabytes])
    print_table(["tokens", "words", "filled cells", "seconds", "ratio", "peak GB"], rows)


if __name__ == "__main__":
    main()
