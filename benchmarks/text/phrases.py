"""What `--phrases` costs, and what it finds.

    python -m benchmarks.text.phrases CORPUS BENCHMARKS [--show "new york" "world war"]

Times are of whole commands. As in `lambert evaluate`, phrases answer no analogy.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import trainer
from benchmarks import quality
from benchmarks.processes import LAMBERT, Usage, measure
from trainer.cli.output import print_table


def measure_counting(
    corpus: str, folder: Path, min_count: int, repeats: int
) -> dict[str, list[Usage]]:
    """Counts into the folders `words` and `phrases`, in turn, as the machine's speed drifts."""
    flags = {"words": [], "phrases": ["--phrases"]}
    usages: dict[str, list[Usage]] = {name: [] for name in flags}
    for _ in range(repeats):
        for name in flags:
            options = *flags[name], "--min-count", min_count, "--out", folder / name
            usages[name].append(measure(*LAMBERT, "count", corpus, *options))
    return usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--show", nargs="*", default=["new york", "world war"])
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3, help="of the counting")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        runs = measure_counting(
            arguments.corpus, Path(folder), arguments.min_count, arguments.repeats
        )
        for name, counting in runs.items():
            counts = Path(folder, name)
            training = measure(*LAMBERT, "train", counts, "--dim", arguments.dim, "--out", out)
            model = trainer.load(out)
            seconds = statistics.median(usage.seconds for usage in counting)
            gigabytes = max(usage.gigabytes for usage in counting)
            figures = quality.figures(quality.score(model, arguments.benchmarks, resamples=0))
            rows.append([name, len(model), seconds, gigabytes, training.seconds, *figures])
        header = ["keys", "number", "counting, seconds", "its peak GB", "training, seconds"]
        print_table([*header, *quality.FIGURES], rows)
        print()
        for phrase in arguments.show:
            print(f"{phrase}:", ", ".join(key for key, _ in model.similar(phrase, top=6)))


if __name__ == "__main__":
    main()
