"""Counts a corpus: first its words, then the pairs of those that are kept."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.component import components, text_sections
from trainer.config import Config
from trainer.config.counting import (
    TEXT_MIN_COUNT,
    CountOptions,
    Lifetime,
    ResourceOptions,
    TableOptions,
    TextOptions,
)
from trainer.config.options import refuse
from trainer.counting.counts import Counts, Keys
from trainer.counting.fingerprints import Inputs, Source, of_words
from trainer.counting.kinds import Kind
from trainer.counting.progress import Progress
from trainer.counting.text import rare, words
from trainer.counting.text.earlier import EarlierCells
from trainer.counting.text.matrix import PairCounter, plan_tasks
from trainer.counting.text.pairs import Vocabulary
from trainer.counting.text.steps import Corpus, CountingStep
from trainer.counting.text.vocabulary import (
    choose_words,
    for_counting,
    left_over,
    report_dropped,
    summed,
    with_known,
)
from trainer.counting.workers import Workers, start_workers
from trainer.counting.writing import creating
from trainer.errors import EmptyInputError, InputError
from trainer.process import release_memory
from trainer.reading.formats.columnar import is_frame
from trainer.reading.text.streaming import COLUMN_OPTIONS, column_pieces, text_pieces
from trainer.reading.text.tokens import WordRules
from trainer.store import PathLike
from trainer.store.scratch import using

# The pieces' word counts are added up once they have more rows than this, and than the last sum.
_WORDS_BEFORE_A_SUM = 2**21

Encoder = Callable[[words.Piece, Any, WordRules], pa.Table]
"""Tokenizes and stores one piece of the input. Returns each word's count."""


def count_text(paths: Any, out: PathLike | None = None, **options: Any) -> Counts:
    """Counts the co-occurrences in text files, folders or URLs; `-` is standard input.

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
    """Counts lists of tokens, in one pass. Tokens are normalized, but never split.

    Args:
        sentences: each a list of strings. A window never crosses the end of one.
        out: the folder to keep the counts in. By default they last as long as the result.
        **options: those of `lambert count`, such as `min_count=20`.
    """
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
    column = config.counting.text_column
    has_column = column is not None
    allowed = COLUMN_OPTIONS if has_column else ()
    unused = [option for option in config.given(TableOptions) if option.name not in allowed]
    refuse(unused, "does not apply here")

    is_single = isinstance(source, str | os.PathLike) or is_frame(source)
    sources = [source] if is_single else list(source)
    if not has_column and not all(isinstance(path, str | os.PathLike) for path in sources):
        raise InputError(
            "Text comes in files, or in a frame's text_column. For lists of tokens, call "
            "count_tokens."
        )
    steps = _steps(config)
    pieces = _read(sources, config, steps)
    return _count(
        Source.of_text(sources, column), words.encode_text, pieces, out, config, steps, earlier
    )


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
    pieces = words.token_pieces(sentences)
    return _count(Source(None), words.encode_tokens, pieces, out, config, steps, earlier)


def _with_defaults(config: Config) -> Config:
    """An update or a resumed run has set the `WordRules` as its earlier counts had them."""
    defaults = Config().replace(CountOptions, min_count=TEXT_MIN_COUNT)
    rules = WordRules(plain_letters=True, plain_prose=not config.text.verbatim)
    defaults |= Config.of(rules) | Config.of(TextOptions())
    return defaults | config


def _steps(config: Config) -> list[CountingStep]:
    """What the features add to counting under this config."""
    steps = (component.counting_step(config) for component in components())
    return [step for step in steps if step]


def _read(sources: list[Any], config: Config, steps: list[CountingStep]) -> Iterable[str]:
    """The text in pieces, from the first step that reads it, or else from the usual readers."""
    for step in steps:
        pieces = step.read(sources)
        if pieces is not None:
            return pieces
    options, rules = config.counting, config[WordRules]
    if options.text_column is not None:
        return column_pieces(sources, options.text_column, options.encoding, config.table, rules)
    return text_pieces(sources, options.encoding, options.input == "text", rules)


def _count(
    source: Source,
    encode: Encoder,
    pieces: Iterable[Any],
    out: PathLike | None,
    config: Config,
    steps: list[CountingStep],
    earlier: Counts | None,
) -> Counts:
    resources = config.resources
    with (
        using(resources.scratch),
        creating(out) as new,
        start_workers(resources) as (workers, scratch),
    ):
        job = _Job(config, steps, earlier, scratch, workers)
        totals, sizes = job.count_words(encode, pieces)
        job.inputs.with_files(source).write(new.folder)
        _release_memory()
        chosen = job.choose_keys(totals, sizes)
        if earlier is None:
            report_dropped(totals, chosen, config.counting)
        if not config[Lifetime].temporary:
            job.write_rare_words(chosen, left_over(totals, chosen), sizes, new.folder)
        del totals
        _release_memory()

        counter = job.counter_of_keys(chosen, sizes)
        shards = counter.count(scratch, sizes, new.folder)
        stored_config, period_shards = job.write_extras(counter, sizes, new.folder)
        _release_memory()

        frequencies = chosen["count"].to_numpy().astype(np.float64)
        keys = Keys(counter.vocabulary.words.to_pylist(), frequencies)
        new.finish(Kind.TEXT, keys, keys, shards, stored_config, period_shards)
    return new.open()


class _Job:
    """The stages of counting one text that the features' steps take part in.

    `chosen` is a table of each key's `word` and `count`, and `sizes` each piece's number of tokens.
    """

    def __init__(
        self,
        config: Config,
        steps: list[CountingStep],
        earlier: Counts | None,
        scratch: str,
        workers: Workers,
    ) -> None:
        self._config = config
        self._steps = steps
        self._earlier = earlier
        self.inputs = Inputs.of(earlier)
        self._known = earlier.rows if earlier else None
        self._rare = rare.RareWords.of(earlier)
        self._scratch = scratch
        self._workers = workers

    def count_words(self, encode: Encoder, pieces: Iterable[Any]) -> tuple[pa.Table, list[int]]:
        """Stores the pieces in the scratch folder.

        Returns:
            Every word's count, to which that of an earlier rare word is added, and the `sizes`.
        """
        rules = self._config[WordRules]
        calls = (
            (words.Piece(self._scratch, index), content, rules)
            for index, content in enumerate(pieces)
        )
        totals, sizes = _total_words(self._workers.map(encode, calls))
        self.inputs = self.inputs.with_content(of_words(totals))
        for step in self._steps:
            step.after_reading()
        return (summed([totals, self._rare.words]) if self._earlier else totals), sizes

    def choose_keys(self, totals: pa.Table, sizes: list[int]) -> pa.Table:
        """The frequent words of `totals`, the keys that the steps find, and the known ones."""
        chosen = choose_words(totals, self._config.counting, self._known)
        tasks = plan_tasks(sizes, self._workers, at_once=2)
        for step in self._steps:
            vocabulary = Vocabulary(chosen["word"].combine_chunks())
            corpus = Corpus(self._scratch, sizes, tasks, vocabulary)
            chosen = step.add_keys(chosen, corpus, self._known, self._workers)
            _release_memory()
        return with_known(chosen, self._config.counting, self._known)

    def write_rare_words(
        self, chosen: pa.Table, others: pa.Table, sizes: list[int], folder: Path
    ) -> None:
        """Stores the words that are no keys, with their pairs, in the counts' `folder`."""
        rare.write_words(others, folder)
        paired = rare.paired(others, self._config.counting)
        if not len(paired):
            return
        vocabulary = self._vocabulary_of(pa.concat_tables([chosen, paired]), sizes)
        earlier = self._earlier_cells(self._rare.shards)
        counter = PairCounter(
            vocabulary, self._config.text, self._workers, earlier, len(chosen), rare.PREFIX
        )
        counter.count(self._scratch, sizes, folder)

    def counter_of_keys(self, chosen: pa.Table, sizes: list[int]) -> PairCounter:
        """It adds the earlier pairs of the keys, also of those that were rare words then."""
        shards = [*self._earlier.parts(), *self._rare.shards] if self._earlier else []
        vocabulary = self._vocabulary_of(chosen, sizes)
        return PairCounter(
            vocabulary, self._config.text, self._workers, self._earlier_cells(shards)
        )

    def write_extras(
        self, counter: PairCounter, sizes: list[int], folder: Path
    ) -> tuple[Config, list[int]]:
        """Lets the steps add their files to the counts' `folder`.

        Returns:
            The config to store, and the number of shards of each further matrix.
        """
        config = self._config
        sections = [config[section] for section in text_sections()]
        stored_config = Config.of(config.counting, *sections, config[WordRules])
        stored_config = stored_config.replace(CountOptions, input="text")
        if self._earlier and rare.has_omissions(self._earlier):
            stored_config |= Config.of(rare.Omissions(lacks_rare_words=True))
        corpus = Corpus(self._scratch, sizes, [], counter.vocabulary)
        further_shards = []
        for step in self._steps:
            added_config, shards = step.write(corpus, counter.count, folder)
            stored_config |= added_config
            further_shards += shards
        return stored_config, further_shards

    def _vocabulary_of(self, table: pa.Table, sizes: list[int]) -> Vocabulary:
        """A table of `word` and `count`, in the form that counts their pairs."""
        tokens = sum(sizes) + self._rare.words["count"].to_numpy().sum()
        if self._known:
            tokens += self._known.frequencies.sum()
        vocabulary = for_counting(table, self._config.text.subsample, tokens)
        for step in self._steps:
            vocabulary = step.prepare(vocabulary)
        return vocabulary

    def _earlier_cells(self, shards: list[np.ndarray]) -> EarlierCells | None:
        """Some shards of the earlier counts, with the words that their ids stand for."""
        if self._known is None or not shards:
            return None
        keys = pa.array(self._known.keys, pa.string())
        return EarlierCells(pa.chunked_array([keys, *self._rare.words["word"].chunks]), shards)


def _total_words(piece_counts: Iterable[pa.Table]) -> tuple[pa.Table, list[int]]:
    """Every word's count, and the number of tokens in each piece."""
    tables: list[pa.Table] = []
    sizes: list[int] = []
    unsummed_rows = 0
    for table in Progress().counted(piece_counts, "Reading", "words", _tokens_in):
        tables.append(table)
        sizes.append(_tokens_in(table))
        unsummed_rows += len(table)
        if unsummed_rows > max(_WORDS_BEFORE_A_SUM, len(tables[0])):
            tables = [summed(tables)]
            unsummed_rows = 0
    if not sum(sizes):
        raise EmptyInputError("The input is empty: it holds no words.")
    return summed(tables), sizes


def _tokens_in(word_counts: pa.Table) -> int:
    return pc.sum(word_counts["count"]).as_py() or 0


def _release_memory() -> None:
    pa.default_memory_pool().release_unused()
    release_memory()
