"""Scores vectors on word similarity and analogy benchmarks, without TensorFlow."""

from trainer.evaluation.options import EvaluationOptions
from trainer.evaluation.results import Report, Score
from trainer.evaluation.suite import compare, evaluate

__all__ = ["EvaluationOptions", "Report", "Score", "compare", "evaluate"]
