"""Values so wild that one of them would decide a whole least-squares fit."""

import numpy as np
import pandas as pd


def fence(values: np.ndarray) -> tuple[float, float]:
    """The usual range, widened 20-fold each way.

    It is taken over distinct values, so that rain, which is mostly 0, keeps its storms.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 5:
        reach = 1e3 * float(np.abs(distinct).max(initial=0))
        return -reach, reach
    trim = max(1, len(distinct) // 20)
    low, high = float(distinct[trim]), float(distinct[-1 - trim])
    return low - 20 * (high - low), high + 20 * (high - low)


def without_outliers(table: pd.DataFrame, training_rows: int, notices: list[str]) -> pd.DataFrame:
    """A table to learn from, in which a few values beyond the training rows' fence are gaps."""
    table = table.copy(deep=False)
    for name in table.select_dtypes("number"):
        values = table[name].to_numpy()
        low, high = fence(values[:training_rows])
        wild = (values < low) | (values > high)
        for share in (wild[:training_rows], wild[training_rows:]):
            if share.sum() > max(2, 0.01 * len(share)):  # so many are a change, not an accident
                share[:] = False
        if wild.any():
            first = int(wild.argmax())
            notices.append(
                f'"{name}": not learning from {wild.sum()} wild value(s), the first being '
                f"{values[first]:g} at {table.index[first]}"
            )
            table[name] = np.where(wild, np.nan, values)
    return table


def without_spikes(table: pd.DataFrame, ranges: dict[str, list[float]]) -> pd.DataFrame:
    """A table to predict from. Later rows may not be seen, so it is judged row by row.

    A value 20 times the training range outside that range is a gap, unless the one before was too.
    """
    table = table.copy(deep=False)
    table.attrs = {}  # pandas would copy them with every column
    for name, (low, high) in ranges.items():
        values = table[name].to_numpy()
        if (wild := np.abs(values - (low + high) / 2) > 20.5 * (high - low)).any():
            table[name] = np.where(wild & ~np.append(False, wild[:-1]), np.nan, values)
    return table
