"""Training, validation and test rows, in time order."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError


def split_ends(split: str | Sequence[float], rows: int) -> tuple[int, int, int]:
    """Where each share ends. `split` holds two or three counts of rows, or fractions."""
    examples = "such as 700,100,100 or 0.8,0.1,0.1 (or 0.9,0.1, without test rows)"
    try:
        shares = np.array(split.split(",") if isinstance(split, str) else split, float)
    except (TypeError, ValueError):
        shares = np.zeros(0)
    if shares.shape not in ((2,), (3,)) or not ((shares >= 0).all() and (shares[:2] > 0).all()):
        raise InputError(f"split must give training, validation and test shares, {examples}")
    ends = np.cumsum(np.append(shares, 0)[:3])
    if abs(ends[-1] - 1) < 1e-6:
        ends *= rows / ends[-1]
    elif (shares != np.floor(shares)).any():
        raise InputError(f"the fractions of split sum to {ends[-1]:g}, not 1; give them {examples}")
    elif ends[-1] != rows:
        raise InputError(
            f"split counts {ends[-1]:,.0f} rows, but the table has {rows:,}; "
            "give counts that add up to that, or fractions such as 0.8,0.1,0.1"
        )
    return round(ends[0]), round(ends[1]), rows
