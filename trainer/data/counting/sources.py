"""Counts whatever a command's INPUT is."""

import logging
import os
from typing import Any

from trainer import store
from trainer.data.counts import Counts, load_counts
from trainer.data.reading.files import kinds_in
from trainer.errors import InputError
from trainer.options import flag
from trainer.store import PathLike, scratch

logger = logging.getLogger(__name__)


def obtain_counts(source: Any, out: PathLike | None, real: bool, options: dict[str, Any]) -> Counts:
    """Count paths or a table in memory, or open stored counts."""
    with scratch.using(options.get("scratch")):
        return _obtain(source, out, real, options)


def _obtain(source: Any, out: PathLike | None, real: bool, options: dict[str, Any]) -> Counts:
    paths = _as_paths(source)
    kind = input_kind(source, options.get("input"))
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
    # Each reader is imported only when needed: training waits for these imports.
    if kind == "text":
        from trainer.data.counting.text import count_text

        counts = count_text(paths, out, **options)
    elif kind == "glove":
        from trainer.data.counting.imported import count_glove

        counts = count_glove(paths, out, **options)
    else:
        from trainer.data.counting.tables import count_table

        table_options = {name: value for name, value in options.items() if name != "threads"}
        counts = count_table(paths or source, out, real=real, **table_options)
    cells = counts.filled
    sizes = (f"{n:,}" for n in (cells, *counts.shape))
    logger.info("Counted %s filled cells in %s x %s, as %s.", *sizes, counts.kind.label)
    if kind == "table" and cells > 20 and min(counts.shape) > 0.9 * cells:
        logger.warning(
            "Nearly every row and column has one cell, so there is little to learn. Pick other "
            "--columns or, for sentences, use --input text."
        )
    return counts


def check_exists(source: Any) -> None:
    """Refuse a local path that is not there."""
    for path in (os.fspath(path) for path in _as_paths(source)):
        # `fetch` puts back stored counts whose replacement was cut short.
        if path != "-" and "://" not in path and not (path and store.fetch(path).exists()):
            raise InputError(f"{path} does not exist.")


def input_kind(source: Any, declared: str | None) -> str:
    """`stored`, `text`, `glove` or `table`."""
    paths = _as_paths(source)
    if not paths:
        return "stored" if isinstance(source, Counts) else "table"
    for path in paths:
        stored = store.kind_of(path) if path != "-" and _may_be_folder(path) else None
        if stored == "counts" and len(paths) == 1:
            return "stored"
        if stored:
            raise InputError(f"{path} is no input: give text, tables, or one folder of counts.")
    kinds = {declared} if declared else set().union(*map(kinds_in, paths))
    if len(kinds) > 1:
        raise InputError("The inputs are of different kinds. Say what they all are with --input.")
    kind = kinds.pop()
    return kind if kind in ("text", "glove") else "table"


def _as_paths(source: Any) -> list[PathLike]:
    listed = source if isinstance(source, list | tuple) else [source]
    return list(listed) if all(isinstance(path, str | os.PathLike) for path in listed) else []


def _may_be_folder(path: PathLike) -> bool:
    """Asking a web server for a manifest under a file's address would only fail slowly."""
    return not os.fspath(path).startswith(("http://", "https://"))


def _check_counted_with(counts: Counts, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name != "threads" and counts.options.get(name) != value:
            raise InputError(
                f"{flag(name)} does not apply to stored counts. Leave it out, or count again."
            )
