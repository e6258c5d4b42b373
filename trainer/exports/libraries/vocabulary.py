"""A model of text, as a library needs it that averages the vectors of a text's tokens.

Such a library cannot guess a word from its spelling. So it splits a text into **atoms**: runs of
letters and digits, or single letters of a script without spaces. It joins those again where they
make a key, such as `don't` or `new york`. An unknown `king's` thus still counts as `king` and `s`.
"""

import dataclasses
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from trainer.errors import InputError
from trainer.exports.selection import ExportOptions, select_side
from trainer.model import sphere
from trainer.queries import Model
from trainer.reading.text.tokens import UNSPACED, WordRules, compiled

WORD_CHARACTER = r"[\p{L}\p{N}\p{M}]"


class Compounds(NamedTuple):
    """Keys of several atoms: such as `new york`, as `中国`, and as `don't`."""

    phrases: list[str]
    unspaced: list[str]
    marked: list[str]


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The `n` words and phrases of an export.

    Attributes:
        vectors: `[n, dim]` unit vectors times `embed`'s weights, so that a mean of them points
            where `embed` does.
        rules: those that the keys were counted with.
    """

    keys: Sequence[str]
    vectors: np.ndarray
    rules: WordRules

    @classmethod
    def of(cls, model: Model, options: ExportOptions, format: str) -> Self:
        """What the options ask for. Raises `InputError` if the `format` cannot hold that."""
        model.specification.kind.require_text(f"--format {format}", "Use --format parquet.")
        if options.senses or options.fold_biases or options.replace_spaces is not None:
            raise InputError(
                f"--format {format} holds words and phrases as a text has them, so it does not go "
                "with --senses, --fold-biases or --replace-spaces."
            )
        _, side = select_side(model, options)
        first = slice(options.max_vocab)
        vectors = sphere.unit(side.vectors[first])
        vectors *= side.lexicon.weights[: len(vectors), None]
        return cls(side.keys[first], vectors, side.word_rules or WordRules())

    @property
    def atom(self) -> str:
        """The pattern of an atom. Its only Unicode classes are `L`, `N` and `M`, in brackets."""
        if self.rules.tokenizer != "words":
            return r"\S+"
        if not self.rules.finds_prose:
            return r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
        spaced = f"(?!{UNSPACED})"
        return rf"{UNSPACED}[\p{{M}}]*|{spaced}[\p{{L}}\p{{N}}](?:{spaced}[\p{{L}}\p{{N}}\p{{M}}])*"

    @property
    def word_end(self) -> str:
        """The pattern of a place where an atom other than an unspaced letter may end."""
        if self.rules.tokenizer != "words":
            return r"(?!\S)"
        return f"(?:(?!{WORD_CHARACTER})|(?={UNSPACED}))"

    def compounds(self) -> Compounds:
        """The keys that consist of several atoms."""
        is_atom = compiled(self.atom).fullmatch
        is_run = compiled(f"{UNSPACED}+").fullmatch
        compounds = Compounds([], [], [])
        for key in itertools.filterfalse(is_atom, self.keys):
            if " " in key:
                compounds.phrases.append(key)
            elif self.rules.finds_prose and is_run(key):
                compounds.unspaced.append(key)
            else:
                compounds.marked.append(key)
        return compounds


def longest_of(words: Iterable[str]) -> str:
    """A pattern for the longest of some words, with common beginnings factored out for speed."""
    branches = []
    ordered = sorted(set(words), reverse=True)  # a word comes after those that start with it
    for first, group in itertools.groupby(ordered, key=lambda word: word[:1]):
        alike = list(group)
        beginning = os.path.commonprefix(alike) if first else ""  # noqa: RUF071, as these are words
        endings = [word.removeprefix(beginning) for word in alike]
        branches.append(re.escape(beginning) + (longest_of(endings) if len(alike) > 1 else ""))
    return f"(?:{'|'.join(branches)})"
