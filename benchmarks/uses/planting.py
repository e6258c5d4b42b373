"""Draws words at random, and gives the uses of some to others."""

import collections
import itertools
import sys
from collections.abc import Collection
from pathlib import Path

import fsspec
import numpy as np

Lines = list[list[str]]


def read_lines(path: str, most: int | None = None) -> Lines:
    """The words of each line, or of the first `most` lines."""
    with fsspec.open(path, "rt", compression="infer", encoding="utf-8") as file:
        return [list(map(sys.intern, line.split())) for line in itertools.islice(file, most)]


def write_lines(lines: Lines, path: Path) -> Path:
    """Writes the lines as plain text, and returns the path."""
    path.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    return path


def draw_words(
    lines: Lines, count: int, uses: Collection[int], seed: int, but: Collection[str] = ()
) -> list[str]:
    """`count` distinct words whose frequencies lie between the two `uses`, and not in `but`."""
    counts = collections.Counter(itertools.chain.from_iterable(lines))
    fitting = [
        word for word, n in counts.items() if min(uses) <= n <= max(uses) and word not in but
    ]
    return np.random.default_rng(seed).choice(sorted(fitting), count, replace=False).tolist()


def find_places(lines: Lines, words: Collection[str]) -> dict[str, list[tuple[int, int]]]:
    """Each word's lines, and its places in them."""
    places: dict[str, list[tuple[int, int]]] = {word: [] for word in words}
    for number, line in enumerate(lines):
        if places.keys().isdisjoint(line):
            continue
        for position, word in enumerate(line):
            if word in places:
                places[word].append((number, position))
    return places
