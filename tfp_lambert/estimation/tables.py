"""Sets estimates as text."""

import math


def aligned(rows: list[list[str]]) -> list[str]:
    """The lines of a table, with its first column to the left and the others to the right."""
    rows = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]


def figure(number: float, error: float) -> str:
    """`number` down to the third significant digit of `error`."""
    if math.isnan(number):
        return "-"
    if not 0.0 < error < math.inf or not math.isfinite(number):
        return f"{number:.4g}"
    decimals = 2 - math.floor(math.log10(error))
    if decimals <= 8 and abs(number) < 1e12:
        return f"{number:.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(abs(number) or error))
    return f"{number:.{min(max(digits, 1), 15)}e}"


def p_text(p_value: float) -> str:
    """A p-value, without digits that an approximation cannot vouch for."""
    return "p < 1e-06" if p_value < 1e-6 else f"p = {p_value:.2g}"


def value_text(value: float, spread: float) -> str:
    """A value as it was typed, without the rounding that standardizing by `spread` left in it."""
    return f"{round(float(value), 6 - math.floor(math.log10(spread))) + 0.0:.13g}"
