"""Finds the titles, comments and notes that people put above a table."""

from trainer.reading.cells import count_filled, is_word
from trainer.reading.splitting import Row

# A header is looked for among this many rows.
_MAX_NOTE_ROWS = 30


def count_title_rows(rows: list[Row], width: int) -> int:
    """Returns how many of a table's first rows stand above its header or its data.

    Args:
        rows: the first rows of a text table or a sheet.
        width: the number of fields in a row of data.
    """
    titles = 0
    for _, fields in rows:
        # An empty row of the full width may be a matrix's first, unless a title precedes it.
        is_blank = not count_filled(fields) and (titles > 0 or len(fields) != width)
        if not (is_blank or _is_comment(fields, width) or _is_lone_word(fields, width)):
            break
        titles += 1

    # Notes of several fields are skipped only if a row of names, fuller than any of them, follows.
    most_filled = 0
    for index, (_, fields) in enumerate(rows[titles:_MAX_NOTE_ROWS], titles):
        filled = count_filled(fields)
        if filled > most_filled and _is_row_of_names(fields, width):
            titles = index
        most_filled = max(most_filled, filled)
    return titles


def _is_comment(fields: list[str], width: int) -> bool:
    return bool(fields) and fields[0].startswith(("#", "%")) and len(fields) != width


def _is_lone_word(fields: list[str], width: int) -> bool:
    return width > 1 and count_filled(fields) == 1 and is_word(fields[0])


def _is_row_of_names(fields: list[str], width: int) -> bool:
    return len(fields) == width and all(is_word(name) for name in fields if name.strip())
