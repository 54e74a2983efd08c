"""From a study's tests to a predictor, posteriors and estimates."""

from .conclusions import conclude
from .learner import Knowledge, Learner
from .predictor import Predictor

__all__ = ["Knowledge", "Learner", "Predictor", "conclude"]
