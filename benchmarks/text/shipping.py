"""How large a model and its exports are, and how well other libraries embed sentences with those.

    python -m benchmarks.text.shipping MODEL stsb-dev.csv

A size is that of all the files in a folder. Each export is loaded as its library's users load a
model, and gets the sentences as they are written.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import trainer
from benchmarks.text.embedding import correlation
from trainer.cli.output import print_table
from trainer.exports import export

Encoder = Callable[[str], np.ndarray]

EXPORTS = [("spacy", "float32"), ("model2vec", "float32"), ("model2vec", "int8")]


def size_of(folder: Path) -> int:
    """The bytes of its files, each counted in full even if it is a link; 0 if it is absent."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def encoder(folder: Path, format: str) -> Encoder:
    """What gives a text's vector through the library itself."""
    if format == "model2vec":
        from model2vec import StaticModel

        return StaticModel.from_pretrained(folder).encode
    import spacy

    pipeline = spacy.load(folder)
    return lambda text: pipeline(text).vector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sentences", type=Path)
    arguments = parser.parse_args()
    model = trainer.load(arguments.model)
    vector_bytes = model.rows.vectors.nbytes

    def row(name: str, size: int, encode: Encoder | None = None) -> list[Any]:
        pearson = (
            f"{correlation(arguments.sentences, encode, stats.pearsonr):.4f}" if encode else ""
        )
        return [name, size / 1e6, size / vector_bytes, pearson]

    def plain_sum(text: str) -> np.ndarray:
        words = model.rows.word_rules.split(text)
        return model[[word for word in words if word in model]].sum(axis=0)

    rows = [
        row("the vectors, summed", vector_bytes, plain_sum),
        row("the model", size_of(arguments.model), model.embed),
        row("its .data", size_of(Path(f"{arguments.model}.data"))),
    ]
    for format, dtype in EXPORTS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, "export")
            export(model, folder, format, dtype=dtype)
            rows.append(row(f"{format}, {dtype}", size_of(folder), encoder(folder, format)))
    print_table(["what", "MB", "/ vectors", "STS, Pearson"], rows)


if __name__ == "__main__":
    main()
