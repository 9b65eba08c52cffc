"""Which columns tell the time, and the one index that they make together."""

import logging
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables import cells
from npattn.tables.dates import clock_seconds, duration, each_distinct, parse_dates
from npattn.tables.names import fold, listed
from npattn.tables.values import is_numeric, place

log = logging.getLogger("npattn")

TIME_NAME = re.compile(
    r"^\W*(?:\d+:)?(?:(?:trade|unix|epoch|local|utc|elapsed)[ _]?)?"
    r"(?:date|datum|fecha|time|zeit|date[ _/]?time|time[ _]?stamp|epoch|unix|ds|日期|时间)"
    r"(?:[ _](?:utc|m?s)| ?[(\[].*)?$",
    re.IGNORECASE,
)
PARTS = {
    "year": "year|yr|yyyy|yy",
    "month": "month|mnth|mon?|mm",
    "quarter": "quarter|qtr",
    "day": "day|dy|dd|dayofmonth",
    "doy": "doy|dayofyear",
    "hour": "hour|hr|hh|hourofday|hourending|time|hhmm",
    "minute": "minute|min|mn",
    "second": "second|sec|ss",
}
# 18.00.00 and 18.30.00 cannot be dates, as 18.03.24 can.
DOTTED_CLOCK = re.compile(r"(00\.\d\d|[012]?\d\.00|(1[3-9]|2\d)\.(1[3-9]|[2-5]\d))\.[0-5]\d")
SECONDS = {"hour": 3600, "minute": 60, "second": 1}
DIGITS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def holds(column: pd.Series) -> str:
    """What a column mostly holds, judged by a sample: a kind of `cells.kind`."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "date"
    if is_numeric(column) or column.dtype.kind == "m":
        return "number"
    filled = column.dropna()
    sample = [str(cell) for cell in filled.iloc[:: len(filled) // 20 + 1]]
    if any(DOTTED_CLOCK.fullmatch(cell) for cell in sample):
        return "clock"
    kinds = [kind for kind in map(cells.kind, sample) if kind != "blank"]
    return max(sorted(set(kinds)), key=kinds.count, default="blank")


def _part(name: object) -> str | None:
    bare = re.sub(r"^\d+:", "", fold(name))
    return next((part for part, names in PARTS.items() if re.fullmatch(names, bare)), None)


def _floats(column: pd.Series) -> np.ndarray:
    """A column that should hold numbers or month names."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy()
    if is_numeric(column):
        return column.astype(float).to_numpy()

    def read(text: str) -> float:
        months, number = cells.MONTHS.split("|"), cells.number(text.removeprefix("q"))
        if text[:3] in months:
            return months.index(text[:3]) + 1
        return float(number.point or number.comma or "") if number else np.nan

    return each_distinct(column, read)


def find_time(frame: pd.DataFrame) -> list[str]:
    """The columns that tell the time, if it is safe to say. Hours join a date that repeats."""
    kinds = {str(name): holds(column) for name, column in frame.items()}
    parts = {_part(name): name for name in reversed(kinds) if kinds[name] != "blank"}
    for before, name in pairwise(kinds):
        if fold(before) == "hh" and fold(name) == "mm" and name != parts.get("month"):
            parts.setdefault("minute", name)  # YY MM DD hh mm
    named = [name for name in kinds if TIME_NAME.search(name)]
    dates = [name for name, kind in kinds.items() if kind == "date"]
    clocks = sorted((n for n in kinds if kinds[n] == "clock"), key=lambda name: name not in named)

    def repeats(names: list[str]) -> bool:
        rows = frame[names].dropna()
        return 4 * rows.duplicated().sum() > len(rows)

    def has(pattern: str, name: str) -> bool:
        return any(re.search(pattern, str(cell)) for cell in frame[name].dropna().iloc[:3])

    def with_hours(chosen: list[str]) -> list[str]:
        if clocks and clocks[0] in named and not has(r"\d:\d\d", chosen[0]):
            return [*chosen, clocks[0]]
        for name in clocks[:1] or [parts[part] for part in SECONDS if part in parts]:
            if name not in chosen and repeats(chosen):
                chosen.append(name)
        return chosen

    dates = dates or [n for i, n in enumerate(kinds) if _is_digit_date(frame[n], first=i == 0)]
    if len(dates) > 1:
        dates.sort(key=lambda name: (repeats([name]), name not in named))
    if dates:
        return with_hours(dates[:1])
    calendar = []
    if "year" in parts and np.nanmax(_floats(frame[parts["year"]]), initial=0) > 1000:
        rest: list[list[str]] = [["month", "day"], ["doy"], ["month"], ["quarter"], []]
        calendar = [parts[p] for p in ["year", *next(r for r in rest if parts.keys() >= set(r))]]
        chosen = with_hours(list(calendar))
        if len(calendar) == 3 or (len(calendar) == 2 and not repeats(chosen)):
            return chosen
    if counts := [n for n in named if kinds[n] == "number" and _counts_time(frame[n])]:
        return with_hours(counts[:1])
    if calendar and not repeats(calendar):
        return calendar
    # Dates that cannot be read must give an error, not a category for each row.
    words = [name for name in kinds if kinds[name] == "word"]
    unread = [name for name in words if name in named and has(r"\d", name)]
    unread += [name for name in words if has(r"\b(19|20)\d\d\b", name) and not repeats([name])]
    return (unread + [name for name in clocks if name in named])[:1]


def _is_digit_date(column: pd.Series, first: bool) -> bool:
    """Whether a column holds the likes of 20240131, or Unix times under a name like open_time."""
    named = re.search(r"dat[eu]|time|day|yyyy", str(column.name), re.IGNORECASE)
    if not (is_numeric(column) and (first or named)):
        return False
    values = _floats(column.dropna())
    steps = np.diff(values)
    if len(values) < 2 or values.min() < 1e7 or (steps.min() < 0 < steps.max()):
        return False
    times = _from_numbers(values, "")
    spelt = times is not None and f"{values[0]:.0f}".startswith(f"{times[0].year}")
    return times is not None and not times.hasnans and (spelt or bool(named))


def _counts_time(column: pd.Series) -> bool:
    """Whether numbers in a column named like a time are one, and not (say) lap times."""
    values = pd.Series(_floats(column)).dropna()
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return len(values) > 0 and (values.min() > 1e7 or ordered)


def build_time(
    frame: pd.DataFrame, dayfirst: bool | None, like: dict[str, Any]
) -> tuple[pd.Index, str | None]:
    """The time of each row of these columns, and the order of their dates.

    Times without a date (elapsed seconds, times of day) come back as numbers, to order rows by.
    """
    roles: dict[str, pd.Series] = {}
    kinds = {name: holds(column) for name, column in frame.items()}
    for name, column in frame.items():
        role = kinds[name] if kinds[name] in ("date", "clock") else _part(name)
        if role is None or role in roles or (len(kinds) == 1 and role in PARTS):
            dated = "date" in kinds.values() or "date" in roles
            whole = len(kinds) == 1 or (not roles and not 1000 < _floats(column)[0] < 3000)
            free = ["date"] if whole and not dated else [] if dated else ["year", "month", "day"]
            role = next((part for part in [*free, *SECONDS] if part not in roles), None)
        if role is None:
            raise InputError(f"cannot make one time of {listed(kinds)}; name fewer with --time")
        roles[role] = column
    clock: Any = each_distinct(roles["clock"], clock_seconds) if "clock" in roles else 0.0
    for part in SECONDS.keys() & roles.keys():
        values = _floats(roles[part])
        if part == "hour" and np.nanmax(values, initial=0) >= 100:  # 1830 is half past six
            values = np.where(values % 100 < 60, values // 100 + values % 100 / 60, np.nan)
        valid = (values >= 0) & (values <= (24 if part == "hour" else 60))
        clock = clock + SECONDS[part] * np.where(valid, values, np.nan)
    within = duration(np.zeros(len(frame)) + clock)
    if "year" in roles:
        return _from_parts(
            {part: _floats(roles[part]) for part in roles.keys() & PARTS}
        ) + within, None
    if "date" not in roles:
        if roles.keys() - {"clock", *SECONDS}:
            raise InputError(f"{listed(kinds)} give no year; add its column to --time")
        return pd.Index(np.unwrap(clock, period=86400)), None
    column = roles["date"]
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column) + within if len(roles) > 1 else pd.DatetimeIndex(
            column
        ), None
    if holds(column) != "number":
        return parse_dates(column, clock, dayfirst, like)
    values = _floats(column)
    if (times := _from_numbers(values, str(column.name))) is not None:
        return times + within, None
    return pd.Index(values * 86400 + clock if len(roles) > 1 else values), None


def _from_parts(parts: dict[str, np.ndarray]) -> pd.DatetimeIndex:
    year = np.where(parts["year"] < 100, (parts["year"] - 69) % 100 + 1969, parts["year"])
    month = parts.get("month", 3 * parts.get("quarter", np.ones(1)) - 2)
    day = parts.get("day", np.ones(1))
    digits = np.where((month <= 12) & (day <= 31), year * 10000 + month * 100 + day, np.nan)
    later = parts.get("doy", np.ones(1)) - 1 if "day" not in parts else 0
    return _from_digits(digits, 8) + duration(np.zeros(len(year)) + 86400 * later)


def _from_digits(values: np.ndarray, length: int) -> pd.DatetimeIndex:
    codes, uniques = pd.factorize(values, use_na_sentinel=False)
    text = [f"{value:.0f}" if float(value).is_integer() else "" for value in uniques]
    text = [digits if len(digits) == length else "" for digits in text]
    return pd.to_datetime(text, format=DIGITS[length], errors="coerce").as_unit("us")[codes]


def _from_numbers(values: np.ndarray, name: str) -> pd.DatetimeIndex | None:
    """Dates written as 20240131, as years, as Unix times or as a spreadsheet's day numbers."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    length = len(f"{low:.0f}")
    if length in DIGITS and 1800 <= low / 10 ** (length - 4) < 2200:
        times = _from_digits(values, length)
        if length == 8 or np.mean(times.notna()) > 0.9:
            return times
    if 1000 < low <= high < 2200 and (_part(name) == "year" or "date" in fold(name)):
        return _from_parts({"year": values}) if not np.nansum(values % 1) else None
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < low / per_second <= high / per_second < 5e9:
            return pd.DatetimeIndex(np.datetime64(0, "us") + duration(values / per_second))
    if 20000 < low <= high < 60000 and not re.search(r"\b(m?s|sec\w*)\b|elapsed", name.lower()):
        log.warning(f'column "{name}" is read as a spreadsheet\'s day numbers ({low:.0f} and on)')
        seconds = np.round((values - 25569) * 86400)  # day 25,569 is 1 January 1970
        return pd.DatetimeIndex(np.datetime64(0, "us") + duration(seconds))
    return None


def check_times(times: pd.Index, frame: pd.DataFrame) -> None:
    """Refuse a time that is absent, unreadable or repeated. `frame` holds the time's columns."""
    column = frame.iloc[:, 0]

    def shown(rows: np.ndarray) -> str:
        return " ".join(
            map(str, frame.iloc[[int(np.argmax(rows))]].dropna(axis=1).to_numpy(object)[0])
        )

    if times.hasnans:
        bad = np.asarray(times.isna())
        cause = f'cannot read "{shown(bad)}" as a time' if shown(bad) else "the row has no time"
        raise InputError(
            f"{place(column, bad)}: {cause} (from {listed(frame.columns)}); "
            "write it like 2024-01-31 18:30, or name other columns (or none) with --time"
        )
    if not times.is_unique:
        again = times.duplicated()
        same = np.flatnonzero(times == times[int(np.argmax(again))])
        lines = " and ".join("{} {}".format(*column.index[row]) for row in same[:2])
        raise InputError(
            f'duplicate time "{shown(again)}": {lines} ({again.sum():,} in all). Keep one row per '
            "time; or name all the time's columns with --time; or, if the clocks went back, "
            "give the --timezone"
        )
