"""The usual step between rows, and the times that follow the last one."""

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from npattn.errors import InputError

UNITS = {"D": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def _seconds_between(index: pd.DatetimeIndex) -> np.ndarray:
    return (index[1:] - index[:-1]).total_seconds().to_numpy()


def time_step(index: pd.Index) -> str | None:
    """The usual step as a pandas frequency, or None without two times to tell it by.

    Such as "15min", "1h", "1D", "7D", "B" (weekdays), "1MS" and "1ME" (months, from their start
    or end), "3MS" (quarters) and "12ME" (years). Gaps and jitter do not change it.
    """
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return None
    gaps = _seconds_between(index)
    usual = np.quantile(gaps, 0.4, method="lower")  # below the median, since gaps only lengthen
    local = index.tz_localize(None)
    if usual >= 23 * 3600:  # days follow the clock on the wall
        gaps = _seconds_between(local)
    near = gaps[np.abs(gaps - usual) <= 0.4 * usual]
    weekdays = usual >= 23 * 3600 and (local.day_of_week < 5).all()
    if usual >= 26 * 86400:
        months = round(usual / (30.44 * 86400))
        from_end = local.days_in_month - local.day
        if (from_end == 0).all() or local.day.nunique() == 1:
            return f"{months}ME" if (from_end == 0).all() else f"{months}MS"
        if np.ptp(near) > 0 and (from_end.max() <= 4 or local.day.max() <= 5):
            return f"{months}{'B' * int(weekdays)}{'ME' if from_end.max() <= 4 else 'MS'}"
    # The roundest length that the jitter allows.
    mean = near.mean()
    slack = max(min(2 * np.ptp(near) / len(near), 0.1 * mean), 1e-9 * mean)
    if np.ptp(near) > 0:
        slack = max(slack, 0.002 * mean)
    if 2 * (near == usual).sum() > len(near) and abs(usual - mean) > slack:
        mean = usual
    unit = next((u for u, s in UNITS.items() if abs(mean - round(mean / s) * s) <= slack), "ns")
    step = f"{max(round(mean / UNITS[unit]), 1)}{unit}"
    return "B" if step == "1D" and weekdays and (np.diff(local.day_of_week) < 0).any() else step


def next_times(index: pd.Index, count: int, step: str | None = None) -> pd.Index:
    """The `count` times after the last row, or the next row numbers of a table without times."""
    if not isinstance(index, pd.DatetimeIndex):
        start = int(index[-1]) + 1 if len(index) else 0
        return pd.RangeIndex(start, start + count)
    step = step or time_step(index)
    if step is None or not len(index):
        raise InputError("cannot tell the time step from fewer than two rows")
    offset, last, steps = to_offset(step), index[-1], range(1, count + 1)
    if not step.endswith(("D", "B", "MS", "ME")):
        return pd.DatetimeIndex([last + k * offset for k in steps], name=index.name, tz=index.tz)
    last = last.tz_localize(None)
    if step.endswith("ME"):  # a holiday can put a month's last row before the month's last day
        last = offset.base.rollforward(last.replace(day=1))
    if isinstance(offset, pd.offsets.MonthBegin):  # keeps the day, which may be the 15th
        times = [last + pd.DateOffset(months=k * offset.n) for k in steps]
    else:
        times = [last + k * offset for k in steps]
    return pd.DatetimeIndex(times, name=index.name).tz_localize(
        index.tz, ambiguous=np.ones(count, bool), nonexistent="shift_forward"
    )


def count_gaps(index: pd.DatetimeIndex, step: str) -> int:
    """How often at least one row is absent between two others."""
    if step == "B":
        days = index.tz_localize(None).to_numpy().astype("datetime64[D]")
        return int((np.busday_count(days[:-1], days[1:]) > 1).sum())
    length = (next_times(index[:1], 1, step)[0] - index[0]).total_seconds()
    return int((_seconds_between(index) > 1.5 * length).sum())
