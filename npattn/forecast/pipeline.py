"""A fit, step by step. Only `assess` is ever shown the test rows."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import find_column, time_step
from . import notices
from .encoding import choose_form, fit_encoding
from .ensemble import Ensemble
from .importance import measure_importance
from .linear import fit_linear
from .new_rows import require_numbers
from .options import Options
from .outliers import without_outliers
from .predictor import Predictor
from .record import Record, landmark_of
from .scores import predictions, score, season_length
from .split import split_ends
from .terms import CALENDAR
from .windows import Windows

log = logging.getLogger("npattn")

FEWEST_TRAINING, FEWEST_VALIDATION = 10, 2
MOST_CASES = 400_000  # to train on, when a long horizon multiplies the rows


class Fit:
    def __init__(
        self, table: pd.DataFrame, target: str, options: Options, notify: bool = True
    ) -> None:
        """Everything up to the networks. It is quick, and refuses whatever cannot work."""
        self.target = target = find_column(table, target)
        options = replace(options, known=[find_column(table, name) for name in options.known])
        if target in options.known:
            raise InputError(f'"{target}" is the target, so it cannot be --known in advance')
        require_numbers(table, [target])
        _require_ordinary(table)
        self.table, self.options, self.notices = table, options, list[str]()
        self.ends = train_end, validation_end, _ = split_ends(options.split, len(table))
        self.found: dict[str, pd.DataFrame] = {}  # the held-out predictions, once assessed
        self._require_rows()
        learned = without_outliers(table.iloc[:validation_end], train_end, self.notices)
        self.training_rows = training = learned.iloc[:train_end]
        if training[target].nunique() < 2:
            raise InputError(
                f'"{target}" is constant in the training rows, so there is nothing to learn; '
                "choose another target, or a --split in which it varies"
            )
        encoding = fit_encoding(training, target, options)
        options.check_size(len(encoding.terms), len(table))
        self.notices += notices.of_training(table, training, encoding)
        for notice in self.notices if notify else ():
            log.warning(notice)

        encoding = choose_form(learned, train_end, encoding, options)
        self.windows = Windows(learned, encoding)
        self.training = self.windows.cases(0, train_end, max(train_end, MOST_CASES))
        self.validation = self.windows.cases(train_end, validation_end, self._held_out())
        self.predictor = Predictor(
            encoding, *fit_linear(self.windows, self.training, self.validation)
        )

    def train(self) -> None:
        Ensemble(self.predictor, self.windows, self.training, self.validation, self.options).fit()

    def assess(self) -> Record:
        """Blend and calibrate the networks trained so far, then measure the result."""
        predictor, options, table, target = self.predictor, self.options, self.table, self.target
        predictor.networks = [n for n in predictor.networks if n.history.best_epoch]
        predictor.fit(self.windows, self.validation, options.level, options.uses("linear"))
        sample = self.validation.at_most(min(1000, max(300, 10_000 // predictor.encoding.window)))
        drivers = list(table.columns.drop(target))
        importance = measure_importance(predictor, self.windows, sample, drivers)

        y, index = self.training_rows[target], table.index
        mean, season = float(y.mean()), season_length(y) if options.horizon > 1 else None
        windows, (train_end, validation_end, end) = Windows(table, predictor.encoding), self.ends
        shares = {
            "validation": windows.cases(
                train_end, validation_end, max(validation_end - train_end, self._held_out())
            ),
            "test": windows.cases(validation_end, end),
        }
        self.found = {
            name: predictions(predictor, windows, cases, mean, season)
            for name, cases in shares.items()
            if len(cases)
        }
        timed = isinstance(index, pd.DatetimeIndex)
        return Record(
            target=target,
            options=options.get_params(),
            reading=table.attrs["reading"],
            start=index[0].isoformat() if timed else None,
            end=index[-1].isoformat() if timed else None,
            step=time_step(index[:validation_end]),
            ends=list(self.ends),
            landmark=landmark_of(table[target].iloc[:validation_end]),
            mean=mean,
            season=season,
            notices=self.notices,
            scores={name: score(rows) for name, rows in self.found.items()},
            importance=importance,
        )

    def _held_out(self) -> int:
        """Validation cases enough to calibrate every step."""
        return max(6000, 200 * self.options.horizon)

    def _require_rows(self) -> None:
        options, (train_end, validation_end, rows) = self.options, self.ends
        present = self.table[self.target].notna().to_numpy()
        lead = max((options.window or 0), int(present.argmax()) * options.history) + options.horizon
        counts = present[lead:train_end].sum(), present[max(lead, train_end) : validation_end].sum()
        cure = "if they are rows to predict, fit without them"
        if present[:train_end].any() and not present[train_end:].any():
            raise InputError(f'"{self.target}" is empty after the training rows; {cure}')
        if validation_end < rows and not present[validation_end:].any():
            self.notices.append(f"no test row has a target, so there are no test scores; {cure}")
        if counts[0] < FEWEST_TRAINING or counts[1] < FEWEST_VALIDATION:
            least = int(np.ceil((lead + FEWEST_TRAINING) / 0.8))
            raise InputError(
                f"too few rows: of {rows:,}, {counts[0]} training and {counts[1]} validation rows "
                f'have a value of "{self.target}" and a window of {options.window} before them, '
                f"but {FEWEST_TRAINING} and {FEWEST_VALIDATION} are needed (at least {least} rows "
                "with the default split); add rows, cut --window or --horizon, or change --split"
            )


def _require_ordinary(table: pd.DataFrame) -> None:
    if CALENDAR in table:
        raise InputError(f'"{CALENDAR}" is the name of the calendar terms; rename that column')
    for name, column in table.select_dtypes("number").items():
        if (size := column.abs().median()) > 1e100 or 0 < size < 1e-100:
            raise InputError(f'"{name}" is of size {size:g}, too extreme to square; rescale it')
