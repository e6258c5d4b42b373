"""`lambert fit`."""

import argparse
from pathlib import Path
from typing import Any

from trainer.apps.cli import flags, output
from trainer.apps.column_fit import plot
from trainer.apps.column_fit.groups import GroupFit, fit_groups
from trainer.errors import InputError, TrainingError

_FIT_OPTIONS = ("kind", "method", "base", "df", "max_iterations")
_READ_OPTIONS = ("encoding", "delimiter", "decimal", "header")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, TSV, Parquet, Excel or JSON Lines file"
    )
    parser.add_argument(
        "--column", metavar="NAME", required=True, help="the numbers, by name or position from 1"
    )
    parser.add_argument("--by", metavar="NAME", help="fit each value of this column on its own")
    parser.add_argument(
        "--level", metavar="X", type=float, default=0.95, help="of the intervals (default: 0.95)"
    )
    parser.add_argument("--plot", metavar="PNG", type=Path, help="draw the fit (or .svg, .pdf)")
    flags.add_shared(parser, "--json")

    add = parser.add_argument_group("the fit", argument_default=argparse.SUPPRESS).add_argument
    add("--kind", choices=("s", "h", "hh"), help="skew (default), heavy tails, or two heavy tails")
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
    from trainer.data.reading.numbers import read_column

    if not 0.0 < arguments.level < 1.0:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {arguments.level}.")
    reading = _given(arguments, _READ_OPTIONS)
    samples = read_column(arguments.table, arguments.column, arguments.by, **reading)
    if arguments.plot:
        plot.check_plot(arguments.plot, len(samples))
    fits = fit_groups(samples, **_given(arguments, _FIT_OPTIONS))
    fitted = [fit for fit in fits if fit.result]
    if not fitted:
        raise InputError(f"{_title(fits[0], arguments)}: {fits[0].problem}")

    if arguments.json:
        records = [_as_json(fit, arguments.level) for fit in fits]
        output.print_json({"column": arguments.column, "by": arguments.by, "fits": records})
    else:
        print(*(_as_text(fit, arguments) for fit in fits), sep="\n\n")
    if arguments.plot:
        titles = [_title(fit, arguments) for fit in fitted]
        plot.save_plot(fitted, titles, output.show(arguments.column), arguments.plot)
    if failed := [fit for fit in fits if fit.problem]:
        others = f" (and {len(failed) - 1:,} more)" if len(failed) > 1 else ""
        raise TrainingError(f"{_title(failed[0], arguments)}{others}: {failed[0].problem}")


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in names}


def _title(fit: GroupFit, arguments: argparse.Namespace) -> str:
    where = "" if fit.group is None else f" where {arguments.by} is {fit.group or 'empty'}"
    return output.show(arguments.column + where)


def _as_text(fit: GroupFit, arguments: argparse.Namespace) -> str:
    title = _title(fit, arguments)
    if fit.result is None:
        return f"{title}\nNot fitted. {fit.problem}"
    lines = [title, fit.result.summary(arguments.level)]
    lines.append(f"A normal distribution has AIC {fit.normal_aic:.2f} (lower is better).")
    if fit.symmetry:
        lines.append(
            "Symmetry: likelihood ratio {statistic:.2f}, p = {p_value:.3g}".format(**fit.symmetry)
        )
    return "\n".join(lines)


def _as_json(fit: GroupFit, level: float) -> dict[str, Any]:
    record = {"group": fit.group, "size": len(fit.values), "missing": fit.missing}
    if fit.result is None:
        return record | {"converged": False, "problem": fit.problem}
    names = ("kind", "method", "base", "converged", "params", "standard_errors", "covariance")
    return {
        **record,
        **{name: getattr(fit.result, name) for name in (*names, "log_likelihood", "aic", "bic")},
        "level": level,
        "confidence_intervals": fit.result.confidence_intervals(level),
        "normal_aic": fit.normal_aic,
        "symmetry_test": fit.symmetry,
        "problem": fit.problem,
    }
