"""Counts whatever a command's INPUT is.

Each reader is imported only when it is needed, since training waits for these imports.
"""

import logging
from collections.abc import Callable
from typing import Any

from trainer.component import counting_sections, text_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableOptions
from trainer.config.options import refuse
from trainer.counting.counts import Counts, load_counts
from trainer.counting.inputs import InputKind, are_tokens, as_paths, input_kind, is_headed_pairs
from trainer.errors import InputError
from trainer.store import PathLike, scratch

logger = logging.getLogger(__name__)

# A table gets a warning if it has more cells than this, and this share of them are alone in their
# row, or in their column.
_FEW_CELLS = 20
_LONE_SHARE = 0.9


def obtain_counts(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    """Counts paths or a table in memory, or opens stored counts.

    Args:
        out: the folder to keep the counts in, if any.
        real: a table's values are measurements.
    """
    with scratch.using(config.resources.scratch):
        kind = input_kind(source, config)
        if kind is InputKind.TEXT and is_headed_pairs(source, config.counting):
            kind = InputKind.TABLE
            config = config.replace(CountOptions, input="pairs")
        return _READERS[kind](source, out, real, config)


def count_any_text(
    source: Any, out: PathLike | None, config: Config, earlier: Counts | None = None
) -> Counts:
    """Counts files, a frame's column or lists of tokens, and adds any `earlier` counts."""
    from trainer.counting.text import corpus

    if are_tokens(source):
        return corpus.count_token_lists(source, out, config, earlier)
    return corpus.count_files(as_paths(source) or source, out, config, earlier)


def refuse_text_options(config: Config) -> None:
    """Raises `InputError` for an option of text, where the input is none."""
    given = list(config.given(*text_sections()))
    if given:
        raise InputError(
            f"{given[0].flag} does not apply here: it is for text. "
            "Name its column with --text-column, or leave it out."
        )


def _from_stored(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    counts = source if isinstance(source, Counts) else load_counts(as_paths(source)[0])
    counted_with = counts.config.given(*counting_sections())
    for option, value in _without_general_resources(config).given(*counting_sections()).items():
        if counted_with.get(option) != value:
            raise InputError(
                f"{option.flag} does not apply to stored counts. Leave it out, or count again."
            )
    if out is not None:
        counts.save(out)
    return counts


def _from_text(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    _refuse_real_values(real)
    counts = count_any_text(source, out, config)
    _announce(counts)
    return counts


def _from_glove(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    from trainer.counting.glove import count_glove

    _refuse_real_values(real)
    refuse_text_options(config)
    unused = _without_general_resources(config).given(TableOptions, ResourceOptions)
    refuse(unused, "does not apply here")
    counts = count_glove(as_paths(source), out, config.counting)
    _announce(counts)
    return counts


def _from_table(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    from trainer.counting.tables import count_cells

    refuse_text_options(config)
    counts = count_cells(as_paths(source) or source, out, real, config)
    _announce(counts)
    _warn_of_lone_cells(counts)
    return counts


_READERS: dict[InputKind, Callable[[Any, PathLike | None, bool, Config], Counts]] = {
    InputKind.STORED: _from_stored,
    InputKind.TEXT: _from_text,
    InputKind.GLOVE: _from_glove,
    InputKind.TABLE: _from_table,
}


def _without_general_resources(config: Config) -> Config:
    """`--threads` and `--scratch` serve any job; the other resources, only counting."""
    return config.replace(ResourceOptions, threads=None, scratch=None)


def _refuse_real_values(real: bool) -> None:
    if real:
        raise InputError(
            "Real values come in a table. Say so with --input pairs or --input matrix."
        )


def _announce(counts: Counts) -> None:
    sizes = [f"{size:,}" for size in (counts.filled, *counts.shape)]
    logger.info("Counted %s filled cells in %s x %s, as %s.", *sizes, counts.kind.label)


def _warn_of_lone_cells(counts: Counts) -> None:
    """They suggest that a column of sentences or of line numbers was taken for identifiers."""
    if counts.filled <= _FEW_CELLS:
        return
    for noun, keys in (("row", counts.rows), ("column", counts.columns)):
        if (keys.frequencies == 1).sum() > _LONE_SHARE * counts.filled:
            logger.warning(
                "Nearly every %s has one cell, so there is little to learn. Pick other --columns "
                "or, for sentences, give --text-column.",
                noun,
            )
            return
