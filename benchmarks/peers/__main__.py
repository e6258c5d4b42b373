"""Quality against wall time from raw text, beside gensim and fastText.

    python -m benchmarks.peers CORPUS BENCHMARKS [--only lmf gensim-sg] [--plot curves.png]

Every point is a whole run in a process of its own, from the text to vectors on disk. The peers are
handed the text unpacked, and that is not timed. BENCHMARKS is a folder with the sets that
`benchmarks.quality` names. fastText is the program `fasttext`, from Debian's package.
"""

import argparse
import dataclasses
import json
import shutil
import sys
import tempfile
from pathlib import Path

import fsspec

from benchmarks.peers import report, runs

# The efforts at which each method runs: our presets, or a peer's epochs.
PLAN = {
    "lmf": ["fast", "balanced", "best"],
    "swivel": ["fast", "balanced"],
    "gensim-sg": [1, 5],
    "gensim-cbow": [1, 5],
    "fasttext-sg": [5],
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3, help="of our models")
    parser.add_argument("--only", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--fasttext-epochs", type=int, nargs="+", default=PLAN["fasttext-sg"])
    parser.add_argument("--plot", metavar="PNG")
    arguments = parser.parse_args()

    points = []
    with tempfile.TemporaryDirectory() as folder:
        job = runs.Job(
            arguments.corpus, Path(folder), arguments.benchmarks, arguments.dim, arguments.min_count
        )
        with fsspec.open(job.corpus, compression="infer") as packed, job.text.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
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
