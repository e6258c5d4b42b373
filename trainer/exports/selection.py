"""The keys and vectors that an export holds."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np

from trainer import store
from trainer.config.options import Help, Options
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.optional import has_feature, require_feature
from trainer.queries import Model

Source = Factorization | store.PathLike

_VALUES_AT_ONCE = 2**21

logger = logging.getLogger(__name__)


class ExportOptions(Options, frozen=True):
    """The flags of `lambert export`, and the keywords of the Python exports."""

    side: Annotated[
        Literal["row", "column"],
        Help("export the row vectors (words, users) or the column vectors (items)"),
    ] = "row"
    fold_biases: Annotated[
        bool, Help("give factors and biases, so that a row times a column is θ·β + a + b")
    ] = False
    period: Annotated[str | None, Help("export this period's vectors", metavar="P", spell=str)] = (
        None
    )
    senses: Annotated[bool, Help("also export a vector for each sense, named as in word#1")] = False
    max_vocab: Annotated[
        int | None, Help("export only the N most frequent words, rows or columns", minimum=1)
    ] = None
    replace_spaces: Annotated[
        str | None, Help("write this for each space, tab or line break in a key", metavar="TEXT")
    ] = None

    def check(self) -> None:
        if self.senses and (self.period is not None or self.fold_biases or self.side != "row"):
            raise InputError("--senses does not go with --period, --fold-biases or --side column.")
        if self.replace_spaces is not None and self.replace_spaces.split() != [self.replace_spaces]:
            raise InputError("--replace-spaces needs text without spaces, such as _.")


@dataclasses.dataclass(frozen=True)
class Selection:
    """The `n` keys of an export, with their vectors.

    Attributes:
        frequencies: `[n]`.
        parts: `[n, width]` each. Side by side, they make the vectors.
        noun: what a message calls a key.
    """

    keys: Sequence[str]
    frequencies: np.ndarray
    parts: Sequence[np.ndarray]
    noun: str

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return sum(part.shape[1] for part in self.parts)

    def vectors(self, rows: slice = slice(None)) -> np.ndarray:
        """A float32 copy of some of the vectors."""
        return np.hstack([part[rows] for part in self.parts])

    def batches(self) -> Iterator[slice]:
        """Slices small enough that a model larger than memory can be exported."""
        step = max(_VALUES_AT_ONCE // self.dim, 1)
        return (slice(start, start + step) for start in range(0, len(self.keys), step))

    def refuse(self, pattern: str, format: str) -> None:
        """Raises `InputError` if a key matches the `pattern` of what `format` cannot hold."""
        bad = list(filter(re.compile(pattern).search, self.keys))
        if bad:
            raise InputError(
                f"{format} cannot hold the {self.noun} {bad[0][:60]!r} ({len(bad):,} in all), "
                "which is empty or has white space. Add --replace-spaces _ or use --format parquet."
            )


def select_side(model: Model, options: ExportOptions) -> tuple[Model, Side]:
    """The model as it is in the period that the options ask for, and the side that they do."""
    if options.period is not None:
        require_feature("usage", "--period")
        model = model.in_period(options.period)
    return model, model.side(options.side)


def select(model: Model, options: ExportOptions) -> Selection:
    """The keys and vectors that the options ask for."""
    model, side = select_side(model, options)
    parts = [side.vectors]
    if options.fold_biases:
        parts = _with_biases(model, options.side)
        _warn_of_a_blend(model)
    first = slice(options.max_vocab)
    parts = [part[first] for part in parts]
    selection = Selection(side.keys[first], side.frequencies[first], parts, side.noun)
    if options.senses:
        selection = _with_senses(selection, model)
    if options.replace_spaces is not None:
        keys = _without_spaces(selection.keys, options.replace_spaces)
        selection = dataclasses.replace(selection, keys=keys)
    return selection


def _with_biases(model: Factorization, side: str) -> list[np.ndarray]:
    """`[θ, a, 1] · [β, 1, b] = θ·β + a + b`. The rows also carry the units of real values.

    Under the log link, the product is the logarithm of the median.
    """
    stored = model.side(side)
    biases = stored.biases[:, None]
    ones = np.ones((len(stored), 1), np.float32)
    if side == "column":
        return [stored.factors, ones, biases]
    scale = model.specification.likelihood.value_scale
    unit = scale.unit
    factors = stored.factors if unit == 1 else unit * stored.factors  # a copy only if need be
    return [factors, scale.linear(biases), unit * ones]


def _warn_of_a_blend(model: Factorization) -> None:
    if not has_feature("recommend"):
        return
    from trainer.recommend.signals.blend import blend_of

    blend = blend_of(model)
    if blend.rows:
        message = "These vectors give θ·β + a + b. `recommend` adds %s, so it ranks differently."
        logger.warning(message, blend.summary)


def _with_senses(words: Selection, model: Factorization) -> Selection:
    """Each word, followed by its senses. A sense's frequency is its share of its word's."""
    require_feature("usage", "--senses")
    from trainer.usage.senses.queries import mixtures_of

    mixtures = mixtures_of(model)
    word_positions = np.arange(len(words.keys))
    sense_counts = np.diff(mixtures.starts[: len(words.keys) + 1])
    senses = [
        f"{word}#{number}"
        for word, count in zip(words.keys, sense_counts.tolist(), strict=True)
        for number in range(1, count + 1)
    ]
    clashes = set(senses).intersection(words.keys)
    if clashes:
        clash = min(clashes)
        raise InputError(f"{clash!r} is a word, and would be a sense too. Leave out --senses.")

    word_of_sense = np.repeat(word_positions, sense_counts)
    sense_frequencies = np.rint(words.frequencies[word_of_sense] * mixtures.shares[: len(senses)])
    keys = [*words.keys, *senses]
    frequencies = np.append(words.frequencies, sense_frequencies)
    vectors = np.concatenate([words.parts[0], mixtures.vectors[: len(senses)]])
    order = np.argsort(np.append(word_positions, word_of_sense), kind="stable")
    ordered_keys = [keys[index] for index in order]
    return Selection(ordered_keys, frequencies[order], [vectors[order]], words.noun)


def _without_spaces(keys: Sequence[str], replacement: str) -> list[str]:
    originals: dict[str, str] = {}
    for key in keys:
        new = replacement.join(re.split(r"\s", key)) or replacement
        if originals.setdefault(new, key) != key:
            raise InputError(
                f"{originals[new]!r} and {key!r} would both become {new!r}. "
                "Choose another --replace-spaces, or use --format parquet."
            )
    return list(originals)
