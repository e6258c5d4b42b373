"""`lambert fit`."""

import argparse
import logging
import math
from pathlib import Path

from trainer.cli import flags, output
from trainer.cli.column_fit import plot, report
from trainer.cli.column_fit.groups import GroupFit, fit_groups
from trainer.cli.column_fit.options import ColumnFitOptions, ColumnReadOptions, parse_support
from trainer.cli.parser import Parser
from trainer.config import Config
from trainer.errors import InputError, TrainingError

logger = logging.getLogger(__name__)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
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
    flags.add_options(parser, ColumnFitOptions, "the fit")
    flags.add_options(parser, ColumnReadOptions, "the table")


def run(arguments: argparse.Namespace) -> None:
    """Fits each group and prints the results. It then fails if any fit did not converge."""
    from trainer.reading.numbers import read_observations

    if not 0.0 < arguments.level < 1.0:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {arguments.level}.")
    quantiles = _parse_quantiles(arguments.quantiles)
    predictors = _parse_predictors(arguments.on)
    config = Config(flags.given(arguments, ColumnFitOptions))  # `tfp_lambert` checks the values
    options = config[ColumnFitOptions]
    support = parse_support(options.support)
    if predictors:
        if options.method not in (None, "mle"):
            raise InputError("--on fits by maximum likelihood. Leave --method out.")
        config = config.replace(ColumnFitOptions, method=None)

    reading = flags.given(arguments, ColumnReadOptions)
    samples = read_observations(
        arguments.table, arguments.column, arguments.by, predictors, **reading
    )
    if arguments.plot:
        plot.check_plot(arguments.plot, len(samples))
    keywords = {option.name: value for option, value in config.given(ColumnFitOptions).items()}
    fits = fit_groups(samples, arguments.column, **keywords | {"support": support})
    fitted = [fit for fit in fits if fit.result]
    if not fitted:
        raise InputError(f"{_title(fits[0], arguments)}: {fits[0].problem}")

    if arguments.json:
        is_chosen = options.kind in (None, "auto")
        records = [report.as_json(fit, arguments.level, quantiles, is_chosen) for fit in fits]
        asked = {"column": arguments.column, "by": arguments.by, "on": predictors}
        output.print_json({**asked, "fits": records})
    else:
        _print_summaries(fits, quantiles, arguments)
    for fit in fits:
        if fit.warning:
            logger.warning("warning: %s: %s", _title(fit, arguments), fit.warning)
    if arguments.plot:
        titles = [_title(fit, arguments) for fit in fitted]
        plot.save_plot(fitted, titles, output.show(arguments.column), arguments.plot)
    _check_all_converged(fits, arguments)


def _parse_quantiles(text: str | None) -> list[float]:
    if text is None:
        return []
    probabilities = []
    for word in text.split(","):
        try:
            probability = float(word)
        except ValueError:
            probability = math.nan
        if not 0.0 < probability < 1.0:
            raise InputError(
                f"--quantiles takes numbers between 0 and 1, such as 0.01,0.99, not {word!r}."
            )
        probabilities.append(probability)
    return probabilities


def _parse_predictors(text: str | None) -> list[str]:
    if text is None:
        return []
    names = [name.strip() for name in text.split(",")]
    if not all(names):
        raise InputError(f"--on takes names between commas, such as age,sex, not {text!r}.")
    return names


def _print_summaries(
    fits: list[GroupFit], quantiles: list[float], arguments: argparse.Namespace
) -> None:
    summaries = [
        f"{_title(fit, arguments)}\n{report.as_text(fit, arguments.level, quantiles)}"
        for fit in fits
    ]
    print(*summaries, sep="\n\n", flush=True)


def _check_all_converged(fits: list[GroupFit], arguments: argparse.Namespace) -> None:
    failed = [fit for fit in fits if fit.problem]
    if failed:
        others = f" (and {len(failed) - 1:,} more)" if len(failed) > 1 else ""
        raise TrainingError(f"{_title(failed[0], arguments)}{others}: {failed[0].problem}")


def _title(fit: GroupFit, arguments: argparse.Namespace) -> str:
    title = arguments.column
    if fit.rows.predictors:
        title += f" on {', '.join(fit.rows.predictors)}"
    if fit.group is not None:
        title += f" where {arguments.by} is {fit.group or 'empty'}"
    return output.show(title)
