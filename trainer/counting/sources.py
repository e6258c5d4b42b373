"""Counts whatever a command's INPUT is."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from trainer import store
from trainer.component import counting_sections, text_sections
from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableOptions
from trainer.config.options import refuse
from trainer.counting.counts import Counts, load_counts
from trainer.errors import InputError
from trainer.reading.files import is_web, open_text
from trainer.reading.folders import kinds_in
from trainer.store import PathLike, scratch

logger = logging.getLogger(__name__)


def obtain_counts(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    """Counts paths or a table in memory, or opens stored counts.

    Args:
        out: the folder to keep the counts in, if any.
        real: a table's values are measurements.
    """
    with scratch.using(config.resources.scratch):
        return _obtain(source, out, real, config)


def _obtain(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    paths = _as_paths(source)
    kind = input_kind(source, config)
    if kind == "text" and _is_headed_pairs(paths, config.counting):
        kind, config = "table", config.replace(CountOptions, input="pairs")
    if kind != "text":  # these two serve any job, and the other resources only the counting of text
        config = config.replace(ResourceOptions, threads=None, scratch=None)
    if kind == "stored":
        counts = load_counts(paths[0]) if paths else source
        _check_counted_with(counts, config)
        if out is not None:
            counts.save(out)
        return counts
    if kind in ("text", "glove") and real:
        raise InputError(
            "Real values come in a table. Say so with --input pairs or --input matrix."
        )
    # Each reader is imported only when needed: training waits for these imports.
    if kind == "text":
        counts = count_any_text(source, out, config)
    elif kind == "glove":
        from trainer.counting.glove import count_glove

        refuse_text_options(config)
        refuse(config.given(TableOptions), "does not apply here")
        counts = count_glove(paths, out, config.counting)
    else:
        from trainer.counting.tables import count_cells

        refuse_text_options(config)
        counts = count_cells(paths or source, out, real, config)
    cells = counts.filled
    sizes = (f"{n:,}" for n in (cells, *counts.shape))
    logger.info("Counted %s filled cells in %s x %s, as %s.", *sizes, counts.kind.label)
    for noun, keys in (("row", counts.rows), ("column", counts.columns)):
        if kind == "table" and cells > 20 and (keys.frequencies == 1).sum() > 0.9 * cells:
            logger.warning(
                "Nearly every %s has one cell, so there is little to learn. Pick other --columns "
                "or, for sentences, give --text-column.",
                noun,
            )
            break
    return counts


def refuse_text_options(config: Config) -> None:
    """Raises `InputError` for an option of text, where the input is none."""
    if option := next(iter(config.given(*text_sections())), None):
        raise InputError(
            f"{option.flag} does not apply here: it is for text. "
            "Name its column with --text-column, or leave it out."
        )
    resources = config.replace(ResourceOptions, threads=None, scratch=None).given(ResourceOptions)
    refuse(resources, "does not apply here")


def count_any_text(
    source: Any, out: PathLike | None, config: Config, earlier: Counts | None = None
) -> Counts:
    """Counts files, a frame's column or lists of tokens, and adds any `earlier` counts."""
    from trainer.counting.text import corpus

    if _are_tokens(source):
        return corpus.count_token_lists(source, out, config, earlier)
    return corpus.count_files(_as_paths(source) or source, out, config, earlier)


def check_exists(source: Any) -> None:
    """Refuse a local path that is not there."""
    for path in (os.fspath(path) for path in _as_paths(source)):
        # `fetch` puts back stored counts whose replacement was cut short.
        if path != "-" and "://" not in path and not (path and store.fetch(path).exists()):
            raise InputError(f"{path} does not exist.")


def names_of(source: Any) -> list[str]:
    """Of the first few files, for a model to record. Folders and addresses may be private."""
    paths = (os.fspath(path).partition("?")[0].rstrip("/") for path in _as_paths(source)[:20])
    return [os.path.basename(path) for path in paths]


def input_kind(source: Any, config: Config) -> str:
    """`stored`, `text`, `glove` or `table`."""
    paths = _as_paths(source)
    declared = "text" if config.counting.text_column is not None else config.counting.input
    if not declared and _are_tokens(source):
        return "text"
    if not paths:
        return "stored" if isinstance(source, Counts) else "text" if declared == "text" else "table"
    for path in paths:
        # Asking a web server for a manifest under a file's address would only fail slowly.
        stored = store.kind_of(path) if path != "-" and not is_web(path) else None
        if stored == "counts" and len(paths) == 1:
            return "stored"
        if stored:
            raise InputError(f"{path} is no input: give text, tables, or one folder of counts.")
    if not declared and any(config.given(TableOptions).values()):
        return "table"
    kinds = {declared} if declared else set().union(*map(kinds_in, paths))
    if len(kinds) > 1:
        raise InputError("The inputs are of different kinds. Say what they all are with --input.")
    kind = kinds.pop()
    return kind if kind in ("text", "glove") else "table"


def _as_paths(source: Any) -> list[PathLike]:
    listed = source if isinstance(source, list | tuple) else [source]
    return list(listed) if all(isinstance(path, str | os.PathLike) for path in listed) else []


def _are_tokens(source: Any) -> bool:
    """Whether it is a list of lists, or a stream, which cannot be looked into and is no table."""
    if isinstance(source, list | tuple):
        return any(isinstance(own, list | tuple) for own in source[:1])
    is_table = isinstance(source, Mapping) or getattr(source, "ndim", 0) > 1
    is_table |= hasattr(source, "columns")
    return isinstance(source, Iterable) and not (is_table or isinstance(source, str | bytes))


def _is_headed_pairs(paths: list[PathLike], options: CountOptions) -> bool:
    """Whether one file is no prose, and says what it is by headings such as `user item count`."""
    if options.input or options.text_column is not None:
        return False
    if len(paths) != 1 or not os.path.isfile(paths[0]):
        return False
    from trainer.reading.headings import are_headed_pairs

    with open_text(paths[0], options.encoding, newline=None) as stream:
        return are_headed_pairs(stream.read(1 << 16))


def _check_counted_with(counts: Counts, config: Config) -> None:
    stored = counts.config.given(*counting_sections())
    for option, value in config.given(*counting_sections()).items():
        if stored.get(option) != value:
            raise InputError(
                f"{option.flag} does not apply to stored counts. Leave it out, or count again."
            )
