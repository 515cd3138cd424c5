"""Training again on other rows, for checks that compare scores."""

from dataclasses import replace
from functools import partial

from msgspec import structs

from id3gen.common.options import parse_options
from id3gen.data.dataset import Dataset
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.model.model import Model
from id3gen.training.validation import Learner


def has_own_learner(model: Model) -> bool:
    """False for a model that was imported or fitted to a budget."""
    return model.origin == "trained"


def without_unknown(dataset: Dataset) -> Dataset:
    """The rows as a learner takes them. Checks that train again are of the classifier alone."""
    return replace(dataset, schema=structs.replace(dataset.schema, novelty=None))


def learner_for(model: Model) -> Learner:
    """The model's own learner, or else the default tree as a stand-in."""
    (options,) = parse_options(model.about.get("options", {}), LearnOptions)
    return partial(fit, options=options)
