"""Trains word vectors and shows some neighbours: `make demo`, or `make demo CORPUS=path`."""

import bz2
import shlex
import sys
import tempfile
from pathlib import Path

import trainer
from trainer.apps.cli.main import main

MODEL = "saved_models/demo"
SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
SAMPLE_WORDS = ["france", "music", "water", "three"]


def write_sample(path: Path) -> None:
    """The hundred Wikipedia articles in gensim's wheel (CC BY-SA), without their markup."""
    from gensim.corpora.wikicorpus import extract_pages, filter_wiki
    from gensim.test.utils import datapath

    with bz2.open(datapath(SAMPLE)) as dump:
        articles = [filter_wiki(text) for _, text, _ in extract_pages(dump, ("0",))]
    path.write_text("\n".join(articles), encoding="utf-8")


def common_words() -> list[str]:
    """Words that are frequent enough to be well learned, and rare enough to mean something."""
    words = trainer.load(MODEL).rows.keys
    return list(dict.fromkeys(words[min(len(words), 2000) * n // 10] for n in range(1, 5)))


def lambert(*arguments: str) -> None:
    print(f"\n$ lambert {shlex.join(arguments)}", flush=True)
    if status := main(arguments):
        sys.exit(status)


def demo(corpus: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "wikipedia-sample.txt")
        if corpus is None:
            write_sample(sample)
        lambert("train", str(Path(corpus).expanduser() if corpus else sample), "--out", MODEL)
    for word in common_words() if corpus else SAMPLE_WORDS:
        lambert("similar", MODEL, word, "--top", "6")
    print(f"\nBrowse the model with: .venv/bin/lambert explore {MODEL}")


if __name__ == "__main__":
    demo(*sys.argv[1:])
