"""How far each word's use has changed between two periods, and where it stands among the others."""

import dataclasses
import logging
import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model import neighbours
from trainer.model.factorization import Factorization
from trainer.usage.periods.comparison import Comparison, Comparisons, Pair
from trainer.usage.periods.queries import find_period, period_names, timeline_of, words_in
from trainer.usage.periods.timeline import Timeline
from trainer.usage.transcript import FEWEST_DOCUMENTS, Calendar, Transcript

Verdict = Literal["stands out", "ordinary", "could be chance", "too rare"]

# A word stands out if its q-value is below the first, and it is in this leading share of the words.
# Between distant periods of the State of the Union, words such as "two" come as near as 12%.
_MAX_Q_VALUE = 0.05
_LEADING_SHARE = 0.05

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False)
class Change:
    """One word's change. Read `rank`, `out_of` and `verdict` first.

    Attributes:
        change: how much further its use has moved than is usual for a word of its frequency.
        p_value: of the test of no change; `None` for a word that is too rare to test.
        q_value: the p-value adjusted for the false discovery rate, or `None` likewise.
        documents: those of each period that were compared.
        neighbours: for a word that was asked for by name, `(word, cosine)` pairs for every period;
            none where the word does not occur.
        gained: for such a word, the contexts that it has more often in the second period.
        lost: the contexts that it has less often there. Both lists need `MODEL.data`.
        rank: its place by `change`, from 1; `None` for a word that is too rare.
        out_of: the number of words that have a rank.
        verdict: "stands out" in the leading 5%, and "ordinary" behind it, if the test rules out
            chance. Otherwise "could be chance" or "too rare".
    """

    word: str
    change: float
    p_value: float | None
    q_value: float | None
    documents: tuple[int, int]
    neighbours: dict[str, list[tuple[str, float]]] | None = None
    gained: list[str] | None = None
    lost: list[str] | None = None
    _: dataclasses.KW_ONLY
    rank: int | None
    out_of: int
    verdict: Verdict

    def as_dict(self) -> dict[str, Any]:
        """The fields, with those first that say where the word stands."""
        return dict.fromkeys(["word", "rank", "out_of", "verdict"]) | vars(self)

    def __repr__(self) -> str:
        return f"Change({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"


# The comparisons of all words, stored or made since. They are kept for as long as the model is.
_KNOWN: weakref.WeakKeyDictionary[Timeline, dict[Pair, Comparison]] = weakref.WeakKeyDictionary()


def change(
    model: Factorization,
    *words: str | Iterable[str],
    between: Sequence[Any] | None = None,
    top: int = 10,
    all: bool = False,
) -> list[Change]:
    """These `words`, with their neighbours and contexts, or else the `top` that changed most.

    Args:
        between: two periods; by default the first and the last.
        top: for named words, the length of each of their lists.
        all: gives every word. Those that could be tested come first, by falling change.
    """
    periods = compared(model, between)
    top = whole("--top", top, 1)
    if words and all:
        raise InputError("Name some words, or give --all, but not both.")
    if words:
        return _explain(model, model.rows.locate(_flatten(words)), periods, top)

    comparison = _comparison(model, periods)
    ranking = comparison.ranking()
    if not all:
        ranking = ranking[comparison.is_tested[ranking]][:top]
    return _describe(model, comparison, ranking)


def known_comparisons(model: Factorization) -> dict[Pair, Comparison]:
    """Those that need no further work, by their periods with the earlier first."""
    stored = model.part(Comparisons)
    return _KNOWN.setdefault(timeline_of(model), stored.by_pair() if stored else {})


def compared(model: Factorization, between: Sequence[Any] | None) -> Pair:
    """The indices of two periods that can be tested against each other.

    Args:
        between: as `change` takes it.
    """
    first, second = 0, len(timeline_of(model).offsets) - 1
    if between is not None:
        if _is_list(between):
            between = list(between)
        if not _is_list(between) or len(between) != 2:
            raise InputError(f"--between takes two periods, not {between!r}.")
        first = find_period(model, between[0])
        second = find_period(model, between[1])

    calendar = model.config[Calendar]
    if first == second:
        raise InputError(f"Both are the period {calendar.period_names[first]!r}. Give two.")
    for period in (first, second):
        documents = calendar.period_documents[period]
        if documents < FEWEST_DOCUMENTS:
            raise InputError(
                f"A test needs {FEWEST_DOCUMENTS} documents in each period, and "
                f"{calendar.period_names[period]!r} has {documents}.\nCompare others with "
                "--between, or train with wider periods, a finer --document or shorter lines."
            )
    return first, second


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _flatten(arguments: Iterable[Any]) -> list[Any]:
    """The words in some arguments, each of which is a word or a list of words."""
    words: list[Any] = []
    for argument in arguments:
        words.extend(argument if _is_list(argument) else [argument])
    return words


def _describe(model: Factorization, comparison: Comparison, positions: np.ndarray) -> list[Change]:
    """The changes of the words at these positions, without neighbours and contexts."""
    is_tested = comparison.is_tested
    out_of = int(is_tested.sum())
    ranks = np.argsort(comparison.ranking()) + 1

    def describe(position: int) -> Change:
        word = model.rows.keys[position]
        change = float(comparison.changes[position])
        in_first, in_second = comparison.documents[:, position].tolist()
        documents = in_first, in_second
        if not is_tested[position]:
            return Change(
                word, change, None, None, documents, rank=None, out_of=out_of, verdict="too rare"
            )
        p_value = float(comparison.p_values[position])
        q_value = float(comparison.q_values[position])
        rank = int(ranks[position])
        verdict = _verdict(rank, out_of, q_value)
        return Change(
            word, change, p_value, q_value, documents, rank=rank, out_of=out_of, verdict=verdict
        )

    return [describe(position) for position in positions.tolist()]


def _verdict(rank: int, out_of: int, q_value: float) -> Verdict:
    if q_value >= _MAX_Q_VALUE:
        return "could be chance"
    return "stands out" if rank <= math.ceil(_LEADING_SHARE * out_of) else "ordinary"


def _explain(model: Factorization, positions: np.ndarray, periods: Pair, top: int) -> list[Change]:
    """The changes of some words, with their neighbours, and their contexts if the text is there."""
    described = _describe(model, _comparison(model, periods, positions), positions)
    changes = [
        dataclasses.replace(change, neighbours=_neighbours_by_period(model, position, top))
        for change, position in zip(described, positions.tolist(), strict=True)
    ]
    text = model.part_at_hand(Transcript)
    if text is None:
        return changes
    from trainer.usage.periods.contexts import changed_contexts

    contexts = changed_contexts(model.rows, text, positions, periods, top)
    return [
        dataclasses.replace(change, gained=gained, lost=lost)
        for change, (gained, lost) in zip(changes, contexts, strict=True)
    ]


def _neighbours_by_period(
    model: Factorization, position: int, top: int
) -> dict[str, list[tuple[str, float]]]:
    """A word's nearest words in each period, among those that occur in it."""
    found: dict[str, list[tuple[str, float]]] = {}
    for period, name in enumerate(period_names(model)):
        words = words_in(model, period)
        if words.frequencies[position] == 0:
            found[name] = []
            continue
        excluded = np.append(np.flatnonzero(words.frequencies == 0), position)
        cosines = neighbours.cosines(words, words.vectors[position])
        found[name] = neighbours.best(words, cosines, top, excluded)
    return found


def _comparison(model: Factorization, periods: Pair, named: np.ndarray | None = None) -> Comparison:
    """That of two periods in either order.

    Args:
        named: the positions of the only words that are asked about.
    """
    pair = min(periods), max(periods)
    comparison = known_comparisons(model).get(pair) or _compare(model, pair, named)
    if not comparison.is_tested.any():
        raise InputError(
            f"No word is in {FEWEST_DOCUMENTS} documents of each period, so none can be tested. "
            "Give more text, or train with wider periods or a finer --document."
        )
    if comparison.gap:
        message = "A word's uses count as one document until %s words lie between them."
        logger.info(message, f"{comparison.gap:,}")
    if periods == pair:
        return comparison
    return comparison._replace(documents=comparison.documents[::-1])


def _compare(model: Factorization, pair: Pair, named: np.ndarray | None) -> Comparison:
    """Compares all words or, to answer soon, the `named` ones with a sample of many others."""
    from trainer.usage.periods.comparing import Comparer

    comparer = Comparer(model)
    is_sampled = None if named is None else comparer.sample_with(pair, named)
    comparison = comparer.compare(pair, is_sampled)
    if is_sampled is None:
        known_comparisons(model)[pair] = comparison
    else:
        logger.info("The ranks are among a sample of the words. --all ranks every word.")
    return comparison
