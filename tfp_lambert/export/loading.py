"""Opens a saved fit. It answers through the SavedModel, and so as any server of that does."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfp_lambert.columns import named_columns
from tfp_lambert.export.format import read_manifest
from tfp_lambert.export.inputs import Column, as_arrays, in_batches
from tfp_lambert.export.servable import LEVELS


def load_fit(folder: str | os.PathLike[str]) -> "SavedFit":
    """Open what `export` or `lambert fit --out` wrote.

    Args:
        folder: The SavedModel's local folder.

    Raises:
        ValueError: If the folder is not a whole fit, or is in a newer format.
    """
    path = Path(folder).expanduser()
    manifest, tensorflows_log = read_manifest(path), logging.getLogger("absl")
    tensorflows_log.addFilter(_is_not_about_gradients)
    try:
        return SavedFit(manifest, tf.saved_model.load(str(path)))
    finally:
        tensorflows_log.removeFilter(_is_not_about_gradients)


def _is_not_about_gradients(record: logging.LogRecord) -> bool:
    """TensorFlow warns that TFP's own gradients were not saved. No answer needs them."""
    return "unsaved custom gradients" not in record.getMessage()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SavedFit:
    """What `load_fit` returns. Each `x` is a data frame, an Arrow table or a dict of raw columns.

    A row that the fit cannot answer gets NaN. A fit of a plain column needs no `x`.

    Attributes:
        manifest: What the folder says of the fit.
    """

    manifest: dict[str, Any]
    _model: Any

    @property
    def target(self) -> str:
        """The name of the values that were fitted."""
        return self.manifest["target"]

    @property
    def columns(self) -> dict[str, str]:
        """The columns that it needs, each with its kind: `number`, `category` or `date`."""
        return dict(self.manifest["columns"])

    def predict(
        self, x: Any = None, quantiles: Sequence[float] = (), level: float = 0.9
    ) -> dict[str, np.ndarray]:
        """The `[rows]` columns of `lambert predict`.

        They are `median`, the `lower` and `upper` ends of the interval at `level`, one such as
        `q0.99` for each of `quantiles`, and `log_prob` if `x` has the target. Where the column of
        `--censored` marks a value, that is the log probability of a higher one.
        """
        if not 0.0 < level < 1.0:
            raise ValueError(f"`level` must be between 0 and 1, such as 0.9, not {level}.")
        levels = {"median": 0.5, "lower": 0.5 - 0.5 * level, "upper": 0.5 + 0.5 * level}
        levels |= {f"q{p:.12g}": p for p in quantiles}
        answers = dict(zip(levels, self.quantiles(list(levels.values()), x).T, strict=True))
        named = {} if x is None else named_columns(x)
        if self.target in named:
            answers["log_prob"] = self.log_prob(named[self.target], x)
            if (censored := self.manifest.get("censored")) in named:
                with np.errstate(divide="ignore"):
                    above = np.log1p(-self.cdf(named[self.target], x))
                is_limit = Column(censored, "number").array(named[censored]) == 1.0
                answers["log_prob"] = np.where(is_limit, above, answers["log_prob"])
        return answers

    def quantiles(self, levels: Any, x: Any = None) -> np.ndarray:
        """The `[rows, levels]` quantiles at the probabilities `levels`, for each row of `x`."""
        levels = np.ravel(levels).astype(np.float64)
        if not np.all((levels > 0.0) & (levels < 1.0)):
            raise ValueError(f"Quantiles must be between 0 and 1, such as 0.99, not {levels}.")
        table = self._call("quantiles", self._inputs(x), {LEVELS: levels})
        if self.columns or x is None:
            return table
        return np.repeat(table, len(next(iter(named_columns(x).values()))), axis=0)

    def cdf(self, y: Any, x: Any = None) -> np.ndarray:
        """`P(Y <= y)` for each row of `x`. `y` is `[rows]` values, or one for all rows."""
        return self._call("cdf", self._with_target(y, x), {})

    def log_prob(self, y: Any, x: Any = None) -> np.ndarray:
        """The log density of `y`, given as for `cdf`: a log probability for a count or a mass."""
        return self._call("log_prob", self._with_target(y, x), {})

    def _inputs(self, x: Any) -> dict[str, np.ndarray]:
        columns = [Column(*column) for column in self.manifest["columns"].items()]
        arrays = as_arrays(columns, {} if x is None else named_columns(x))
        names = (self.manifest["inputs"][column.name] for column in columns)
        return dict(zip(names, arrays, strict=True))

    def _with_target(self, y: Any, x: Any) -> dict[str, np.ndarray]:
        inputs, values = self._inputs(x), Column(self.target, "number").array(y)
        rows = len(next(iter(inputs.values()), values))
        if len(values) not in (1, rows):
            raise ValueError(f"`x` has {rows:,} rows, and `y` has {len(values):,} values.")
        return inputs | {self.manifest["inputs"][self.target]: np.broadcast_to(values, rows)}

    def _call(self, name: str, by_row: dict[str, Any], shared: dict[str, Any]) -> np.ndarray:
        signature = self._model.signatures[name]
        _, specs = signature.structured_input_signature
        answers = []
        for batch in in_batches(list(by_row.values())):
            arrays = dict(zip(by_row, batch, strict=True)) | shared
            tensors = {key: tf.constant(array, specs[key].dtype) for key, array in arrays.items()}
            answers.append(signature(**tensors)[name].numpy())
        return np.concatenate(answers)
