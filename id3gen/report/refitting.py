"""Training again on other rows, for checks that compare scores."""

from collections.abc import Callable
from functools import partial

from id3gen.data.dataset import Dataset
from id3gen.learn.fit import fit
from id3gen.learn.options import LearnOptions
from id3gen.model.model import Model
from id3gen.search.validation import learner_of


def has_own_learner(model: Model) -> bool:
    """False for a model that was imported or fitted to a budget."""
    return "options" in model.about


def learner_for(model: Model) -> Callable[[Dataset], Model]:
    """The model's own learner, or else the default tree as a stand-in."""
    return learner_of(model) if has_own_learner(model) else partial(fit, options=LearnOptions())
