"""What a fit saw and measured. It is saved with the model, as JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..tables.names import listed
from .scores import describe


@dataclass
class Record:
    target: str
    options: dict[str, Any]
    reading: dict[str, Any]  # how the table was read, so that later files are read alike
    start: str | None
    end: str | None
    step: str | None
    ends: list[int]  # of the training, validation and test rows
    landmark: Any  # see landmark_of
    mean: float
    season: int | None
    notices: list[str]
    scores: dict[str, Any]  # of the validation rows, and of the test rows if there are any
    importance: dict[str, list[float]]  # mean and spread

    def first_unseen(self, column: pd.Series) -> int | None:
        """The position in a table's target column of the first row that the fit never saw.

        Without times, that can be told only if the table holds the last rows that the fit saw.
        """
        if isinstance(self.landmark, str) and isinstance(column.index, pd.DatetimeIndex):
            last = pd.Timestamp(self.landmark)
            if (last.tz is None) != (column.index.tz is None):
                return int((column.index.tz_localize(None) <= last.tz_localize(None)).sum())
            return int((column.index <= last).sum())
        if isinstance(self.landmark, str) or column.count() < len(self.landmark):
            return None
        rows = np.flatnonzero(column.notna())
        runs = np.lib.stride_tricks.sliding_window_view(column.to_numpy()[rows], len(self.landmark))
        found = np.flatnonzero((runs == self.landmark).all(1))
        ends = rows[found + len(self.landmark) - 1] + 1
        return int(ends[np.abs(ends - self.ends[1]).argmin()]) if len(ends) else None

    def mode(self) -> str:
        """What a prediction sees, as a sentence."""
        options = self.options
        if options["nowcast"]:
            mode = "Nowcast: drivers are seen up to the predicted row itself"
        else:
            known = f", and {listed(options['known'])} up to it" if options["known"] else ""
            mode = f"Forecast: drivers are seen before the predicted row{known}"
        past = "the target's past is used" if options["history"] else "the target's past is hidden"
        ahead = "1 step" if options["horizon"] == 1 else f"1 to {options['horizon']} steps"
        return f"{mode}; {past}; {ahead} ahead, from a window of {options['window']} rows."

    def summary(self, makeup: str) -> str:
        share = "test" if "test" in self.scores else "validation"
        lines = [f'Predicting "{self.target}" with {self.options["model"]}.', self.mode(), ""]
        lines.append(describe(self.scores[share], f"{share} rows", self.options["level"]))
        if share == "validation":
            lines.append("These rows also steered the fit, so expect larger errors on new ones.")
        if (alone := self.scores[share]["attention_networks_rmse"]) is not None:
            makeup += f" The {self.options['model']} networks on their own have RMSE {alone:.4g}."
        lines.append(makeup)
        ranked = sorted(self.importance.items(), key=lambda item: -item[1][0])
        if top := [f"{name} {mean:+.3g}" for name, (mean, spread) in ranked if mean > spread][:5]:
            lines.append(f"Rise in validation RMSE when a driver is shuffled: {', '.join(top)}")
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """What `npattn fit --json` prints."""
        return {
            "rows": self.ends[-1],
            "start": self.start,
            "end": self.end,
            "target": self.target,
            "mode": "nowcast" if self.options["nowcast"] else "forecast",
            "history": bool(self.options["history"]),
            "horizon": self.options["horizon"],
            "validation": self.scores["validation"],
            "test": self.scores.get("test"),
            "importance": {name: mean for name, (mean, _) in self.importance.items()},
            "importance_spread": {name: spread for name, (_, spread) in self.importance.items()},
            "notices": self.notices,
            "options": self.options,
        }


def landmark_of(learned: pd.Series) -> str | list[float]:
    """How to find the last learned row in a later table: by its time, or by the last values."""
    if isinstance(learned.index, pd.DatetimeIndex):
        return learned.index[-1].isoformat()
    return learned.dropna().iloc[-16:].tolist()
