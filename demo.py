"""Trains word vectors and shows some neighbours: `make demo`, or `make demo CORPUS=path`."""

import bz2
import importlib.util
import pydoc_data.topics
import shlex
import sys
import tempfile
from pathlib import Path

import trainer
from trainer.cli.main import main

MODEL = "saved_models/demo"
SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def write_sample(path: Path) -> list[str]:
    """Writes a text to train on, and returns some of its words."""
    if importlib.util.find_spec("gensim"):
        path.write_text("\n".join(wikipedia_articles()), encoding="utf-8")
        return ["france", "music", "water", "three"]
    print("gensim, which has the Wikipedia sample, is not installed. Python's manual stands in.")
    path.write_text("\n".join(pydoc_data.topics.topics.values()), encoding="utf-8")
    return ["exception", "integer", "left", "loop"]


def wikipedia_articles() -> list[str]:
    """The hundred in gensim's wheel (CC BY-SA), without their markup."""
    from gensim.corpora.wikicorpus import extract_pages, filter_wiki
    from gensim.test.utils import datapath

    with bz2.open(datapath(SAMPLE)) as dump:
        return [filter_wiki(text) for _, text, _ in extract_pages(dump, ("0",))]


def common_words() -> list[str]:
    """Words that are frequent enough to be well learned, and rare enough to mean something."""
    words = trainer.load(MODEL).rows.keys
    frequent = min(len(words), 2000)
    chosen = [words[frequent * tenths // 10] for tenths in range(1, 5)]
    return list(dict.fromkeys(chosen))


def lambert(*arguments: str) -> None:
    """Shows a command and runs it. If it fails, the demo ends."""
    print(f"\n$ lambert {shlex.join(arguments)}", flush=True)
    status = main(arguments)
    if status:
        sys.exit(status)


def demo(corpus: str | None = None) -> None:
    """Trains on the user's corpus, or else on a sample, and asks about four words."""
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.txt")
        words = [] if corpus else write_sample(sample)
        lambert("train", str(Path(corpus).expanduser() if corpus else sample), "--out", MODEL)
    for word in words or common_words():
        lambert("similar", MODEL, word, "--top", "6")
    print(f"\nBrowse the model with: .venv/bin/lambert explore {MODEL}")


if __name__ == "__main__":
    demo(*sys.argv[1:])
