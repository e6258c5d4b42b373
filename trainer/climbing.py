"""Hill climbing: the one search for a setting that is costly to try."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Point = TypeVar("Point")
Direction = TypeVar("Direction")


def climb(
    start: Point,
    step: Callable[[Point, Direction], Point | None],
    score: Callable[[Point], float],
    directions: Iterable[Direction],
    max_steps: int,
    min_gain: float = 0.0,
) -> Point:
    """Walks in the first of `directions` that gains, for as long as it does.

    Args:
        step: gives the next point in a direction, or `None` if there is none.
        score: higher is better. It is called once for each point.
        max_steps: the longest walk.
        min_gain: a step must raise the score by more than this to be taken.

    Returns:
        The last point that gained, or else `start`.
    """
    best, best_score = start, score(start)
    for direction in directions:
        for _ in range(max_steps):
            candidate = step(best, direction)
            if candidate is None:
                break
            candidate_score = score(candidate)
            if not candidate_score > best_score + min_gain:
                break
            best, best_score = candidate, candidate_score
        if best is not start:
            break
    return best
