"""How good the model is: its stored figures at once, and the rest when it has been computed."""

import dataclasses
import functools
from typing import Literal

from fastapi import FastAPI

from trainer.errors import InputError
from trainer.explorer.background import Background
from trainer.explorer.routes import Json, Site
from trainer.predict.state import Calibration
from trainer.queries import Model

# Scoring more words would take seconds.
_SCORED_WORDS = 200_000
_RESAMPLES = 200

Test = Literal["new", "repeats", "next"]


def add_routes(app: FastAPI, site: Site) -> None:
    """Adds `/api/quality`, `/api/baselines` and `/api/benchmarks`. The features' come first."""
    model, background = site.model, Background()
    specification = model.specification
    site.views.append("quality")
    site.description["tests"] = _tests(model, site.description.get("rankers", []))

    @site.route(app, "quality")
    def quality() -> Json:
        return {
            "holdout": specification.holdout,
            "validation": specification.tuning.validation if specification.tuning else {},
            "coverage": specification.state[Calibration].coverage,
        }

    @site.route(app, "baselines")
    def baselines(test: Test = "new") -> Json:
        without_caches = dataclasses.replace(model)
        compare = functools.partial(
            without_caches.evaluate, baselines=True, repeats=test == "repeats", next=test == "next"
        )
        return background.result(test, compare) or {"is_running": True}

    @site.route(app, "benchmarks")
    @functools.cache
    def benchmarks() -> Json:
        return {"scores": _benchmarks(model) if specification.kind.symmetric else {}}


def _tests(model: Model, rankers: list[str]) -> list[Test]:
    """Those on which the model can be set beside simple methods."""
    tests: list[Test] = []
    if model.specification.kind.ranked and model.specification.holdout and "horizon" in rankers:
        tests += ["new", "repeats"] if model.config.table.time else ["new"]
    if "next" in rankers:
        tests.append("next")
    return tests


def _benchmarks(model: Model) -> Json:
    """The scores on the sets of word pairs that come with gensim, if it is installed."""
    from trainer.evaluation import evaluate  # SciPy's statistics would delay the start by a second
    from trainer.evaluation.words.benchmark_files import bundled

    try:
        paths = [path for path in bundled() if "questions" not in path]
    except InputError:
        return {}
    report = evaluate(model, paths, max_vocab=_SCORED_WORDS, resamples=_RESAMPLES)
    return {name: dataclasses.asdict(score) for name, score in report.items()}
