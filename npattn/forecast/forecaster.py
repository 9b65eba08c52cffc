"""`Forecaster`: a table in, forecasts in the target's units out."""

import logging
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files import PathLike
from ..tables import read_table
from .attention import attention_batches, input_names
from .backtesting import Backtest, backtest
from .explanation import Explanation, explain, importance_table
from .new_rows import conform, notify, with_future
from .options import Options
from .pipeline import Fit
from .predictor import Predictor
from .record import Record
from .saving import read_model, write_model
from .windows import Cases, Windows

log = logging.getLogger("npattn")

COLUMNS = ["forecast", "lower", "upper"]


class Forecaster(Options):
    """Predicts one column of a table. docs/forecasting.md describes the options.

    A `table` is a DataFrame or a path: anything that `read_table` takes. It is never modified.
    """

    predictor_: Predictor
    record_: Record

    def fit(self, table: Any, target: str) -> Self:
        """Learn from the training rows, choose on the validation rows, and score the test rows.

        After Ctrl-C in training, the forecaster is fitted with the best weights so far.
        """
        options = self.settled()
        fit = Fit(read_table(table), target, options)
        try:
            fit.train()
            self.predictor_, self.record_ = fit.predictor, fit.assess()
        except KeyboardInterrupt:
            self.predictor_, self.record_ = fit.predictor, fit.assess()
            raise
        return self

    def predict(self, table: Any) -> pd.DataFrame:
        """The `horizon` rows after the last target, with their intervals.

        Without history there is no last target to go on from, so every row is predicted.
        """
        table, encoding = self._conform(table), self.predictor_.encoding
        if not encoding.history and encoding.known:
            return self._every_row(table, 1)
        longer, steps = with_future(table, encoding, self.record_), np.arange(encoding.horizon)
        cases = Cases(len(longer) - encoding.horizon + steps, steps + 1)
        found = self.predictor_.forecast(Windows(longer, encoding), cases)[:3]
        ahead = pd.DataFrame(found.T, longer.index[cases.rows], COLUMNS)
        return ahead if encoding.history else pd.concat([self._every_row(table, 1), ahead])

    def predict_rows(self, table: Any, step: int = 1) -> pd.DataFrame:
        """Every row's prediction from what it may see, made `step` rows ahead.

        The first rows, which lack `history_needed_`, are NaN. Without history they are predicted
        too, from a window padded with the first row.
        """
        table, horizon = self._conform(table), self.predictor_.encoding.horizon
        if not isinstance(step, Integral) or not 1 <= step <= horizon:
            raise InputError(f"step must be from 1 to the fitted horizon, {horizon}, not {step!r}")
        return self._every_row(table, step)

    def attention(self, table: Any) -> pd.DataFrame:
        """Input attention for each row and lag (the index), by input (the columns)."""
        table, encoding = self._conform(table), self.predictor_.encoding
        windows = Windows(table, encoding)
        cases = windows.predictable(np.arange(len(table)), 1)
        batches = attention_batches(self.predictor_, windows, cases)
        if not (found := [batch["input"] for batch in batches if "input" in batch]):
            raise InputError(
                "input attention needs a model that has it, such as darnn, and a table of more "
                f"than {encoding.history_needed} rows"
            )
        levels = table.index[cases.rows], range(encoding.window - 1, -1, -1)
        index = pd.MultiIndex.from_product(levels, names=[table.index.name, "lag"])
        weights = np.concatenate(found).reshape(len(index), -1)
        return pd.DataFrame(weights, index, input_names(encoding))

    def explain(self, table: Any) -> Explanation:
        """Scores, importance and attention as labelled tables, which `npattn.report` draws."""
        table = self._conform(table)
        return explain(self.predictor_, self.record_, table)

    def backtest(self, table: Any, target: str, folds: int = 3) -> Backtest:
        return backtest(self, table, target, folds)

    def summary(self) -> str:
        """The mode, the errors beside the baselines', and the verdict."""
        return self.record_.summary(self.predictor_.makeup())

    def save(self, path: PathLike) -> None:
        write_model(path, self.predictor_, self.record_)

    @property
    def scores_(self) -> dict[str, Any]:
        return self.record_.scores

    @property
    def importance_(self) -> pd.DataFrame:
        """The rise in validation RMSE when each driver is shuffled, and its spread."""
        return importance_table(self.record_)

    @property
    def history_needed_(self) -> int:
        return self.predictor_.encoding.history_needed

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "record_" not in vars(self):
            raise NotFittedError("this Forecaster is not fitted yet; call fit(table, target) first")
        raise AttributeError(f"Forecaster has no attribute {name!r}")

    def _conform(self, table: Any) -> pd.DataFrame:
        return conform(table, self.predictor_.encoding, self.record_)

    def _every_row(self, table: pd.DataFrame, step: int) -> pd.DataFrame:
        encoding, rows = self.predictor_.encoding, np.arange(len(table))
        notify(table, encoding)
        if not encoding.history and (short := encoding.history_needed + step - 2) > 0:
            log.warning(f"the first {short} rows lack a whole window; trust them less")
        windows = Windows(table, encoding)
        cases = windows.predictable(rows, step) if encoding.history else Cases.at_step(rows, step)
        if not len(cases):
            raise InputError(
                f"no row can be predicted: each needs at least {encoding.history_needed + step - 1}"
                f' rows before it, with a value of "{encoding.target}"; add earlier rows'
            )
        found = np.full((len(table), 3), np.nan)
        found[cases.rows] = self.predictor_.forecast(windows, cases)[:3].T
        return pd.DataFrame(found, table.index, COLUMNS)


class NotFittedError(InputError, AttributeError):
    pass


def load(path: PathLike) -> Forecaster:
    """A saved forecaster. Loading runs no code from the file."""
    predictor, record = read_model(path)
    forecaster = Forecaster().set_params(**record.options)
    forecaster.predictor_, forecaster.record_ = predictor, record
    return forecaster
