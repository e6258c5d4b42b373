"""Counts whatever a command's INPUT is."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from trainer import store
from trainer.counting.counts import Counts, load_counts
from trainer.counting.options import UseOptions
from trainer.errors import InputError
from trainer.options import flag, options_of
from trainer.reading.files import is_web, open_text
from trainer.reading.folders import kinds_in
from trainer.reading.options import TableOptions
from trainer.store import PathLike, scratch

logger = logging.getLogger(__name__)


def obtain_counts(
    source: Any,
    out: PathLike | None,
    real: bool,
    options: dict[str, Any],
    plain_letters: bool = True,
) -> Counts:
    """Count paths or a table in memory, or open stored counts. See `WordRules.plain_letters`."""
    with scratch.using(options.get("scratch")):
        return _obtain(source, out, real, options, plain_letters)


def check_uses(is_text: bool, options: dict[str, Any]) -> None:
    """Refuse periods and senses for anything but text."""
    for name, value in options_of(options, UseOptions).items():
        if value is not None and not is_text:
            raise InputError(f"{flag(name)} is for text. Name its column with --text-column.")


def _obtain(
    source: Any, out: PathLike | None, real: bool, options: dict[str, Any], plain_letters: bool
) -> Counts:
    paths = _as_paths(source)
    kind = input_kind(source, options)
    if kind == "text" and _is_headed_pairs(paths, options):
        kind, options = "table", options | {"input": "pairs"}
    if kind != "text":  # whose spills alone may go to a URL
        options = {name: value for name, value in options.items() if name != "scratch"}
    if kind == "stored":
        counts = load_counts(paths[0]) if paths else source
        _check_counted_with(counts, options)
        if out is not None:
            counts.save(out)
        return counts
    if kind in ("text", "glove") and real:
        raise InputError(
            "Real values come in a table. Say so with --input pairs or --input matrix."
        )
    check_uses(kind == "text", options)
    # Each reader is imported only when needed: training waits for these imports.
    if kind == "text":
        counts = count_any_text(source, out, options, plain_letters)
    elif kind == "glove":
        from trainer.counting.glove import count_glove

        counts = count_glove(paths, out, **options)
    else:
        from trainer.counting.tables import count_table

        table_options = {name: value for name, value in options.items() if name != "threads"}
        counts = count_table(paths or source, out, real=real, **table_options)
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


def count_any_text(
    source: Any,
    out: PathLike | None,
    options: dict[str, Any],
    plain_letters: bool,
    earlier: Counts | None = None,
) -> Counts:
    """Count files, a frame's column or lists of tokens. See `text.count_text_as`."""
    from trainer.counting.text import corpus as text

    if _are_tokens(source):
        return text.count_tokens_as(source, out, options, plain_letters, earlier)
    return text.count_text_as(_as_paths(source) or source, out, options, plain_letters, earlier)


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


def input_kind(source: Any, options: dict[str, Any]) -> str:
    """`stored`, `text`, `glove` or `table`."""
    paths = _as_paths(source)
    declared = "text" if options.get("text_column") is not None else options.get("input")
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
    if not declared and any(options_of(options, TableOptions).values()):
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


def _is_headed_pairs(paths: list[PathLike], options: dict[str, Any]) -> bool:
    """Whether one file is no prose, and says what it is by headings such as `user item count`."""
    if options.get("input") or options.get("text_column") is not None:
        return False
    if len(paths) != 1 or not os.path.isfile(paths[0]):
        return False
    from trainer.reading.headings import are_headed_pairs

    with open_text(paths[0], options.get("encoding") or "utf-8", newline=None) as stream:
        return are_headed_pairs(stream.read(1 << 16))


def _check_counted_with(counts: Counts, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name != "threads" and counts.options.get(name) != value:
            raise InputError(
                f"{flag(name)} does not apply to stored counts. Leave it out, or count again."
            )
