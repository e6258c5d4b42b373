"""The options of `lambert fit`. `None` leaves a default to the function that takes the option."""

from typing import Annotated, Literal

from trainer.config.options import Help, Options


class ColumnFitOptions(Options, frozen=True):
    """Keywords of `tfp_lambert.fit`."""

    kind: Annotated[
        Literal["auto", "s", "h", "hh"] | None,
        Help("the best kind and base by AIC (default), skew, heavy tails, or two heavy tails"),
    ] = None
    method: Annotated[
        Literal["mle", "igmm"] | None, Help("maximum likelihood (default), or moments")
    ] = None
    base: Annotated[
        Literal["normal", "student-t"] | None,
        Help("what is transformed (default: the better, or normal if --kind is s, h or hh)"),
    ] = None
    df: Annotated[float | None, Help("hold a Student-t's degrees of freedom")] = None
    max_iterations: Annotated[int | None, Help("the limit for each run of an optimizer")] = None


class ColumnReadOptions(Options, frozen=True):
    """Keywords of `read_observations`."""

    encoding: Annotated[str | None, Help("of a text file (default: utf-8)")] = None
    sheet: Annotated[str | None, Help("the sheet of a workbook", metavar="NAME")] = None
    delimiter: Annotated[
        str | None, Help("tab, space, or the character itself", metavar="CHAR")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Help("the decimal mark")] = None
    header: Annotated[bool | None, Help("whether the first row has names")] = None
