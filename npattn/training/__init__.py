"""Optimisers, schedules and the training loop, for anything that follows the layer protocol."""

from . import schedules
from .loop import Arrays, Examples, History, Interrupted, TrainingError, train
from .optimisers import SGD, Adam, clip_norm

__all__ = [
    "SGD",
    "Adam",
    "Arrays",
    "Examples",
    "History",
    "Interrupted",
    "TrainingError",
    "clip_norm",
    "schedules",
    "train",
]
