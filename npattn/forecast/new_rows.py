"""A later table, made ready for a fitted model."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import find_column, next_times, read_table
from ..tables.names import listed, match
from .notices import gaps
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
    texts = {term.source for term in encoding.terms if term.kind == "category"}
    require_numbers(table, [name for name in names if name not in texts])
    if any(term.source == CALENDAR for term in encoding.terms):
        if not isinstance(table.index, pd.DatetimeIndex):
            raise InputError("the model uses the time of each row; add the table's time column")
        zone = record.reading.get("zone")
        if zone and table.index.tz is not None:  # the hour of the day is the training table's
            table = table.tz_convert(zone)
    if empty := [name for name in encoding.drivers if table[name].isna().all()]:
        raise InputError(f"no value at all in {listed(empty)}; add rows in which it has one")
    return table


def notice_gaps(table: pd.DataFrame, drivers: list[str]) -> None:
    for notice in gaps(table, drivers):
        log.warning(notice)


def with_future(table: pd.DataFrame, encoding: Encoding, step: str | None) -> pd.DataFrame:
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
    given = int(table[encoding.known].iloc[start:].notna().any(axis=1).sum())
    if encoding.known and given < horizon:
        raise InputError(
            f"the model needs {listed(encoding.known, 4)} for the {horizon} row(s) that it "
            f"predicts, and the table gives {given}. Add rows at its end that hold those values "
            f'and leave "{target}" empty; or, to predict the rows that are there, use --rows '
            "(predict_rows)"
        )
    notice_gaps(table.iloc[start - needed : start], encoding.drivers)
    notice_gaps(table.iloc[start:], encoding.known)
    if lacking := start + horizon - len(table):
        table = table.reindex(table.index.append(next_times(table.index, lacking, step)))
    return table
