"""Everything that training hands to a saved model, as plain arrays."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class Side:
    """The rows, or the columns, of a factorization. Keys are in order of falling frequency.

    Attributes:
        keys: `n` distinct strings.
        vectors: `[n, dim]` float32, what lookups and similarities use.
        factors: `[n, dim]` float32, the model's own θ or β.
        biases: `[n]` float32. A cell's score is `μ = θ·β + row bias + column bias`.
        frequencies: `[n]` float64: a word's occurrences, or a table row's filled cells.
        extras: further arrays with `n` rows, by name. `deviations`, `[n, dim]`, is the posterior
            standard deviation of `factors`, and `vector_deviations` that of `vectors`.
    """

    keys: Sequence[str]
    vectors: np.ndarray
    factors: np.ndarray
    biases: np.ndarray
    frequencies: np.ndarray
    extras: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Factors:
    """A trained model.

    Attributes:
        rows: the words, or a table's rows.
        columns: the contexts, or a table's columns.
        description: JSON for the manifest. `kind` is `text`, `counts` or `real`; `model` is the
            model's name; `options` holds every counting and training option in one flat dict
            (for text, `tokenizer` and `keep_case` among them); `likelihood` holds the
            likelihood's settings and learned numbers; `history` maps a metric to its value at
            each epoch; `holdout` maps a metric to its final held-out value.
        seen: for a table, `(starts, columns)`: row `i` has `columns[starts[i]:starts[i + 1]]`.
    """

    rows: Side
    columns: Side
    description: dict[str, Any]
    seen: tuple[np.ndarray, np.ndarray] | None = None
