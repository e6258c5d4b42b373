"""How well search ranks beside its baselines, with models of the collection and of other text.

    python -m benchmarks.text.search FOLDER [--model MODEL]

For each `NAME.qrels`, FOLDER holds `NAME-queries.txt` and `NAME.txt`, perhaps packed. Each
collection is also asked for known items: a few words that are drawn from one of its texts.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec

import trainer
from trainer.cli.output import print_table

_BASELINES = ("BM25", "smoothed BM25", "vectors")
_LITTLE_LINES = 30
_KNOWN_ITEMS = 400


def models_for(corpus: Path, texts: list[str], scratch: Path) -> dict[str, Any]:
    """Those that are trained with the defaults, on all of a collection and on its start."""
    little = scratch / "little.txt"
    little.write_text("\n".join(texts[:_LITTLE_LINES]), "utf-8")
    return {
        "the collection": trainer.train(corpus, scratch / "whole"),
        f"{_LITTLE_LINES} lines": trainer.train(little, scratch / "little"),
    }


def known_items(texts: list[str], qrels: Path) -> list[str]:
    """Queries of two to five words from one text each. Writes their judgements."""
    pick = random.Random(0)
    words = {line: re.findall(r"\w{4,}", text.lower()) for line, text in enumerate(texts, 1)}
    lines = pick.choices([line for line in words if len(words[line]) >= 5], k=_KNOWN_ITEMS)
    qrels.write_text("".join(f"{query} 0 {line} 1\n" for query, line in enumerate(lines, 1)))
    return [" ".join(pick.sample(words[line], pick.randint(2, 5))) for line in lines]


def rows_of(qrels: Path, other: str | None, scratch: Path) -> Iterator[list[Any]]:
    """For one collection, a row of nDCG@10 for each model and each kind of query."""
    name = qrels.stem
    corpus = next(qrels.parent.glob(f"{name}.txt*"))
    with fsspec.open(corpus, "rt", compression="infer", encoding="utf-8") as file:
        texts = [line.rstrip("\n") for line in file]
    tests = {
        "judged": (qrels.with_name(f"{name}-queries.txt"), qrels),
        "known items": (known_items(texts, scratch / "known.qrels"), scratch / "known.qrels"),
    }
    models = models_for(corpus, texts, scratch)
    if other:
        models[Path(other).name] = trainer.load(other)
    for label, model in models.items():
        index = model.index(texts)
        for kind, (queries, judgements) in tests.items():
            result = model.evaluate(index, queries=queries, qrels=judgements, baselines=True)
            scores = [result["baselines"][method]["ndcg@10"] for method in ("model", *_BASELINES)]
            yield [name, kind, label, *scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="one of other text")
    arguments = parser.parse_args()
    rows = []
    for qrels in sorted(arguments.folder.glob("*.qrels")):
        with tempfile.TemporaryDirectory() as scratch:
            rows += rows_of(qrels, arguments.model, Path(scratch))
    rows.sort(key=lambda row: row[:2])
    print_table(["collection", "queries", "model", "search", *_BASELINES], rows)


if __name__ == "__main__":
    main()
