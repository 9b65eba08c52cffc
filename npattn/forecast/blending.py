"""Shares for an average of predictions, found on held-out rows."""

from collections.abc import Callable

import numpy as np

PICKS = 10


def blend(
    predictions: np.ndarray, error: Callable[[np.ndarray], float], first: int | None = None
) -> np.ndarray:
    """A share for each row of `predictions`, in tenths (Caruana's ensemble selection).

    Each pick adds the row that lowers the average's error most; `first` is picked regardless.
    Shares that cannot be negative, nor finer than this, leave little room to overfit.
    """
    picks = [] if first is None else [first]
    while len(picks) < PICKS:
        total = predictions[picks].sum(0)
        errors = [error((total + row) / (len(picks) + 1)) for row in predictions]
        picks.append(int(np.argmin(errors)))
    return np.bincount(picks, minlength=len(predictions)) / PICKS
