"""`/similar`: the neighbours of words, or of a table's columns. Its rows may be people."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from trainer.errors import InputError
from trainer.optional import require_feature
from trainer.queries import Model
from trainer.server.routes import Key, Keys, Question, Route, Top, as_strings, unknown_among
from trainer.web.warnings import catching_warnings


class SimilarQuestion(Question):
    """The keys whose unit vectors are added, and those that are subtracted."""

    words: Keys
    minus: Keys = msgspec.field(default_factory=list)
    top: Top = 10
    min_support: Annotated[float, Meta(ge=0, description="The least frequency of a result.")] = 0


class WordsQuestion(SimilarQuestion):
    """The words whose unit vectors are added, and those that are subtracted."""

    side: Literal["row", "column"] = "row"
    guess: Annotated[bool, Meta(description="Embed an unknown word, or a whole text.")] = False
    period: Annotated[Key | None, Meta(description="For a model with periods.")] = None


class ColumnsQuestion(SimilarQuestion):
    """The columns whose unit vectors are added, and those that are subtracted."""

    side: Annotated[str, Meta(extra_json_schema={"enum": ["column"]})] = "column"


class SimilarWord(msgspec.Struct):
    """The score is a cosine."""

    word: str
    score: float | None


class SimilarWords(msgspec.Struct):
    """The nearest first."""

    results: list[SimilarWord]
    warnings: list[str]


class SimilarColumn(msgspec.Struct, omit_defaults=True):
    """The score is a cosine. There is a `name` if the model has names."""

    column: str
    score: float | None
    name: str | None = None


class SimilarColumns(msgspec.Struct):
    """The nearest first. There are none if all of `words` are unknown."""

    results: list[SimilarColumn]
    skipped: Annotated[list[str], Meta(description="The unknown columns of the question.")]


class Words(Route):
    question = WordsQuestion
    result = SimilarWords
    description = "The nearest words by cosine. An unknown word is refused, unless it is guessed."

    def __init__(self, model: Model) -> None:
        self._model = model
        self.example = {"words": [model.rows.keys[0]]}

    def answer(self, question: WordsQuestion) -> SimilarWords:
        if question.period is not None:
            require_feature("usage", "`period`")
        with catching_warnings() as warnings:
            nearest = self._model.similar(
                as_strings(question.words),
                minus=as_strings(question.minus),
                top=question.top,
                side=question.side,
                guess=question.guess,
                period=question.period,
                min_support=question.min_support,
            )
        return SimilarWords([SimilarWord(word, cosine) for word, cosine in nearest], warnings)


class Columns(Route):
    question = ColumnsQuestion
    result = SimilarColumns
    description = "The nearest columns by cosine. An unknown column is skipped."

    def __init__(self, model: Model) -> None:
        self._model = model
        self.example = {"words": [model.columns.keys[0]]}

    def answer(self, question: ColumnsQuestion) -> SimilarColumns:
        if question.side != "column":
            raise InputError(
                '`side` must be "column". A table\'s rows may be people, and the server lists none.'
            )
        columns = self._model.columns
        added, subtracted = as_strings(question.words), as_strings(question.minus)
        if not added:
            raise InputError("Give at least one column in `words`.")
        skipped = unknown_among(added + subtracted, columns.resolve(added + subtracted))
        added = [key for key in added if key not in skipped]
        if not added:
            return SimilarColumns([], skipped)

        nearest = self._model.similar(
            added,
            minus=[key for key in subtracted if key not in skipped],
            top=question.top,
            side="column",
            min_support=question.min_support,
        )
        results = [SimilarColumn(key, cosine) for key, cosine in nearest]
        if columns.names:
            for result in results:
                result.name = columns.names[columns.positions[result.column]]
        return SimilarColumns(results, skipped)


def route_for(model: Model) -> Route:
    """The route of any factorization."""
    return Words(model) if model.specification.kind.symmetric else Columns(model)
