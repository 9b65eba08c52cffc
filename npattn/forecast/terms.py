"""From a table's columns to the scaled numbers that a model reads.

A term is one such column of numbers: a driver's level or its change, one category of a text
column, the sine of an angle or of the time of day. Its value in a row depends on that row and
earlier ones alone, and everything fitted here comes from training rows alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .outliers import fence

CALENDAR = "(calendar)"
MOST_CATEGORIES = 16
DAYS = {"day": 1.0, "week": 7.0, "year": 365.25}
HARMONICS = {"day": 4, "week": 2, "year": 1}


@dataclass(frozen=True)
class Term:
    source: str  # a column of the table, or CALENDAR
    kind: str  # level, change, gap, category, mark, sine, cosine, turn, weekend, or one of DAYS
    known: bool  # whether the predicted row's own value may be seen
    detail: str | int = 0  # the category; or the harmonic, negative for a cosine
    centre: float = 0.0
    scale: float = 1.0
    low: float = 0.0  # values are held between low and high, far outside the training range
    high: float = 0.0

    def raw(self, table: pd.DataFrame) -> np.ndarray:
        """Unscaled values, gaps filled from earlier rows. NaN until the column's first value."""
        if self.source == CALENDAR:
            return self._calendar(pd.DatetimeIndex(table.index).tz_localize(None))
        column = table[self.source]
        if self.kind == "gap":
            return column.isna().to_numpy(float)
        if self.kind == "category":
            return (column.ffill() == self.detail).to_numpy(float)
        if self.kind == "mark":  # a category in a column whose blanks mean "none"
            return (column == self.detail).to_numpy(float)
        level = fill_forward(column.to_numpy(float))
        if self.kind in ("sine", "cosine"):
            return (np.sin if self.kind == "sine" else np.cos)(np.radians(level))
        if self.kind == "level":
            return level
        change = np.nan_to_num(np.diff(level, prepend=np.nan))
        return wrapped(change) if self.kind == "turn" else change

    def _calendar(self, times: pd.DatetimeIndex) -> np.ndarray:
        if self.kind == "weekend":
            return np.asarray(times.day_of_week >= 5, float)
        days = (times.to_numpy() - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
        angle = 2 * np.pi * int(self.detail) * (days / DAYS[self.kind] % 1)
        return np.sin(angle) if int(self.detail) > 0 else np.cos(angle)

    def scaled(self, table: pd.DataFrame) -> np.ndarray:
        values = (np.clip(self.raw(table), self.low, self.high) - self.centre) / self.scale
        return np.nan_to_num(values, copy=False)

    def held(self, training: pd.DataFrame) -> "Term":
        """A level that stays within the middle 98% of its training values, if it has many."""
        values = self.raw(training)
        if self.kind != "level" or len(np.unique(values)) < 20:
            return self
        low, high = np.nanquantile(values, [0.01, 0.99])
        return replace(self, low=low, high=high)


def fill_forward(values: np.ndarray) -> np.ndarray:
    """Each NaN as the latest value before it."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    return values[np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))))]


def wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def column_terms(column: pd.Series, known: bool, angles: bool) -> Iterator[Term]:
    """The terms that a driver's training rows call for."""
    name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        counts = column.dropna().astype(str).value_counts()
        common = sorted(counts[counts >= 5].items(), key=lambda item: (-item[1], item[0]))
        for kind in ("category", "mark") if column.isna().mean() > 0.2 else ("category",):
            yield from (Term(name, kind, known, str(c)) for c, _ in common[:MOST_CATEGORIES])
    elif angles and _wraps(column.dropna().to_numpy()):
        yield from (Term(name, kind, known) for kind in ("sine", "cosine", "turn"))
    else:
        yield from (Term(name, kind, known) for kind in ("level", "change"))


def _wraps(values: np.ndarray) -> bool:
    """Degrees: they span most of a circle, and their big jumps are small turns past its seam."""
    if len(values) < 3 or not (300 < np.ptp(values) <= 360 and -180 <= values.min() < 60):
        return False
    return bool(wrapped(np.diff(values)).std() < 0.65 * np.diff(values).std())


def calendar_terms(index: pd.Index, known: bool) -> Iterator[Term]:
    """Waves for each cycle that the rows both resolve and repeat."""
    if not isinstance(index, pd.DatetimeIndex):
        return
    days = np.asarray((index - index[0]) / pd.Timedelta(days=1))
    step, span = np.median(np.diff(days)), days[-1]
    for cycle, length in DAYS.items():
        if span >= (1.9 if cycle == "year" else 4) * length:
            for harmonic in range(1, HARMONICS[cycle] + 1):
                if length / harmonic > 2 * step:
                    yield from (Term(CALENDAR, cycle, known, k) for k in (harmonic, -harmonic))
    if span >= 28 and step <= 1:
        yield Term(CALENDAR, "weekend", known)


def fit_scaling(terms: list[Term], training: pd.DataFrame, scaling: str) -> list[Term]:
    """The terms that vary in the training rows, each with its scaling; known ones first."""
    fitted = []
    for term in sorted(terms, key=lambda term: not term.known):
        values = term.raw(training)
        values = values[~np.isnan(values)]
        if not len(values) or np.ptp(values) <= 1e-13 * np.abs(values).max():
            continue
        if scaling == "minmax":
            centre, scale = values.min(), np.ptp(values)
        else:
            centre, scale = values.mean(), values.std()
        if term.kind in ("category", "mark", "gap"):  # a rare one must not become a huge number
            scale = max(scale, 0.25)
        low, high = fence(values)
        low, high = min(low, values.min()), max(high, values.max())
        fitted.append(replace(term, centre=centre, scale=scale, low=low, high=high))
    return fitted
