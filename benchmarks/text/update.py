"""Updates a model of nine tenths of a corpus with the last tenth, beside training on all of it.

    python -m benchmarks.text.update CORPUS BENCHMARKS

Times are of whole commands, from plain text. Scores are on the words that all three models have.
"""

import argparse
import tempfile
from pathlib import Path

import fsspec
import numpy as np

import trainer
from benchmarks import quality
from benchmarks.processes import LAMBERT, measure
from trainer.cli.output import print_table
from trainer.model import sphere


def write_parts(corpus: str, folder: Path) -> None:
    """Writes the first nine tenths to `old.txt`, the rest to `new.txt`, and both to `all.txt`."""
    with fsspec.open(corpus, "rb", compression="infer") as file:
        text = file.read()
    cut = text.rfind(b"\n", 0, len(text) * 9 // 10) + 1
    for name, part in (("old", text[:cut]), ("new", text[cut:]), ("all", text)):
        (folder / f"{name}.txt").write_bytes(part)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--min-count", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_parts(arguments.corpus, folder)
        counts = folder / "counts"
        dim = "--dim", arguments.dim
        trainer.count_text(folder / "old.txt", counts, min_count=arguments.min_count)
        commands = {
            "nine tenths": ("train", counts, *dim),
            "updated": ("update", folder / "nine tenths", folder / "new.txt", "--counts", counts),
            "all anew": ("train", folder / "all.txt", *dim, "--min-count", arguments.min_count),
        }
        usages = {
            name: measure(*LAMBERT, *command, "--out", folder / name)
            for name, command in commands.items()
        }
        models = {name: trainer.load(folder / name) for name in commands}
        first = models["nine tenths"]
        keys = [key for key in first if all(key in model for model in models.values())]
        before = sphere.unit(first[keys])
        rows = []
        for name, model in models.items():
            scores = quality.score((keys, model[keys]), arguments.benchmarks, resamples=0)
            median_cosine = np.median(np.vecdot(before, sphere.unit(model[keys])))
            costs = usages[name].seconds, usages[name].gigabytes
            rows.append([name, len(model), *quality.figures(scores), median_cosine, *costs])
    header = ["model", "words", *quality.FIGURES, "median cosine with before", "seconds", "peak GB"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
