"""The options of `lambert fit`. `None` leaves a default to the function that takes the option."""

from typing import Annotated, Literal

from trainer.config.options import Help, Options
from trainer.errors import InputError


class ColumnFitOptions(Options, frozen=True):
    """Keywords of `tfp_lambert.fit`."""

    kind: Annotated[
        Literal["auto", "s", "h", "hh"] | None,
        Help(
            "s: skewed; h: heavy-tailed; hh: a weight for each tail; auto: the best kind and "
            "base by AIC (default)"
        ),
    ] = None
    method: Annotated[
        Literal["mle", "igmm"] | None,
        Help("mle: maximum likelihood (default); igmm: the iterative method of moments"),
    ] = None
    base: Annotated[
        Literal["normal", "student-t"] | None,
        Help("the base distribution (default: the better one, or normal if --kind is s, h or hh)"),
    ] = None
    df: Annotated[float | None, Help("fix the Student-t's degrees of freedom")] = None
    max_iterations: Annotated[
        int | None, Help("the maximum number of iterations of each optimizer run")
    ] = None
    support: Annotated[
        str | None,
        Help(
            "the bounds, such as 0,100 or 0,inf; none for no bound, point mass or rounding "
            "(default: found from the values)",
            metavar="LOW,HIGH|none",
        ),
    ] = None
    link: Annotated[
        Literal["auto", "identity", "log", "logit"] | None,
        Help("the link function (default: auto, or identity if --kind is s, h or hh)"),
    ] = None


class ColumnReadOptions(Options, frozen=True):
    """Keywords of `ObservationReader`."""

    weights: Annotated[
        str | None,
        Help(
            "the column of weights: integers are frequencies, and other numbers are relative",
            metavar="COLUMN",
        ),
    ] = None
    censored: Annotated[
        str | None,
        Help("the column that is 1 or true where a value is right-censored", metavar="COLUMN"),
    ] = None
    encoding: Annotated[str | None, Help("of a text file (default: utf-8)")] = None
    sheet: Annotated[str | None, Help("the sheet of a workbook", metavar="NAME")] = None
    delimiter: Annotated[
        str | None, Help("the field separator: tab, space, or the character itself", metavar="CHAR")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Help("the decimal mark")] = None
    header: Annotated[bool | None, Help("whether the first row has names")] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Help("the order of the day, month and year in a predictor's dates"),
    ] = None


def parse_support(text: str | None) -> str | tuple[float | None, float | None]:
    """The text of `--support` as the `support` of `tfp_lambert.fit`."""
    words = [word.strip().lower() for word in (text or "auto").split(",")]
    if words in (["auto"], ["none"]):
        return words[0]
    try:
        low, high = (None if word in ("", "none") else float(word) for word in words)
    except ValueError:
        raise InputError(
            f"--support takes two bounds, such as 0,100 or 0,inf, or else none, not {text!r}."
        ) from None
    return low, high
