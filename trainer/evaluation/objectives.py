"""Public: the exact objectives of skip-gram."""

from trainer.evaluate.objectives import SkipGramObjective

__all__ = ["SkipGramObjective"]
