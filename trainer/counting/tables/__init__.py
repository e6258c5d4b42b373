"""Counts a table of any size: in pieces, within `--memory`, on local threads or on Dask.

pieces, lines                  lines that may not fit in memory, and their keys
guests                         a log's anonymous lines, which are kept apart
collecting, summary            from a reader to those, and what was read
overlap, returns, strays       what a log needs before its lines are summed
sequences                      what an update of sequences needs
joining                        all those in turn, for one run or for an update
erasing                        a table without some rows
storing                        from lines to `Counts`

Keys are numbered as they are read. A first regrouping of the pieces, by a hash of the pair, lets
each find its own repeats and returns. Decisions about the whole log, such as its span, are made
from sums over the pieces. A second regrouping, by ranges of cells, sorts the lines under their
final keys. A pair's lines keep their order throughout, so sums of floats do not depend on the cuts.
For a log or sequences, a third sorts the lines into a history. An update puts the model's events
before the new lines, and takes the same steps.
"""

import dataclasses
from typing import Any

import numpy as np

from trainer.config import Config
from trainer.config.counting import CountOptions, ResourceOptions, TableHeadings, TableOptions
from trainer.counting.counts import LINE_VALUES, Counts
from trainer.counting.fingerprints import Inputs, Source, of_table
from trainer.counting.tables.collecting import collect
from trainer.counting.tables.joining import settled
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.overlap import without_repeats
from trainer.counting.tables.pieces import as_cells, open_space
from trainer.counting.tables.returns import check_returns, has_returns
from trainer.counting.tables.storing import counts_of, write_table
from trainer.counting.tables.summary import line_values, say_what_was_read
from trainer.counting.writing import creating
from trainer.errors import InputError
from trainer.reading.tables.opening import open_table
from trainer.store import PathLike, scratch


def count_table(
    source: Any, out: PathLike | None = None, *, real: bool = False, **options: Any
) -> Counts:
    """Reads pairs, lists, sequences, baskets or a matrix as counts, or as real values.

    Args:
        source: a path or several, a pandas frame of pairs, a SciPy sparse matrix, a NumPy array
            or, with `input="lists"`, `"sequences"` or `"baskets"`, a list of lists.
        out: the folder to keep the counts in. By default they last as long as the result.
        real: the values are measurements. A cell without one is then missing, not zero, and a
            pair that stands twice is two observations, not their sum.
        **options: those of `lambert count`, such as `columns="user,item,plays"` or `memory="4G"`.
    """
    config = Config.parse(options, [CountOptions, TableOptions, ResourceOptions])
    return count_cells(source, out, real, config)


def count_cells(source: Any, out: PathLike | None, real: bool, config: Config) -> Counts:
    """`count_table`, with its options parsed."""
    options, layout, resources = config.counting, config.table, config.resources
    if options.text_column is not None:
        raise InputError("text_column does not apply to a table's cells. Call count_text.")
    if real and layout.time:
        raise InputError("--time applies to counts, not to real values. Leave one of them out.")
    with scratch.using(resources.scratch), creating(out) as new, open_space(resources) as space:
        opened = open_table(
            source, input=options.input, real=real, encoding=options.encoding, options=layout
        )
        table = collect(opened, real, space)
        del opened  # a matrix
        say_what_was_read(table)
        inputs = Inputs().with_content(of_table(table)).with_files(Source(source))
        table = dataclasses.replace(table, inputs=inputs)

        lines_read = len(table.lines)
        if not table.is_ordered and (real or not has_returns(table.lines)):
            table = table.with_lines(table.lines.changed(as_cells))
        if not real:  # each stage's lines are freed as the next takes their name
            table = table.by_pair()
            table = without_repeats(table, layout.overlap)
            np.save(new.folder / LINE_VALUES, line_values(table))
            check_returns(table.lines, layout.skip_bad_rows)
            table = settled(table)
            if not len(table.lines):
                raise InputError(
                    "The returns cancel every count, so there is nothing to learn from."
                )

        # A matrix keeps its empty rows, but a key whose only order was cancelled is dropped.
        keeping = table.shape if len(table.lines) == lines_read else (0, 0)
        headings = TableHeadings(table.headings, table.is_swapped or None)
        stored_config = Config.of(options, layout, headings)
        stored_config = stored_config.replace(TableOptions, date_order=table.date_order)
        write_table(new, table, stored_config, options, keeping)
    return new.open()


def as_real_values(counts: Counts, resources: ResourceOptions) -> Counts:
    """Temporary counts whose real values are the cells of an undated table of counts."""
    with open_space(resources) as space:
        table = TableLines.of_counts(counts, counts.parts(), space)
        return counts_of(dataclasses.replace(table, is_real=True), counts.config, table.shape)


def without_strays(counts: Counts, resources: ResourceOptions) -> Counts:
    """The same counts, unless they are a log that an older release stored with its strays."""
    if not counts.is_dated or counts.line_values is not None or counts.selection:
        return counts
    with open_space(resources) as space:
        log = settled(TableLines.of_counts(counts, counts.record_parts(), space).by_pair())
        return counts if log.originals is None else counts_of(log, counts.config, log.shape)
