"""Public: scores vectors on word similarity and analogy benchmarks, without TensorFlow."""

from trainer.evaluate.words.results import Report, Score
from trainer.evaluate.words.suite import compare, evaluate

__all__ = ["Report", "Score", "compare", "evaluate"]
