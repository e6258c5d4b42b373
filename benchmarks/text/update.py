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
    with tempfile.TemporaryDirectory() as name:
        write_parts(arguments.corpus, folder := Path(name))
        counts, dim = folder / "counts", ("--dim", arguments.dim)
        trainer.count_text(folder / "old.txt", counts, min_count=arguments.min_count)
        commands = {
            "nine tenths": ("train", counts, *dim),
            "updated": ("update", folder / "nine tenths", folder / "new.txt", "--counts", counts),
            "all anew": ("train", folder / "all.txt", *dim, "--min-count", arguments.min_count),
        }
        usages = {own: measure(*LAMBERT, *commands[own], "--out", folder / own) for own in commands}
        models = {own: trainer.load(folder / own) for own in commands}
        keys = [key for key in models["nine tenths"] if all(key in own for own in models.values())]
        before, rows = sphere.unit(models["nine tenths"][keys]), []
        for own, model in models.items():
            scores = quality.score((keys, model[keys]), arguments.benchmarks, resamples=0)
            kept = np.median(np.vecdot(before, sphere.unit(model[keys])))
            usage = usages[own].seconds, usages[own].gigabytes
            rows.append([own, len(model), *quality.figures(scores), kept, *usage])
    header = ["model", "words", *quality.FIGURES, "median cosine with before", "seconds", "peak GB"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
