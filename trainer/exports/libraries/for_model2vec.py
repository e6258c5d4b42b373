"""Writes what model2vec's `StaticModel.from_pretrained` loads."""

from pathlib import Path
from typing import Any

import numpy as np

from trainer.errors import import_extra
from trainer.exports.libraries.vocabulary import Vocabulary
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


def _tokenizer(vocabulary: Vocabulary) -> Any:
    """Finds the compounds first, the longest from the left, and then the atoms between them."""
    from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers

    ids = {key: position for position, key in enumerate([*vocabulary.keys, _UNKNOWN])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token=_UNKNOWN))
    tokenizer.normalizer = _normalizer(vocabulary.rules)
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(vocabulary.atom), "removed", invert=True)
    compounds = [
        AddedToken(key, single_word=not vocabulary.is_unspaced(key), normalized=True)
        for key in vocabulary.compounds
    ]
    tokenizer.add_tokens(compounds)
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
