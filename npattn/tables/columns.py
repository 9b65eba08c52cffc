"""The part that each column plays: the time, a value, or nothing. `reading` records it all."""

import logging
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables.files import Sheet
from npattn.tables.names import find_column, fold, listed, match
from npattn.tables.times import find_time, holds
from npattn.tables.values import convert, find_markers, is_numeric, proven_mark

log = logging.getLogger("npattn")

ROW_NUMBER = re.compile(
    r"#|no\.?|nr\.?|id|idx|index|level0|instant|obs|(row|record)(no|id|number)?"
)
Reading = dict[str, Any]


def several(value: Any) -> list[Any]:
    """None, one value or many, as a list."""
    if isinstance(value, str | bytes | pd.DataFrame | pd.Series) or not isinstance(value, Iterable):
        return [] if value is None else [value]
    return list(value)


def name_columns(
    sheets: list[Sheet], reading: Reading, like: Reading, time: Any, drop: Any
) -> None:
    """Spell names as `like` does, and look up those of `time` and `drop`."""
    earlier = [*like.get("columns", ()), *like.get("time", ()), *like.get("dropped", ())]
    for sheet in sheets:
        names = list(sheet.frame.columns)
        spelt = [match(earlier, name) or name for name in names]
        sheet.frame.columns = pd.Index(spelt if len(set(spelt)) == len(spelt) else names)
    every = pd.DataFrame(columns=list(dict.fromkeys(n for sheet in sheets for n in sheet.frame)))
    every.attrs["reading"] = {"encoding": reading["encoding"]}
    gone = [name for name in earlier if name not in every and name not in like["columns"]]
    for key, asked in (("time", time), ("dropped", drop)):
        names = [find_column(every, name) for name in several(asked) if not match(gone, name)]
        reading[key] = names if key == "time" else dict.fromkeys(names, "as asked")
    for name, reason in like.get("dropped", {}).items():
        if name in every and reason == "as asked":
            reading["dropped"].setdefault(name, reason)
    reading["timeless"] = like.get("timeless", False) if time is None else not several(time)


def time_columns(sheet: Sheet, reading: Reading, like: Reading) -> list[str]:
    frame = sheet.frame
    if given := [name for name in reading["time"] if name in frame]:
        return given
    if reading["timeless"] and not sheet.labels:
        return []
    if like.get("time") and all(name in frame for name in like["time"]):
        return list(like["time"])
    unfit = {*reading["dropped"], *(n for n in like.get("columns", ()) if n in frame)}
    if sheet.labels and frame.iloc[:, 0].dtype.kind == "m":
        return [str(frame.columns[0])]
    if sheet.labels and (found := find_time(frame[list(sheet.labels)])):
        return found if frame[found[0]].is_unique else find_time(frame)
    view = pd.DataFrame({n: frame[n] for n in frame if n not in unfit}, copy=False)
    found = find_time(view)
    if not found and (dates := [n for n in unfit if n in frame and holds(frame[n]) == "date"]):
        log.warning(f"without {listed(dates)} the rows are taken in the order of the file")
    return found


def value_columns(sheet: Sheet, time: list[str], reading: Reading, like: Reading) -> dict[str, Any]:
    """The columns that are neither the time nor dropped."""
    frame, dropped, kept = sheet.frame, reading["dropped"], like.get("columns", ())
    for position, (name, column) in enumerate(frame.items()):
        if name in time or name in dropped or name in kept:
            continue
        if name in sheet.labels or (frame.shape[1] > 1 and _is_row_label(column, position)):
            dropped[name] = "row labels"
        elif holds(column) in ("date", "clock" if time else "date"):
            dropped[name] = "times that are not the rows' time"
    names = [str(name) for name in frame if name not in time and name not in dropped]
    given = reading["given decimal"]
    proven = given or sheet.decimal or proven_mark(frame[name] for name in names)
    decimal = proven or like.get("decimal") or ("." if sheet.commas else None)
    words = [word for word in reading["missing"] or () if isinstance(word, str)]
    columns = {}
    for name in names:
        text = name in like["text"] if name in kept else None
        text = True if isinstance(frame[name].dtype, pd.CategoricalDtype) else text
        columns[name], mark = convert(frame[name], given, decimal, words, text)
        reading["decimal"] = reading["decimal"] or proven or mark
    return columns


def _is_row_label(column: pd.Series, position: int) -> bool:
    """A saved index, or a count of the rows under a name that says so."""
    unnamed = str(column.name).startswith("Unnamed: ") and position == 0
    if not (unnamed or ROW_NUMBER.fullmatch(fold(column.name)) or column.name == "Unnamed: 0"):
        return False
    values = pd.to_numeric(column.dropna(), errors="coerce").to_numpy(float, na_value=np.nan)
    if unnamed:
        return len(values) > 0 and (holds(column) == "word" or bool((values % 1 == 0).all()))
    return len(values) > 1 and bool(np.mean(np.abs(np.diff(values)) == 1) > 0.9)


def finish(table: pd.DataFrame, reading: Reading, like: Reading, own: bool) -> pd.DataFrame:
    """Blank the markers, drop the empty columns, and name the index."""
    numeric = [str(name) for name in table if is_numeric(table[name])]
    markers = dict.fromkeys(
        numeric, [m for m in reading["missing"] or () if not isinstance(m, str)]
    )
    if reading["missing"] is None and not own:
        markers = find_markers(table, like.get("markers", {}), bool(like) and len(table) < 100)
    columns, hits = {}, {}
    for name in map(str, list(table)):
        values = table.pop(name).array if name not in numeric else table.pop(name).to_numpy()
        if markers.get(name) and (marked := np.isin(values, markers[name])).any():
            hits[name], values = int(marked.sum()), np.where(marked, np.nan, values)
        if own or name in like.get("columns", ()) or pd.notna(values).any():
            columns[name] = values
        else:
            reading["dropped"][name] = "empty"
    if not columns:
        raise InputError("no column of values is left beside the time and what was dropped")
    if reading["missing"] is None:
        reading["markers"] = markers if not own else {}
    if hits and reading["missing"] is None:
        shown = " and ".join(f"{m:g}" for m in sorted({m for name in hits for m in markers[name]}))
        log.warning(
            f"{shown} counts as missing in {listed(hits, 6)} ({sum(hits.values()):,} in all); "
            "--missing none keeps it"
        )
    index = table.index
    if isinstance(index, pd.DatetimeIndex):
        if (
            index.tz
            and like.get("zone")
            and not reading["timezone"]
            and "UTC" in (like["zone"], str(index.tz))
        ):
            index = index.tz_convert(like["zone"])  # the same hours of the day as before
        index = index.rename("time" if "time" not in columns else None)
        zone = str(index.tz) if index.tz else None
        reading["zone"] = zone if zone and re.fullmatch(r"[\w/+:-]+", zone) else None
    elif reading["time"]:
        index = pd.RangeIndex(len(index))
    reading["columns"] = list(columns)
    reading["text"] = [name for name in columns if name not in numeric]
    return pd.DataFrame(columns, index=index, copy=False)
