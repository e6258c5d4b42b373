"""Quality and wall time against the size of the text, beside gensim and fastText.

    python -m benchmarks.peers CORPUS BENCHMARKS [--millions 1 4] [--only lmf] [--plot curves.png]

Every point is a whole run in a process of its own, from a plain text file to vectors on disk.
BENCHMARKS is a folder with the sets that `benchmarks.quality` names. fastText is the program
`fasttext`, from Debian's package.
"""

import argparse
import dataclasses
import json
import math
import sys
import tempfile
from pathlib import Path

import fsspec

from benchmarks.peers import report, runs

# The efforts at which each method runs: our presets, or a peer's epochs.
PLAN = {
    "lmf": ["fast", "balanced", "best"],
    "swivel": ["fast", "balanced"],
    "gensim-sg": [5],
    "gensim-cbow": [5],
    "fasttext-sg": [5],
}


def copy_lines(corpus: str, out: Path, tokens: float) -> int:
    """Copies the first lines that hold so many tokens, or else all. Returns the tokens copied."""
    copied = 0
    with fsspec.open(corpus, compression="infer") as lines, out.open("wb") as plain:
        for line in lines:
            plain.write(line)
            copied += len(line.split())
            if copied >= tokens:
                break
    return copied


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument(
        "--millions", type=float, nargs="+", default=[math.inf], help="of tokens, from the start"
    )
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3, help="of our models")
    parser.add_argument("--only", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--fasttext-epochs", type=int, nargs="+", default=PLAN["fasttext-sg"])
    parser.add_argument("--plot", metavar="PNG")
    arguments = parser.parse_args()

    points = []
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "corpus.txt")
        for millions in arguments.millions:
            tokens = copy_lines(arguments.corpus, text, 1e6 * millions)
            job = runs.Job(text, tokens, arguments.benchmarks, arguments.dim, arguments.min_count)
            for method in arguments.only:
                efforts = arguments.fasttext_epochs if "fasttext" in method else PLAN[method]
                for effort in efforts:
                    for point in runs.run(job, method, effort, arguments.seeds):
                        print(json.dumps(dataclasses.asdict(point)), file=sys.stderr, flush=True)
                        points.append(point)
    report.print_tables(points)
    if arguments.plot:
        report.plot(points, arguments.plot)


if __name__ == "__main__":
    main()
