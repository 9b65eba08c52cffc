"""`read_table`: sheets, to columns of numbers and categories, to one table in time order."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables import cells
from npattn.tables.combine import join_rows, join_times, stack
from npattn.tables.dates import localize
from npattn.tables.files import Sheet, file_sheet, frame_sheet
from npattn.tables.names import find_column, fold, listed, match
from npattn.tables.steps import count_gaps, time_step
from npattn.tables.times import build_time, check_times, find_time, holds
from npattn.tables.values import convert, find_markers, is_numeric, proven_mark

log = logging.getLogger("npattn")

ROW_NUMBER = re.compile(
    r"#|no\.?|nr\.?|id|idx|index|level0|instant|obs|(row|record)(no|id|number)?"
)
DECISIONS = ("markers", "missing", "text")
Reading = dict[str, Any]


def read_table(
    *sources: Any,
    time: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = (),
    missing: float | str | Iterable[float | str] | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    timezone: str | None = None,
    like: Reading | None = None,
) -> pd.DataFrame:
    """Read paths or DataFrames as one table, oldest row first.

    The time becomes the index; the other columns are float64, with NaN for what is missing, or
    categories. No gap is filled, and no source is modified.

    time: the column or columns that tell the time. By default they are found; [] means none.
    drop: columns to leave out.
    missing: values that mean "missing", in place of the markers that would be found; [] for none.
    encoding: of text files; UTF-8 by default.
    dayfirst, decimal: settle 01/02/2024 and 1,234 in a file that does not.
    timezone: the zone, such as "Europe/Berlin", of times without an offset, and of the result.
    like: `attrs["reading"]` of an earlier table, whose choices settle what this one leaves open.
    """
    items = [item for source in sources for item in _several(source)]
    items = [item.to_frame() if isinstance(item, pd.Series) else item for item in items]
    if not items or not all(isinstance(item, str | os.PathLike | pd.DataFrame) for item in items):
        given = ", ".join(sorted({type(item).__name__ for item in items})) or "nothing"
        raise InputError(f"a table is read from paths or DataFrames, not from {given}")
    if decimal not in (None, ".", ","):
        raise InputError(f'--decimal is "." or ",", not "{decimal}"')
    # A table that was read before is checked again, but nothing about it is decided again.
    own = getattr(items[0], "attrs", {}).get("reading") if len(items) == 1 else None
    if own and like and own["missing"] is None and any(own[key] != like[key] for key in DECISIONS):
        own = None  # it was read without knowing what the earlier table showed
    if own and time is missing is timezone is None and not _several(drop) and _is_tidy(items[0]):
        return items[0].copy(deep=False)
    like = own or like or {}
    reading: Reading = {
        "time": [],
        "order": like.get("order"),
        "zone": None,
        "timezone": timezone or like.get("timezone"),
        "decimal": decimal,
        "encoding": encoding or like.get("encoding"),
        "missing": like.get("missing") if missing is None else _markers(missing),
        "markers": {},
        "dropped": {},
    }
    sheets = stack(
        [
            frame_sheet(item)
            if isinstance(item, pd.DataFrame)
            else file_sheet(Path(item), reading["encoding"], decimal, like.get("text", []))
            for item in items
        ]
    )
    for sheet in sheets:
        if sheet.frame.empty:
            raise InputError(f"{sheet.name} has no rows of data")
    _name_columns(sheets, reading, like, time, drop)
    times = [_time_columns(sheet, reading, like, time is None) for sheet in sheets]
    if len(sheets) > 1 and not all(times):
        sheets, times = [join_rows(sheets)], [next(filter(None, times), [])]
    reading["time"] = list(dict.fromkeys(name for names in times for name in names))
    parts = [
        _read(*pair, reading, like, dayfirst, bool(own)) for pair in zip(sheets, times, strict=True)
    ]
    table = join_times(parts, sheets)
    del parts, sheets, sheet
    table = _finish(table, reading, like, bool(own))
    if own:
        kept = {"time": own["time"] or reading["time"], "markers": own["markers"]}
        reading |= kept | {"dropped": own["dropped"] | reading["dropped"]}
    else:
        _summarise(table, reading)
    table.attrs = {"reading": reading}
    return table


def _several(value: Any) -> list[Any]:
    one = isinstance(value, str | bytes | pd.DataFrame | pd.Series) or not isinstance(
        value, Iterable
    )
    return [] if value is None else [value] if one else list(value)


def _markers(missing: Any) -> list[float | str]:
    """The user's markers: numbers as floats, and words."""
    texts = [str(value).strip() for value in _several(missing)]
    pairs = [(text, cells.number(text)) for text in texts]
    return [float(n.point or n.comma or "") if n and not n.unit else text for text, n in pairs]


def _is_tidy(frame: pd.DataFrame) -> bool:
    """Whether a frame already is all that `read_table` promises."""
    index, names, dtypes = frame.index, frame.columns, frame.dtypes.tolist()
    numeric = [dtype == np.float64 for dtype in dtypes]
    if not (
        (isinstance(index, pd.DatetimeIndex) or index.dtype.kind == "i")
        and (index.is_monotonic_increasing and index.is_unique and not frame.empty)
        and (names.is_unique and all(isinstance(name, str) for name in names.tolist()))
        and sum(numeric) + sum(isinstance(d, pd.CategoricalDtype) for d in dtypes) == len(dtypes)
    ):
        return False
    bare = frame.copy(deep=False)
    bare.attrs = {}  # pandas would copy them at every step
    blocks = (bare.iloc[start : start + 20_000] for start in range(0, len(bare), 20_000))
    picked = (block if all(numeric) else block.loc[:, numeric] for block in blocks)
    return not any(np.isinf(block.to_numpy(float)).any() for block in picked)


def _name_columns(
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
        names = [find_column(every, name) for name in _several(asked) if not match(gone, name)]
        reading[key] = names if key == "time" else dict.fromkeys(names, "as asked")
    for name, reason in like.get("dropped", {}).items():
        if name in every and reason == "as asked":
            reading["dropped"].setdefault(name, reason)
    reading["timeless"] = like.get("timeless", False) if time is None else not _several(time)


def _time_columns(sheet: Sheet, reading: Reading, like: Reading, search: bool) -> list[str]:
    frame = sheet.frame
    if given := [name for name in reading["time"] if name in frame]:
        return given
    if reading["timeless"] and not sheet.labels:
        return []
    if like.get("time") and all(name in frame for name in like["time"]):
        return list(like["time"])
    unfit = {*reading["dropped"], *(n for n in like.get("columns", ()) if n in frame)}
    if sheet.labels and (found := find_time(frame[list(sheet.labels)])):
        return found if frame[found[0]].is_unique else find_time(frame)
    view = pd.DataFrame({n: frame[n] for n in frame if n not in unfit}, copy=False)
    found = find_time(view)
    if not found and (dates := [n for n in unfit if n in frame and holds(frame[n]) == "date"]):
        log.warning(f"without {listed(dates)} the rows are taken in the order of the file")
    return found


def _read(
    sheet: Sheet, time: list[str], reading: Reading, like: Reading, dayfirst: bool | None, own: bool
) -> pd.DataFrame:
    """A sheet's columns, converted, under its checked times."""
    frame, dropped = sheet.frame, reading["dropped"]
    columns = _values(sheet, time, reading, like)
    present = np.zeros(len(frame), bool)
    for values in columns.values():
        present |= pd.notna(values)
    if own or len(columns) < 2:  # a lone series keeps the place of a missing value
        present |= frame[time].notna().any(axis=1).to_numpy() if time else True
    rows: Any = slice(None) if present.all() else np.flatnonzero(present)
    if not present.any():
        raise InputError(f"{sheet.name} has no rows of data")
    if not present.all():
        reading["empty rows"] = reading.get("empty rows", 0) + int((~present).sum())
    index: pd.Index = pd.RangeIndex(present.sum())
    if time:
        stamps = frame[time].iloc[rows]
        index, order = build_time(stamps, dayfirst, like)
        reading["order"] = order or reading["order"]
        if isinstance(index, pd.DatetimeIndex) and reading["timezone"]:
            index = localize(index, reading["timezone"])
        check_times(index, stamps)
        if not index.is_monotonic_increasing:
            ranks = index.argsort()
            index, rows = index[ranks], np.flatnonzero(present)[ranks]
    sheet.frame = frame = frame.iloc[:0].copy()  # frees each column as soon as it is reordered
    for name in time:
        dropped.pop(name, None)
    columns = {name: columns.pop(name)[rows] for name in list(columns)}
    return pd.DataFrame(columns, index=index, copy=False)


def _values(sheet: Sheet, time: list[str], reading: Reading, like: Reading) -> dict[str, Any]:
    """The columns that are neither the time nor dropped."""
    frame, dropped, kept = sheet.frame, reading["dropped"], like.get("columns", ())
    for position, (name, column) in enumerate(frame.items()):
        if name in time or name in dropped or name in kept:
            continue
        if name in sheet.labels or (frame.shape[1] > 1 and _is_row_label(column, position)):
            dropped[name] = "row labels"
        elif holds(column) in ("date", "clock") and time:
            dropped[name] = "another time"
    names = [str(name) for name in frame if name not in time and name not in dropped]
    texts = pd.DataFrame({n: frame[n] for n in names if not is_numeric(frame[n])}, copy=False)
    decimal = sheet.decimal or reading["decimal"] or proven_mark(texts) or like.get("decimal")
    words = [word for word in reading["missing"] or () if isinstance(word, str)]
    columns = {}
    for name in names:
        text = name in like["text"] if name in kept else None
        text = True if isinstance(frame[name].dtype, pd.CategoricalDtype) else text
        columns[name], mark = convert(
            frame[name], decimal or ("." if sheet.commas else None), words, text
        )
        reading["decimal"] = reading["decimal"] or decimal or mark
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


def _finish(table: pd.DataFrame, reading: Reading, like: Reading, own: bool) -> pd.DataFrame:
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
            f"{shown} counts as missing in {sum(hits.values()):,} cells of {listed(hits, 6)}; "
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
    else:
        index = pd.RangeIndex(len(index))
    reading["columns"] = list(columns)
    reading["text"] = [name for name in columns if name not in numeric]
    return pd.DataFrame(columns, index=index, copy=False)


def _summarise(table: pd.DataFrame, reading: Reading) -> None:
    index, line = table.index, f"read {len(table):,} rows of {table.shape[1]} columns"
    if isinstance(index, pd.DatetimeIndex):
        first, last = index[[0, -1]].astype(str)
        line += f", {first} to {last} (from {listed(reading['time'])})"
        if step := time_step(index):
            gaps = count_gaps(index, step)
            line += f", step {'1 weekday' if step == 'B' else step}"
            line += f", {gaps:,} gap{'s' * (gaps > 1)}" if gaps else ""
    elif reading["time"]:
        line += f", in the order of {listed(reading['time'])}"
    else:
        line += ", without times, taken as oldest first"
    log.info(line)
    reasons: dict[str, list[str]] = {}
    for name, reason in reading["dropped"].items():
        reasons.setdefault(reason, []).append(name)
    gone = [f"{listed(names, 6)} ({reason})" for reason, names in reasons.items()]
    if empty := reading.pop("empty rows", 0):
        gone.append(f"{empty:,} empty row{'s' * (empty > 1)}")
    if gone:
        log.info("dropped " + "; ".join(gone))
