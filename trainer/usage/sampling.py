"""Finds each word's uses in a transcript, and the axes on which they are compared."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.linalg
from tqdm import tqdm

from trainer.compiled import compiled
from trainer.config.counting import ResourceOptions
from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.model.side import Side
from trainer.usage.transcript import Transcript
from trainer.usage.uses import NEARNESS, Axes

# The axes are estimated from about so many uses of each of so many words.
_USES_A_WORD, _WORDS = 40, 2500
# The words beside a use are few, and would otherwise give axes that single ones rule.
_RIDGE, _RIDGE_WITH_GRAMMAR = 1e-3, 0.5
_MOST_FIRST_AXES = 150
_WORDS_A_TASK = 128


@dataclasses.dataclass(frozen=True)
class Uses:
    """Word `w` stands at the tokens `places[starts[w]:starts[w + 1]]`, in these `documents`."""

    starts: Array
    places: Array
    documents: Array

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.starts, self.places, self.documents


def draw_uses(text: Transcript, chances: Array) -> Uses:
    """Each use with its word's chance."""
    return _draw(text, np.zeros_like(text.periods), chances[None], False)


def draw_documents(text: Transcript, periods: tuple[int, int], chances: Array) -> Uses:
    """For each word, all its uses in each document of two periods, with `[2, words]` chances."""
    sides = np.select([text.periods == own for own in periods], [0, 1], -1).astype(np.int32)
    return _draw(text, sides, chances, True)


def find_axes(words: Side, text: Transcript, most: int, grammar: bool = False) -> Axes:
    """Fisher's discriminants of words by their uses. They know nothing of periods."""
    units, weights = sphere.unit(words.vectors), words.frequencies * words.lexicon.context_weights
    dim, centre = units.shape[1], (weights / weights.sum()).astype(np.float32) @ units
    pool = max(int(np.sum(words.frequencies >= _USES_A_WORD)), min(len(words), _WORDS))
    chances = np.zeros(len(words))
    chosen = np.unique(np.linspace(0, pool - 1, _WORDS).astype(int))
    chances[chosen] = _USES_A_WORD / np.maximum(words.frequencies[chosen], 1)
    parts, ridge = (3, _RIDGE_WITH_GRAMMAR) if grammar else (1, _RIDGE)
    # The parts' first axes stand side by side: all of them if there is one part.
    first = np.linalg.eigh(units.T @ units)[1][:, -(_MOST_FIRST_AXES if grammar else dim) :]
    plain = scipy.linalg.block_diag(*[first] * parts).reshape(parts, dim, -1).astype(np.float32)
    uses, contexts = draw_uses(text, chances), Axes(centre, plain).contexts(words)
    width = plain.shape[2]
    within, means = np.zeros((width, width)), []
    for word in chosen:
        places = uses.places[uses.starts[word] : uses.starts[word + 1]]
        if len(own := use_vectors(text.tokens, places, contexts)[0]):
            means.append(own.mean(axis=0) * len(own) ** 0.5)
            own -= own.mean(axis=0)
            within += own.T @ own
    within = within / max(np.trace(within), 1e-9) * width + ridge * np.eye(width)
    between = np.reshape(means, (-1, width))
    axes = scipy.linalg.eigh(between.T @ between, within)[1][:, ::-1]
    # The last third is mostly noise, which the scaling would make as loud as the rest.
    kept = min(most, max(2 * dim // 3, 32))
    return Axes(centre, (plain @ axes[:, :kept]).astype(np.float32))


def for_all_words(
    task: Callable[[int, int], None], words: int, label: str, cores: int | None = None
) -> None:
    """Call `task(first, end)` for runs of words, on threads."""
    firsts = range(0, words, _WORDS_A_TASK)
    with ThreadPoolExecutor(cores or ResourceOptions().cores) as pool:
        done = pool.map(lambda first: task(first, min(first + _WORDS_A_TASK, words)), firsts)
        for _ in tqdm(done, label, len(firsts), disable=None, leave=False):
            pass


@compiled(fastmath=True)
def use_vectors(tokens: Array, places: Array, contexts: Array) -> tuple[Array, Array]:
    """The unit vectors of those uses that have another word near them, and which those are."""
    out, kept = (
        np.zeros((len(places), contexts.shape[2]), np.float32),
        np.empty(len(places), np.int64),
    )
    size = 0
    for index, place in enumerate(places):
        total = out[size]
        for part, direction in ((1, -1), (2, 1)):
            for distance in range(len(NEARNESS)):
                other = tokens[place + direction * (distance + 1)]
                if other < 0:
                    break
                if other != tokens[place]:
                    weight, context = NEARNESS[distance], contexts[0, other]
                    for axis in range(len(total)):
                        total[axis] += weight * context[axis]
                    if distance == 0 and part < len(contexts):
                        total += contexts[part, other]
        square = dot(total, total)
        if square > 0:
            total *= np.float32(1) / np.sqrt(square)
            kept[size] = index
            size += 1
    return out[:size], kept[:size]


@compiled(fastmath=True, inline="always")
def dot(one: Array, other: Array) -> np.float32:
    """BLAS would start threads of its own, and is no quicker at this length."""
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@compiled(inline="always")
def lot(word: int, number: int) -> float:
    """A number between 0 and 1 that looks random, and depends on these two alone."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(word)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(mixed >> np.uint64(11)) / 2.0**53


def _draw(text: Transcript, sides: Array, chances: Array, by_document: bool) -> Uses:
    """One pass counts, and the next fills."""
    given = text.tokens, text.documents, sides, chances, by_document
    sizes = np.zeros(chances.shape[1], np.int64)
    _visit(*given, sizes, np.empty(0, np.int64), np.empty(0, np.int32))
    starts = np.append(0, np.cumsum(sizes))
    uses = Uses(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int32))
    _visit(*given, starts[:-1].copy(), uses.places, uses.documents)
    return uses


@compiled
def _visit(
    tokens: Array,
    of_lines: Array,
    sides: Array,
    chances: Array,
    by_document: bool,
    cursors: Array,
    places: Array,
    documents: Array,
) -> None:
    line = -1
    for place, word in enumerate(tokens):
        if word < 0:
            line += 1
            continue
        document = of_lines[line]
        side = sides[document]
        if side >= 0 and lot(word, document if by_document else place) < chances[side, word]:
            if len(places):
                places[cursors[word]], documents[cursors[word]] = place, document
            cursors[word] += 1
