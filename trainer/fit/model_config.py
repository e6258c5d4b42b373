"""Everything that fixes a Keras model's shapes and its step. It is the model's config."""

import dataclasses
from collections.abc import Sequence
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
from trainer.model.likelihoods.settings import Settings
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.prior import PRECISION
from trainer.model.scorer import TERMS, Constants, Parametrized
from trainer.model.specification import LikelihoodState, Specification


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """The options, with what the counts decide filled in.

    Attributes:
        shape: the numbers of rows and of columns.
        vocabulary: the checksum of their keys.
        model_options: as the user gave them. See also `effective_options`.
        training: the likelihood's training defaults, with the user's options in their place.
        likelihood_settings: of the class that the likelihood names as its `settings_type`.
        terms: the names of what the score adds to θ·β.
        constants: the names of each key's fixed parameters, for the rows and for the columns.
        shared: the starting values of the parameters of the whole matrix.
        periods: how many the counts have, or 0.
        feature_config: what components may read: their options, and the config of the counts.
    """

    kind: Kind
    shape: tuple[int, int]
    vocabulary: int
    model_options: ModelOptions
    vectors: VectorOptions
    training: TrainingDefaults
    likelihood_settings: Settings
    terms: tuple[str, ...]
    constants: tuple[tuple[str, ...], ...]
    shared: dict[str, float]
    periods: int = 0
    feature_config: Config = dataclasses.field(default_factory=Config)

    def to_json(self) -> dict[str, Any]:
        """What the Keras model's `get_config` holds."""
        return msgspec.to_builtins(self, enc_hook=_to_builtin)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelConfig":
        """The inverse of `to_json`."""
        if "recipe" in stored:
            stored = _from_version_2(stored)
        kind = Kind(stored["kind"])
        options = Config(stored["model_options"]).model
        settings = stored["likelihood_settings"]
        family = find_likelihood(options.model, kind, Config(settings).likelihood.range)
        return cls(
            kind=kind,
            shape=tuple(stored["shape"]),
            vocabulary=stored["vocabulary"],
            model_options=options,
            vectors=Config(stored["vectors"]).vectors,
            training=TrainingDefaults(**stored["training"]),
            likelihood_settings=family(settings).settings,
            terms=tuple(stored["terms"]),
            constants=tuple(map(tuple, stored["constants"])),
            shared=dict(stored["shared"]),
            periods=stored["periods"],
            feature_config=Config(stored["feature_config"]),
        )

    def as_given(self) -> Config:
        """The options that would make such a model of other counts."""
        likelihood = self._likelihood_config.only(LikelihoodOptions)
        given = Config.of(self.model_options, self.vectors) | likelihood
        return given | self.feature_config.only(*feature_sections())

    @property
    def likelihood(self) -> Likelihood:
        """The likelihood, with its settings."""
        bounds = self._likelihood_config.likelihood.range
        family = find_likelihood(self.model_options.model, self.kind, bounds)
        return family(self.likelihood_settings.to_dict())

    @property
    def parts(self) -> list[Parametrized]:
        """All that gives keys parameters beside their factors: the likelihood, and the terms."""
        return [self.likelihood, *(TERMS[name] for name in self.terms)]

    @property
    def encoders(self) -> list[TableEncoder]:
        """Those of the rows and of the columns."""
        offsets: dict[str, float] = {}
        for part in self.parts:
            offsets |= part.offsets
        return [
            TableEncoder(self.model_options.dim, offsets, names, self.model_options.posterior)
            for names in self.constants
        ]

    def part_constants(self, counts: Counts) -> list[Constants]:
        """The values that the `parts` give to the constants of the rows and of the columns."""
        return _constants_of(self.parts, counts)

    @property
    def effective_options(self) -> Config:
        """The options that training depends on, with the defaults that the counts decided."""
        defaults = self.training
        config = Config.of(self.model_options).replace(
            ModelOptions,
            learning_rate=defaults.learning_rate,
            prior=defaults.prior,
            clip=defaults.clip,
        )
        return config | self._likelihood_config

    def specify(
        self, shared: dict[str, float], config: Config, history: dict[str, list[float]]
    ) -> Specification:
        """The specification of the trained model.

        Args:
            shared: the trained parameters of the whole matrix.
            config: that of its counts and its run.
            history: each metric of training, by epoch.
        """
        learned = {name: float(value) for name, value in self.likelihood.parameters(shared).items()}
        settings = self.likelihood_settings.to_dict()
        state = LikelihoodState(settings, shared, learned, self.training.prior_power)
        config = config | self.effective_options | Config.of(self.vectors)
        name = self.model_options.model
        return Specification(self.kind, name, state, config, self.terms, history)

    @property
    def _likelihood_config(self) -> Config:
        return Config(self.likelihood_settings.to_dict())


def make_model_config(
    counts: Counts, given: Config, units: dict[str, Any] | None = None
) -> ModelConfig:
    """Fills in what the counts decide.

    Args:
        given: options of `model_sections`.
        units: the `LikelihoodState.units` of another model, which replace those of the counts.

    Raises:
        InputError: if they do not suit the counts, or the counts are empty.
    """
    check_options(counts.kind, given, counts.config)
    family = find_likelihood(given.model.model, counts.kind, given.likelihood.range)
    if not counts.filled:
        raise InputError("No filled cell is left to train on. Lower --holdout, or give more data.")
    likelihood = family(family.settings_for(counts, given.likelihood).in_units(units or {}))
    defaults = _training_defaults(likelihood, counts, given.model)

    terms = {name: term for name, term in TERMS.items() if term.applies(counts)}
    parts = [likelihood, *terms.values()]
    shared: dict[str, float] = {}
    for part in parts:
        shared |= part.shared(counts)
    return ModelConfig(
        kind=counts.kind,
        shape=counts.shape,
        vocabulary=counts.vocabulary_checksum,
        model_options=given.model,
        vectors=resolve_vectors(given.vectors, counts.kind, defaults),
        training=defaults,
        likelihood_settings=likelihood.settings,
        terms=tuple(terms),
        constants=tuple((*names, PRECISION) for names in _constants_of(parts, counts)),
        shared=shared,
        periods=len(counts.periods),
        feature_config=counts.config | given.only(*feature_sections()),
    )


def _training_defaults(
    likelihood: Likelihood, counts: Counts, options: ModelOptions
) -> TrainingDefaults:
    """The likelihood's defaults for these counts, wherever the user gave no value."""
    defaults = likelihood.training_defaults(counts, options.dim, options.preset)
    return dataclasses.replace(
        defaults,
        learning_rate=options.learning_rate or defaults.learning_rate,
        prior=defaults.prior if options.prior is None else options.prior,
        clip=options.clip or defaults.clip,
        # Smoothing makes the PMI asymmetric, which one table cannot fit.
        tied=defaults.tied and likelihood.pmi.smoothing == 1,
    )


def _constants_of(parts: Sequence[Parametrized], counts: Counts) -> list[Constants]:
    rows: Constants = {}
    columns: Constants = {}
    for part in parts:
        of_rows, of_columns = part.constants(counts)
        rows |= of_rows
        columns |= of_columns
    return [rows, columns]


def _to_builtin(value: Any) -> Any:
    return value.to_dict() if isinstance(value, Config) else value.tolist()


def _from_version_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Its `.keras` files had the components' settings among the core's, and a `recipe`."""
    feature_config = {
        "period_order": stored.get("ordered", False),
        "period_prior": stored["options"].get("period_prior"),
    }
    return stored | {
        "model_options": stored["options"],
        "training": stored["recipe"],
        "likelihood_settings": stored["settings"],
        "periods": stored.get("periods", 0),
        "feature_config": feature_config,
    }
