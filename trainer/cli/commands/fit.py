"""`lambert fit`."""

import argparse
import logging
from pathlib import Path

from trainer import store
from trainer.cli import flags, output
from trainer.cli.column_fit import all_columns, network, plot, report, saving
from trainer.cli.column_fit.groups import GroupFit, fit_groups
from trainer.cli.column_fit.options import ColumnFitOptions, ColumnReadOptions, parse_support
from trainer.cli.parser import Parser
from trainer.config import Config
from trainer.errors import InputError, TrainingError

# What to do in place of a flag that a network does not take.
_INSTEAD = {
    "by": "Name that column in --on.",
    "quantiles": "Save the fit with --out, and give it to `lambert predict`.",
    "plot": "Leave it out.",
}
_FAMILY = "A network chooses its own family."

logger = logging.getLogger(__name__)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, TSV, Parquet, Excel or JSON Lines file"
    )
    parser.add_argument(
        "--column",
        metavar="NAME",
        required=True,
        help="the column to fit, by name or position from 1",
    )
    parser.add_argument(
        "--by", metavar="NAME", help="group by this column, and fit each group separately"
    )
    parser.add_argument(
        "--on",
        metavar="NAME,...|all",
        help="regress on these columns: numbers, categories or dates",
    )
    parser.add_argument(
        "--network",
        action="store_true",
        help="also train a neural network, and keep it if it is better on held-out rows",
    )
    parser.add_argument("--out", metavar="MODEL", help="save the fit, for `lambert predict`")
    parser.add_argument(
        "--quantiles",
        metavar="P,...",
        help="estimate these quantiles, such as 0.01,0.5,0.99, with confidence intervals",
    )
    parser.add_argument(
        "--level",
        metavar="X",
        type=float,
        default=0.95,
        help="the level of the confidence intervals (default: 0.95)",
    )
    parser.add_argument(
        "--plot", metavar="PNG", type=Path, help="plot the fit to a .png, .svg or .pdf file"
    )
    flags.add_shared(parser, "--json")
    flags.add_options(parser, ColumnFitOptions, "the fit")
    flags.add_options(parser, ColumnReadOptions, "the table")


def run(arguments: argparse.Namespace) -> None:
    """Fits, prints the results, and saves them if asked to."""
    if arguments.out:
        store.check_output(arguments.out, "fit")
    if arguments.network:
        _run_network(arguments)
    else:
        _run_groups(arguments)


def _run_network(arguments: argparse.Namespace) -> None:
    from trainer.reading.tables.numbers import ObservationReader

    given = flags.given(arguments, ColumnFitOptions)
    others = {"by": arguments.by, "quantiles": arguments.quantiles, "plot": arguments.plot}
    for name, value in (others | given).items():
        if value is not None and name not in ("support", "link"):
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} does not go with --network. {_INSTEAD.get(name, _FAMILY)}")
    if arguments.on is None:
        raise InputError("--network needs predictors. Name them with --on, or give --on all.")
    options = Config(given)[ColumnFitOptions]
    reading = flags.given(arguments, ColumnReadOptions)
    predictors = _parse_predictors(arguments.on)
    reader = ObservationReader(arguments.table, arguments.column, None, predictors, **reading)
    if predictors == ["all"]:
        all_columns.screen(reader)
    result = network.fit_table(reader, parse_support(options.support), options.link)
    if arguments.json:
        asked = {"column": arguments.column, "on": list(reader.kinds)}
        output.print_json(asked | network.as_json(result))
    else:
        print(output.show(f"{arguments.column} on {', '.join(reader.kinds)}"))
        print(result.summary(), flush=True)
    if arguments.out:
        saving.save(result.servable(), reader, arguments.out)


def _run_groups(arguments: argparse.Namespace) -> None:
    """Fits each group and prints the results. If any did not converge, it fails and saves none."""
    from trainer.reading.tables.numbers import ObservationReader

    if not 0.0 < arguments.level < 1.0:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {arguments.level}.")
    quantiles = flags.parse_quantiles(arguments.quantiles)
    predictors = _parse_predictors(arguments.on)
    config = Config(flags.given(arguments, ColumnFitOptions))  # `tfp_lambert` checks the values
    options = config[ColumnFitOptions]
    support = parse_support(options.support)
    if predictors:
        if options.method not in (None, "mle"):
            raise InputError("--on fits by maximum likelihood. Leave --method out.")
        config = config.replace(ColumnFitOptions, method=None)

    reading = flags.given(arguments, ColumnReadOptions)
    table, column = arguments.table, arguments.column
    reader = ObservationReader(table, column, arguments.by, predictors, **reading)
    if predictors == ["all"]:
        all_columns.screen(reader)
        samples = all_columns.without_identifiers(reader.by_group(), reader.kinds)
        predictors = list(next(iter(samples.values())).predictors)
    else:
        samples = reader.by_group()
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
    if arguments.out:
        saving.save_groups(fits, reader, arguments.out)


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
