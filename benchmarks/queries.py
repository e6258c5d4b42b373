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
from trainer.config import Config
from trainer.counting.kinds import Kind
from trainer.exports import keyed_vectors
from trainer.model.factorization import Factorization, listed_cells
from trainer.model.probabilities import is_probabilistic
from trainer.model.side import Side
from trainer.model.specification import LikelihoodState, Specification
from trainer.usage.senses.mixtures import Mixtures

LAMBERT = [sys.executable, "-m", "trainer"]
GENSIM = """
import sys
from gensim.models import KeyedVectors
print(KeyedVectors.load(sys.argv[1], mmap="r").most_similar(sys.argv[2]))
"""


def report(name: str, job: Callable[[int], object], runs: int, peer: float | None = None) -> float:
    """Prints the first run's time, and the median and the longest of the `runs` after it.

    Args:
        job: takes the number of the run.
        peer: gensim's median in milliseconds, if the ratio to it is wanted.

    Returns:
        The median in milliseconds.
    """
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
    """A job that runs this command in a new process."""
    return lambda _: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def time_commands(path: str, folder: Path) -> None:
    """Times the help and two queries, beside a script that asks gensim."""
    keyed = keyed_vectors(path)
    keyed.save(str(folder / "keyed"), separately=["vectors"])
    a, b, c = keyed.index_to_key[:3]
    report("lambert --help", running(*LAMBERT, "--help"), 5)
    peer = report(
        "gensim, load and ask", running(sys.executable, "-c", GENSIM, folder / "keyed", a), 3
    )
    report("lambert similar", running(*LAMBERT, "similar", path, a), 5, peer)
    report("lambert analogy", running(*LAMBERT, "analogy", path, a, b, c), 5, peer)


def write_cells(model: trainer.Model, row_count: int, path: Path) -> Path:
    """Writes the cells of some rows, evenly spread by frequency. For text, a word and 50 others."""
    positions = ((np.arange(row_count) + 0.5) * len(model.rows) / row_count).astype(int)
    if model.seen is None:
        cell_rows, cell_columns = np.zeros(50, int), np.arange(50) % len(model.columns)
    else:
        cell_rows, cell_columns = listed_cells(model.seen, positions)
    rows = [model.rows.keys[position] for position in positions[cell_rows]]
    columns = [model.columns.keys[position] for position in cell_columns]
    predictions = model.predict(rows, columns, if_nonzero=model.specification.kind.absent_is_zero)
    with path.open("w", newline="", encoding="utf-8") as stream:
        lines = zip(rows, columns, predictions["median"], strict=True)
        csv.writer(stream).writerows([("row", "column", "value"), *lines])
    return path


def time_predictions(path: str, folder: Path) -> None:
    """Times `lambert predict` and, for the model of a table, its `--fold-in`."""
    model = trainer.load(path)
    predict = *LAMBERT, "predict", path
    one_row = write_cells(model, 1, folder / "one.csv")
    report("lambert predict", running(*predict, one_row), 5)
    if model.seen is None:
        return
    report("  --fold-in, 1 row", running(*predict, one_row, "--fold-in", one_row), 5)
    size = min(300, len(model.rows))
    many_rows = write_cells(model, size, folder / "many.csv")
    report(f"  --fold-in, {size} rows", running(*predict, many_rows, "--fold-in", many_rows), 1)


def write_random_model(path: Path, size: int, dim: int) -> None:
    """Saves a model of about `size` random words with random vectors."""
    from trainer.model.serving.writer import save

    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z") + 1, (size, 10), np.uint8)
    keys = list(dict.fromkeys(letters.view("S10").ravel().astype(str).tolist()))
    vectors = random.standard_normal((len(keys), dim), np.float32)
    vectors *= dim**-0.25
    side = Side(keys, vectors, vectors, np.zeros(len(keys), np.float32), np.ones(len(keys)))
    settings = {"skewness": -0.1, "scale_floor": 0.5, "literal": False}
    likelihood = LikelihoodState(settings, {})
    specification = Specification(Kind.TEXT, "lmf", likelihood, Config())
    save(Factorization(side, side, specification), path)


def page_queries(
    model: trainer.Model, a: list[str], b: list[str], c: list[str]
) -> dict[str, Callable[[int], tuple[str, dict[str, str]]]]:
    """By name, what gives the route and the fields of a run. Run `i` takes each list's word `i`."""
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
    if model.part(Mixtures):
        queries["senses"] = lambda i: ("senses", {"word": a[i], "sentence": f"{b[i]} {a[i]}"})
    return queries


def time_page(path: Path, runs: int = 15) -> None:
    """Times each of the page's requests over HTTP, beside gensim's search for neighbours."""
    model = trainer.load(path)
    common_words = model.rows.keys[: len(model) // 8 : max(1, len(model) // 400)]
    words = common_words * 3 * (runs + 1)
    a, b, c = words[0::3], words[1::3], words[2::3]
    keyed = keyed_vectors(path, replace_spaces="_")
    peer = report("gensim most_similar", lambda i: keyed.most_similar(a[i], topn=20), runs)
    keyed = None  # frees its copy of the vectors

    start = time.perf_counter()
    command = [*LAMBERT, "explore", str(path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address = urlsplit(server.stdout.readline().decode().strip())
            print(f"{'page, start':28}{1e3 * (time.perf_counter() - start):9.0f}")
            connection = http.client.HTTPConnection(address.netloc)
            for name, query in page_queries(model, a, b, c).items():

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
