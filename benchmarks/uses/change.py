"""How well `change` finds and ranks changes, beside aligned skip-gram.

    python -m benchmarks.uses.change [--corpus FILE] [--sets FOLDER]

In the corpus, lines are assigned to two periods at random, and some words' uses in the second are
replaced by another word's. FOLDER has one folder for each language, with `early.txt.xz`,
`late.txt.xz` and `graded.txt`.
"""

import argparse
import itertools
import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg, stats

import trainer
from benchmarks.uses import planting
from trainer.cli.output import print_table
from trainer.model import sphere

# The shares of a word's uses in the second period that are another word's.
SHARES = (0.0, 0.1, 0.25, 0.5)


def ours(files: list[Path], words: list[str], **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The words' changes and p-values."""
    with tempfile.TemporaryDirectory() as folder:
        model = trainer.train(
            files, folder, periods="files", tokenizer="whitespace", input="text", **options
        )
        found = {change.word: change for change in model.change(all=True)}
    changes = [found[word].change if word in found else None for word in words]
    p_values = [found[word].p_value if word in found else None for word in words]
    return np.array(changes, float), np.array(p_values, float)


def skip_gram(
    periods: list[planting.Lines], words: list[str], dim: int, min_count: int, epochs: int
) -> np.ndarray:
    """Cosine distances after centring and a Procrustes rotation (Schlechtweg et al. 2019)."""
    from gensim.models import Word2Vec

    settings = {"vector_size": dim, "window": 10, "min_count": min_count, "epochs": epochs, "sg": 1}
    early, late = (Word2Vec(lines, sample=1e-4, workers=2, **settings).wv for lines in periods)
    shared = [key for key in early.index_to_key if key in late]
    before = _centred_units(early[shared])
    after = _centred_units(late[shared])
    rotation, _ = linalg.orthogonal_procrustes(before, after)
    distances = dict(zip(shared, 1 - np.vecdot(before @ rotation, after), strict=True))
    return np.array([distances.get(word, np.nan) for word in words])


def _centred_units(vectors: np.ndarray) -> np.ndarray:
    units = sphere.unit(vectors)
    return sphere.unit(units - units.mean(axis=0))


def agreement(name: str, truth: np.ndarray, changes: dict[str, np.ndarray]) -> list[list[Any]]:
    """Spearman's correlations, and their difference, with 95% intervals by bootstrap over words.

    A word that a method lacks gets its median.
    """
    draws = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
    draws[0] = np.arange(len(truth))  # the estimate itself
    true_ranks = stats.rankdata(truth[draws], axis=1)
    correlations = {}
    for method, scores in changes.items():
        filled = np.where(np.isnan(scores), np.nanmedian(scores), scores)
        ranks = stats.rankdata(filled[draws], axis=1)
        correlations[method] = stats.pearsonr(true_ranks, ranks, axis=1).statistic
    first, second = correlations.values()
    correlations["difference"] = first - second
    return [
        [f"{name}, {method}", values[0], *np.nanquantile(values, [0.025, 0.975])]
        for method, values in correlations.items()
    ]


def plant(
    lines: planting.Lines, count: int, uses: list[int]
) -> tuple[list[planting.Lines], list[str], np.ndarray]:
    """Two periods, `count` words for each of `SHARES`, and each word's share.

    A word's number of uses stays as it is: those that it gives up become a word of their own.
    """
    random = np.random.default_rng(0)
    is_late = random.random(len(lines)) < 0.5
    early = list(itertools.compress(lines, ~is_late))
    late = list(itertools.compress(lines, is_late))
    shares = np.repeat(SHARES, count)
    drawn = planting.draw_words(lines, 2 * len(shares), uses, seed=0)
    words = drawn[: len(shares)]
    places = planting.find_places(late, drawn)

    # The most frequent words get the most frequent donors, which then have enough uses to give.
    needs = np.round(shares * [len(places[word]) for word in words]).astype(int)
    donors = np.array(sorted(drawn[len(shares) :], key=lambda word: len(places[word])))
    ranks = np.argsort(np.argsort(needs))
    for word, need, donor in zip(words, needs, donors[ranks], strict=True):
        for old, new in ((word, "_removed"), (donor, word)):
            for line, position in random.permutation(places[old])[:need]:
                late[line][position] = new
    return [early, late], words, shares


def rank_graded(folder: Path, dim: int) -> list[list[Any]]:
    """The `agreement` with one language's graded words."""
    files = [folder / "early.txt.xz", folder / "late.txt.xz"]
    graded = planting.read_lines(str(folder / "graded.txt"))
    words = [word for word, _ in graded]
    truth = np.array([grade for _, grade in graded], float)
    changes, _ = ours(files, words, dim=dim)
    periods = [planting.read_lines(str(file)) for file in files]
    # So little text needs many passes.
    theirs = skip_gram(periods, words, dim, min_count=3, epochs=30)
    return agreement(folder.name, truth, {"change": changes, "skip-gram": theirs})


def rank_planted(arguments: argparse.Namespace) -> list[list[Any]]:
    """Prints the test's power on planted changes, and returns the `agreement` with them."""
    lines = planting.read_lines(arguments.corpus, arguments.lines)
    periods, words, shares = plant(lines, arguments.words, arguments.uses)
    with tempfile.TemporaryDirectory() as folder:
        files = [
            planting.write_lines(period, Path(folder, f"{index}.txt"))
            for index, period in enumerate(periods)
        ]
        changes, p_values = ours(files, words, dim=arguments.dim, min_count=arguments.min_count)

    power = []
    for share in SHARES:
        found = [int((p_values[shares == share] < level).sum()) for level in (0.05, 0.001)]
        power.append([f"{share:.0%}", *found])
    print_table(["replaced", f"of {arguments.words} words, p < 0.05", "p < 0.001"], power)
    print(flush=True)
    if not arguments.epochs:
        return []
    theirs = skip_gram(periods, words, arguments.dim, arguments.min_count // 2, arguments.epochs)
    return agreement("planted", shares, {"change": changes, "skip-gram": theirs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus")
    parser.add_argument("--sets", type=Path, metavar="FOLDER")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--min-count", type=int, default=20, help="in the corpus")
    parser.add_argument("--words", type=int, default=100, help="for each share")
    parser.add_argument("--uses", type=int, nargs=2, default=[200, 2000], help="of such a word")
    parser.add_argument("--lines", type=int, help="take only the corpus's first")
    parser.add_argument(
        "--epochs", type=int, default=5, help="skip-gram's in the corpus; 0 leaves it out"
    )
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = []
    if arguments.sets:
        for folder in sorted(arguments.sets.iterdir()):
            rows += rank_graded(folder, arguments.dim)
    if arguments.corpus:
        rows += rank_planted(arguments)
    print_table(["ranking", "Spearman", "from", "to"], rows)


if __name__ == "__main__":
    main()
