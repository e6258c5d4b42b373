"""Writes small logs, and reads their counts back."""

import pandas as pd

import trainer

HEADER = "user,item,quantity,when\n"


def export(path, *lines):
    path.write_text(HEADER + "".join(f"{line}\n" for line in lines))
    return path


def count(source, **options):
    return trainer.count_table(source, columns="user,item,quantity", time="when", **options)


def quantities(counts):
    """`{(row, column): value}` of counts or of a model."""
    cells = counts.all_cells() if isinstance(counts, trainer.Counts) else counts.filled_cells()
    return {(counts.rows.keys[i], counts.columns.keys[j]): value for i, j, value in cells.tolist()}


def times_of(counts):
    return pd.to_datetime(counts.events["time"], unit="s")
