"""Everything that fixes a Keras model's shapes and its step. It is the model's config."""

import dataclasses
from typing import Any

from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.fit.checks import check_options
from trainer.fit.options import ModelOptions, VectorOptions
from trainer.fit.vectors import resolve_vectors
from trainer.model.encoder import TableEncoder
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.options import LikelihoodOptions
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.prior import PRECISION
from trainer.model.scorer import TERMS, Part
from trainer.model.specification import LikelihoodState, Specification
from trainer.options import split_options
from trainer.usage.transcript import Calendar


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """The options, with what the counts decide filled in."""

    kind: Kind
    shape: tuple[int, int]
    vocabulary: int  # its checksum
    options: ModelOptions
    vectors: VectorOptions
    recipe: TrainingDefaults
    settings: dict[str, Any]  # the likelihood's
    terms: tuple[str, ...]  # the score's
    constants: tuple[tuple[str, ...], ...]  # their names, for the rows and for the columns
    shared: dict[str, float]  # their starting values
    periods: int = 0
    ordered: bool = False  # whether each period follows the one before it

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "ModelConfig":
        """From what `dataclasses.asdict` gave."""
        makers = {"options": ModelOptions, "vectors": VectorOptions, "recipe": TrainingDefaults}
        parts: Any = {name: make(**config[name]) for name, make in makers.items()}
        return cls(**config | parts | {"kind": Kind(config["kind"])})

    @property
    def likelihood(self) -> Likelihood:
        return find_likelihood(self.options.model, self.kind, self.settings)(self.settings)

    @property
    def parts(self) -> list[Part]:
        return [self.likelihood, *(TERMS[name] for name in self.terms)]

    @property
    def encoders(self) -> list[TableEncoder]:
        """Of the rows and of the columns."""
        offsets = {name: x for part in self.parts for name, x in part.offsets.items()}
        dim, posterior = self.options.dim, self.options.posterior
        return [TableEncoder(dim, offsets, names, posterior) for names in self.constants]

    @property
    def all_options(self) -> dict[str, Any]:
        """Those that training depends on, by their keywords."""
        chosen = {name: getattr(self.recipe, name) for name in ("learning_rate", "prior", "clip")}
        return dataclasses.asdict(self.options) | chosen | self.settings

    def specify(
        self, shared: dict[str, float], options: dict[str, Any], history: dict[str, list[float]]
    ) -> Specification:
        """Of the trained model, with the `options` of its counts and its run."""
        learned = {name: float(x) for name, x in self.likelihood.parameters(shared).items()}
        state = LikelihoodState(self.settings, shared, learned, self.recipe.prior_power)
        options = options | self.all_options | dataclasses.asdict(self.vectors)
        return Specification(self.kind, self.options.model, state, options, self.terms, history)


def make_model_config(counts: Counts, given: dict[str, Any]) -> ModelConfig:
    options, own, vectors = split_options(given, ModelOptions, LikelihoodOptions, VectorOptions)
    check_options(counts.kind, given, counts.options)
    family = find_likelihood(options.model, counts.kind, given)
    if not counts.filled:
        raise InputError("No filled cell is left to train on. Lower --holdout, or give more data.")
    settings = family.settings_for(counts, own.given())

    recipe = family.recipes[counts.kind](counts, options.dim, options.preset)
    chosen = {name: getattr(options, name) for name in ("learning_rate", "prior", "clip")}
    chosen["tied"] = recipe.tied and settings.get("smoothing", 1) == 1
    recipe = dataclasses.replace(recipe, **{name: x for name, x in chosen.items() if x is not None})

    terms = {name: term for name, term in TERMS.items() if term.applies(counts)}
    parts = [family(settings), *terms.values()]
    sides = zip(*(part.constants(counts) for part in parts), strict=True)
    return ModelConfig(
        counts.kind,
        counts.shape,
        counts.vocabulary_checksum,
        options,
        resolve_vectors(vectors, counts.kind, recipe.context_weight, recipe.power),
        recipe,
        settings,
        tuple(terms),
        tuple((*(name for own in side for name in own), PRECISION) for side in sides),
        {name: x for part in parts for name, x in part.shared(counts).items()},
        len(counts.periods),
        Calendar.among(counts.options).period_order,
    )
