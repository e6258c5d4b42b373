"""What the model is, and how good it is."""

import dataclasses
import functools
import json
from typing import Any

import numpy as np
from fastapi import FastAPI

from trainer.errors import InputError
from trainer.evaluation import evaluate
from trainer.evaluation.tables import evaluate_table
from trainer.evaluation.words.benchmark_files import bundled
from trainer.explorer.directory import Directories, Directory
from trainer.explorer.routes import Json
from trainer.model.summary import outline
from trainer.predict.curves import Calibration
from trainer.queries import Model
from trainer.usage.periods.queries import period_names
from trainer.usage.senses.mixtures import Mixtures

# Scoring more words would delay the start by seconds.
_SCORED_WORDS = 200_000


def add_routes(app: FastAPI, model: Model, directories: Directories) -> None:
    own = model.specification
    benchmarks = _benchmarks(model) if own.kind.symmetric else {}

    @app.get("/api/model")
    def describe() -> Json:
        examples = {side: _example(directory) for side, directory in directories.items()}
        mixtures = model.part(Mixtures)
        if mixtures and len(split := np.flatnonzero(np.diff(mixtures.starts) > 1)):
            examples["senses"] = directories["row"].entry(model.rows.keys[split[len(split) // 8]])
        return {
            **_strict(own.to_manifest()),
            **outline(model),
            "name": model.path.resolve().name if model.path else "model",
            "examples": examples,
            "periods": period_names(model),
            "has_senses": mixtures is not None,
            "total": float(model.rows.frequencies.sum()),
        }

    @app.get("/api/quality")
    @functools.cache
    def quality(repeats: bool = False) -> Json:
        answer: Json = {
            "holdout": own.holdout,
            "coverage": own.state[Calibration].coverage,
            **benchmarks,
        }
        if own.kind.ranked and model.record and model.record.test is not None:
            try:
                found = evaluate_table(model, baselines=True, repeats=repeats)
                answer |= {name: found[name] for name in ("baselines", "verdict", "rows")}
            except InputError as error:
                answer["note"] = str(error)
        return _strict(answer)


def _benchmarks(model: Model) -> Json:
    """The sets of word pairs that come with gensim, if it is installed."""
    try:
        paths = [path for path in bundled() if "questions" not in path]
    except InputError:
        return {}
    report = evaluate(model, paths, max_vocab=_SCORED_WORDS, resamples=200)
    return {"benchmarks": {name: dataclasses.asdict(score) for name, score in report.items()}}


def _strict(answer: Json) -> Json:
    """A metric can be NaN or infinite, which a browser's JSON has no spelling for."""
    return json.loads(json.dumps(answer), parse_constant=lambda name: None)


def _example(directory: Directory) -> Any:
    """A key to show first. The most frequent words are the dullest."""
    side = directory.side
    return directory.entry(side.keys[min(500, len(side) // 3) if side.noun == "word" else 0])
