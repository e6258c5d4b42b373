"""The keys and vectors that an export holds."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from trainer import store
from trainer.config.options import Help, Options
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.recommend.signals.blend import blend_of
from trainer.usage.periods.queries import in_period
from trainer.usage.senses.mixtures import Mixtures
from trainer.usage.senses.queries import mixtures_of

Source = Factorization | store.PathLike

_NUMBERS_AT_ONCE = 2**21

logger = logging.getLogger(__name__)


class ExportOptions(Options, frozen=True):
    """The flags of `lambert export`, and the keywords of the Python exports."""

    side: Annotated[Literal["row", "column"], Help("which vectors")] = "row"
    fold_biases: Annotated[
        bool, Help("give factors and biases, so that a row times a column is θ·β + a + b")
    ] = False
    period: Annotated[str | None, Help("the vectors of this period", metavar="P", spell=str)] = None
    senses: Annotated[bool, Help("after a word with several senses, each of those, as word#1")] = (
        False
    )
    max_vocab: Annotated[int | None, Help("only the N most frequent keys", minimum=1)] = None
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
    """One side of a model."""

    keys: Sequence[str]
    frequencies: np.ndarray
    parts: Sequence[np.ndarray]  # `[n, width]` each; side by side, they make the vectors
    noun: str

    @property
    def dim(self) -> int:
        return sum(part.shape[1] for part in self.parts)

    def vectors(self, rows: slice = slice(None)) -> np.ndarray:
        """A float32 copy of some of the vectors."""
        return np.hstack([part[rows] for part in self.parts])

    def batches(self) -> Iterator[slice]:
        """Slices small enough that a model larger than memory can be exported."""
        step = max(_NUMBERS_AT_ONCE // self.dim, 1)
        return (slice(start, start + step) for start in range(0, len(self.keys), step))

    def refuse(self, pattern: str, format: str) -> None:
        """Stop if a key matches what `format` cannot hold."""
        if bad := list(filter(re.compile(pattern).search, self.keys)):
            raise InputError(
                f"{format} cannot hold the {self.noun} {bad[0][:60]!r} ({len(bad):,} in all), "
                "which is empty or has white space. Add --replace-spaces _ or use --format parquet."
            )


def select(model: Factorization, given: dict[str, Any]) -> Selection:
    """Apply `ExportOptions`."""
    options = ExportOptions.parse(given)
    model = model if options.period is None else in_period(model, options.period)
    side, first = model.side(options.side), slice(options.max_vocab)
    parts = [side.vectors]
    if options.fold_biases:
        parts = _folded(model, options.side)
        if (blend := blend_of(model)).rows:
            logger.warning(
                "These vectors give θ·β + a + b. `recommend` adds %s, so it ranks differently.",
                blend.summary,
            )
    own = Selection(side.keys[first], side.frequencies[first], [x[first] for x in parts], side.noun)
    if options.senses:
        own = _with_senses(own, mixtures_of(model))
    if options.replace_spaces is not None:
        own = dataclasses.replace(own, keys=_without_spaces(own.keys, options.replace_spaces))
    return own


def _with_senses(words: Selection, mixtures: Mixtures) -> Selection:
    """A sense's frequency is its share of its word's."""
    starts = mixtures.starts[: len(words.keys) + 1]
    owners = np.repeat(np.arange(len(words.keys)), np.diff(starts))
    senses = [f"{words.keys[int(word)]}#{at - starts[word] + 1}" for at, word in enumerate(owners)]
    for key in set(senses).intersection(words.keys):
        raise InputError(f"{key!r} is a word, and would be a sense too. Leave out --senses.")
    order = np.argsort(np.append(np.arange(len(words.keys)), owners), kind="stable")
    keys, shares = [*words.keys, *senses], mixtures.shares[: len(owners)]
    frequencies = np.append(words.frequencies, np.rint(words.frequencies[owners] * shares))
    vectors = np.concatenate([words.parts[0], mixtures.vectors[: len(owners)]])
    return Selection([keys[at] for at in order], frequencies[order], [vectors[order]], words.noun)


def _folded(model: Factorization, side: str) -> list[np.ndarray]:
    """`[θ, a, 1] · [β, 1, b] = θ·β + a + b`. The rows also carry the units of real values."""
    stored = model.side(side)
    biases, ones = stored.biases[:, None], np.ones((len(stored), 1), np.float32)
    if side == "column":
        return [stored.factors, ones, biases]
    unit = model.specification.likelihood.units.get("unit", 1.0)
    factors = stored.factors if unit == 1 else unit * stored.factors  # a copy only if need be
    return [factors, model.specification.in_units(biases), unit * ones]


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
