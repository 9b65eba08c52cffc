"""A later table, made ready for a fitted model."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import find_column, next_times, read_table, time_step
from ..tables.names import listed, match
from .notices import gaps, of_new_rows
from .record import Record
from .terms import CALENDAR
from .windows import Encoding

log = logging.getLogger("npattn")


def require_numbers(table: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if isinstance(table[name].dtype, pd.CategoricalDtype):
            sample = listed(table[name].dropna().unique()[:3])
            raise InputError(f'"{name}" holds text ({sample}), but it must hold numbers')


def conform(source: Any, encoding: Encoding, record: Record) -> pd.DataFrame:
    """The columns that the model reads, under the names that it knows them by."""
    table, target = read_table(source, like=record.reading), encoding.target
    if not encoding.history and match(table.columns, target) is None:
        table[target] = np.nan
    names = [*encoding.drivers, target]
    table = table[[find_column(table, name) for name in names]].set_axis(names, axis=1)
    table.attrs = {}
    texts = {term.source for term in encoding.terms if term.kind in ("category", "mark")}
    require_numbers(table, [name for name in names if name not in texts])
    if any(term.source == CALENDAR for term in encoding.terms):
        if not isinstance(table.index, pd.DatetimeIndex):
            raise InputError("the model uses the time of each row; add the table's time column")
        zone = record.reading.get("zone")
        if zone and table.index.tz is not None:  # the hour of the day is the training table's
            table = table.tz_convert(zone)
    if empty := [name for name in encoding.filled if table[name].isna().all()]:
        raise InputError(f"no value at all in {listed(empty)}; add rows in which it has one")
    _require_step(table.index[-200:], record.step)
    return table


def _require_step(index: pd.Index, fitted: str | None) -> None:
    if fitted and len(index) >= 8 and (own := time_step(index)) and own != fitted:
        ends = [next_times(index, 10, step)[-1] - index[-1] for step in (own, fitted)]
        if not 0.6 < ends[0] / ends[1] < 1.6:
            raise InputError(
                f"these rows are {own} apart, but the model was fitted on a step of {fitted}; "
                "resample the table, or fit a model on it"
            )


def notify(table: pd.DataFrame, encoding: Encoding) -> None:
    for notice in of_new_rows(table, encoding):
        log.warning(notice)


def with_future(table: pd.DataFrame, encoding: Encoding, record: Record) -> pd.DataFrame:
    """The table up to its last target, and then the `horizon` rows to predict."""
    target, horizon, needed = encoding.target, encoding.horizon, encoding.history_needed
    seen = np.flatnonzero(table[target].notna() | (not encoding.history))
    start = int(seen[-1]) + 1 if len(seen) else 0
    if start < needed:
        raise InputError(
            f'the model needs at least {needed} rows up to the last value of "{target}", '
            f"and the table has {start}; add earlier rows"
        )
    table = table.iloc[: start + horizon]
    wanted = [name for name in encoding.known if name in encoding.filled]
    present = table[wanted].iloc[start:].notna()
    if not record.options["nowcast"] and not present.any().all():  # one is lacking altogether
        wanted = list(present.columns[~present.any()])
    if wanted and (given := int(present[wanted].any(axis=1).sum())) < horizon:
        raise InputError(
            f"the model needs {listed(wanted, 4)} for the {horizon} row(s) that it "
            f"predicts, and the table gives {given}. Add rows at its end that hold those values "
            f'and leave "{target}" empty; or, to predict the rows that are there, use --rows '
            "(predict_rows)"
        )
    notify(table.iloc[start - needed : start], encoding)
    for notice in gaps(table.iloc[start:], wanted):
        log.warning(notice)
    if start < len(table) and record.step and isinstance(table.index, pd.DatetimeIndex):
        due = next_times(table.index[:start], len(table) - start + 1, record.step)
        if table.index[-1] >= due[-1]:
            log.warning("the rows to predict skip some times; they count as consecutive steps")
    if lacking := start + horizon - len(table):
        table = table.reindex(table.index.append(next_times(table.index, lacking, record.step)))
    return table
