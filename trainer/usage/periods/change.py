"""How far each word's use has changed between two periods, and whether noise could explain it."""

import dataclasses
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trainer.config.options import whole
from trainer.errors import InputError
from trainer.model import neighbours
from trainer.model.factorization import Factorization
from trainer.usage.options import UseOptions
from trainer.usage.periods.queries import find_period, period_names, timeline_of, words_in
from trainer.usage.periods.timeline import Timeline
from trainer.usage.transcript import FEWEST_DOCUMENTS, Calendar, Transcript

# A word with twice this many documents in each period keeps half of its distance from the usual.
_SHRINKAGE_DOCUMENTS = 5


@dataclasses.dataclass(frozen=True)
class Change:
    """One word's change. The last three are given only for a word that was asked for by name.

    Attributes:
        change: the squared distance between the mean uses. The fewer the documents, the nearer it
            is drawn to the usual word's. Where nothing has changed it scatters about 0.
        p_value, q_value: `None` for a word that is too rare to test.
        documents: those of each period that were compared.
        neighbours: for every period, `(word, cosine)` pairs; none where the word does not occur.
        gained, lost: the contexts that it has more often, and less often, in the second period.
    """

    word: str
    change: float
    p_value: float | None
    q_value: float | None
    documents: tuple[int, int]
    neighbours: dict[str, list[tuple[str, float]]] | None = None
    gained: list[str] | None = None
    lost: list[str] | None = None


class _Results(NamedTuple):
    """`[words]` arrays, in which NaN stands for no test, and `[2, words]` documents."""

    changes: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    documents: np.ndarray


# A q-value needs every word's test, so the results are kept for as long as the model is.
_RESULTS: weakref.WeakKeyDictionary[Timeline, dict[tuple[int, int], _Results]] = (
    weakref.WeakKeyDictionary()
)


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

    results = _results(model, periods)
    is_untested = np.isnan(results.p_values)
    ranking = np.lexsort([-results.changes, is_untested])
    if not all:
        ranking = ranking[~is_untested[ranking]][:top]
    return [_describe(model, results, position) for position in ranking.tolist()]


def compared(model: Factorization, between: Sequence[Any] | None) -> tuple[int, int]:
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


def _describe(model: Factorization, results: _Results, position: int) -> Change:
    is_tested = not np.isnan(results.p_values[position])
    first_documents, second_documents = results.documents[:, position].tolist()
    return Change(
        word=model.rows.keys[position],
        change=float(results.changes[position]),
        p_value=float(results.p_values[position]) if is_tested else None,
        q_value=float(results.q_values[position]) if is_tested else None,
        documents=(first_documents, second_documents),
    )


def _explain(
    model: Factorization, positions: np.ndarray, periods: tuple[int, int], top: int
) -> list[Change]:
    """The changes of some words, with their neighbours and contexts."""
    from trainer.usage.periods.contexts import changed_contexts

    results = _results(model, periods)
    contexts = changed_contexts(model.rows, _transcript_of(model), positions, periods, top)
    return [
        dataclasses.replace(
            _describe(model, results, position),
            neighbours=_neighbours_by_period(model, position, top),
            gained=gained,
            lost=lost,
        )
        for position, (gained, lost) in zip(positions.tolist(), contexts, strict=True)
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


def _transcript_of(model: Factorization) -> Transcript:
    """The text that a model of periods was trained on, from `MODEL.data`."""
    text = model.part(Transcript)
    assert text is not None
    return text


def _results(model: Factorization, periods: tuple[int, int]) -> _Results:
    """The test of every word, which is run once for a pair of periods in either order."""
    cache = _RESULTS.setdefault(timeline_of(model), {})
    ordered = min(periods), max(periods)
    if ordered not in cache:
        cache[ordered] = _test_all_words(model, ordered)
    results = cache[ordered]
    return results if periods == ordered else results._replace(documents=results.documents[::-1])


def _test_all_words(model: Factorization, periods: tuple[int, int]) -> _Results:
    from scipy.stats import false_discovery_control

    from trainer.usage.periods.permutation import compare

    timeline = timeline_of(model)
    are_named = model.config[UseOptions].document is not None
    frequencies = timeline.frequencies[list(periods)]
    text = _transcript_of(model)
    distances, p_values, documents = compare(model.rows, text, periods, frequencies, are_named)
    is_tested = ~np.isnan(p_values)
    if not is_tested.any():
        raise InputError(
            f"No word is in {FEWEST_DOCUMENTS} documents of each period, so none can be tested. "
            "Give more text, or train with wider periods or a finer --document."
        )
    q_values = np.full(len(p_values), np.nan)
    q_values[is_tested] = false_discovery_control(p_values[is_tested])

    noise = (_SHRINKAGE_DOCUMENTS / np.maximum(documents, 1)).sum(axis=0)
    reliability = 1 / (1 + noise**2)
    usual = np.average(distances[is_tested], weights=reliability[is_tested])
    changes = usual + reliability * np.nan_to_num(distances - usual)
    return _Results(changes, p_values, q_values, documents)
