"""Whether senses are right, or in doubt, in short everyday sentences.

    python -m benchmarks.uses.everyday MODEL [--half report|develop] [--sentences CSV]

The sentences are model-written and model-labelled. Each meaning is named by a few words, and a
sense stands for the meaning whose words its vector is nearest to.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trainer
from benchmarks.uses import answers
from trainer.cli.output import print_table


def scored(model: Any, sentences: pd.DataFrame) -> list[list[Any]]:
    """A row for each method, on the words whose senses cover their meanings, and on the others."""
    marks: dict[tuple[str, str], list[answers.Answers]] = {}
    for word, own in sentences.groupby("word"):
        if word not in model:
            continue
        truths, names = pd.factorize(own["meaning"])
        vectors = np.array([sense.vector for sense in model.senses(word)])
        meanings = (vectors @ model.embed(list(names)).T).argmax(axis=1)
        if len(set(meanings)) == len(names):
            group = "both meanings found"
        else:
            group = "split otherwise" if len(meanings) > 1 else "not split"
        for name, method in answers.METHODS.items():
            found = np.array([method(model, word, sentence) for sentence in own["sentence"]])
            marks.setdefault((group, name), []).append(answers.marked(found, meanings, truths))
    return [
        [f"{group}, {name}", len(of_words), *answers.percentages(of_words)]
        for (group, name), of_words in marks.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--half", choices=["develop", "report"], default="report")
    parser.add_argument("--sentences", default=Path(__file__).with_name("sentences.csv"))
    arguments = parser.parse_args()
    sentences = pd.read_csv(arguments.sentences)
    rows = scored(trainer.load(arguments.model), sentences[sentences["half"] == arguments.half])
    print_table(["% of sentences", "words", *answers.COLUMNS], rows)


if __name__ == "__main__":
    main()
