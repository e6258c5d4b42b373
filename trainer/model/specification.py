"""What a trained model is, apart from its arrays. This is its manifest."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import msgspec

from trainer.component import components
from trainer.config import Config
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model import ops
from trainer.model.scorer import TERMS, Scorer
from trainer.model.tuning import Tuning
from trainer.reading.text.tokens import WordRules
from trainer.store.path_options import with_file_names


class ValueScale(msgspec.Struct, frozen=True):
    """The settings of a likelihood that say what scale the values are on. Counts have none.

    Attributes:
        centre, unit: a score μ stands for the value `centre + unit * μ`.
        link: `log` if that is the value's logarithm, and otherwise `identity`.
        range: the ends of a bounded scale, as `LOW,HIGH`.
    """

    centre: float = 0.0
    unit: float = 1.0
    link: str = "identity"
    range: str | None = None

    def linear(self, score: Any) -> Any:
        """The value that μ stands for or, under the log link, its logarithm."""
        return self.centre + self.unit * score


@dataclasses.dataclass(frozen=True)
class LikelihoodState:
    """A trained likelihood.

    Attributes:
        settings: its fixed values, as they are stored. The likelihood's class gives them types.
        shared: the parameters that were learned for the whole matrix.
        learned: what those stand for, such as a scale for its logarithm.
        prior_power: the power of a key's frequency in the precision of its prior.
    """

    settings: dict[str, Any]
    shared: dict[str, float]
    learned: dict[str, float] = dataclasses.field(default_factory=dict)
    prior_power: float = 0.0

    @property
    def value_scale(self) -> ValueScale:
        """The scale that the values are on."""
        return msgspec.convert(self.settings, ValueScale, strict=False)

    @property
    def units(self) -> dict[str, Any]:
        """The settings that give real values' weights their meaning, for a model that takes those.

        If it could predict a negative value, so can that model, whatever data it has.
        """
        if "centre" not in self.settings:
            return {}
        scale = self.value_scale
        units = {"centre": scale.centre, "unit": scale.unit, "link": scale.link}
        units["key_scales"] = self.settings.get("key_scales", False)
        if self.settings.get("has_negatives", True):
            units |= {"has_negatives": True, "has_zeros": False}
        elif self.settings.get("largest"):
            units["largest"] = self.settings["largest"]
        return units


@dataclasses.dataclass(frozen=True)
class Specification:
    """The kind of data, the likelihood, the score's terms, and the record of training.

    Attributes:
        model: the likelihood's name, as `--model` takes it.
        config: that of counting and training, with the defaults filled in.
        terms: the names of what μ adds to θ·β.
        history: each metric of training, by epoch.
        holdout: the metrics on held-out cells.
        libraries: the versions that saved it.
        shifts: what has been added to the likelihood's shared parameters since training.
        state: each component's `state`.
        tuning: how its settings came about. A model from before version 0.3 has none.
    """

    kind: Kind
    model: str
    likelihood: LikelihoodState
    config: Config
    terms: tuple[str, ...] = Scorer.terms
    history: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    holdout: dict[str, float] = dataclasses.field(default_factory=dict)
    libraries: dict[str, str] = dataclasses.field(default_factory=dict)
    shifts: dict[str, float] = dataclasses.field(default_factory=dict)
    state: Config = dataclasses.field(default_factory=Config)
    tuning: Tuning | None = None

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Self:
        """The inverse of `to_manifest`. What an older manifest lacks gets its default."""
        terms = tuple(manifest.get("terms", cls.terms))
        unknown = set(terms) - TERMS.keys()
        if unknown:
            raise InputError(
                f"The model's score has the new term {min(unknown)}. Upgrade tfp-lambert."
            )
        return cls(
            kind=Kind(manifest["kind"]),
            model=manifest["model"],
            likelihood=LikelihoodState(**manifest["likelihood"]),
            config=with_file_names(Config(manifest["options"])),
            terms=terms,
            history=manifest.get("history", {}),
            holdout=manifest.get("holdout", {}),
            libraries=manifest.get("libraries", {}),
            shifts=manifest.get("shifts", {}),
            state=Config(manifest).only(*_state_sections()),
            tuning=msgspec.convert(manifest.get("tuning"), Tuning | None),
        )

    def to_manifest(self) -> dict[str, Any]:
        """As JSON. The components' state stands beside the core's entries."""
        state = Config.of(*(self.state[section] for section in _state_sections()))
        return {
            "kind": self.kind,
            "model": self.model,
            "likelihood": dataclasses.asdict(self.likelihood),
            "options": with_file_names(self.config).to_dict(),
            "terms": self.terms,
            "history": self.history,
            "holdout": self.holdout,
            "libraries": self.libraries,
            **state.to_dict(),
            "shifts": self.shifts,
            "tuning": msgspec.to_builtins(self.tuning),
        }

    @property
    def options(self) -> dict[str, Any]:
        """Its `config` by keyword, as `lambert info` shows it."""
        return self.config.to_dict()

    @property
    def scorer(self) -> Scorer:
        """What gives μ. `Factorization.scorer` may add to that."""
        return Scorer(self.terms)

    @property
    def trained_shared(self) -> dict[str, float]:
        """The shared parameters before calibration."""
        shared = self.likelihood.shared
        return {name: value - self.shifts.get(name, 0.0) for name, value in shared.items()}

    @property
    def word_rules(self) -> WordRules | None:
        """How the words were split and normalized; `None` for a table."""
        return self.kind.word_rules(self.config)

    def in_units(self, score: Any) -> Any:
        """μ in the data's units, as users see it. For real values, that is their median."""
        scale = self.likelihood.value_scale
        return ops.exp(scale.linear(score)) if scale.link == "log" else scale.linear(score)


def _state_sections() -> list[type]:
    return [component.state for component in components() if component.state]
