"""Counts a corpus: words first, then pairs, then a merge into shards."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from trainer.component import components, text_sections
from trainer.config import Config
from trainer.config.counting import (
    TEXT_MIN_COUNT,
    CountOptions,
    ResourceOptions,
    TableOptions,
    TextOptions,
)
from trainer.config.options import refuse
from trainer.counting.counts import Counts, Keys, shard_name
from trainer.counting.kinds import Kind
from trainer.counting.text import pairs, words
from trainer.counting.text.earlier import spill_counts
from trainer.counting.text.steps import Corpus, CountingStep
from trainer.counting.text.vocabulary import (
    choose_words,
    for_counting,
    summed,
    with_known,
)
from trainer.counting.text.workers import Workers, start_workers
from trainer.counting.writing import SHARD_CELLS, creating
from trainer.errors import InputError
from trainer.process import release_memory
from trainer.reading.columnar import is_frame
from trainer.reading.text import COLUMN_OPTIONS, column_pieces, text_pieces
from trainer.reading.tokens import WordRules
from trainer.store import PathLike
from trainer.store.scratch import shared_folder, using

# Past this, a task's words no longer stay near the processor, and counting slows down.
_MOST_TOKENS_A_TASK = 2**24
_BYTES_A_TOKEN = 24
_NO_PAIRS = "No line holds two kept words. Windows never cross the end of a line."


def count_text(paths: Any, out: PathLike | None = None, **options: Any) -> Counts:
    """Count the co-occurrences in text files, folders or URLs; `-` is standard input.

    Args:
        paths: one or several. `.gz`, `.bz2` and `.xz` files are unpacked as they are read. With
            `text_column`, files of records, or a pandas frame or Arrow table.
        out: the folder to keep the counts in. By default they last as long as the result.
        **options: those of `lambert count`, such as `min_count=20`.
    """
    config = Config.parse(options, [CountOptions, *text_sections(), TableOptions, ResourceOptions])
    return count_files(paths, out, config)


def count_tokens(
    sentences: Iterable[Sequence[str]], out: PathLike | None = None, **options: Any
) -> Counts:
    """Count lists of tokens, in one pass. Tokens are normalized, but never split."""
    config = Config.parse(options, [CountOptions, *text_sections(), ResourceOptions])
    return count_token_lists(sentences, out, config)


def count_files(
    source: Any, out: PathLike | None, config: Config, earlier: Counts | None = None
) -> Counts:
    """`count_text`, with its options parsed.

    Args:
        earlier: counts of the same options. The result is then the sum, and has all their keys.
    """
    config = _with_defaults(config)
    column, encoding = config.counting.text_column, config.counting.encoding
    allowed = COLUMN_OPTIONS if column is not None else ()
    unused = (option for option in config.given(TableOptions) if option.name not in allowed)
    refuse(unused, "does not apply here")
    sources = [source] if isinstance(source, str | os.PathLike) or is_frame(source) else [*source]
    if column is None and not all(isinstance(path, str | os.PathLike) for path in sources):
        raise InputError(
            "Text comes in files, or in a frame's text_column. For lists of tokens, call "
            "count_tokens."
        )
    steps = _steps(config)
    pieces = next(filter(None, (step.read(sources) for step in steps)), None)
    if pieces is None and column is not None:
        pieces = column_pieces(sources, column, encoding, config.table)
    elif pieces is None:
        pieces = text_pieces(sources, encoding, config.counting.input == "text")
    return _count(words.encode_text, pieces, out, config, steps, earlier)


def count_token_lists(
    sentences: Iterable[Sequence[str]],
    out: PathLike | None,
    config: Config,
    earlier: Counts | None = None,
) -> Counts:
    """`count_tokens`, with its options parsed, and `earlier` counts as for `count_files`."""
    config = _with_defaults(Config().replace(TextOptions, tokenizer="whitespace") | config)
    refuse(config.given(TableOptions), "does not apply here")
    if config.counting.text_column is not None:
        raise InputError("text_column does not apply to lists of tokens. Give files or a frame.")
    steps = _steps(config)
    for step in steps:
        step.check_token_lists()
    return _count(words.encode_tokens, words.token_pieces(sentences), out, config, steps, earlier)


def _with_defaults(config: Config) -> Config:
    """An update or a resumed run has set `plain_letters` as its earlier counts had it."""
    defaults = Config().replace(CountOptions, min_count=TEXT_MIN_COUNT)
    defaults |= Config.of(WordRules(plain_letters=True)) | Config.of(TextOptions())
    return defaults | config


def _steps(config: Config) -> list[CountingStep]:
    steps = (component.counting_step(config) for component in components())
    return [step for step in steps if step]


def _count(
    encode: Callable[..., pa.Table],
    pieces: Iterable[Any],
    out: PathLike | None,
    config: Config,
    steps: list[CountingStep],
    earlier: Counts | None,
) -> Counts:
    kept, text, resources = config.counting, config.text, config.resources
    rules = config[WordRules]
    with (
        using(resources.scratch),
        creating(out) as new,
        shared_folder(resources.scratch) as scratch,
        start_workers(resources) as workers,
    ):
        if resources.scheduler:
            _check_shared(scratch, workers)
        calls = ((words.Piece(scratch, i), piece, rules) for i, piece in enumerate(pieces))
        totals, sizes = _total_words(workers.map(encode, calls))
        for step in steps:
            step.after_reading()
        known = earlier.rows if earlier else None
        chosen = choose_words(totals, kept, known)
        del totals
        _release_memory()
        for step in steps:
            alone = pairs.Vocabulary(chosen["word"].combine_chunks())
            corpus = Corpus(scratch, sizes, _tasks(sizes, workers, each=2), alone)
            chosen = step.add_keys(chosen, corpus, known, workers)
            _release_memory()
        chosen = with_known(chosen, kept, known)
        tokens = sum(sizes) + (known.frequencies.sum() if known else 0)
        has_phrases = any(step.adds_phrases for step in steps)
        vocabulary = for_counting(chosen, text.subsample, tokens, has_phrases)

        def count_pairs(place: str, sizes: list[int], folder: Path) -> int:
            """Count the pieces in `place` into shards, and return their number."""
            if resources.scheduler is None and _rounds(sizes, workers) == 1 and not earlier:
                return _count_in_memory(place, sizes, vocabulary, text, workers, folder)
            spills, lengths = _spill_pairs(place, sizes, vocabulary, text, workers)
            stored = spill_counts(earlier, vocabulary.words, place, text) if earlier else ()
            for spill, own in stored:
                spills.append(spill)
                lengths += own
            return _merge(place, spills, lengths, text, workers, folder)

        shards, period_shards = count_pairs(scratch, sizes, new.folder), list[int]()
        settings = Config.of(kept, *(config[section] for section in text_sections()), rules)
        settings = settings.replace(CountOptions, input="text")
        for step in steps:
            corpus = Corpus(scratch, sizes, [], vocabulary)
            added, further_shards = step.write(corpus, count_pairs, new.folder)
            settings |= added
            period_shards += further_shards
        _release_memory()
        keys = Keys(vocabulary.words.to_pylist(), chosen["count"].to_numpy().astype(np.float64))
        new.finish(Kind.TEXT, keys, keys, shards, settings, period_shards)
    return new.open()


def _release_memory() -> None:
    pa.default_memory_pool().release_unused()
    release_memory()


def _check_shared(scratch: str, workers: Workers) -> None:
    system, folder = fsspec.url_to_fs(scratch)
    system.touch(f"{folder}/probe")
    if not all(workers.map(system.exists, [(f"{folder}/probe",)] * workers.slots)):
        raise InputError("The Dask workers cannot see the scratch folder. Share one: --scratch DIR")


def _total_words(pieces: Iterable[pa.Table]) -> tuple[pa.Table, list[int]]:
    """Every word's count, and the number of tokens in each piece."""
    tables, sizes, waiting = [], [], 0
    with tqdm(desc="Reading", unit=" words", unit_scale=True, disable=None, leave=False) as bar:
        for table in pieces:
            tables.append(table)
            sizes.append(pc.sum(table["count"]).as_py() or 0)
            bar.update(sizes[-1])
            waiting += len(table)
            if waiting > max(2**21, len(tables[0])):
                tables, waiting = [summed(tables)], 0
    if not sum(sizes):
        raise InputError("The input is empty: it holds no words.")
    return summed(tables), sizes


def _rounds(sizes: list[int], workers: Workers) -> int:
    """How many times the corpus fills all the workers' memory."""
    most = min(_MOST_TOKENS_A_TASK, workers.task_bytes // _BYTES_A_TOKEN)
    return -(-sum(sizes) // (most * workers.slots))


def _tasks(sizes: list[int], workers: Workers, each: int = 1) -> list[range]:
    """Runs of pieces, of which `each` fit in a worker's memory."""
    return _cut(np.array(sizes), sum(sizes) / (each * _rounds(sizes, workers) * workers.slots))


def _count_in_memory(
    scratch: str,
    sizes: list[int],
    vocabulary: pairs.Vocabulary,
    options: TextOptions,
    workers: Workers,
    folder: Path,
) -> int:
    """Write the shards into `folder`, and return their number."""
    pieces = ((words.Piece(scratch, index), vocabulary) for index in range(len(sizes)))
    rows = range(len(vocabulary.words))
    text = pairs.Occurrences(np.empty(0, np.int32), workers.map(pairs.numbered, pieces), vocabulary)
    # A frequent word's row is short, but takes long.
    tasks = _cut(text.most_cells(rows, options.window) + text.frequencies, SHARD_CELLS)
    calls = ((text, own, folder / shard_name(i), options) for i, own in enumerate(tasks))
    results = workers.map(pairs.count_shard, calls)
    if not sum(tqdm(results, "Counting", len(tasks), disable=None, leave=False)):
        raise InputError(_NO_PAIRS)
    return len(tasks)


def _spill_pairs(
    scratch: str,
    sizes: list[int],
    vocabulary: pairs.Vocabulary,
    options: TextOptions,
    workers: Workers,
) -> tuple[list[str], np.ndarray]:
    """The spills, and each row's total number of entries in them."""
    tasks = _tasks(sizes, workers)
    results = workers.map(pairs.count_pairs, ((scratch, t, vocabulary, options) for t in tasks))
    spills, lengths = [], np.zeros(len(vocabulary.words), np.int64)
    for spill, own in tqdm(results, "Counting", len(tasks), disable=None, leave=False):
        spills.append(spill)
        lengths += own
    if not lengths.any():
        raise InputError(_NO_PAIRS)
    return spills, lengths


def _merge(
    scratch: str,
    spills: list[str],
    lengths: np.ndarray,
    options: TextOptions,
    workers: Workers,
    folder: Path,
) -> int:
    """Write the shards into `folder`, and return their number."""
    tasks = _cut(lengths + len(spills), SHARD_CELLS)  # a row also costs an offset in each spill
    calls = ((spills, rows, f"{scratch}/{shard_name(i)}", options) for i, rows in enumerate(tasks))
    results = workers.map(pairs.merge_spills, calls)
    system, inner = fsspec.url_to_fs(scratch)
    fetch = shutil.move if "file" in system.protocol else system.get_file
    for index, _ in enumerate(tqdm(results, "Merging", len(tasks), disable=None, leave=False)):
        fetch(f"{inner}/{shard_name(index)}", str(folder / shard_name(index)))
    return len(tasks)


def _cut(sizes: np.ndarray, target: float) -> list[range]:
    """Consecutive runs whose sizes add up to about `target`."""
    run = (np.cumsum(sizes) - sizes / 2) // target
    edges = [0, *(np.flatnonzero(np.diff(run)) + 1), len(sizes)]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]
