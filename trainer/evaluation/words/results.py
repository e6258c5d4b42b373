"""What an evaluation gives back."""

import dataclasses
import statistics


@dataclasses.dataclass(frozen=True)
class Score:
    """One model on one benchmark, or on one section of it.

    Attributes:
        task: `similarity`, `sentences` or `analogy`.
        score: Spearman's correlation or the accuracy, on the covered items; `None` if undefined.
            For sentences, and with `guess`, it is on all pairs.
        lower: with `upper`, the bootstrap confidence interval.
        covered: how many pairs or questions had a vector for each word or sentence.
        total: how many there are.
        pearson: Pearson's correlation, for pairs.
        sections: the score of each section, for analogies.
    """

    task: str
    score: float | None
    lower: float | None
    upper: float | None
    covered: int
    total: int
    pearson: float | None = None
    sections: dict[str, "Score"] = dataclasses.field(default_factory=dict)


class Report(dict[str, Score]):
    """One model's scores, by the benchmark's file name without its extension."""

    @property
    def mean_similarity(self) -> float | None:
        """The mean over the similarity benchmarks; `None` unless each of them has a score."""
        scores = [result.score for result in self.values() if result.task == "similarity"]
        known = [score for score in scores if score is not None]
        return statistics.fmean(known) if known and len(known) == len(scores) else None
