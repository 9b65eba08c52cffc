"""Several files to one table: stacked under one header, joined on time, or joined row by row."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables.files import Sheet, end_to_end
from npattn.tables.names import match

log = logging.getLogger("npattn")


def stack(sheets: list[Sheet]) -> list[Sheet]:
    """One sheet per header, whatever the order, case and spacing of its names."""
    groups: list[list[Sheet]] = []
    for sheet in sheets:
        for group in groups:
            known = [name for name in group[0].frame if not str(name).startswith("Unnamed: ")]
            own = [name for name in sheet.frame if not str(name).startswith("Unnamed: ")]
            names = {name: match(map(str, known), name) for name in own}
            if set(names.values()) == set(known) and len(own) == len(known):
                sheet.frame.columns = pd.Index([names.get(name, name) for name in sheet.frame])
                group.append(sheet)
                break
        else:
            groups.append([sheet])
    return [_merged(group, _stacked([sheet.frame for sheet in group])) for group in groups]


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    index = frames[0].index.append([frame.index for frame in frames[1:]])
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame.columns):
        pieces = [f.pop(name) if name in f else pd.Series(np.nan, f.index) for f in frames]
        columns[name] = end_to_end(pieces).array
    return pd.DataFrame(columns, index, copy=False)


def _merged(sheets: list[Sheet], frame: pd.DataFrame) -> Sheet:
    marks = {sheet.decimal for sheet in sheets} - {None}
    return replace(
        sheets[0],
        frame=frame,
        decimal=marks.pop() if len(marks) == 1 else None,
        commas=all(sheet.commas for sheet in sheets),
        numbers=sheets[0].numbers if len(sheets) == 1 else None,
    )


def join_rows(sheets: list[Sheet]) -> Sheet:
    """Sheets side by side, where some have no time to be joined on."""
    frames = [sheet.frame for sheet in sheets]
    if len({len(frame) for frame in frames}) > 1:  # perhaps only in empty rows at the end
        frames = [
            frame[frame.notna().any(axis=1)[::-1].cummax().to_numpy()[::-1]] for frame in frames
        ]
    if len({len(frame) for frame in frames}) > 1:
        sizes = ", ".join(f"{s.name} has {len(f):,}" for s, f in zip(sheets, frames, strict=True))
        raise InputError(
            "files with different headers and no common time are joined row by row, but their "
            f"numbers of rows differ: {sizes}. Give each a time column, or the same rows"
        )
    columns: dict[object, pd.Series] = {}
    for sheet, frame in zip(sheets, frames, strict=True):
        for name, column in frame.set_axis(frames[0].index).items():
            if not columns.setdefault(name, column).equals(column):
                raise _clash(name, sheet)
    return _merged(sheets, pd.DataFrame(columns, copy=False))


def join_times(tables: list[pd.DataFrame], sheets: list[Sheet]) -> pd.DataFrame:
    """Every time that any table has. A column that several have must agree where they overlap."""
    joined = tables[0]
    for table, sheet in zip(tables[1:], sheets[1:], strict=True):
        zones = [getattr(one.index, "tz", "no date") for one in (joined, table)]
        if len({zone if zone in (None, "no date") else "offset" for zone in zones}) > 1:
            raise InputError(
                f"cannot join {sheet.name} on time: only some files give dates or offsets; "
                "write the times alike, or give the --timezone"
            )
        if zones[0] not in (None, "no date"):
            table = table.tz_convert(zones[0])
        table = table.rename(
            columns={name: match(joined.columns, name) or name for name in table.columns}
        )
        both = joined.index.intersection(table.index)
        shared = joined.columns.intersection(table.columns)
        if both.empty and shared.empty:
            raise InputError(f"{sheet.name} has no time in common with {sheets[0].name}")
        if len(both) < max(len(joined), len(table)):
            log.warning(
                f"{sheet.name} shares {len(both):,} of its {len(table):,} times with the "
                f"{len(joined):,} before it; elsewhere the absent values count as missing"
            )
        index = joined.index.union(table.index)
        joined, table = joined.reindex(index), table.reindex(index)
        for name in shared:
            old, new = joined[name].astype(object), table.pop(name).astype(object)
            if (old.notna() & new.notna() & (old != new)).any():
                raise _clash(name, sheet)
            dtype: Any = float if joined[name].dtype.kind == "f" else "category"
            joined[name] = pd.Series(old.to_numpy(), index).mask(old.isna(), new).astype(dtype)
        joined = pd.concat([joined, table], axis=1)
    return joined


def _clash(name: object, sheet: Sheet) -> InputError:
    return InputError(
        f'column "{name}" of {sheet.name} is also in an earlier file, with other values; rename one'
    )
