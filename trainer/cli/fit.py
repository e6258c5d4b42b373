"""`lambert fit`."""

import argparse
import logging
import math
from pathlib import Path
from typing import Any

from trainer.cli import flags, output
from trainer.cli.column_fit import plot, report
from trainer.cli.column_fit.groups import GroupFit, fit_groups
from trainer.errors import InputError, TrainingError

_FIT_OPTIONS = ("kind", "method", "base", "df", "max_iterations")
_READ_OPTIONS = ("encoding", "delimiter", "decimal", "header")

logger = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, TSV, Parquet, Excel or JSON Lines file"
    )
    parser.add_argument(
        "--column", metavar="NAME", required=True, help="the numbers, by name or position from 1"
    )
    parser.add_argument("--by", metavar="NAME", help="fit each value of this column on its own")
    parser.add_argument(
        "--on", metavar="NAME,...", help="regress on these columns, of numbers or categories"
    )
    parser.add_argument(
        "--quantiles", metavar="P,...", help="estimate these, such as 0.01,0.5,0.99, with intervals"
    )
    parser.add_argument(
        "--level", metavar="X", type=float, default=0.95, help="of the intervals (default: 0.95)"
    )
    parser.add_argument("--plot", metavar="PNG", type=Path, help="draw the fit (or .svg, .pdf)")
    flags.add_shared(parser, "--json")

    add = parser.add_argument_group("the fit", argument_default=argparse.SUPPRESS).add_argument
    add(
        "--kind",
        choices=("s", "h", "hh", "auto"),
        help="skew (default), heavy tails, two heavy tails, or the best kind and base by AIC",
    )
    add("--method", choices=("mle", "igmm"), help="maximum likelihood (default), or moments")
    add("--base", choices=("normal", "student-t"), help="what is transformed (default: normal)")
    add("--df", metavar="X", type=float, help="hold a Student-t's degrees of freedom")
    add("--max-iterations", metavar="N", type=int, help="the limit for each run of an optimizer")

    add = parser.add_argument_group("the table", argument_default=argparse.SUPPRESS).add_argument
    add("--encoding", metavar="NAME", help="of a text file (default: utf-8)")
    add("--delimiter", metavar="CHAR", help="tab, space, or the character itself")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row has names")


def run(arguments: argparse.Namespace) -> None:
    from trainer.reading.numbers import read_observations

    if not 0.0 < arguments.level < 1.0:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {arguments.level}.")
    options, quantiles = _given(arguments, _FIT_OPTIONS), _probabilities(arguments.quantiles)
    on = [] if arguments.on is None else [name.strip() for name in arguments.on.split(",")]
    if not all(on):
        raise InputError(f"--on takes names between commas, such as age,sex, not {arguments.on!r}.")
    if on and options.pop("method", "mle") != "mle":
        raise InputError("--on fits by maximum likelihood. Leave --method out.")
    reading = _given(arguments, _READ_OPTIONS)
    samples = read_observations(arguments.table, arguments.column, arguments.by, on, **reading)
    if arguments.plot:
        plot.check_plot(arguments.plot, len(samples))
    fits = fit_groups(samples, **options)
    fitted = [fit for fit in fits if fit.result]
    if not fitted:
        raise InputError(f"{_title(fits[0], arguments)}: {fits[0].problem}")

    if arguments.json:
        is_chosen = options.get("kind") == "auto"
        records = [report.as_json(fit, arguments.level, quantiles, is_chosen) for fit in fits]
        asked = {"column": arguments.column, "by": arguments.by, "on": on}
        output.print_json({**asked, "fits": records})
    else:
        texts = (
            f"{_title(fit, arguments)}\n{report.as_text(fit, arguments.level, quantiles)}"
            for fit in fits
        )
        print(*texts, sep="\n\n", flush=True)
    for fit in fits:
        if fit.warning:
            logger.warning("warning: %s: %s", _title(fit, arguments), fit.warning)
    if arguments.plot:
        titles = [_title(fit, arguments) for fit in fitted]
        plot.save_plot(fitted, titles, output.show(arguments.column), arguments.plot)
    if failed := [fit for fit in fits if fit.problem]:
        others = f" (and {len(failed) - 1:,} more)" if len(failed) > 1 else ""
        raise TrainingError(f"{_title(failed[0], arguments)}{others}: {failed[0].problem}")


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in names}


def _probabilities(text: str | None) -> list[float]:
    levels = []
    for word in [] if text is None else text.split(","):
        try:
            levels.append(float(word))
        except ValueError:
            levels.append(math.nan)
        if not 0.0 < levels[-1] < 1.0:
            raise InputError(
                f"--quantiles takes numbers between 0 and 1, such as 0.01,0.99, not {word!r}."
            )
    return levels


def _title(fit: GroupFit, arguments: argparse.Namespace) -> str:
    where = "" if fit.group is None else f" where {arguments.by} is {fit.group or 'empty'}"
    on = f" on {', '.join(fit.rows.predictors)}" if fit.rows.predictors else ""
    return output.show(arguments.column + on + where)
