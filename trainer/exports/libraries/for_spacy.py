"""Writes what `spacy.load` loads: a pipeline of a tokenizer and vectors, which needs no code."""

import functools
import itertools
import json
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trainer.errors import import_extra
from trainer.exports.libraries.vocabulary import Vocabulary, longest_of
from trainer.reading.text.tokens import LONGEST_PHRASE, UNSPACED, WordRules, compiled


def write(vocabulary: Vocabulary, folder: Path) -> None:
    """Fills an empty folder."""
    spacy = import_extra("spacy", "spacy")
    pipeline = spacy.blank("xx")  # a model does not know its language
    pipeline.meta |= {"name": "lambert_vectors", "description": "Word vectors from tfp-lambert"}
    pipeline.tokenizer = _tokenizer(vocabulary, pipeline.vocab)
    pipeline.vocab.vectors = _vectors(vocabulary, pipeline.vocab.strings)
    pipeline.to_disk(folder)
    if not vocabulary.rules.keep_case:
        # spaCy reads by which attribute tokens are looked up, but does not save it.
        file = folder / "vocab" / "vectors.cfg"
        settings = json.loads(file.read_text()) | {"attr": spacy.attrs.LOWER}
        file.write_text(json.dumps(settings))


def _vectors(vocabulary: Vocabulary, strings: Any) -> Any:
    """A row for each key, under all its spellings. So a copy that spaCy saves finds `King` too."""
    from spacy.vectors import Vectors

    vectors = Vectors(strings=strings, data=vocabulary.vectors, name="lambert.vectors")
    for row, key in enumerate(vocabulary.keys):
        # `most_similar` names a row by its last spelling.
        for spelling in reversed(_spellings(key, vocabulary.rules)):
            vectors.add(strings.add(spelling), row=row)
    return vectors


def _spellings(key: str, rules: WordRules) -> list[str]:
    """The key, and the usual other ways to write it that the rules take for it."""
    typed = {key, unicodedata.normalize("NFD", key), key.replace("'", "’")}
    if key.startswith("i"):  # Turkish capitalizes it as İ, which spaCy lower-cases with a dot
        typed |= {f"İ{key[1:]}", f"İ{key[1:]}".lower()}
    candidates = {cased for spelling in typed for cased in _cases(spelling)} - {key}
    return [key, *sorted(each for each in candidates if rules.normalize(each) == key)]


def _cases(key: str) -> Iterator[str]:
    """In capitals, and with any of its words capitalized, as in `Bank of America`."""
    yield key.upper()
    choices = [{word, word.capitalize()} for word in key.split(" ", LONGEST_PHRASE - 1)]
    yield from map(" ".join, itertools.product(*choices))


def _tokenizer(vocabulary: Vocabulary, vocab: Any) -> Any:
    """Every character is in one match of the infixes, so each match is a token.

    Infixes reach over no space, so each spelling of a phrase is a special case.
    """
    from spacy.tokenizer import Tokenizer

    rules = vocabulary.rules
    phrases, unspaced, marked = (
        [spelling for key in keys for spelling in _spellings(key, rules)]
        for keys in vocabulary.compounds()
    )
    patterns = []
    if marked:
        flag = "" if rules.keep_case else "i"
        any_word = longest_of(marked if rules.keep_case else map(str.lower, marked))
        patterns.append(f"(?{flag}:{any_word}){vocabulary.word_end}")
    if unspaced:  # the lookahead spares other scripts the search
        patterns.append(rf"(?={UNSPACED}){longest_of(unspaced)}(?![\p{{M}}])")
    infixes = re.compile(_for_re("|".join([*patterns, vocabulary.atom, r"\s+", "."])))
    special_cases = {phrase: [{"ORTH": phrase}] for phrase in phrases}
    return Tokenizer(vocab, special_cases, infix_finditer=infixes.finditer)


def _for_re(pattern: str) -> str:
    """spaCy compiles with `re`, which lacks Unicode's classes, so their ranges are spelled out."""
    return re.sub(r"(?:\\p\{[LNM]\})+", lambda classes: _ranges(classes[0]), pattern)


@functools.cache
def _ranges(classes: str) -> str:
    characters = "".join(map(chr, range(sys.maxunicode + 1)))
    return "".join(f"{run[0]}-{run[-1]}" for run in compiled(f"[{classes}]+").findall(characters))
