"""How long a query of a stored index takes, beside the BM25 library at its best.

    python -m benchmarks.text.search_speed MODEL CORPUS [--texts 100000] [--queries 500]

The texts are the corpus's first lines, and the queries are drawn from its next ones. bm25s has its
numba backend, stems and the long stop list. Both sides run on one thread, start from the query's
string, and give ten results; ours also gives their texts. Times are the processor's.
"""

import argparse
import itertools
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bm25s
import fsspec
import Stemmer
from bm25s.tokenization import Tokenizer

import trainer
from trainer import threads
from trainer.cli.output import print_table

_BACKEND = "numba"
_TOP = 10
_REPEATS = 5


class Library:
    """bm25s, with a tokenizer that keeps its stems from one call to the next."""

    def __init__(self, texts: list[str]) -> None:
        self.tokenizer = Tokenizer(stopwords="en_plus", stemmer=Stemmer.Stemmer("english"))
        self.retriever = bm25s.BM25(backend=_BACKEND, csc_backend="scipy")
        tokens = self.tokenizer.tokenize(texts, return_as="tuple", show_progress=False)
        self.retriever.index(tokens, show_progress=False)

    def search(self, queries: list[str]) -> object:
        ids = self.tokenizer.tokenize(queries, update_vocab=False, show_progress=False)
        return self.retriever.retrieve(ids, k=_TOP, show_progress=False)


def drawn_queries(lines: list[str]) -> dict[str, list[str]]:
    """By kind, a query from each line."""
    pick = random.Random(0).choices
    split = [line.split() for line in lines]
    long_words = [[word for word in words if len(word) > 4] or words for words in split]
    return {
        "3 keywords": [" ".join(pick(words, k=3)) for words in long_words],
        "12 words in a row": [" ".join(words[:12]) for words in split],
    }


def least_seconds(*jobs: Callable[[], object]) -> list[float]:
    """Each job's best time. They take turns, and the first round compiles."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(_REPEATS + 1):
        for job, job_times in zip(jobs, times, strict=True):
            start = time.process_time()
            job()
            job_times.append(time.process_time() - start)
    return [min(job_times[1:]) for job_times in times]


def query_rows(model, index, library: Library, kind: str, queries: list[str]) -> list[list]:
    """The microseconds for each query, asked one at a time and all in one call."""

    def one_at_a_time() -> None:
        for query in queries:
            model.search(index, queries=[query], top=_TOP)

    timed = {
        "one a call": least_seconds(
            one_at_a_time, lambda: [library.search([query]) for query in queries]
        ),
        "all in one call": least_seconds(
            lambda: model.search(index, queries=queries, top=_TOP), lambda: library.search(queries)
        ),
    }
    scale = 1e6 / len(queries)
    return [
        [f"{kind}, {way}", round(ours * scale), round(theirs * scale), ours / theirs]
        for way, (ours, theirs) in timed.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=500)
    arguments = parser.parse_args()
    model = trainer.load(arguments.model)
    with fsspec.open(arguments.corpus, "rt", compression="infer", encoding="utf-8") as file:
        lines = (line.strip() for line in file if line.strip())
        texts = list(itertools.islice(lines, arguments.texts))
        by_kind = drawn_queries(list(itertools.islice(lines, arguments.queries)))

    with tempfile.TemporaryDirectory() as folder, threads.limited_to(1):
        path = Path(folder, "index")
        start = time.process_time()
        model.index(texts, out=path)
        indexed = time.process_time()
        library = Library(texts)
        seconds = indexed - start, time.process_time() - indexed
        print_table(["seconds", "lambert", "bm25s"], [[f"indexing {len(texts):,}", *seconds]])
        print()
        index = model.index(path)
        rows = [row for item in by_kind.items() for row in query_rows(model, index, library, *item)]
        print_table(["microseconds a query", "lambert", "bm25s", "ratio"], rows)


if __name__ == "__main__":
    main()
