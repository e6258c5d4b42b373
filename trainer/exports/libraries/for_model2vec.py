"""Writes what model2vec's `StaticModel.from_pretrained` loads."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from trainer.errors import import_extra
from trainer.exports.libraries.vocabulary import Vocabulary, longest_of
from trainer.exports.quantization import quantize
from trainer.reading.text.tokens import WordRules

# The token of every word that is no key. model2vec leaves it out of its mean.
_UNKNOWN = "[UNKNOWN WORD]"
# Python lower-cases Σ at the end of a word to ς, and `tokenizers` to σ.
_FINAL_SIGMA = {r"(?<=[\p{L}\p{M}])Σ(?!\p{L})": "ς"}


def write(vocabulary: Vocabulary, dtype: str, folder: Path) -> None:
    """Fills an empty folder. With int8, the tokens' `weights` hold the scales of their rows."""
    model2vec = import_extra("model2vec", "model2vec")
    vectors = np.pad(vocabulary.vectors, [(0, 1), (0, 0)])  # the last row is that of `_UNKNOWN`
    scales = None
    if dtype == "int8":
        vectors, scales = quantize(vectors)
    model = model2vec.StaticModel(
        vectors, _tokenizer(vocabulary), normalize=True, weights=scales, max_length=None
    )
    model.save_pretrained(folder)
    (folder / "README.md").unlink()  # it says that the model was distilled from a transformer
    # safetensors makes its file for the owner alone, and a server could not read it.
    shutil.copymode(folder / "config.json", folder / "model.safetensors")


def _tokenizer(vocabulary: Vocabulary) -> Any:
    """A token is the longest compound that starts at its place, or else an atom."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers

    phrases, unspaced, marked = vocabulary.compounds()
    patterns = []
    if phrases or marked:
        patterns.append(longest_of(phrases + marked) + vocabulary.word_end)
    if unspaced:
        patterns.append(longest_of(unspaced) + r"(?!\p{M})")
    token = Regex("|".join([*patterns, vocabulary.atom]))

    ids = {key: position for position, key in enumerate([*vocabulary.keys, _UNKNOWN])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token=_UNKNOWN))
    tokenizer.normalizer = _normalizer(vocabulary.rules)
    tokenizer.pre_tokenizer = pre_tokenizers.Split(token, "removed", invert=True)
    return tokenizer


def _normalizer(rules: WordRules) -> Any:
    """Does to a whole text what `WordRules.normalize` does to a word."""
    from tokenizers import normalizers

    steps = _replacing(rules.unprinted | rules.respelled | {r"\s+": " "})
    if not rules.keep_case:
        steps += [*_replacing(_FINAL_SIGMA), normalizers.Lowercase(), *_replacing(rules.lowered)]
    return normalizers.Sequence([*steps, normalizers.NFC()])


def _replacing(replacements: dict[str, str]) -> list[Any]:
    """A normalizer for each pattern. They know no `\\1`, so a group that stays is looked behind."""
    from tokenizers import Regex, normalizers

    steps = []
    for pattern, replacement in replacements.items():
        if replacement.startswith(r"\1"):
            pattern, replacement = pattern.replace("(", "(?<=", 1), replacement.removeprefix(r"\1")
        steps.append(normalizers.Replace(Regex(pattern), replacement))
    return steps
