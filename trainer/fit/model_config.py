"""Everything that fixes a Keras model's shapes and its step. It is the model's config."""

import dataclasses
from typing import Any

import msgspec

from trainer.component import feature_sections
from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions, VectorOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.fit.checks import check_options
from trainer.fit.vectors import resolve_vectors
from trainer.model.encoder import TableEncoder
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.base import Likelihood
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.prior import PRECISION
from trainer.model.scorer import TERMS, Parametrized
from trainer.model.specification import LikelihoodState, Specification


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
    config: Config = dataclasses.field(default_factory=Config)  # the counts' and the components'

    def to_json(self) -> dict[str, Any]:
        """What the Keras model's `get_config` holds."""
        return msgspec.to_builtins(self, enc_hook=_to_builtin)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelConfig":
        """The inverse of `to_json`."""
        if "config" not in stored:
            stored = _from_version_2(stored)
        parts: dict[str, Any] = {
            "kind": Kind(stored["kind"]),
            "options": Config(stored["options"]).model,
            "vectors": Config(stored["vectors"]).vectors,
            "recipe": TrainingDefaults(**stored["recipe"]),
            "config": Config(stored["config"]),
        }
        return cls(**stored | parts)

    def as_given(self) -> Config:
        """The options that would make such a model of other counts."""
        likelihood = Config(self.settings).only(LikelihoodOptions)
        given = Config.of(self.options, self.vectors) | likelihood
        return given | self.config.only(*feature_sections())

    @property
    def likelihood(self) -> Likelihood:
        return find_likelihood(
            self.options.model, self.kind, Config(self.settings).likelihood.range
        )(self.settings)

    @property
    def parts(self) -> list[Parametrized]:
        return [self.likelihood, *(TERMS[name] for name in self.terms)]

    @property
    def encoders(self) -> list[TableEncoder]:
        """Of the rows and of the columns."""
        offsets = {name: x for part in self.parts for name, x in part.offsets.items()}
        dim, posterior = self.options.dim, self.options.posterior
        return [TableEncoder(dim, offsets, names, posterior) for names in self.constants]

    @property
    def settled(self) -> Config:
        """The options that training depends on, with the defaults that the counts decided."""
        defaults = self.recipe
        config = Config.of(self.options).replace(
            ModelOptions,
            learning_rate=defaults.learning_rate,
            prior=defaults.prior,
            clip=defaults.clip,
        )
        return config | Config(self.settings)

    def specify(
        self, shared: dict[str, float], config: Config, history: dict[str, list[float]]
    ) -> Specification:
        """Of the trained model, with the `config` of its counts and its run."""
        learned = {name: float(x) for name, x in self.likelihood.parameters(shared).items()}
        state = LikelihoodState(self.settings, shared, learned, self.recipe.prior_power)
        config = config | self.settled | Config.of(self.vectors)
        return Specification(self.kind, self.options.model, state, config, self.terms, history)


def _to_builtin(value: Any) -> Any:
    return value.to_dict() if isinstance(value, Config) else value.tolist()


def _from_version_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Its `.keras` files had the components' settings among the core's."""
    stored = dict(stored)
    order, prior = stored.pop("ordered", False), stored["options"].get("period_prior")
    return stored | {"config": {"period_order": order, "period_prior": prior}}


def make_model_config(counts: Counts, given: Config) -> ModelConfig:
    """Fills in what the counts decide. `given` holds options of `model_sections`."""
    check_options(counts.kind, given, counts.config)
    options, vectors = given.model, given.vectors
    family = find_likelihood(options.model, counts.kind, given.likelihood.range)
    if not counts.filled:
        raise InputError("No filled cell is left to train on. Lower --holdout, or give more data.")
    settings = family.settings_for(counts, given.likelihood)

    recipe = family.training_defaults(counts, options.dim, options.preset)
    chosen = {name: getattr(options, name) for name in ("learning_rate", "prior", "clip")}
    chosen["tied"] = recipe.tied and family(settings).pmi.smoothing == 1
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
        counts.config | given.only(*feature_sections()),
    )
