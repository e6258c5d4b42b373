"""`--diversity`: keeps near-duplicates apart, by maximal marginal relevance.

Each place in a list goes to the candidate with the largest

```none
score / std(scores) - diversity * (largest cosine with an earlier pick) / std(cosines)
```

The deviations are those among the best candidates, so neither the units of a model's score nor its
number of dimensions changes what a diversity means. See Carbonell and Goldstein (1998).
"""

import numbers

import numpy as np

from trainer.errors import InputError
from trainer.model.side import Side

# A list is picked from this many candidates for each place, and from `_FEWEST_CANDIDATES` at least.
_CANDIDATES_PER_PLACE = 5
_FEWEST_CANDIDATES = 50
# The work grows with the square of a list's length.
_LONGEST_LIST = 1000


def candidate_count(top: int, diversity: float) -> int:
    """How many of the best columns a list of `top` is picked from.

    Raises:
        InputError: if the diversity is out of range, or the list too long for it.
    """
    if not (isinstance(diversity, numbers.Real) and 0 <= float(diversity) <= 1):
        raise InputError(f"--diversity must be a number from 0 to 1, not {diversity!r}.")
    if not diversity:
        return top
    if top > _LONGEST_LIST:
        raise InputError(f"--diversity takes lists of up to {_LONGEST_LIST:,}. Lower --top.")
    return max(_CANDIDATES_PER_PLACE * top, _FEWEST_CANDIDATES)


def diverse_picks(
    side: Side, columns: np.ndarray, scores: np.ndarray, top: int, diversity: float
) -> np.ndarray:
    """The indices of up to `top` of the candidates, in the order of the list.

    Args:
        columns, scores: the `[n]` candidates' positions in `side` and their scores, best first.
    """
    if len(columns) < 3:
        return np.arange(min(top, len(columns)))
    units = side.vectors[columns] / np.maximum(side.norms[columns], 1e-30)[:, None]
    best = units[:_FEWEST_CANDIDATES]
    cosines = (best @ best.T)[~np.eye(len(best), dtype=bool)]
    # Tied scores leave the choice to the cosines, and equal cosines leave it to the scores.
    score_spread = max(scores[:_FEWEST_CANDIDATES].std(), 1e-6)
    penalty = diversity * score_spread / max(cosines.std(), 1e-3)

    gains = np.full(len(columns), np.inf)  # each score, less its largest penalty so far
    picks = [0]
    for _ in range(min(top, len(columns)) - 1):
        np.minimum(gains, scores - penalty * (units @ units[picks[-1]]), out=gains)
        gains[picks[-1]] = -np.inf
        picks.append(int(gains.argmax()))
    return np.array(picks)
