"""An epoch's time for each filled cell, at 32,000 words and at a million.

    python -m benchmarks.scale.vocabulary [--words 32000 1000000] [--tokens 17000000]

The text is drawn from Zipf's law, with every word at least once. The second epoch is timed, as the
first compiles. Peak memory is that of the whole `lambert train`, counting and saving included.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.processes import LAMBERT, measure
from trainer.cli.output import print_table


def write_zipf(words: int, tokens: int, path: Path) -> None:
    random, chances = np.random.default_rng(0), 1 / np.arange(1, words + 1)
    repeats = 1 + random.multinomial(tokens - words, chances / chances.sum())
    names = np.array([f"w{number}" for number in range(words)], object)
    stream = names[random.permutation(np.repeat(np.arange(words), repeats))]
    with path.open("w") as file:
        file.writelines(" ".join(stream[at : at + 100]) + "\n" for at in range(0, tokens, 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[32_000, 1_000_000])
    parser.add_argument("--tokens", type=int, default=17_000_000)
    parser.add_argument("--dim", type=int, default=100)
    arguments = parser.parse_args()
    rows = []
    for words in arguments.words:
        with tempfile.TemporaryDirectory() as folder:
            text = Path(folder, "text.txt")
            write_zipf(words, arguments.tokens, text)
            options = "--min-count", 1, "--window", 5, "--dim", arguments.dim, "--epochs", 2
            usage = measure(*LAMBERT, "train", text, *options, "--out", Path(folder, "model"))
        said = {line.split()[0]: line.split() for _, line in usage.lines if line}
        cells = int(said["Counted"][1].replace(",", ""))
        mode = "sampled" if "sampled" in said["Training"] else "dense"
        epoch = usage.when("Epoch 2/") - usage.when("Epoch 1/")
        each = epoch / cells * 1e9
        ratio = each / rows[0][4] if rows else 1.0
        rows.append([words, cells, mode, epoch, each, ratio, usage.seconds, usage.gigabytes])
    header = ["words", "filled cells", "mode", "epoch s", "ns a cell", "ratio", "all s", "peak GB"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
