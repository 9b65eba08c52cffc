"""Shares for an average of predictors, from their errors on held-out rows."""

from collections.abc import Sequence

import numpy as np


def blend(errors: Sequence[float], tolerance: float) -> np.ndarray:
    """A share for each: most for the best, fading to none at (1 + tolerance) times its error.

    Held-out rows are few, and can hardly tell close rivals apart. Shares fitted to them follow
    their accidents, so this averages all that come near the best.
    """
    behind = np.divide(errors, min(errors) + 1e-300) - 1
    shares = np.clip(1 - behind / tolerance, 0, 1)
    return shares / shares.sum()
