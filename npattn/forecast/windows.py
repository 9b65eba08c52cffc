"""What one prediction sees. Training and prediction both get their windows here.

A case is a row r to predict, and a step k: how far r lies past the last row that is seen whole.

    a known term        rows r-T+1 to r
    another driver      rows r-k-T+1 to r-k
    the target's past   rows r-k-T+2 to r-k
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from .outliers import without_spikes
from .terms import CALENDAR, Term, fill_forward

BATCH = 1024  # windows gathered at once


@dataclass(frozen=True)
class Encoding:
    """How a table becomes a model's inputs, and a model's output becomes a forecast."""

    target: str
    window: int
    horizon: int
    history: bool
    anchor: int  # the model predicts the change from the mean of this many last values (0: none)
    knee: float | None  # the target y is modelled as asinh(y / knee): a logarithm above the knee
    terms: list[Term]
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of each column, in training
    floor: bool = False  # whether the target, like a count, stops at 0

    @property
    def drivers(self) -> list[str]:
        sources = dict.fromkeys(term.source for term in self.terms)
        return [source for source in sources if source not in (CALENDAR, self.target)]

    @property
    def known(self) -> list[str]:
        known = {term.source for term in self.terms if term.known}
        return [driver for driver in self.drivers if driver in known]

    @property
    def filled(self) -> list[str]:
        """The drivers in which a blank is a gap, and not a value of its own."""
        marked = {term.source for term in self.terms if term.kind == "mark"}
        return [driver for driver in self.drivers if driver not in marked]

    @property
    def history_needed(self) -> int:
        """The rows that must come before the first predicted one. A change needs one extra."""
        return self.window + (len(self.known) < len(self.drivers))

    def compress(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.knee:
            table = table.copy(deep=False)
            table[self.target] = np.arcsinh(table[self.target] / self.knee)
        return table

    def expand(self, values: np.ndarray) -> np.ndarray:
        values = self.knee * np.sinh(np.clip(values, -100, 100)) if self.knee else values
        return np.maximum(values, 0) if self.floor else values


@dataclass(frozen=True)
class Cases:
    rows: np.ndarray
    steps: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray | slice) -> "Cases":
        return Cases(self.rows[which], self.steps[which])

    def at_most(self, count: int) -> "Cases":
        """A fixed sample, in order."""
        if len(self) <= count:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), count, replace=False))]

    def parts(self) -> list[slice]:
        return [slice(start, start + BATCH) for start in range(0, len(self), BATCH)]

    @classmethod
    def at_step(cls, rows: np.ndarray, step: int) -> Self:
        return cls(rows, np.full(len(rows), step))


class Windows:
    """A table's terms, scaled once. Every window is a view of them until a batch is gathered."""

    def __init__(self, table: pd.DataFrame, encoding: Encoding) -> None:
        self.encoding, terms, T = encoding, encoding.terms, encoding.window
        self.actual = table[encoding.target].to_numpy(float)
        self.modelled = encoding.compress(table)[encoding.target].to_numpy(float)
        table = encoding.compress(without_spikes(table, encoding.ranges))
        seen = table[encoding.target].to_numpy(float)
        self.filled = fill_forward(seen)
        rows = np.arange(len(seen))
        self.age = rows - fill_forward(np.where(np.isnan(seen), np.nan, rows))  # of what fills it
        self.known = sum(term.known for term in terms)
        self.past = [i for i, term in enumerate(terms) if term.source == encoding.target]
        # T rows of padding come first, so the window that ends at row r starts at r + 1.
        self.values = np.zeros((T + len(table), len(terms)), np.float32)
        for i, term in enumerate(terms):
            self.values[T:, i] = term.scaled(table)
        self.values[:T, : self.known] = self.values[T, : self.known]

    def predictable(self, rows: np.ndarray, step: int) -> Cases:
        """Those of `rows` that have a whole window behind them, `step` rows back."""
        rows = rows[rows - step + 1 >= self.encoding.history_needed]
        if self.encoding.history:
            rows = rows[~np.isnan(self.filled[rows - step])]
        return Cases.at_step(rows, step)

    def cases(self, start: int, stop: int, most: int | None = None) -> Cases:
        """Every step for these rows, or a sample of `most`. A filled target is never among them."""
        rows = start + np.flatnonzero(~np.isnan(self.actual[start:stop]))
        steps = range(1, self.encoding.horizon + 1)
        each = len(rows) if most is None else math.ceil(most / len(steps))
        parts = [self.predictable(rows, step).at_most(each) for step in steps]
        return Cases(np.hstack([p.rows for p in parts]), np.hstack([p.steps for p in parts]))

    def gather(self, cases: Cases, depth: int | None = None) -> np.ndarray:
        """(B, T, terms), or only the newest `depth` rows of each window."""
        T = self.encoding.window
        views = sliding_window_view(self.values, T, axis=0).swapaxes(1, 2)[:, -(depth or T) :]
        X = views[np.maximum(cases.rows - cases.steps + 1, 0)]
        X[..., : self.known] = views[cases.rows + 1, :, : self.known]
        if X.shape[1] == T:
            X[:, 0, self.past] = 0
        return X

    def map(self, function: Callable[..., np.ndarray], cases: Cases) -> np.ndarray:
        """`function(X, steps)` for any number of cases, a batch of windows at a time."""
        results = [function(self.gather(cases[part]), cases.steps[part]) for part in cases.parts()]
        return np.concatenate(results, axis=-1)

    def anchor(self, cases: Cases) -> np.ndarray | float:
        count = self.encoding.anchor
        return np.nanmean(self._last(cases, count), 1) if count else 0.0

    def change(self, cases: Cases) -> np.ndarray:
        """What the models learn to predict."""
        return self.modelled[cases.rows] - self.anchor(cases)

    def forecast(self, cases: Cases, change: np.ndarray) -> np.ndarray:
        """A predicted change, as a value in the target's units."""
        return self.encoding.expand(self.anchor(cases) + change)

    def rmse(self, cases: Cases, change: np.ndarray) -> float:
        return float(
            np.sqrt(np.mean((self.forecast(cases, change) - self.actual[cases.rows]) ** 2))
        )

    def unrest(self, cases: Cases) -> np.ndarray:
        """The mean size of the target's changes within each window, or 0 without history."""
        if not self.encoding.history or self.encoding.window < 2:
            return np.zeros(len(cases))
        return np.nan_to_num(np.abs(np.diff(self._last(cases, self.encoding.window)))).mean(1)

    def staleness(self, cases: Cases) -> np.ndarray | float:
        """How much further a random walk strays, when the last target seen is older than usual."""
        if not self.encoding.history:
            return 1.0
        return np.sqrt(1 + self.age[cases.rows - cases.steps] / cases.steps)

    def _last(self, cases: Cases, count: int) -> np.ndarray:
        return self.filled[(cases.rows - cases.steps)[:, None] - np.arange(count)]
