"""How well `change` finds and ranks changes, beside aligned skip-gram.

    python -m benchmarks.uses.change [--corpus FILE] [--sets FOLDER]

In the corpus, lines are dealt to two periods at random, and some words' uses in the second are
replaced by another word's. FOLDER has one folder for each language, with `early.txt.xz`,
`late.txt.xz` and `graded.txt`.
"""

import argparse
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

# Those of a word's uses in the second period that are another word's.
SHARES = (0.0, 0.1, 0.25, 0.5)


def ours(files: list[Path], words: list[str], **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The words' changes and p-values."""
    with tempfile.TemporaryDirectory() as folder:
        model = trainer.train(
            files, folder, periods="files", tokenizer="whitespace", input="text", **options
        )
        found = {own.word: (own.change, own.p_value) for own in model.change(all=True)}
    return tuple(np.array([found.get(word, (np.nan, None)) for word in words], float).T)


def skip_gram(
    periods: list[planting.Lines], words: list[str], dim: int, min_count: int, epochs: int
) -> np.ndarray:
    """Cosine distances after centring and a Procrustes rotation (Schlechtweg et al. 2019)."""
    from gensim.models import Word2Vec

    settings = {"vector_size": dim, "window": 10, "min_count": min_count, "epochs": epochs, "sg": 1}
    models = [Word2Vec(own, sample=1e-4, workers=2, **settings).wv for own in periods]
    shared = [key for key in models[0].index_to_key if key in models[1]]
    one, other = (sphere.unit((x := sphere.unit(own[shared])) - x.mean(axis=0)) for own in models)
    distances = 1 - np.vecdot(one @ linalg.orthogonal_procrustes(one, other)[0], other)
    found = dict(zip(shared, distances, strict=True))
    return np.array([found.get(word, np.nan) for word in words])


def agreement(name: str, truth: np.ndarray, changes: dict[str, np.ndarray]) -> list[list[Any]]:
    """Spearman's correlations, and their difference, with 95% intervals by bootstrap over words.

    A word that a method lacks gets its median.
    """
    draws = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
    draws[0], found = np.arange(len(truth)), {}
    for method, own in changes.items():
        own = np.where(np.isnan(own), np.nanmedian(own), own)
        found[method] = stats.pearsonr(
            *(stats.rankdata(x[draws], axis=1) for x in (truth, own)), axis=1
        )[0]
    found["difference"] = np.subtract(*found.values())
    return [
        [f"{name}, {method}", x[0], *np.nanquantile(x, [0.025, 0.975])]
        for method, x in found.items()
    ]


def plant(
    lines: planting.Lines, count: int, uses: list[int]
) -> tuple[list[planting.Lines], list[str], np.ndarray]:
    """Two periods, `count` words for each of `SHARES`, and each word's share.

    A word's number of uses stays as it is: those that it gives up become a word of their own.
    """
    random = np.random.default_rng(0)
    is_late = random.random(len(lines)) < 0.5
    periods = [
        [line for line, own in zip(lines, is_late, strict=True) if own == late] for late in (0, 1)
    ]
    shares = np.repeat(SHARES, count)
    drawn = planting.draw_words(lines, 2 * len(shares), uses, seed=0)
    words, late = drawn[: len(shares)], periods[1]
    places = planting.find_places(late, drawn)
    # The most frequent words get the most frequent donors, which then have enough uses to give.
    needs = np.array(
        [round(share * len(places[word])) for word, share in zip(words, shares, strict=True)]
    )
    donors = np.array(sorted(drawn[len(shares) :], key=lambda word: len(places[word])))
    for word, need, donor in zip(words, needs, donors[np.argsort(np.argsort(needs))], strict=True):
        for old, new in ((word, "_removed"), (donor, word)):
            for line, at in random.permutation(places[old])[:need]:
                late[line][at] = new
    return periods, words, shares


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
    for folder in sorted(arguments.sets.iterdir()) if arguments.sets else ():
        files = [folder / f"{name}.txt.xz" for name in ("early", "late")]
        words, truth = zip(*planting.read_lines(str(folder / "graded.txt")), strict=True)
        periods = [planting.read_lines(str(file)) for file in files]
        changes = {
            "change": ours(files, list(words), dim=arguments.dim)[0],
            # So little text needs many passes.
            "skip-gram": skip_gram(periods, list(words), arguments.dim, 3, epochs=30),
        }
        rows += agreement(folder.name, np.array(truth, float), changes)
    if arguments.corpus:
        lines = planting.read_lines(arguments.corpus, arguments.lines)
        periods, targets, shares = plant(lines, arguments.words, arguments.uses)
        with tempfile.TemporaryDirectory() as name:
            files = [
                planting.write_lines(own, Path(name, f"{at}.txt")) for at, own in enumerate(periods)
            ]
            found, p_values = ours(files, targets, dim=arguments.dim, min_count=arguments.min_count)
        power = [
            [f"{share:.0%}", *(int((p_values[shares == share] < x).sum()) for x in (0.05, 0.001))]
            for share in SHARES
        ]
        print_table(["replaced", f"of {arguments.words} words, p < 0.05", "p < 0.001"], power)
        print(flush=True)
        if arguments.epochs:
            theirs = skip_gram(
                periods, targets, arguments.dim, arguments.min_count // 2, arguments.epochs
            )
            rows += agreement("planted", shares, {"change": found, "skip-gram": theirs})
    print_table(["ranking", "Spearman", "from", "to"], rows)


if __name__ == "__main__":
    main()
