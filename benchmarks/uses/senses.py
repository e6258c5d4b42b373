"""Whether senses tell merged words apart, and how they score on words in their sentences.

    python -m benchmarks.uses.senses CORPUS SCWS [--senses 2] [--out MODEL]

Random pairs of words are each merged into one. None of them is a word that SCWS rates, so one model
serves both tests. A sense stands for the half that most of its uses come from.
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
from scipy import optimize, stats

import trainer
from benchmarks.uses import planting
from trainer.cli.output import print_table
from trainer.model import sphere
from trainer.usage.senses.queries import probabilities


def read_scws(path: str) -> list[tuple[list[str], list[str], float]]:
    """Each pair's words, its passages, and its mean rating."""
    with fsspec.open(path, "rt", compression="infer", encoding="utf-8") as file:
        rows = [line.split("\t") for line in file]
    return [
        ([x[1].lower(), x[3].lower()], [re.sub("</?b>", "", own) for own in x[5:7]], float(x[7]))
        for x in rows
    ]


def told_apart(
    model: Any, lines: planting.Lines, pairs: list[list[str]], places: dict[str, Any]
) -> list[list[Any]]:
    """Each use is given with the ten words on either side."""
    rows = []
    for pair in pairs:
        texts = [
            " ".join(lines[n][max(at - 10, 0) : at + 11]) for word in pair for n, at in places[word]
        ]
        chances = np.array([probabilities(model, pair[0], text) for text in texts])
        halves = np.repeat([0, 1], [len(places[word]) for word in pair])
        table = np.array(
            [
                np.bincount(chances.argmax(1)[halves == half], minlength=chances.shape[1])
                for half in (0, 1)
            ]
        )
        matched = table[optimize.linear_sum_assignment(table, maximize=True)].sum()
        rows.append(np.array([matched, table.max(0).sum(), table.sum(1).max()]) / len(texts))
        rows[-1] = [*rows[-1], chances.shape[1] > 1]
    names = (
        "right, one sense to a half",
        "right, any senses to a half",
        "the commoner half",
        "pairs that were split",
    )
    return [[name, 100 * x] for name, x in zip(names, np.mean(rows, axis=0), strict=True)]


def rated(model: Any, pairs: list[Any]) -> list[list[Any]]:
    """Spearman's correlation on the pairs whose words are known, and on each half of those."""
    known = [pair for pair in pairs if all(word in model for word in pair[0])]
    words, texts = ([own for pair in known for own in pair[part]] for part in (0, 1))
    ratings, rows = np.array([pair[2] for pair in known]), []
    for name, vectors in (
        ("one vector", model[words]),
        ("sense_vectors", model.sense_vectors(words, texts)),
    ):
        cosines = np.vecdot(*sphere.unit(vectors).reshape(-1, 2, model.dim).swapaxes(0, 1)).round(6)
        parts = slice(None), slice(0, None, 2), slice(1, None, 2)
        rows.append(
            [name, len(known), *(stats.spearmanr(cosines[x], ratings[x]).statistic for x in parts)]
        )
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
    lines, scws = planting.read_lines(arguments.corpus), read_scws(arguments.scws)
    targets = {word for pair in scws for word in pair[0]}
    words = planting.draw_words(lines, 2 * arguments.pairs, arguments.uses, arguments.seed, targets)
    pairs, places = np.reshape(words, (-1, 2)).tolist(), planting.find_places(lines, words)
    for kept, merged in pairs:
        for line, at in places[merged]:
            lines[line][at] = kept
    options = {name: getattr(arguments, name) for name in ("senses", "dim", "min_count")}
    with tempfile.TemporaryDirectory() as folder:
        text = planting.write_lines(lines, Path(folder, "text.txt"))
        model = trainer.train(text, arguments.out or Path(folder, "model"), **options)
        print_table(["merged pairs' uses", "%"], told_apart(model, lines, pairs, places))
        print()
        print_table(["SCWS", "pairs", "Spearman", "odd pairs", "even pairs"], rated(model, scws))


if __name__ == "__main__":
    main()
