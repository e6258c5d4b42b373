"""Whether senses tell merged words apart, and how they score on words in their sentences.

    python -m benchmarks.uses.senses CORPUS SCWS [--senses 2] [--out MODEL]

Random pairs of words are each merged into one. None of them is a word that SCWS rates, so one model
serves both tests. Each half of a pair is matched with one sense. The model's calibration knows
nothing of these pairs.
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import numpy as np
from scipy import optimize, stats

import trainer
from benchmarks.uses import answers, planting
from trainer.cli.output import print_table
from trainer.model import sphere

USES_PER_PAIR = 50


class RatedPair(NamedTuple):
    """Two words, the passage of each, and the mean rating of their similarity there."""

    words: list[str]
    passages: list[str]
    rating: float


def read_scws(path: str) -> list[RatedPair]:
    """The pairs of Stanford's Contextual Word Similarities."""
    pairs = []
    with fsspec.open(path, "rt", compression="infer", encoding="utf-8") as file:
        for line in file:
            fields = line.split("\t")
            words = [fields[1].lower(), fields[3].lower()]
            passages = [re.sub("</?b>", "", passage) for passage in fields[5:7]]
            pairs.append(RatedPair(words, passages, float(fields[7])))
    return pairs


def cut(line: list[str], place: int, length: int, random: np.random.Generator) -> str:
    """So many words of a line, with that at `place` anywhere among them."""
    start = np.clip(place - random.integers(length), 0, max(len(line) - length, 0))
    return " ".join(line[start : start + length])


def told_apart(
    model: Any, lines: planting.Lines, pairs: list[list[str]], places: dict[str, Any]
) -> list[list[Any]]:
    """A row of percentages for each way to cut the lines, and each method."""
    random = np.random.default_rng(0)
    marks: dict[str, list[answers.Answers]] = {}
    for pair in pairs:
        uses = np.array([(half, *place) for half in (0, 1) for place in places[pair[half]]])
        uses = random.permutation(uses)[:USES_PER_PAIR]
        halves = uses[:, 0]
        texts = {
            "21 words": [" ".join(lines[line][max(at - 10, 0) : at + 11]) for _, line, at in uses],
            "whole lines": [" ".join(lines[line]) for _, line, _ in uses],
            "8 words": [cut(lines[line], at, 8, random) for _, line, at in uses],
        }
        meanings = halves_of_senses(model, pair[0], texts["21 words"], halves)
        for length, own in texts.items():
            for name, method in answers.METHODS.items():
                found = np.array([method(model, pair[0], text) for text in own])
                marked = answers.marked(found, meanings, halves)
                marks.setdefault(f"{length}, {name}", []).append(marked)
    return [[name, *answers.percentages(of_pairs)] for name, of_pairs in marks.items()]


def halves_of_senses(model: Any, word: str, texts: list[str], halves: np.ndarray) -> np.ndarray:
    """The half that each sense stands for, or -1, by the matching that fits these uses best."""
    found = np.array([answers.mixture_alone(model, word, text) for text in texts])
    table = np.zeros((found.shape[1], 2))
    np.add.at(table, (found.argmax(axis=1), halves), 1)
    senses, matched = optimize.linear_sum_assignment(table, maximize=True)
    meanings = np.full(len(table), -1)
    meanings[senses] = matched
    return meanings


def rated(model: Any, pairs: list[RatedPair]) -> list[list[Any]]:
    """Spearman's correlation on the pairs whose words are known, and on each half of those."""
    known = [pair for pair in pairs if all(word in model for word in pair.words)]
    words = [word for pair in known for word in pair.words]
    passages = [passage for pair in known for passage in pair.passages]
    ratings = np.array([pair.rating for pair in known])
    methods = {"one vector": model[words], "sense_vectors": model.sense_vectors(words, passages)}
    parts = slice(None), slice(0, None, 2), slice(1, None, 2)
    rows = []
    for name, vectors in methods.items():
        units = sphere.unit(vectors)
        cosines = np.vecdot(units[0::2], units[1::2]).round(6)
        correlations = [stats.spearmanr(cosines[part], ratings[part]).statistic for part in parts]
        rows.append([name, len(known), *correlations])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("scws")
    parser.add_argument("--senses", type=int, default=2)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--uses", type=int, nargs=2, default=[200, 2000], help="of a merged word")
    parser.add_argument("--seed", type=int, default=0, help="draws the pairs")
    parser.add_argument("--out", metavar="MODEL", help="keep the model")
    arguments = parser.parse_args()
    lines = planting.read_lines(arguments.corpus)
    scws = read_scws(arguments.scws)
    targets = {word for pair in scws for word in pair.words}
    words = planting.draw_words(lines, 2 * arguments.pairs, arguments.uses, arguments.seed, targets)
    pairs = np.reshape(words, (-1, 2)).tolist()
    places = planting.find_places(lines, words)
    for kept, merged in pairs:
        for line, at in places[merged]:
            lines[line][at] = kept
    options = {"senses": arguments.senses, "dim": arguments.dim, "min_count": arguments.min_count}
    with tempfile.TemporaryDirectory() as folder:
        text = planting.write_lines(lines, Path(folder, "text.txt"))
        model = trainer.train(text, arguments.out or Path(folder, "model"), **options)
        print_table(["% of uses", *answers.COLUMNS], told_apart(model, lines, pairs, places))
        split = sum(len(model.senses(kept)) > 1 for kept, _ in pairs)
        print(f"{split} of {len(pairs)} pairs were split.")
        print()
        print_table(["SCWS", "pairs", "Spearman", "odd pairs", "even pairs"], rated(model, scws))


if __name__ == "__main__":
    main()
