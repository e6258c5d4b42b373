"""How well `change` finds and ranks changes, beside aligned skip-gram and plain context counts.

    python -m benchmarks.uses.change [--corpus FILE] [--sets FOLDER] [--seed 0]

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
import pandas as pd
from scipy import linalg, sparse, stats

import trainer
from benchmarks.uses import planting
from trainer.cli.output import print_table
from trainer.model import sphere

# The shares of a word's uses in the second period that are another word's.
SHARES = (0.0, 0.1, 0.25, 0.5)
WINDOW = 10
METHODS = ("change", "skip-gram", "counts")


def ours(files: list[Path], **options: Any) -> pd.DataFrame:
    """The `change`, `p_value` and `frequency` of each word that could be tested, by word."""
    with tempfile.TemporaryDirectory() as folder:
        model = trainer.train(
            files, folder, periods="files", tokenizer="whitespace", input="text", **options
        )
        found = pd.DataFrame(model.change(all=True)).dropna(subset="p_value").set_index("word")
        return found.assign(frequency=model.rows.frequencies[model.rows.locate(found.index)])


def skip_gram(
    periods: list[planting.Lines], dim: int, min_count: int, epochs: int, seed: int
) -> pd.Series:
    """Cosine distances after centring and a Procrustes rotation (Schlechtweg et al. 2019)."""
    from gensim.models import Word2Vec

    settings = {"vector_size": dim, "min_count": min_count, "epochs": epochs, "seed": seed + 1}
    early, late = (
        Word2Vec(lines, sg=1, window=WINDOW, sample=1e-4, workers=2, **settings).wv
        for lines in periods
    )
    shared = [key for key in early.index_to_key if key in late]
    before = _centred_units(early[shared])
    after = _centred_units(late[shared])
    rotation, _ = linalg.orthogonal_procrustes(before, after)
    return pd.Series(1 - np.vecdot(before @ rotation, after), shared)


def _centred_units(vectors: np.ndarray) -> np.ndarray:
    units = sphere.unit(vectors)
    return sphere.unit(units - units.mean(axis=0))


def context_counts(periods: list[planting.Lines], words: pd.Index) -> pd.Series:
    """The cosine distance of each word's counts with the others, as positive PMI."""
    before, after = (_positive_pmi(_pair_counts(lines, words)) for lines in periods)
    lengths = sparse.linalg.norm(before, axis=1) * sparse.linalg.norm(after, axis=1)
    return pd.Series(1 - (before * after).sum(axis=1) / np.maximum(lengths, 1e-12), words)


def _pair_counts(lines: planting.Lines, words: pd.Index) -> sparse.csr_array:
    """`[words, words]`: how often two of them stand within the window on one line."""
    tokens = words.get_indexer(list(itertools.chain.from_iterable(lines)))
    line_numbers = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    counts = sparse.csr_array((len(words), len(words)))
    for distance in range(1, WINDOW + 1):
        left, right = tokens[:-distance], tokens[distance:]
        is_pair = (line_numbers[:-distance] == line_numbers[distance:]) & (left >= 0) & (right >= 0)
        cells = left[is_pair], right[is_pair]
        counts += sparse.csr_array((np.ones(is_pair.sum()), cells), counts.shape)
    return counts + counts.T


def _positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    totals, cells = counts.sum(axis=1), counts.tocoo()
    pmi = np.log(cells.data * totals.sum() / (totals[cells.row] * totals[cells.col]))
    return sparse.csr_array((np.maximum(pmi, 0), cells.coords), counts.shape)


def judge(name: str, found: pd.DataFrame, truth: pd.Series) -> list[list[Any]]:
    """A row for each method that has a column in `found`.

    It holds Spearman's correlation with the truth and its 95% interval, by bootstrap over words;
    how many of the top 100 have truly changed; and the correlation with frequency. A word that a
    method lacks gets its median.
    """
    draws = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
    draws[0] = np.arange(len(truth))  # the estimate itself
    true_ranks = stats.rankdata(truth.to_numpy()[draws], axis=1)
    rows = []
    for method in found.columns.intersection(METHODS):
        scores = found[method].dropna()
        judged = scores.reindex(truth.index, fill_value=scores.median()).to_numpy()
        ranks = stats.rankdata(judged[draws], axis=1)
        correlations = stats.pearsonr(true_ranks, ranks, axis=1).statistic
        interval = np.nanquantile(correlations, [0.025, 0.975])
        in_top = scores.nlargest(100).index.isin(truth.index[truth > 0]).sum()
        bias = stats.spearmanr(scores, found["frequency"][scores.index]).statistic
        rows.append([f"{name}, {method}", correlations[0], *interval, in_top, bias])
    return rows


def plant(
    lines: planting.Lines, count: int, uses: list[int], seed: int
) -> tuple[list[planting.Lines], list[str], np.ndarray]:
    """Two periods, `count` words for each of `SHARES`, and each word's share.

    A word's number of uses stays as it is: those that it gives up become a word of their own.
    """
    random = np.random.default_rng(seed)
    is_late = random.random(len(lines)) < 0.5
    early = list(itertools.compress(lines, ~is_late))
    late = list(itertools.compress(lines, is_late))
    shares = np.repeat(SHARES, count)
    drawn = planting.draw_words(lines, 2 * len(shares), uses, seed)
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


def rank_graded(folder: Path, dim: int, seed: int) -> list[list[Any]]:
    """What `judge` says of one language's graded words."""
    files = [folder / "early.txt.xz", folder / "late.txt.xz"]
    graded = planting.read_lines(str(folder / "graded.txt"))
    periods = [planting.read_lines(str(file)) for file in files]
    found = ours(files, dim=dim, seed=seed)
    # So little text needs many passes.
    found["skip-gram"] = skip_gram(periods, dim, min_count=3, epochs=30, seed=seed)
    found["counts"] = context_counts(periods, found.index)
    return judge(folder.name, found, pd.Series({word: float(grade) for word, grade in graded}))


def rank_planted(arguments: argparse.Namespace) -> list[list[Any]]:
    """Prints the test's power on planted changes, and returns what `judge` says of them."""
    dim, min_count, seed = arguments.dim, arguments.min_count, arguments.seed
    lines = planting.read_lines(arguments.corpus, arguments.lines)
    periods, words, shares = plant(lines, arguments.words, arguments.uses, seed)
    with tempfile.TemporaryDirectory() as folder:
        files = [
            planting.write_lines(period, Path(folder, f"{index}.txt"))
            for index, period in enumerate(periods)
        ]
        found = ours(files, dim=dim, min_count=min_count, seed=seed)

    p_values = found["p_value"].reindex(words).to_numpy()
    power = []
    for share in SHARES:
        alarms = [int((p_values[shares == share] < level).sum()) for level in (0.05, 0.001)]
        power.append([f"{share:.0%}", *alarms])
    print_table(["replaced", f"of {arguments.words} words, p < 0.05", "p < 0.001"], power)
    print(flush=True)
    if arguments.epochs:
        found["skip-gram"] = skip_gram(periods, dim, min_count // 2, arguments.epochs, seed)
    found["counts"] = context_counts(periods, found.index)
    return judge("planted", found, pd.Series(shares, words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus")
    parser.add_argument("--sets", type=Path, metavar="FOLDER")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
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
            rows += rank_graded(folder, arguments.dim, arguments.seed)
    if arguments.corpus:
        rows += rank_planted(arguments)
    print_table(["ranking", "Spearman", "from", "to", "changed in top 100", "with frequency"], rows)


if __name__ == "__main__":
    main()
