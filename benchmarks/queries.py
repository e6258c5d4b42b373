"""Times the commands that skip TensorFlow, and the explorer on a large model, beside gensim.

    python -m benchmarks.queries saved_models/wiki [--vectors 1000000] [--dim 300]

A command is timed from the start of its process to the end. The model of a table also folds in
copies of its own rows, with the median values that it predicts for them.

The page's model is random, and is written to a temporary folder: 2.5 GB at the default size. A
query is timed over HTTP, with another word each time. gensim is timed without HTTP, and loads its
own format memory-mapped.
"""

import argparse
import csv
import http.client
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

import trainer
from trainer.counting.kinds import Kind
from trainer.exports import keyed_vectors
from trainer.model.factorization import Factorization, listed_cells
from trainer.model.probabilities import is_probabilistic
from trainer.model.side import Side
from trainer.model.specification import LikelihoodState, Specification

LAMBERT = [sys.executable, "-m", "trainer"]
GENSIM = """
import sys
from gensim.models import KeyedVectors
print(KeyedVectors.load(sys.argv[1], mmap="r").most_similar(sys.argv[2]))
"""


def report(name: str, job: Callable[[int], object], runs: int, peer: float | None = None) -> float:
    """Print the first run's time, and the median and the longest of the `runs` after it."""
    times = []
    for run in range(runs + 1):
        start = time.perf_counter()
        job(run)
        times.append(1e3 * (time.perf_counter() - start))
    median, longest = statistics.median(times[1:]), max(times[1:])
    ratio = f"{median / peer:9.2f}" if peer else ""
    print(f"{name:28}{times[0]:9.0f}{median:9.0f}{longest:9.0f}{ratio}", flush=True)
    return median


def running(*words: object) -> Callable[[int], object]:
    return lambda _: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def time_commands(path: str, folder: Path) -> None:
    keyed = keyed_vectors(path)
    keyed.save(str(folder / "keyed"), separately=["vectors"])
    a, b, c = keyed.index_to_key[:3]
    report("lambert --help", running(*LAMBERT, "--help"), 5)
    peer = report(
        "gensim, load and ask", running(sys.executable, "-c", GENSIM, folder / "keyed", a), 3
    )
    report("lambert similar", running(*LAMBERT, "similar", path, a), 5, peer)
    report("lambert analogy", running(*LAMBERT, "analogy", path, a, b, c), 5, peer)


def time_predictions(path: str, folder: Path) -> None:
    model = trainer.load(path)

    def table(size: int) -> Path:
        """The cells of some rows, evenly spread by frequency. For text, a word with 50 others."""
        positions = ((np.arange(size) + 0.5) * len(model.rows) / size).astype(int)
        owners, seen = np.zeros(50, int), np.arange(50) % len(model.columns)
        if model.seen is not None:
            owners, seen = listed_cells(model.seen, positions)
        rows = [model.rows.keys[i] for i in positions[owners]]
        columns = [model.columns.keys[j] for j in seen]
        ends = model.predict(rows, columns, if_nonzero=model.specification.kind.absent_is_zero)
        with (file := folder / f"{size}.csv").open("w", newline="", encoding="utf-8") as stream:
            lines = zip(rows, columns, ends["median"], strict=True)
            csv.writer(stream).writerows([("row", "column", "value"), *lines])
        return file

    predict = *LAMBERT, "predict", path, (one := table(1))
    report("lambert predict", running(*predict), 5)
    if model.seen is not None:
        report("  --fold-in, 1 row", running(*predict, "--fold-in", one), 5)
        many = table(size := min(300, len(model.rows)))
        command = *LAMBERT, "predict", path, many, "--fold-in", many
        report(f"  --fold-in, {size} rows", running(*command), 1)


def write_random_model(path: Path, size: int, dim: int) -> None:
    from trainer.model.serving.writer import save

    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z") + 1, (size, 10), np.uint8)
    keys = list(dict.fromkeys(letters.view("S10").ravel().astype(str).tolist()))
    vectors = random.standard_normal((len(keys), dim), np.float32)
    vectors *= dim**-0.25
    side = Side(keys, vectors, vectors, np.zeros(len(keys), np.float32), np.ones(len(keys)))
    settings = {"skewness": -0.1, "scale_floor": 0.5, "literal": False}
    likelihood = LikelihoodState(settings, {})
    specification = Specification(Kind.TEXT, "lmf", likelihood, {})
    save(Factorization(side, side, specification), path)


def time_page(path: Path, runs: int = 15) -> None:
    model = trainer.load(path)
    keys = model.rows.keys[: len(model) // 8 : max(1, len(model) // 400)] * 3 * (runs + 1)
    a, b, c = keys[0::3], keys[1::3], keys[2::3]
    keyed = keyed_vectors(path, replace_spaces="_")
    peer = report("gensim most_similar", lambda i: keyed.most_similar(a[i], topn=20), runs)
    keyed = None
    queries = {
        "neighbours and map": lambda i: ("neighbours", {"key": a[i]}),
        "analogy, 3CosAdd": lambda i: ("analogy", {"a": a[i], "b": b[i], "c": c[i]}),
        "analogy, 3CosMul": lambda i: (
            "analogy",
            {"a": a[i], "b": b[i], "c": c[i], "method": "3cosmul"},
        ),
        "completion": lambda i: ("complete", {"text": a[i][:7]}),
        "unknown word": lambda i: ("neighbours", {"key": f"{a[i][::-1]}qzq"}),
        "pair": lambda i: ("pair", {"row": a[i], "column": b[i]}),
        "texts": lambda i: ("texts", {"one": f"{a[i]} {b[i]}ish", "other": c[i]}),
        "quality": lambda i: ("quality", {}),
        "training": lambda i: ("model", {}),
    }
    if model.periods:
        queries["change"] = lambda i: ("change", {"word": a[i]})
    if model.mixtures:
        queries["senses"] = lambda i: ("senses", {"word": a[i], "sentence": f"{b[i]} {a[i]}"})
    start = time.perf_counter()
    command = [*LAMBERT, "explore", str(path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address = urlsplit(server.stdout.readline().decode().strip())
            print(f"{'page, start':28}{1e3 * (time.perf_counter() - start):9.0f}")
            connection = http.client.HTTPConnection(address.netloc)
            for name, query in queries.items():

                def ask(run: int, name: str = name, query: Callable = query) -> None:
                    route, fields = query(run)
                    connection.request("GET", f"/api/{route}?{urlencode(fields)}")
                    response = connection.getresponse()
                    body = response.read()
                    assert response.status == (404 if name == "unknown word" else 200), body

                report(f"page, {name}", ask, runs, peer)
        finally:
            server.send_signal(signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="the model that the commands are timed on")
    parser.add_argument("--vectors", type=int, default=1_000_000, help="of the page; 0 skips it")
    parser.add_argument("--dim", type=int, default=300, help="of the page's model")
    parser.add_argument("--page", action="store_true", help="time the page on MODEL itself")
    arguments = parser.parse_args()
    print(f"{'milliseconds':28}{'first':>9}{'median':>9}{'longest':>9}{'/ gensim':>9}")
    with tempfile.TemporaryDirectory() as folder:
        time_commands(arguments.model, Path(folder))
        if is_probabilistic(trainer.load(arguments.model).specification):
            time_predictions(arguments.model, Path(folder))
        if arguments.page:
            time_page(Path(arguments.model))
        elif arguments.vectors:
            write_random_model(Path(folder, "model"), arguments.vectors, arguments.dim)
            time_page(Path(folder, "model"))


if __name__ == "__main__":
    main()
