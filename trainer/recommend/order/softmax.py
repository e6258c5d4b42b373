"""The regression of which candidate came next on the candidates' signals."""

import dataclasses
import functools
from typing import Self

import numpy as np

from trainer.recommend import newton

_MOST_STEPS = 25
# The search ends when a step promises to lower the loss by less than this.
_LEAST_GAIN = 0.5


@dataclasses.dataclass(frozen=True)
class Choices:
    """Some `n` events, each with `k` candidates of which the first is the one that came.

    Attributes:
        design: `[n, k, signals]` float32.
        log_counts: `[n, k]` float32, the logarithm of how many columns each candidate stands for.
        weights: `[n]` float32, how much each event counts.
    """

    design: np.ndarray
    log_counts: np.ndarray
    weights: np.ndarray

    def weighted(self, factors: np.ndarray) -> Self:
        """With the weights times `[n]` factors, and without the events that then count nothing."""
        weights = (self.weights * factors).astype(np.float32)
        counted = weights > 0
        return type(self)(self.design[counted], self.log_counts[counted], weights[counted])

    def gains(self, weights: np.ndarray) -> np.ndarray:
        """`[n]`: each event's weight times about its NDCG@10, under some `[signals]` weights."""
        scores = self.design @ weights.astype(np.float32)
        ranks = np.vecdot(scores >= scores[:, :1], np.exp(self.log_counts))
        return self.weights * (ranks < 10.5) / np.log2(np.maximum(ranks, 1) + 1)


def regress(choices: Choices, prior_means: np.ndarray, precision: float) -> np.ndarray:
    """A softmax's most probable `[signals]` weights under a Gaussian prior, by Newton's method."""
    design = choices.design - choices.design[:, :1]  # the one that came then scores 0
    flat = design.reshape(-1, len(prior_means))

    def evaluate(weights: np.ndarray) -> tuple[float, newton.Derivatives]:
        scores = (flat @ weights.astype(np.float32)).reshape(design.shape[:2]) + choices.log_counts
        highest = scores.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(scores - highest, -30))
        totals = odds.sum(axis=1, keepdims=True)
        losses = (highest + np.log(totals))[:, 0].astype(float)
        penalty = precision * np.square(weights - prior_means).sum() / 2
        loss = choices.weights @ losses + penalty
        return loss, functools.partial(derivatives, weights, odds / totals)

    def derivatives(
        weights: np.ndarray, probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        means = (probabilities[:, None] @ design)[:, 0]
        gradient = choices.weights @ means + precision * (weights - prior_means)
        spreads = design - means[:, None]
        spreads *= np.sqrt(choices.weights[:, None] * probabilities)[..., None]
        spreads = spreads.reshape(flat.shape)
        return gradient, spreads.T @ spreads + precision * np.eye(len(weights))

    _, best = newton.minimize(evaluate, prior_means, _LEAST_GAIN, _MOST_STEPS)
    return best
