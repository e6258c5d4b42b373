"""What the writer and the readers of a saved model agree on."""

from collections.abc import Mapping
from typing import Any, TypedDict

FORMAT_VERSION = 1
FOLDER = "assets.extra"

# The manifest's `layout` maps each name to a file in FOLDER. Equal arrays share a file.
#   rows.keys, rows.vectors, rows.factors, rows.biases, rows.frequencies, rows.norms,
#   rows.extras.NAME, the same for columns, and for a table seen.starts and seen.columns.
SIDE_ARRAYS = ("vectors", "factors", "biases", "frequencies")


class WordRules(TypedDict):
    """The arguments of `trainer.inputs.tokens.normalize` that training used."""

    tokenizer: str
    keep_case: bool


def score_units(description: Mapping[str, Any]) -> tuple[float, float]:
    """`(centre, unit)`. A score is `centre + unit μ`, which for real values is their median."""
    settings = description.get("likelihood", {}).get("settings", {})
    return settings.get("centre", 0.0), settings.get("unit", 1.0)


def word_rules(description: Mapping[str, Any]) -> WordRules | None:
    """A text model's rules; `None` for a table, whose identifiers match exactly."""
    if description["kind"] != "text":
        return None
    options = description["options"]
    # Counts imported from another tool have no rules: their words stay as they are.
    return WordRules(
        tokenizer=options.get("tokenizer", "whitespace"), keep_case=options.get("keep_case", True)
    )
