"""Shares for an average of predictions, found on held-out rows."""

from collections.abc import Callable, Sequence

import numpy as np

PICKS = 10


def blend(
    predictions: np.ndarray, error: Callable[[np.ndarray], float], always: Sequence[int] = ()
) -> np.ndarray:
    """A share for each row of `predictions`, in tenths (Caruana's ensemble selection).

    The rows within 3% of the best error start with one pick each, because held-out rows can hardly
    tell them apart, beside the picks in `always`. Each further pick adds the row that lowers the
    average's error most. Shares that are never negative leave little room to overfit.
    """
    alone = np.array([error(row) for row in predictions])
    near = [int(row) for row in alone.argsort()[:6] if alone[row] <= 1.03 * alone.min()]
    picks = [*always, *(row for row in near if row not in always)][:PICKS]
    while len(picks) < PICKS:
        total = predictions[picks].sum(0)
        errors = [error((total + row) / (len(picks) + 1)) for row in predictions]
        picks.append(int(np.argmin(errors)))
    return np.bincount(picks, minlength=len(predictions)) / PICKS
