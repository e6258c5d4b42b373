"""How far each word's use has changed between two periods, and whether chance could explain it."""

import dataclasses
import logging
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
from trainer.usage.transcript import FEWEST_DOCUMENTS, UNGROUPED, Calendar
from trainer.usage.uses import NEARNESS

# A word with twice this many documents in each period keeps half of its distance from the usual.
_HALF_DOCUMENTS = 5
# A context is listed if it is in so many documents, and so many standard errors from its share.
_FEWEST_WITNESSES, _LEAST_Z = 3, 1.0
_MOST_DOCUMENTS = 10_000

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Change:
    """One word's. The last three are given only for a word that was asked for by name.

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


class Table(NamedTuple):
    """For all words. NaN is no test."""

    changes: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    documents: np.ndarray


_TABLES: "weakref.WeakKeyDictionary[Any, dict[Any, Table]]" = weakref.WeakKeyDictionary()


def change(
    model: Factorization,
    *words: str | Iterable[str],
    between: Sequence[Any] | None = None,
    top: int = 10,
    all: bool = False,
) -> list[Change]:
    """These `words`, with their neighbours and contexts, or else the `top` that changed most.

    Words that could be tested come first, by falling change. With `all`, the others follow.

    Args:
        between: two periods; by default the first and the last.
        top: for named words, the length of each of their lists.
    """
    pair, top = compared(model, between), whole("--top", top, 1)
    named: list[Any] = [key for own in words for key in (own if _is_list(own) else [own])]
    if words and all:
        raise InputError("Name some words, or give --all, but not both.")
    positions = model.rows.locate(named)
    table = _table(model, pair)
    if not words:
        positions = np.lexsort([-table.changes, np.isnan(table.p_values)])
        positions = positions if all else positions[~np.isnan(table.p_values[positions])][:top]

    def describe(at: int) -> Change:
        p, q = (None if np.isnan(x[at]) else float(x[at]) for x in (table.p_values, table.q_values))
        first, second = table.documents[:, at].tolist()
        return Change(model.rows.keys[at], float(table.changes[at]), p, q, (first, second))

    found = list(map(describe, positions.tolist()))
    if not words:
        return found
    details = zip(
        _neighbours(model, positions, top), _contexts(model, positions, pair, top), strict=True
    )
    return [
        dataclasses.replace(own, neighbours=near, gained=gained, lost=lost)
        for own, (near, (gained, lost)) in zip(found, details, strict=True)
    ]


def compared(model: Factorization, between: Sequence[Any] | None) -> tuple[int, int]:
    """The numbers of two periods that can be tested against each other."""
    first, second = 0, len(timeline_of(model).offsets) - 1
    if between is not None:
        if not _is_list(between) or len(between := list(between)) != 2:
            raise InputError(f"--between takes two periods, not {between!r}.")
        first, second = (find_period(model, own) for own in between)
    calendar = model.config[Calendar]
    if first == second:
        raise InputError(f"Both are the period {calendar.period_names[first]!r}. Give two.")
    for at in (first, second):
        if (size := calendar.period_documents[at]) < FEWEST_DOCUMENTS:
            raise InputError(
                f"A test needs {FEWEST_DOCUMENTS} documents in each period, and "
                f"{calendar.period_names[at]!r} has {size}.\nCompare others with --between, or "
                "train with wider periods or a finer --document."
            )
    return first, second


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _table(model: Factorization, pair: tuple[int, int]) -> Table:
    """A q-value needs every word's test, so they are kept for as long as the model is."""
    timeline = timeline_of(model)
    known, ordered = _TABLES.setdefault(timeline, {}), (min(pair), max(pair))
    if ordered not in known:
        known[ordered] = _test(model, ordered)
    table = known[ordered]
    return table if pair == ordered else table._replace(documents=table.documents[::-1])


def _test(model: Factorization, pair: tuple[int, int]) -> Table:
    from scipy.stats import false_discovery_control

    from trainer.usage.periods.permutation import compare

    timeline = timeline_of(model)
    if model.config[UseOptions].document is None:
        logger.warning(UNGROUPED)
    found = compare(model.rows, timeline.transcript, pair, timeline.frequencies[list(pair)])
    if not (tested := ~np.isnan(found.p_values)).any():
        raise InputError(
            f"No word is in {FEWEST_DOCUMENTS} documents of each period, so none can be tested. "
            "Give more text, or train with wider periods or a finer --document."
        )
    q_values = np.full(len(tested), np.nan)
    q_values[tested] = false_discovery_control(found.p_values[tested])
    trust = 1 / (1 + (_HALF_DOCUMENTS / np.maximum(found.documents, 1)).sum(axis=0) ** 2)
    usual = np.average(found.distances[tested], weights=trust[tested])
    changes = usual + trust * np.nan_to_num(found.distances - usual)
    return Table(changes, found.p_values, q_values, found.documents)


def _neighbours(
    model: Factorization, positions: np.ndarray, top: int
) -> list[dict[str, list[tuple[str, float]]]]:
    found: list[dict[str, Any]] = [{} for _ in positions]
    for period, name in enumerate(period_names(model)):
        words = words_in(model, period)
        unused = np.flatnonzero(words.frequencies == 0)
        for at, own in zip(positions, found, strict=True):
            cosines = neighbours.cosines(words, words.vectors[at])
            is_used = words.frequencies[at] > 0
            own[name] = (
                neighbours.best(words, cosines, top, np.append(unused, at)) if is_used else []
            )
    return found


def _contexts(
    model: Factorization, positions: np.ndarray, pair: tuple[int, int], top: int
) -> list[tuple[list[str], list[str]]]:
    """The words whose share of the documents near a word moved most, by a z-score."""
    from trainer.usage.sampling import draw_documents

    text, words = timeline_of(model).transcript, model.rows
    chances = np.zeros((2, len(words)))
    chances[:, positions] = _MOST_DOCUMENTS / words.frequencies[positions].clip(
        1, len(text.periods)
    )
    uses = draw_documents(text, pair, chances)
    found: list[tuple[list[str], list[str]]] = []
    for at in positions:
        own = slice(*uses.starts[at : at + 2])
        steps = np.arange(1, len(NEARNESS) + 1) * np.array([[-1], [1]])
        near = text.tokens.take(uses.places[own, None, None] + steps, mode="clip")
        is_context = np.logical_and.accumulate(near >= 0, axis=2) & (near != at)
        codes = uses.documents[own, None, None] * np.int64(len(words)) + near
        documents, contexts = np.divmod(np.unique(codes[is_context]), len(words))
        is_second = text.periods[documents] == pair[1]
        before, after = (
            np.bincount(contexts[x], minlength=len(words)) for x in (~is_second, is_second)
        )
        if not (before.any() and after.any()):
            found.append(([], []))
            continue
        share, both = after.sum() / len(contexts), before + after
        scores = (after - share * both) / np.sqrt(np.maximum(both, 1) * share * (1 - share))
        # A small word follows the style of a period more than the meaning of its neighbour.
        strengths = (abs(scores) - _LEAST_Z) * np.sqrt(words.lexicon.weights[:-1])
        lists = []
        for sign, counts in ((1, after), (-1, before)):
            clear = np.flatnonzero((sign * scores >= _LEAST_Z) & (counts >= _FEWEST_WITNESSES))
            best = clear[np.argsort(-strengths[clear], kind="stable")[:top]]
            lists.append([words.keys[context] for context in best])
        found.append((lists[0], lists[1]))
    return found
