"""Adds half a corpus to a model of the other half in small updates, beside training on all of it.

    python -m benchmarks.text.update CORPUS BENCHMARKS

Every model gets the pairs and questions whose words the model of all the text has. A pair with a
word that it lacks has the cosine 0, and such a question is answered wrongly.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import fsspec
import numpy as np
from scipy import stats

import trainer
from benchmarks import quality
from trainer.cli.output import print_table
from trainer.evaluation.words.benchmarks import WordPairs, read_benchmark
from trainer.model import sphere
from trainer.queries import Model


def write_parts(corpus: str, updates: int, folder: Path) -> list[Path]:
    """Writes the first half of the lines to one file, and the rest to one for each update."""
    with fsspec.open(corpus, "rb", compression="infer") as file:
        lines = file.readlines()
    cuts = [0, *np.linspace(len(lines) // 2, len(lines), updates + 1, dtype=int)]
    paths = [folder / f"part-{index}.txt" for index in range(updates + 1)]
    for path, (start, stop) in zip(paths, itertools.pairwise(cuts), strict=True):
        path.write_bytes(b"".join(lines[start:stop]))
    return paths


def similarity(model: Model, whole: Model, path: Path) -> float:
    """Spearman's correlation on those pairs of one set that the `whole` model covers."""
    pairs = read_benchmark(str(path), "utf-8")
    assert isinstance(pairs, WordPairs)
    is_asked = [all(word in whole for word in pair) for pair in pairs.words]
    cosines = [
        np.vecdot(*sphere.unit(model[list(pair)])) if all(word in model for word in pair) else 0.0
        for pair in itertools.compress(pairs.words, is_asked)
    ]
    return stats.spearmanr(cosines, pairs.ratings[is_asked]).statistic


def figures(models: dict[str, Model], whole: str, folder: Path) -> dict[str, list[float]]:
    """Each model's `quality.FIGURES`, on what the model named `whole` covers."""
    reports = {
        name: quality.score(model, folder, quality.ANALOGIES, resamples=0)
        for name, model in models.items()
    }
    paths = [folder / f"{name}.txt" for name in quality.SIMILARITY]
    results = {}
    for name, model in models.items():
        results[name] = [np.mean([similarity(model, models[whole], path) for path in paths])]
        for benchmark in quality.ANALOGIES:
            score, asked = reports[name][benchmark], reports[whole][benchmark].covered
            results[name].append(score.score * score.covered / asked)
    return results


def median_cosine(model: Model, other: Model) -> float:
    """Of a word's two vectors, over the words that both models have."""
    keys = [key for key in other if key in model]
    return np.median(np.vecdot(sphere.unit(model[keys]), sphere.unit(other[keys])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--epochs", type=int, help="each update goes on from the vectors so long")
    arguments = parser.parse_args()
    options = {"dim": arguments.dim, "preset": arguments.preset}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        parts = write_parts(arguments.corpus, arguments.updates, folder)
        counts = trainer.count_text(parts[0], min_count=arguments.min_count)
        first = trainer.train(counts, folder / "first", **options)
        anew = trainer.train(parts, folder / "anew", min_count=arguments.min_count, **options)

        updated = first
        for part in parts[1:]:
            before, given_counts = updated, counts if updated is first else None
            out = folder / "updated"
            updated = trainer.update(before, part, out, given_counts, epochs=arguments.epochs)

        models = {"never updated": first, "updated": updated, "anew": anew}
        scores = figures(models, "anew", arguments.benchmarks)
        rows = [
            [name, len(model), *scores[name], median_cosine(model, first)]
            for name, model in models.items()
        ]
        print_table(["model", "words", *quality.FIGURES, "median cosine with the first"], rows)
        print(f"Median cosine across the last update: {median_cosine(updated, before):.3f}")


if __name__ == "__main__":
    main()
