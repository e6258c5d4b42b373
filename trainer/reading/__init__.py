"""Reads text, tables and matrices as people save them.

The ways in are `text.text_pieces`, `texts.read_texts`, `tables.open_table`,
`numbers.read_observations` and `labels`. They stand on these layers, from the bottom up:

    files, folders, web, lines    bytes and lines, wherever they lie
    splitting, delimiters         lines into fields
    titles, headers               where the data starts
    delimited, sheets, json_lines, columnar
                                  one format each, as batches of Arrow columns
    records                       named columns, whatever the format
    missing, cells, fields, number_reader, times, totals
                                  what a cell means
"""
