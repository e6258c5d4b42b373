"""`lambert similar`."""

import argparse
from typing import Any

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.errors import InputError
from trainer.model import sphere
from trainer.optional import require_feature
from trainer.queries import Model, load


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top", "--side", "--json")
    parser.add_argument(
        "words",
        metavar="WORD",
        nargs="+",
        help="the query: words, rows or columns, whose vectors are added",
    )
    parser.add_argument(
        "--minus",
        metavar="WORD",
        nargs="+",
        action="extend",
        default=[],
        help="subtract these vectors from the query",
    )
    parser.add_argument("--metric", choices=sphere.METRICS, help="also print this distance")
    parser.add_argument(
        "--guess", action="store_true", help="give an unknown word a vector from its spelling"
    )
    parser.add_argument(
        "--min-support",
        metavar="N",
        type=int,
        default=0,
        help="list only results with at least this many occurrences or filled cells",
    )
    parser.add_argument("--period", metavar="P", help="use this period's vectors")


def run(arguments: argparse.Namespace) -> None:
    """Prints the neighbours, and how near the nearest would be by chance."""
    model = load(arguments.model)
    _check_side(model, arguments.words, arguments.side)
    if arguments.period is not None:
        require_feature("usage", "--period")
    neighbours = model.similar(
        arguments.words,
        minus=arguments.minus,
        top=arguments.top,
        side=arguments.side,
        guess=arguments.guess,
        period=arguments.period,
        min_support=arguments.min_support,
    )
    columns = _columns(model, neighbours, arguments)
    chance = {"cosine": 1 - model.chance(arguments.side)}
    if arguments.metric:
        chance["distance"] = model.chance(arguments.side, arguments.metric)
    if arguments.json:
        output.print_json({"neighbours": output.as_records(columns), "chance": chance})
        return

    titles = {
        "word": model.side(arguments.side).noun,
        "deviation": "sd",
        "distance": f"{arguments.metric} distance",
    }
    header = [titles.get(name, name) for name in columns]
    output.print_table(header, zip(*columns.values(), strict=True))
    levels = ", ".join(f"{titles.get(name, name)} {level:.3f}" for name, level in chance.items())
    print(f"\nChance level, the nearest among as many random vectors: {levels}")


def _check_side(model: Model, keys: list[str], side: str) -> None:
    other = "column" if side == "row" else "row"
    for key in keys:
        if key not in model.side(side) and key in model.side(other):
            raise InputError(f"{key!r} is a {other}, not a {side}. Add --side {other}.")


def _columns(
    model: Model, neighbours: list[tuple[str, float]], arguments: argparse.Namespace
) -> dict[str, Any]:
    """All that is shown of the neighbours, by its name in the JSON."""
    side = model.side(arguments.side)
    keys = [key for key, _ in neighbours]
    cosines = [cosine for _, cosine in neighbours]
    columns: dict[str, Any] = {"word": keys, **side.names_of(keys), "cosine": cosines}
    is_guessed = any(key not in side for key in arguments.words + arguments.minus)
    if not is_guessed:
        deviations = model.cosine_deviations(arguments.words, keys, arguments.minus, arguments.side)
        if deviations is not None:
            columns["deviation"] = deviations
    if arguments.metric:
        columns["distance"] = sphere.distance(cosines, arguments.metric)
    return columns
