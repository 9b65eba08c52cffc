"""Text to timestamps: the order of day and month, times of day, offsets and clock changes."""

import logging
import re
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables.cells import CLOCK, MONTHS
from npattn.tables.values import place

log = logging.getLogger("npattn")

PLAIN = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%Y %m", "%m %Y"]
PLAIN += ["%Y %m %d %H", "%b %Y", "%Y %b", "%b %y", "%Y%m%d"]
ORDERS = {"day": ["%d %m %Y", "%d %m %y"], "month": ["%m %d %Y", "%m %d %y"], "year": ["%y %m %d"]}
OFFSETS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
OFFSETS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
ZONES = [f"Europe/{city}" for city in ("Berlin", "London", "Athens")]
ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Halifax")]
ZONES += ["America/Anchorage", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"]
# A date, a time of day (18:30, 18.30.00, 6 pm, t183000) and an offset.
STAMP = re.compile(
    r"^(.*?)(?:(?:t|,? +|_)(\d\d?(?:(?::\d\d|\.\d\d\.\d\d)[\d:.,]*|(?= ?[ap]m))"
    r"(?: ?[ap]\.?m\.?)?|\d{6})"
    rf" ?((?:{'|'.join(OFFSETS)})? ?(?:[-+]\d\d?(?::?\d\d)?)?)(?: utc)?)?$"
)


def each_distinct(column: pd.Series, read: Any) -> np.ndarray:
    """`read` of every cell, as floats, calling it once for each distinct one."""
    codes, uniques = pd.factorize(column)
    return np.array([*(read(str(cell).strip().lower()) for cell in uniques), np.nan])[codes]


def clock_seconds(text: str) -> float:
    """Seconds since midnight of 18:30, 18.30.00, 6:30 pm or 24:00; NaN for anything else."""
    if ":" not in text:
        text = re.sub(r"^\d\d?(?= ?[ap]m)", r"\g<0>:00", text)
        text = re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", text)
    found = re.fullmatch(CLOCK, text if ":" in text else text.replace(".", ":", 2))
    if not found:
        return np.nan
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in found.groups()[:3])
    if found[4]:
        hour = hour % 12 + 12 * (found[4] == "p")
    return 3600 * hour + 60 * minute + second if hour <= 24 and minute < 60 else np.nan


def _offset_seconds(text: str) -> float:
    if found := re.search(r"([-+])(\d\d?):?(\d\d)?$", text):
        return int(found[1] + "1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))
    return 3600 * OFFSETS.get(text, np.nan)


def duration(seconds: Any) -> np.ndarray:
    return np.round(np.asarray(seconds, dtype=float) * 1e6).astype("timedelta64[us]")


def parse_dates(
    column: pd.Series, clock: Any, dayfirst: bool | None, like: dict[str, Any]
) -> tuple[pd.DatetimeIndex, str | None]:
    """The column's times plus `clock` seconds, NaT where unreadable, and the order of its dates."""
    column = column.astype(object)
    if column.astype(str).str.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?").all():  # the fast way
        times = pd.DatetimeIndex(pd.to_datetime(column, format="ISO8601", errors="coerce"))
        if not times.hasnans:
            return times + duration(np.zeros(len(times)) + clock), None
    parts = column.map(lambda cell: " ".join(str(cell).lower().split())).str.extract(STAMP)
    within = duration(each_distinct(parts[1].fillna("0:00"), clock_seconds) + clock)
    codes, days = pd.factorize(parts[0])
    words = pd.Series([_date_words(day) for day in days], dtype=object)
    orders = list(ORDERS) if dayfirst is None else ["day" if dayfirst else "month"]
    readings = {
        o: pd.DatetimeIndex(_days(words, ORDERS[o] + PLAIN)[codes] + within) for o in orders
    }
    order = None
    if words.str.fullmatch(r"\d\d? \d\d? \d+").any():
        order = _choose(readings, column, like.get("order"))
    times = readings[order or orders[0]]
    offsets = each_distinct(parts[2], _offset_seconds)
    if np.isnan(offsets).all():
        return times, order
    return _in_zone(times, offsets, like.get("zone")), order


def _date_words(text: str) -> str:
    """A date as bare fields: "monday, 1st march 2024" is "1 mar 2024", "2024q2" is "2024 4"."""
    if quarter := re.search(r"q([1-4])", text):
        return f"{text.replace(quarter[0], '').strip('- ')} {3 * int(quarter[1]) - 2}"
    text = re.sub(
        r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|m)(?![a-z])", " ", text
    )
    return " ".join(re.findall(r"\d+|[a-z]+", re.sub(rf"({MONTHS})[a-z]*", r"\1", text)))


def _days(words: pd.Series, formats: list[str]) -> np.ndarray:
    days = np.full(len(words), "NaT", dtype="datetime64[us]")
    for form in formats:
        todo = np.isnat(days) & (words.str.count(" ") == form.count(" ")).to_numpy()
        if form == "%Y%m%d":
            todo &= (words.str.len() == 8).to_numpy()
        if todo.any():
            read = pd.to_datetime(words[todo], format=form, errors="coerce")
            if "%y" in form:  # 50 is 1950, not 2050
                ahead = read.dt.year > pd.Timestamp.now().year + 10
                read = read.mask(ahead, read - pd.DateOffset(years=100))
            days[todo] = read
    return days


def _choose(readings: dict[str, pd.DatetimeIndex], column: pd.Series, earlier: str | None) -> str:
    """The order that reads the most dates, or else spaces them far more evenly than the others."""
    fewest = min(np.sum(times.isna()) for times in readings.values())
    left = {o: times for o, times in readings.items() if np.sum(times.isna()) == fewest}
    first = next(iter(left))
    if fewest or all(times.equals(left[first]) for times in left.values()):
        return earlier if earlier in left else first
    gaps = {o: np.diff(np.unique(times)).astype(float) for o, times in left.items()}
    if "year" in left and earlier != "year" and gaps["year"].sum() >= gaps[first].sum():
        del gaps["year"]  # 13/01/24 is taken for 2013 only if that brings the rows closer
    uneven = {o: gap.max() / gap.min() if len(gap) else 1.0 for o, gap in gaps.items()}
    likely = [o for o in uneven if uneven[o] < 5 * min(uneven.values())]
    if len(likely) == 1 or earlier in likely:
        return earlier if earlier in likely else likely[0]
    if "day" in likely and re.match(r"\s*\d+\.\d+\.", str(column.iloc[0])):
        return "day"  # nobody writes 01.02.2024 with the month first
    one, other = left[likely[0]], left[likely[1]]
    row = int(np.argmax(one != other))
    raise InputError(
        f'{place(column, one != other)}: "{column.iloc[row]}" in column "{column.name}" could be '
        f"{one[row]:%d %B %Y} or {other[row]:%d %B %Y}; give --dayfirst or --monthfirst"
        + (", or write the years in full" if "year" in likely else "")
    )


def _in_zone(local: pd.DatetimeIndex, offsets: np.ndarray, earlier: str | None) -> pd.DatetimeIndex:
    """The instants, in a zone whose clock shows the hours that the file does."""
    times = (local - duration(offsets)).tz_localize("UTC")
    if times.hasnans:
        return times
    last = offsets[times.argmax()]
    fixed = f"{'-' if last < 0 else '+'}{abs(last) // 3600:02.0f}:{abs(last) // 60 % 60:02.0f}"
    for zone in filter(None, [earlier, fixed if last else "UTC", *ZONES]):
        if (times.tz_convert(zone).tz_localize(None) == local).all():
            return times.tz_convert(zone)
    log.warning(f"the offsets change, so times are shown at {fixed}; --timezone gives local ones")
    return times.tz_convert(fixed)


def localize(times: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """The times in `zone`. Of an hour that the clock shows twice, the earlier rows come first."""
    try:
        pd.Timestamp(0, tz=zone)
    except (KeyError, ValueError, OSError):
        raise InputError(f'unknown --timezone "{zone}"; give one such as Europe/Berlin') from None
    if times.tz is not None:
        return times.tz_convert(zone)
    summer = ~times.duplicated(keep="first" if times[0] <= times[-1] else "last")
    return times.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
