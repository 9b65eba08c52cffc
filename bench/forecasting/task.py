"""A set as arrays: what every method may see, and the rows on which all of them are scored.

A forecast is made at an *origin*, the first row that it predicts. Each method returns an array
(test origins, horizon) in the target's units.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

WINDOW, LONGEST_WINDOW = 10, 25


@dataclass(frozen=True)
class Task:
    truth: np.ndarray  # (rows,), NaN where the target was not observed
    filled: np.ndarray  # (rows,), the target with its gaps filled from earlier rows
    drivers: np.ndarray  # (rows, n), filled likewise, and known for the predicted rows
    calendar: np.ndarray  # (rows, k), empty without a time column
    times: pd.Index
    train_end: int
    validation_end: int
    horizon: int
    history: bool

    @property
    def window(self):
        """As long as npattn's default, which grows with the horizon."""
        return min(max(WINDOW, self.horizon + 1), LONGEST_WINDOW)

    def origins(self, share):
        """The origins whose predicted rows all lie in the share."""
        start, end = {
            "train": (self.window, self.train_end),
            "validation": (self.train_end, self.validation_end),
            "test": (self.validation_end, len(self.truth)),
        }[share]
        return np.arange(start, end - self.horizon + 1)

    def rows(self, share="test"):
        """The row of each prediction: (origins, horizon)."""
        return self.origins(share)[:, None] + np.arange(self.horizon)

    def mean(self, values, share="test"):
        """The mean over the predictions whose target was observed. A missing value spoils it."""
        return float(values[~np.isnan(self.truth[self.rows(share)])].mean())

    def rmse(self, forecast, share="test"):
        return self.mean((forecast - self.truth[self.rows(share)]) ** 2, share) ** 0.5

    def standardise(self, columns):
        train = columns[: self.train_end]
        return (columns - train.mean(0)) / np.where(np.ptp(train, axis=0) > 0, train.std(0), 1)


def make_task(table, target, options):
    if not options.get("nowcast"):
        raise ValueError("the peers take every driver as known, so a set needs nowcast=True")
    if "split" in options:
        train_end, validation_end, _ = np.cumsum(options["split"]).tolist()
    else:
        train_end, validation_end = round(0.8 * len(table)), round(0.9 * len(table))
    filled = pd.get_dummies(table.ffill(), dtype=float)
    filled = filled.fillna(filled.iloc[:train_end].mean())  # only gaps that open the table remain
    drivers = filled.drop(columns=target)
    drivers = drivers.loc[:, drivers.iloc[:train_end].nunique() > 1]
    return Task(
        table[target].to_numpy(),
        filled[target].to_numpy(),
        drivers.to_numpy(),
        calendar(table.index, train_end),
        table.index,
        train_end,
        validation_end,
        options.get("horizon", 1),
        options.get("history", True),
    )


def calendar(times, train_end):
    """The phase of the day, week and year, each with its sine and cosine.

    A cycle is left out unless the training rows sample it and cover it several times.
    """
    columns = []
    if isinstance(times, pd.DatetimeIndex):
        step, span = times.diff().median(), times[train_end - 1] - times[0]
        day = (times - times.normalize()) / pd.Timedelta(days=1)
        cycles = {1: day, 7: times.day_of_week / 7, 365: times.day_of_year / 366}
        for days, phase in cycles.items():
            if step < pd.Timedelta(days=days) <= span / 3:
                columns += [phase, np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)]
    return np.array(columns).reshape(-1, len(times)).T


def changes(columns):
    return np.diff(columns, axis=0, prepend=columns[:1])
