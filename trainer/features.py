"""Registers the features. To add or remove one, add or remove its lines here."""

from trainer.component import Component
from trainer.predict import component as predict
from trainer.recommend import component as recommend
from trainer.text import component as text
from trainer.usage import component as usage

# Each finishes a model in this order: calibration must see μ before the signals are blended in.
COMPONENTS: list[Component] = [
    text.Text(),
    usage.Usage(),
    predict.Predict(),
    recommend.Recommend(),
]


class FeatureQueries(
    text.Queries,
    usage.Queries,
    predict.Queries,
    recommend.Queries,
):
    """The methods that the features give to a loaded model."""
