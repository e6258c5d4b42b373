"""`lambert similar`."""

import argparse
from typing import Any

from trainer.cli import flags, output
from trainer.errors import InputError
from trainer.model import sphere
from trainer.queries import Model


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model", "--top", "--side", "--json")
    parser.add_argument("words", metavar="WORD", nargs="+", help="words, rows or columns to add")
    parser.add_argument(
        "--minus", metavar="WORD", nargs="+", action="extend", default=[], help="ones to subtract"
    )
    parser.add_argument("--metric", choices=sphere.METRICS, help="also give this distance")
    parser.add_argument(
        "--guess", action="store_true", help="give an unknown word a vector from its spelling"
    )
    parser.add_argument(
        "--min-support",
        metavar="N",
        type=int,
        default=0,
        help="list only keys with this many occurrences or filled cells",
    )
    parser.add_argument("--period", metavar="P", help="as the words are in this period")


def run(arguments: argparse.Namespace) -> None:
    model, side, metric = Model.open(arguments.model), arguments.side, arguments.metric
    other = "column" if side == "row" else "row"
    for key in arguments.words:
        if key not in model.side(side) and key in model.side(other):
            raise InputError(f"{key!r} is a {other}, not a {side}. Add --side {other}.")
    named = {
        name: getattr(arguments, name)
        for name in ("minus", "top", "guess", "period", "min_support")
    }
    nearest = model.similar(arguments.words, side=side, **named)
    keys, cosines = [key for key, _ in nearest], [cosine for _, cosine in nearest]
    columns: dict[str, Any] = {"word": keys, **model.side(side).names_of(keys), "cosine": cosines}
    if all(key in model.side(side) for key in arguments.words + arguments.minus):  # no guess
        deviations = model.cosine_deviations(arguments.words, keys, arguments.minus, side)
        if deviations is not None:
            columns["deviation"] = deviations
    chance = {"cosine": 1 - model.chance(side)}
    if metric:
        columns["distance"] = sphere.distance(cosines, metric)
        chance["distance"] = model.chance(side, metric)
    rows = list(zip(*columns.values(), strict=True))
    if arguments.json:
        neighbours = [dict(zip(columns, row, strict=True)) for row in rows]
        output.print_json({"neighbours": neighbours, "chance": chance})
        return
    titles = {"word": model.side(side).noun, "deviation": "sd", "distance": f"{metric} distance"}
    output.print_table([titles.get(name, name) for name in columns], rows)
    levels = ", ".join(f"{titles.get(name, name)} {level:.3f}" for name, level in chance.items())
    print(f"\nChance level, the nearest among as many random vectors: {levels}")
