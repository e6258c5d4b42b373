"""Whether senses tell merged words apart, and how they score on words in their sentences.

    python -m benchmarks.uses.senses CORPUS SCWS [--senses 2] [--out MODEL]

Random pairs of words are each merged into one. None of them is a word that SCWS rates, so one model
serves both tests. A sense stands for the half that most of its uses come from.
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
from benchmarks.uses import planting
from trainer.cli.output import print_table
from trainer.model import sphere
from trainer.usage.senses.queries import probabilities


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


def confusion(
    model: Any, lines: planting.Lines, pair: list[str], places: dict[str, Any]
) -> np.ndarray:
    """`[2, senses]`: how many uses of each half of a merged pair go to each sense.

    Each use is given with the ten words on either side.
    """
    rows = []
    for word in pair:
        texts = [" ".join(lines[line][max(at - 10, 0) : at + 11]) for line, at in places[word]]
        found = np.array([probabilities(model, pair[0], text) for text in texts])
        rows.append(np.bincount(found.argmax(axis=1), minlength=found.shape[1]))
    return np.array(rows)


def told_apart(
    model: Any, lines: planting.Lines, pairs: list[list[str]], places: dict[str, Any]
) -> list[list[Any]]:
    """Percentages, averaged over the merged pairs."""
    shares = []
    for pair in pairs:
        table = confusion(model, lines, pair, places)
        one_to_one = table[optimize.linear_sum_assignment(table, maximize=True)].sum()
        many_to_one = table.max(axis=0).sum()
        commoner_half = table.sum(axis=1).max()
        right = np.array([one_to_one, many_to_one, commoner_half]) / table.sum()
        was_split = table.shape[1] > 1
        shares.append([*right, was_split])
    names = (
        "right, one sense to a half",
        "right, any senses to a half",
        "the commoner half",
        "pairs that were split",
    )
    return [[name, 100 * mean] for name, mean in zip(names, np.mean(shares, axis=0), strict=True)]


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
        print_table(["merged pairs' uses", "%"], told_apart(model, lines, pairs, places))
        print()
        print_table(["SCWS", "pairs", "Spearman", "odd pairs", "even pairs"], rated(model, scws))


if __name__ == "__main__":
    main()
