"""One file or DataFrame to a sheet: named columns of cells, with each row's place as its index."""

import csv
import gzip
import io
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables import cells
from npattn.tables.layout import VALUES, Layout, find_layout, split
from npattn.tables.names import match, tidy
from npattn.tables.times import TIME_NAME

log = logging.getLogger("npattn")

# From pandas 3.1 on, every float is parsed exactly, and the option is deprecated.
EXACT: dict[str, Any] = {"float_precision": "round_trip"}
if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1):
    EXACT = {}
CELLS = 1_000_000  # parsed at a time
HEAD = 300  # lines that settle the layout
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?|mean|average|gesamt|[合总]计", re.IGNORECASE)
BLANKS = sorted({f(word) for word in cells.NO_NUMBER for f in (str.lower, str.upper, str.title)})


@dataclass
class Sheet:
    name: str
    frame: pd.DataFrame  # indexed by pairs such as ("a.csv line", 7), for messages
    decimal: str | None = None  # the decimal mark, if it was given or the first lines prove it
    commas: bool = False  # separated by commas, so that "1,234" is most likely 1234
    labels: Collection[str] = ()  # the columns that were a DataFrame's index
    numbers: pd.Index | None = None  # a DataFrame's rising row numbers, which the table keeps


def frame_sheet(source: pd.DataFrame) -> Sheet:
    frame, index = source.copy(deep=False), source.index
    frame.attrs = {}
    frame.columns = pd.Index(tidy(frame.columns))
    frame.index = pd.MultiIndex.from_product([["row"], range(len(frame))])
    labels: list[str] = []
    if index.dtype.kind not in "iu" or index.name is not None:
        for level, name in enumerate(index.names):
            taken = name is None or str(name) in frame
            labels.append(f"index level {level}" if taken else str(name))
            frame.insert(level, labels[-1], pd.Series(index.get_level_values(level), frame.index))
    numbered = not labels and index.is_monotonic_increasing and index.is_unique
    return Sheet("the DataFrame", frame, labels=labels, numbers=index if numbered else None)


def file_sheet(path: Path, encoding: str | None, decimal: str | None, text: list[str]) -> Sheet:
    """Read a file. The columns named in `text` stay text even if they look like numbers."""
    try:
        with path.expanduser().open("rb") as file, _as_text(file, path, encoding) as stream:
            return _parse(stream, str(path), decimal, text)
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, EOFError, UnicodeError, csv.Error, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _as_text(file: IO[bytes], path: Path, encoding: str | None) -> IO[str]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _workbook(file, path)
    binary: Any = file if file.seekable() else io.BytesIO(file.read())  # a pipe is read only once
    if path.suffix.lower() == ".gz":
        binary = gzip.GzipFile(fileobj=binary)
    try:
        return io.TextIOWrapper(binary, encoding or "utf-8", errors="backslashreplace")
    except LookupError:
        raise InputError(f'unknown --encoding "{encoding}"; try utf-8, cp1252 or gbk') from None


def _workbook(file: IO[bytes], path: Path) -> IO[str]:
    try:
        grids = pd.read_excel(
            file,
            sheet_name=None,
            engine="openpyxl",
            header=None,
            dtype=object,
            keep_default_na=False,
        )
    except ImportError:
        raise InputError(f"reading {path} needs openpyxl: pip install 'npattn[excel]'") from None
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path} is not a whole .xlsx workbook; save it again") from None
    largest = max(grids, key=lambda name: grids[name].size)
    if sum(grid.size > 0 for grid in grids.values()) > 1:
        log.warning(f'{path}: read only the largest sheet, "{largest}"')
    return io.StringIO(grids[largest].to_csv(header=False, index=False, lineterminator="\n"))


def _from_line(stream: IO[str], skipped: int) -> IO[str]:
    stream.seek(0)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    for _ in range(skipped):
        stream.readline()
    return stream


def _parse(stream: IO[str], path: str, decimal: str | None, text: list[str]) -> Sheet:
    head = list(islice(_from_line(stream, 0), HEAD))
    if any("\0" in line for line in head[:5]):
        raise InputError(f"{path} holds NUL bytes; save it as CSV, or try --encoding utf-16")
    if not any(line.strip() for line in head):
        raise InputError(f"{path} is empty")
    layout = find_layout(head)
    names = _column_names(layout, path)
    width = len(names)
    sample = {
        j: [cells.number(row[j]) for row in layout.rows[:100] if j < len(row)]
        for j, kind in enumerate(layout.kinds)
        if kind == "number"
    }
    decimal = decimal or cells.decimal_mark(chain(*sample.values()))
    as_text = {j for j, name in enumerate(names) if match(text, name)}
    for j, numbers in sample.items():  # where 1.234 is in doubt, it waits for the rest of the file
        open_mark = decimal is None and layout.separator == ";"
        if any(n and n.ambiguous for n in numbers) and (open_mark or cells.mark_by_size(numbers)):
            as_text.add(j)
    try:
        columns = _columns(_from_line(stream, layout.start), layout, width, decimal, as_text)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        _blank_lines(stream, layout, width, path)  # names a line that is too long
        cause = "a quote is never closed" if "EOF" in str(error) else str(error).strip()
        raise InputError(f"cannot read {path}: {cause}") from None
    uneven = columns.pop().notna().any() or columns[-1].isna().any() or width == 1
    lines = np.arange(len(columns[0])) + layout.start + 1
    keep = _data_rows(columns, names, layout, f"{path} line")
    if uneven and keep.any():
        keep &= ~np.isin(lines, _blank_lines(stream, layout, width, path, lines[keep][-1]))
    rows = slice(None) if keep.all() else keep
    frame = pd.DataFrame({name: columns.pop(0).to_numpy()[rows] for name in names}, copy=False)
    frame.index = pd.MultiIndex.from_product([[f"{path} line"], lines[rows]])
    return Sheet(path, frame, decimal, layout.separator == ",")


def _columns(
    stream: IO[str], layout: Layout, width: int, decimal: str | None, as_text: set[int]
) -> list[pd.Series]:
    """The columns, and one to spare, which shows a row that is too long.

    Reading in pieces and joining them a column at a time halves the peak memory.
    """
    valued = {j for j, kind in enumerate(layout.kinds) if kind in VALUES}
    blanks: Any = {j: BLANKS if j in valued else [""] for j in range(width + 1)}
    pieces: list[list[pd.Series]] = [[] for _ in blanks]
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for chunk in pd.read_csv(
            stream,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            names=list(blanks),
            index_col=False,
            dtype=dict.fromkeys(as_text, object),
            decimal=decimal or ".",
            na_values=blanks,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=max(CELLS // width, 1000),
            low_memory=False,
            **EXACT,
        ):
            for j, column in enumerate(pieces):
                column.append(chunk[j].copy())
    return [end_to_end(pieces.pop(0)) for _ in blanks]


def end_to_end(pieces: list[pd.Series]) -> pd.Series:
    """One column from pieces, of which some may be text and others numbers or empty."""
    if len({piece.dtype.kind in "iuf" or str(piece.dtype) for piece in pieces}) > 1:
        pieces = [piece.astype(object) for piece in pieces]
    return pd.concat(pieces, ignore_index=True)


def _column_names(layout: Layout, path: str) -> list[str]:
    names, width = layout.names, len(layout.kinds)
    if not names:
        log.warning(f'{path} has no header; its columns are called "column1" and so on')
        return [f"column{j + 1}" for j in range(width)]
    if len(names) < width and any(any(row[len(names) :]) for row in layout.rows):
        labels = [row[0] for row in layout.rows if len(row) == width]
        counts = all(map(str.isdigit, labels)) and len(set(labels)) == len(labels)
        if len(names) + 1 < width or (layout.kinds[0] == "number" and not counts):
            raise _misfit(f"{path} line {layout.start + 1}", width, len(names))
        if layout.separator == "," and layout.kinds[0] == "date" and TIME_NAME.search(names[0]):
            raise _misfit(f"{path} line {layout.start + 1}", width, len(names))
        names = ["", *names]  # R writes row labels without a name
    return tidy(names + [""] * (width - len(names)))


def _misfit(place: str, fields: int, width: int) -> InputError:
    return InputError(
        f"{place} has {fields} fields for {width} column names; "
        "quote any value that holds the separator, and write NA for a missing one"
    )


def _blank_lines(
    stream: IO[str], layout: Layout, width: int, path: str, last: float = np.inf
) -> list[int]:
    """The lines with nothing on them. pandas pads short rows silently, so count the fields too."""
    blank, short = [], []
    rows = split(_from_line(stream, layout.start), layout.separator)
    for line, (_, row) in enumerate(rows, layout.start + 1):
        if line > last:
            break
        if len(row) == width and (width > 1 or row[0].strip() or layout.separator == ","):
            continue
        if not "".join(row).strip() or (len(row) == 1 and row[0].startswith("#")):
            blank.append(line)
        elif "".join(row[width:]).strip() or layout.separator == " ":
            raise _misfit(f"{path} line {line}", len(row), width)
        elif len(row) < len(layout.kinds):
            short.append(line)
    if short:
        log.warning(
            f"{path}: too few fields on {len(short):,} of its lines, from line {short[0]}; "
            "the last columns count as missing there"
        )
    return blank


def _data_rows(
    columns: list[pd.Series], names: list[str], layout: Layout, place: str
) -> np.ndarray:
    """Which rows are neither totals or notes below the table, nor the header once more."""
    valued = [j for j, kind in enumerate(layout.kinds) if kind in VALUES]
    keep = np.ones(len(columns[0]), bool)
    for i in range(len(keep) - 1, 0, -1)[:30]:
        row = ["" if pd.isna(cell := column.iloc[i]) else str(cell).strip() for column in columns]
        kinds = set(map(cells.kind, row))
        note = valued and len(row) > 1 and "word" in kinds and not VALUES & kinds
        labelled = [j for j in {0, *valued} if TOTAL.fullmatch(row[j])]
        total = any(columns[j].isin([row[j]]).sum() <= 1 for j in labelled)
        if note or total or row[0].startswith("```"):
            text = " ".join(filter(None, row))[:40]
            log.warning(
                f'{place} {layout.start + 1 + i} is no row of data and is skipped: "{text}"'
            )
            keep[i:] = False
        elif any(row):
            break
    if valued and all(columns[j].dtype.kind == "O" for j in valued):
        keep &= ~columns[valued[-1]].isin([names[valued[-1]]]).to_numpy()
    return keep
