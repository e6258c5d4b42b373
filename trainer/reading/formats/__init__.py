"""Gives named columns of a text table, a workbook, JSON, Parquet or a frame.

`records.open_records` is the way in, and `grid` finds where the data of a text table or a sheet
begins and ends.
"""
