"""Reads text, tables and matrices as people save them.

The ways in are `text`, `texts`, `tables`, `numbers` and `labels`. `records.open_records` gives
them named columns, whatever the format; `grid` finds where the data of a text table or a sheet
begins and ends; and `files` and `lines` open a file wherever it lies.
"""
