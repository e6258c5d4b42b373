"""The fits of `fit` and `regress` as servables: of a column, of a line, and of groups of either."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.export.inputs import DAY, Column, positions, seconds, usual_labels, usual_values
from tfp_lambert.export.servable import Part, Servable

if TYPE_CHECKING:
    from tfp_lambert.estimation.linear import RegressionResult
    from tfp_lambert.estimation.predictors import Predictors
    from tfp_lambert.estimation.result import FitResult


def of_column(result: "FitResult", target: str) -> Servable:
    """One distribution for every row."""
    return Servable(
        target, (), lambda inputs: [Part(result.distribution)], _about("column", result)
    )


def of_line(
    result: "RegressionResult", predictors: "Predictors", x: np.ndarray, target: str
) -> Servable:
    """A regression. A row with a gap, or with a category that has no slope, gets no answer.

    Args:
        x: The `predictors.table` of the rows that were fitted.
    """
    columns = tuple(
        Column(name, "category" if categories else "date" if name in predictors.dates else "number")
        for name, categories in predictors.categories.items()
    )

    def parts(inputs: Sequence[tf.Tensor]) -> list[Part]:
        blocks = map(_as_numbers, columns, inputs, predictors.categories.values())
        table = tf.concat(list(blocks), axis=1)
        is_finite = tf.math.is_finite(table)
        filled = tf.where(is_finite, table, tf.zeros_like(table))
        return [Part(result.distribution_of(filled), tf.reduce_all(is_finite, axis=1))]

    about = _about("linear", result) | {"predictors": _usual_inputs(columns, predictors, x)}
    return Servable(target, columns, parts, about)


def of_groups(by: str, groups: Mapping[str, Servable]) -> Servable:
    """A fit for each text in the column `by`. A row of another group gets no answer."""
    first = next(iter(groups.values()))

    def parts(inputs: Sequence[tf.Tensor]) -> list[Part]:
        labels = inputs[0]
        alike: dict[Any, dict[str, Part]] = {}
        for name, group in groups.items():
            (part,) = group.parts(inputs[1:])
            alike.setdefault(tf.type_spec_from_value(part.distribution), {})[name] = part
        return [_merged(family, labels) for family in alike.values()]

    abouts = {name: dict(group.about) for name, group in groups.items()}
    usual = _of_all_groups([about.pop("predictors", {}) for about in abouts.values()])
    about = {
        "fit": "groups",
        "groups": abouts,
        "predictors": {by: usual_labels([*groups]), **usual},
    }
    return Servable(first.target, (Column(by, "category"), *first.columns), parts, about)


def _usual_inputs(
    columns: Sequence[Column], predictors: "Predictors", x: np.ndarray
) -> dict[str, dict[str, Any]]:
    """The manifest's `predictors`, from the `[rows, slopes]` table."""
    usual, start = {}, 0
    for column, categories in zip(columns, predictors.categories.values(), strict=True):
        if categories:
            counts = x[:, start : start + len(categories) - 1].sum(axis=0)
            order = np.argsort(-np.append(len(x) - counts.sum(), counts), kind="stable")
            usual[column.name] = usual_labels(column.array(list(categories))[order].tolist())
            start += len(counts)
        else:
            unit = DAY if column.kind == "date" else 1.0
            usual[column.name] = usual_values(column, x[:, start] * unit)
            start += 1
    return usual


def _of_all_groups(groups: Sequence[dict[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    """The `predictors` of the first group, widened to hold those of the others."""
    usual = {}
    for name, first in groups[0].items():
        each = [group[name] for group in groups]
        if "categories" in first:
            labels = dict.fromkeys(label for group in each for label in group["categories"])
            usual[name] = usual_labels([*labels])
        else:
            low, high = min(ends["low"] for ends in each), max(ends["high"] for ends in each)
            usual[name] = first | {"low": low, "high": high}
    return usual


def _merged(parts: dict[str, Part], labels: tf.Tensor) -> Part:
    """The groups of one family as one batch, so that the graph does not grow with their number."""
    found = positions(labels, list(parts))

    def pick(*of_groups: Any) -> tf.Tensor:
        table = tf.stack(of_groups)
        if table.shape.rank == 1:
            return tf.gather(table, tf.maximum(found, 0))
        return tf.gather(tf.transpose(table), tf.maximum(found, 0), batch_dims=1)

    pick_parameters = functools.partial(tf.nest.map_structure, pick, expand_composites=True)
    distribution: tfd.Distribution = pick_parameters(*(p.distribution for p in parts.values()))
    return Part(distribution, (found >= 0) & pick(*(part.is_covered for part in parts.values())))


def _as_numbers(column: Column, values: tf.Tensor, categories: Sequence[Any] | None) -> tf.Tensor:
    """A predictor's `[rows, slopes]` part of the table, with NaN where it is not known."""
    if not categories:
        return (seconds(values) / DAY if column.kind == "date" else values)[:, tf.newaxis]
    labels = [label.strip() for label in column.array(list(categories))]
    found = positions(tf.strings.strip(values), labels)
    indicators = tf.one_hot(found - 1, len(labels) - 1, dtype=tf.float64)
    return tf.where(found[:, tf.newaxis] < 0, tf.constant(float("nan"), tf.float64), indicators)


def _about(fit: str, result: "FitResult") -> dict[str, Any]:
    if not result.converged:
        raise ValueError(f"The fit did not converge, so it is not saved: {result.failure}.")
    return {
        "fit": fit,
        "rows": result.size,
        "kind": result.kind,
        "base": result.base,
        "link": result.link,
        "assumes": " ".join(result.support.describe()) or None,
        "warning": result.diagnosis,
        "params": result.params,
    }
