"""One version of a model, ready to answer."""

import dataclasses
import datetime
import importlib
from collections.abc import Callable
from typing import Any, Self

import msgspec

from trainer import store
from trainer.errors import InputError
from trainer.model.saved_fit import open_fit
from trainer.optional import require_feature
from trainer.queries import Model
from trainer.server.copies import Copy
from trainer.server.routes import Question, Route
from trainer.web.warnings import catching_warnings

# For each path, the module of `routes` that answers for a factorization, and the feature it needs.
_MODULES = {
    "/recommend": ("recommend", "recommend"),
    "/similar": ("similar", None),
    "/embed": ("embed", "text"),
    "/predict": ("pairs", "predict"),
}
PATHS = tuple(_MODULES)


@dataclasses.dataclass(frozen=True, eq=False)
class Version:
    """All that a request needs. A request takes one version, so no answer mixes two.

    Attributes:
        kind: "text", "counts", "real" or "fit".
        routes: by path, those that the model answers.
        refusals: for each other path, why it does not.
        copy: the files that it was read from; `None` for a model that came loaded.
        loaded: when it was opened.
    """

    kind: str
    routes: dict[str, Route]
    refusals: dict[str, str]
    copy: Copy | None
    loaded: datetime.datetime = dataclasses.field(
        default_factory=lambda: datetime.datetime.now(datetime.UTC)
    )

    @classmethod
    def open(cls, source: Model | store.PathLike) -> Self:
        """Loads a model, and asks it each route's examples, so that no caller waits for a cache."""
        if isinstance(source, Model):
            return cls._of_model(source, None)._warmed()
        copy = Copy(source)
        try:
            if copy.holds == "fit":
                return cls._of_fit(copy)._warmed()
            model = dataclasses.replace(Model.open(copy.folder), data=copy.data)
            return cls._of_model(model, copy)._warmed()
        except InputError as error:
            raise InputError(str(error).replace(str(copy.folder), str(source))) from error

    def answer(self, path: str, question: Question) -> msgspec.Struct:
        """A route's answer. Its errors do not name the temporary folder of the copy."""
        try:
            return self.routes[path].answer(question)
        except InputError as error:
            if self.copy is None:
                raise
            raise InputError(str(error).replace(str(self.copy.folder), "The model")) from None

    @classmethod
    def _of_model(cls, model: Model, copy: Copy | None) -> Self:
        routes, refusals = {}, {}
        for path, (module, feature) in _MODULES.items():
            try:
                if feature:
                    require_feature(feature, path)
                routes[path] = _route_maker(module)(model)
            except InputError as error:
                refusals[path] = str(error)
        return cls(model.specification.kind.value, routes, refusals, copy)

    @classmethod
    def _of_fit(cls, copy: Copy) -> Self:
        routes = {"/predict": _route_maker("fit")(open_fit(copy.folder))}
        reason = "It needs a model of `lambert train`, and this is a fit of `lambert fit`."
        return cls("fit", routes, {path: reason for path in PATHS if path not in routes}, copy)

    def _warmed(self) -> Self:
        with catching_warnings():
            for route in self.routes.values():
                route.warm_up()
                msgspec.json.encode(route.answer(msgspec.convert(route.example, route.question)))
        return self


def _route_maker(module: str) -> Callable[[Any], Route]:
    """A module is imported only for a model that needs it, as a fit's imports TensorFlow."""
    return importlib.import_module(f"trainer.server.routes.{module}").route_for
