"""A saved fit's page: one row's distribution, as its inputs are changed."""

from typing import Any

import numpy as np
from fastapi import FastAPI, Request

from tfp_lambert.export.loading import SavedFit
from trainer.explorer.directory import FieldError
from trainer.explorer.forecast import as_bins
from trainer.explorer.routes import Json

_BINS = 36
_LISTED_LEVELS = (0.01, 0.25, 0.75, 0.99)
_HISTOGRAM_LEVELS = (0.005, 0.995)
# The first bin starts this share of the range early, so that it holds a point mass at a bound.
_MARGIN = 1e-9


def add_routes(app: FastAPI, fit: SavedFit, name: str) -> None:
    """Adds `/api/model` and `/api/distribution`. `name` is what the page calls the fit."""
    summaries = fit.manifest.get("predictors", {})
    inputs = [
        {"name": f"x.{fit.manifest['inputs'][heading]}", "heading": heading, "kind": kind}
        | summaries.get(heading, {})
        for heading, kind in fit.columns.items()
    ]
    typical = {field["heading"]: [_read(field, str(field.get("typical", "")))] for field in inputs}
    typical_median = float(fit.quantiles(0.5, typical or None)[0, 0])

    @app.get("/api/model")
    def describe() -> Json:
        rows = sum(
            group["rows"] for group in fit.manifest.get("groups", {"": fit.manifest}).values()
        )
        about = {"target": fit.target, "rows": rows, "assumes": fit.manifest.get("assumes")}
        return {"kind": "fit", "name": name, "views": ["distribution"], "inputs": inputs, **about}

    @app.get("/api/distribution")
    def distribution(request: Request) -> Json:
        values = [_read(field, request.query_params.get(field["name"])) for field in inputs]
        row = {field["heading"]: value for field, value in zip(inputs, values, strict=True)}
        answer = _summary(fit, row)
        doubts = [*filter(None, map(_doubt, inputs, values))]
        if np.isnan(answer["median"]):
            doubts.append("The fit has no answer for a gap, or for a category that it has not met.")
        elif warning := _about_group(fit, row).get("warning"):
            doubts.append(warning)
        return answer | {"doubts": doubts, "typical_median": typical_median}


def _read(described: Json, text: str | None) -> Any:
    """An input's value in the column's type, or `None` for a gap."""
    if not text or described["kind"] == "category":
        return text or None
    try:
        if described["kind"] == "date":
            return str(np.datetime64(text, "D"))
        return float(np.asarray_chkfinite(float(text)))
    except ValueError:
        message = f"“{text}” is no {described['kind']}, which {described['heading']} must be."
        raise FieldError(message, described["name"], text) from None


def _doubt(described: Json, value: Any) -> str | None:
    """Dates are written so that they compare as text."""
    if value is None or "low" not in described or described["low"] <= value <= described["high"]:
        return None
    low, high = (
        f"{described[end]:{'' if isinstance(value, str) else 'g'}}" for end in ("low", "high")
    )
    return (
        f"In 98% of the data, {described['heading']} was from {low} to {high}. "
        "Beyond that, the fit is a guess."
    )


def _about_group(fit: SavedFit, row: dict[str, Any]) -> dict[str, Any]:
    """What the manifest says of the row's group, or of the whole fit if it has none."""
    if "groups" not in fit.manifest:
        return fit.manifest
    return fit.manifest["groups"].get(row[next(iter(fit.columns))], {})


def _summary(fit: SavedFit, row: dict[str, Any]) -> Json:
    def repeated(count: int) -> dict[str, list[Any]] | None:
        return {heading: [value] * count for heading, value in row.items()} or None

    levels = [0.5, 0.05, 0.95, *_HISTOGRAM_LEVELS, *_LISTED_LEVELS]
    (quantiles,) = fit.quantiles(levels, repeated(1))
    median, lower, upper, low, high, *listed = quantiles.tolist()
    summary: Json = {"median": median, "lower": lower, "upper": upper}
    summary["quantiles"] = list(zip(_LISTED_LEVELS, listed, strict=True))
    if not (np.isfinite(high - low) and low < high):
        return summary | {"note": "There is no spread of values to draw."}

    note = "The chance of each range, over the central 99%."
    if (quantiles % 1 == 0).all():  # whole numbers, of which a bin includes both its ends
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(low - 1, high + width, width)
        lowers = edges[:-1] + 1
    else:
        is_logarithmic = low > 0 and _about_group(fit, row).get("link") == "log"
        edges = (np.geomspace if is_logarithmic else np.linspace)(low, high, _BINS + 1)
        lowers = edges[:-1].copy()
        edges[0] -= _MARGIN * (high - low)
        note += " The axis is logarithmic." if is_logarithmic else ""
    probabilities = np.diff(fit.cdf(edges, repeated(len(edges))))
    return summary | {"bins": as_bins(lowers, edges[1:], probabilities), "note": note}
