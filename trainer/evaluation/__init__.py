"""Scores vectors on word similarity and analogy benchmarks, without TensorFlow."""

from trainer.evaluation.results import Report, Score
from trainer.evaluation.suite import compare, evaluate

__all__ = ["Report", "Score", "compare", "evaluate"]
