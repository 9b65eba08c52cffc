"""A rolling origin: fit on the past, score the next stretch, move on, and fit again."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import pandas as pd

from ..errors import InputError
from ..parallel import run_all
from ..tables import read_table
from .options import Options
from .pipeline import Fit
from .record import Record
from .scores import NAMES, describe, score
from .split import split_ends


@dataclass
class Backtest:
    mode: str
    level: float
    folds: pd.DataFrame  # fold x (its first and last row, each method's RMSE, coverage)
    scores: dict[str, Any]  # over all folds, as in Forecaster.scores_["test"]
    predictions: pd.DataFrame  # row x (fold, step, actual, lower, upper, each method's forecast)

    def __str__(self) -> str:
        folds = self.folds.reset_index().to_string(index=False, float_format="{:.4g}".format)
        overall = describe(self.scores, "rows in all folds", self.level)
        return f"{self.mode}\n\nRMSE by fold\n{folds}\n\n{overall}"


def backtest(forecaster: Options, table: Any, target: str, folds: int = 3) -> Backtest:
    """Each fold has as many validation and test rows as `split` gives, and trains on all before.

    The last fold is the one that `fit` would make. The forecaster itself is left as it is.
    """
    options, table = forecaster.settled(), read_table(table)
    train_end, validation_end, rows = split_ends(options.split, len(table))
    validation, test = validation_end - train_end, rows - validation_end
    if not isinstance(folds, Integral) or folds < 1:
        raise InputError(f"folds must be a whole number, 1 or more, not {folds!r}")
    if not test:
        raise InputError("a backtest needs a test share; give one in --split, such as 0.8,0.1,0.1")
    if (folds - 1) * test >= train_end:
        raise InputError(
            f"{folds} folds of {test:,} test rows do not fit in {rows:,} rows; "
            "choose fewer --folds, or another test share in --split"
        )
    alone = replace(options, jobs=1, progress=options.progress and options.jobs == 1)
    calls = []
    for back in range((folds - 1) * test, -1, -test):
        split = train_end - back, validation, test
        calls.append((table.iloc[: rows - back], target, replace(alone, split=split), back == 0))
    results = run_all(_fold, calls, options.jobs)

    by_fold, parts = {}, []
    for number, (record, found) in enumerate(results, 1):
        if found is None:
            continue  # no row of this stretch has a target
        scores, (first, last) = (
            record.scores["test"],
            table.index[[record.ends[1], record.ends[2] - 1]],
        )
        rmse = {method: scores[method]["rmse"] for method in NAMES if method in scores}
        by_fold[number] = {"first": first, "last": last, **rmse, "coverage": scores["coverage"]}
        parts.append(found.assign(fold=number))
    if not parts:
        raise InputError(f'no test row has a value of "{target}"; drop the empty rows at the end')
    found = pd.concat(parts).dropna(axis=1)
    return Backtest(
        record.mode(),
        options.level,
        pd.DataFrame.from_dict(by_fold, orient="index").rename_axis("fold"),
        score(found),
        found.set_axis(table.index[found.index]),
    )


def _fold(
    table: pd.DataFrame, target: str, options: Options, notify: bool
) -> tuple[Record, pd.DataFrame | None]:
    fit = Fit(table, target, options, notify)
    fit.train()
    return fit.assess(), fit.found.get("test")
