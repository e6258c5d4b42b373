"""`/recommend`: the best columns for a row, for a basket, or for anyone."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from trainer.errors import InputError
from trainer.queries import Model
from trainer.recommend.recommender import Answer, Recommender, Request
from trainer.server.routes import MOST_KEYS, Key, Keys, Question, Route, Top, as_strings

_MOST_LISTED = 100_000  # in `allow` and in `exclude`
_MOST_FILTERS = 100
# Up to this many results and basket items, an answer takes about as long as its HTTP does.
_FEW = 100
_WITHOUT_ORDER = (
    "The model's .data folder is not there, so the order of the row's events is not known. "
    "Send its latest as the basket."
)

Columns = Key | Annotated[list[Key], Meta(max_length=_MOST_LISTED)]
Quantities = Annotated[dict[str, Annotated[float, Meta(ge=0)]], Meta(max_length=MOST_KEYS)]
FieldValue = Key | float | bool
FieldValues = FieldValue | Annotated[list[FieldValue], Meta(max_length=MOST_KEYS)]
Filters = (
    Annotated[dict[str, FieldValues], Meta(max_length=_MOST_FILTERS)]
    | Annotated[list[str], Meta(max_length=_MOST_FILTERS)]
    | str
)


class RecommendQuestion(Question):
    """Who is asking, and what may be recommended."""

    row: Annotated[Key | None, Meta(description="A known customer.")] = None
    basket: Annotated[
        Keys | Quantities | None,
        Meta(description="The visit's columns, the newest last, or their quantities."),
    ] = None
    top: Top = 10
    next: Annotated[bool, Meta(description="Rank for the very next event.")] = False
    where: Annotated[Filters | None, Meta(description="Values that features must have.")] = None
    diversity: Annotated[float, Meta(ge=0, le=1)] = 0.0
    allow: Annotated[Columns | None, Meta(description="The only columns to recommend.")] = None
    exclude: Annotated[Columns | None, Meta(description="Columns never to recommend.")] = None
    explain: Annotated[bool, Meta(description="Give reasons. Refused with a row.")] = False
    repeats: Annotated[bool, Meta(description="Refused, as it lists a history.")] = False


class Recommendation(msgspec.Struct, omit_defaults=True):
    """A column. It has a `name` if the model has names, and a `because` under `explain`."""

    column: str
    score: float | None
    name: str | None = None
    because: str | None = None


class Recommendations(msgspec.Struct):
    """The columns, best first, and what the model could not use of the question."""

    results: list[Recommendation]
    best_sellers: Annotated[bool, Meta(description="Nothing is known of the visitor.")]
    unknown_row: bool
    skipped: Annotated[list[str], Meta(description="The unknown columns of the question.")]
    warnings: list[str]


class Recommend(Route):
    question = RecommendQuestion
    result = Recommendations

    def __init__(self, model: Model) -> None:
        self._recommender = Recommender(model)
        next_ranker = self._recommender.next_ranker
        self._lacks_order = next_ranker is not None and not next_ranker.knows_order
        takes_baskets = model.specification.kind.ranked
        self.description = _describe(self._recommender)
        self.example = {"basket": list(model.columns.keys[:1])} if takes_baskets else {}

    def warm_up(self) -> None:
        self._recommender.warm_up()

    def is_quick(self, question: RecommendQuestion) -> bool:
        lists = question.basket, question.allow, question.exclude
        sizes = [len(keys) for keys in lists if isinstance(keys, list | dict)]
        return not question.explain and max([question.top, *sizes]) <= _FEW

    def answer(self, question: RecommendQuestion) -> Recommendations:
        _refuse_history(question)
        request = Request(
            row=None if question.row is None else str(question.row),
            basket=_as_basket(question.basket),
            top=question.top,
            next=question.next,
            where=question.where,
            diversity=question.diversity,
            allow=None if question.allow is None else as_strings(question.allow),
            exclude=() if question.exclude is None else as_strings(question.exclude),
            repeats=question.repeats,
            explain=question.explain,
        )
        result = _as_result(self._recommender.answer(request))
        is_row_known = question.row is not None and not result.unknown_row
        if self._lacks_order and is_row_known and question.next:
            result.warnings.append(_WITHOUT_ORDER)
        return result


def route_for(model: Model) -> Route:
    """The route of a table's model."""
    model.specification.kind.require_table("It")
    return Recommend(model)


def _describe(recommender: Recommender) -> str:
    if not recommender.model.specification.kind.ranked:
        return "The best columns for a row, or without one for an average row. It takes no basket."
    has_order = recommender.next_ranker is not None
    fields = ", ".join(map(repr, recommender.filters.fields))
    sentences = [
        "The best columns for a row, a basket or both. With neither, the best sellers.",
        "It can rank for the `next` event." if has_order else "It has no order, and so no `next`.",
        f"`where` takes the fields {fields}." if fields else "It has no fields for `where`.",
    ]
    return " ".join(sentences)


def _refuse_history(question: RecommendQuestion) -> None:
    if question.explain and question.row is not None:
        raise InputError(
            "A row's reasons name what it has had, and the server never returns a person's "
            "history. Leave out `explain`, or ask about a basket alone."
        )
    if question.repeats:
        raise InputError(
            "`repeats` would list what a row has had, and the server never returns a person's "
            "history. Leave it out, or use `lambert recommend --repeats`."
        )


def _as_basket(basket: Any) -> list[str] | dict[str, float] | None:
    return basket if basket is None or isinstance(basket, dict) else as_strings(basket)


def _as_result(answer: Answer) -> Recommendations:
    absent = [None] * len(answer.columns)
    fields = answer.columns, answer.scores, answer.names or absent, answer.because or absent
    skipped = [*answer.unknown_basket, *answer.unknown_allowed, *answer.unknown_excluded]
    return Recommendations(
        results=list(map(Recommendation, *fields)),
        best_sellers=answer.is_best_sellers,
        unknown_row=answer.is_row_unknown,
        skipped=list(dict.fromkeys(skipped)),
        warnings=[],
    )
