"""What the model is, and how good it is."""

import dataclasses
import functools
import json

from fastapi import FastAPI

from trainer.errors import InputError
from trainer.evaluation import evaluate
from trainer.evaluation.words.benchmark_files import bundled
from trainer.explorer.directory import Directory, Entry
from trainer.explorer.routes import Json, Site
from trainer.model.summary import outline
from trainer.optional import require_feature
from trainer.predict.state import Calibration
from trainer.queries import Model

# Scoring more words would delay the start by seconds.
_SCORED_WORDS = 200_000
_RESAMPLES = 200
# The most frequent words are the dullest, so the first that the page shows has about this rank.
_EXAMPLE_RANK = 500


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/model` and `/api/quality`."""
    model = site.model
    specification = model.specification
    benchmarks = _benchmarks(model) if specification.kind.symmetric else {}
    site.description.update(_describe(site))

    @app.get("/api/model")
    def describe() -> Json:
        return site.description

    @app.get("/api/quality")
    @functools.cache
    def quality(repeats: bool = False) -> Json:
        answer: Json = {
            "holdout": specification.holdout,
            "coverage": specification.state[Calibration].coverage,
            **benchmarks,
            **_baselines(model, repeats),
        }
        return _strict(answer)


def _describe(site: Site) -> Json:
    model = site.model
    return {
        **_strict(model.specification.to_manifest()),
        **outline(model),
        "name": model.path.resolve().name if model.path else "model",
        "examples": {"row": _example(site.rows), "column": _example(site.columns)},
        # The page reads these two of every model. The routes of `usage` replace them.
        "periods": [],
        "has_senses": False,
        "total": float(model.rows.frequencies.sum()),
    }


def _benchmarks(model: Model) -> Json:
    """The scores on the sets of word pairs that come with gensim, if it is installed."""
    try:
        paths = [path for path in bundled() if "questions" not in path]
    except InputError:
        return {}
    report = evaluate(model, paths, max_vocab=_SCORED_WORDS, resamples=_RESAMPLES)
    return {"benchmarks": {name: dataclasses.asdict(score) for name, score in report.items()}}


def _baselines(model: Model, repeats: bool) -> Json:
    """The ranking beside simple methods, if the model ranks and has kept its test."""
    if not (model.specification.kind.ranked and model.specification.holdout):
        return {}
    try:
        if model.record is None or model.record.test is None:
            return {}
        require_feature("recommend", "The comparison with baselines")
        metrics = model.evaluate(baselines=True, repeats=repeats)
    except InputError as error:
        return {"note": str(error)}
    return {name: metrics[name] for name in ("baselines", "verdict", "rows")}


def _strict(answer: Json) -> Json:
    """A metric can be NaN or infinite, which a browser's JSON has no spelling for."""
    return json.loads(json.dumps(answer), parse_constant=lambda name: None)


def _example(directory: Directory) -> Entry:
    """A key to show first."""
    side = directory.side
    rank = min(_EXAMPLE_RANK, len(side) // 3) if side.noun == "word" else 0
    return directory.entry(side.keys[rank])
