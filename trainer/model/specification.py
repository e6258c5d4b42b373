"""What a trained model is, apart from its arrays. This is its manifest."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.scorer import SIGNALS, TERMS, Scorer
from trainer.predict.curves import Curves
from trainer.reading.tokens import WordRules
from trainer.recommend.signals.blend import Blend


@dataclasses.dataclass(frozen=True)
class LikelihoodState:
    """A likelihood's `settings`, the `shared` numbers, and what those stand for (`learned`)."""

    settings: dict[str, Any]
    shared: dict[str, float]
    learned: dict[str, float] = dataclasses.field(default_factory=dict)
    prior_power: float = 0.0

    @property
    def units(self) -> dict[str, float]:
        return {name: self.settings[name] for name in ("centre", "unit") if name in self.settings}


@dataclasses.dataclass(frozen=True)
class Specification:
    """The kind of data, the likelihood, the score's terms, and the record of training."""

    kind: Kind
    model: str  # the likelihood's name, as `--model` takes it
    likelihood: LikelihoodState
    options: dict[str, Any]  # of counting and training, with the defaults filled in
    terms: tuple[str, ...] = Scorer.terms
    history: dict[str, list[float]] = dataclasses.field(default_factory=dict)  # by epoch
    holdout: dict[str, float] = dataclasses.field(default_factory=dict)
    libraries: dict[str, str] = dataclasses.field(default_factory=dict)  # their versions
    curves: Curves = dataclasses.field(default_factory=Curves)  # calibration's
    coverage: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # of held-out cells
    blend: Blend = dataclasses.field(default_factory=Blend)
    shifts: dict[str, float] = dataclasses.field(default_factory=dict)  # calibration's, in `shared`

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> "Specification":
        own = {f.name: manifest[f.name] for f in dataclasses.fields(cls) if f.name in manifest}
        own.update(kind=Kind(own["kind"]), likelihood=LikelihoodState(**own["likelihood"]))
        own["curves"] = Curves(**own.get("curves", {}))
        own["terms"] = tuple(own.get("terms", cls.terms))
        own["blend"] = blend = Blend(**own.get("blend", {}))
        signals = set().union(*blend.rows.values(), *blend.baskets.values())
        for name in (set(own["terms"]) - TERMS.keys()) | (signals - SIGNALS.keys()):
            raise InputError(f"The model's score has the new term {name}. Upgrade tfp-lambert.")
        return cls(**own)

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.terms, self.blend.rows)

    @property
    def trained_shared(self) -> dict[str, float]:
        """The shared numbers before calibration."""
        return {name: x - self.shifts.get(name, 0.0) for name, x in self.likelihood.shared.items()}

    @property
    def word_rules(self) -> WordRules | None:
        return self.kind.word_rules(self.options)

    def in_units(self, score: Any) -> Any:
        """Users see `centre + unit μ`, which for real values is their median."""
        units = self.likelihood.units
        return units.get("centre", 0.0) + units.get("unit", 1.0) * score
