"""A column of cells to numbers or categories, and the numbers that stand for "missing"."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from npattn.errors import InputError
from npattn.tables import cells
from npattn.tables.names import fold

log = logging.getLogger("npattn")

SCALES = {"k": "e3", "K": "e3", "M": "e6", "B": "e9"}
# Customary markers. The doubtful ones are also everyday prices and payments.
DOUBTFUL = {-99.0, -99.9, -99.99, -200.0, 999.0, 999.9, 999.99, 9999.0, 32767.0, 65535.0, 99999.0}
MARKERS = DOUBTFUL | {-999.0, -999.9, -999.25, -999.99, -6999.0, -7999.0, -8888.0, -9999.0}
MARKERS |= {-9999.9, -9999.99, -32767.0, -32768.0, -99999.0, -999999.0, 9999.9, 999999.0, 1e20}


def place(column: pd.Series, rows: Any) -> str:
    """The file and line of the first row that the mask `rows` picks."""
    return "{} {}".format(*column.index[int(np.argmax(rows))])


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def proven_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark that the columns still held as text prove."""
    columns = [column for column in columns if column.dtype.kind == "O"]
    texts = {cell for column in columns for cell in column.tolist() if isinstance(cell, str)}
    return cells.decimal_mark(map(cells.number, texts))


def convert(
    column: pd.Series,
    given: str | None,
    decimal: str | None,
    words: Collection[str],
    text: bool | None,
) -> tuple[np.ndarray | pd.Categorical, str | None]:
    """The column as float64 or categories, and the decimal mark of its cells that were text.

    Where no cell proves a decimal mark, 1,234 is settled by the `given` one, the sizes of the
    column's numbers or the file's `decimal`. `words` count as missing, and `text` says which kind
    the column is known to be.
    """
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind == "c":
        raise InputError(f'column "{column.name}" holds complex numbers; --drop it')
    if is_numeric(column) and not text:
        return _finite((column if column.dtype == float else column.astype(float)).to_numpy()), None
    try:
        codes, uniques = pd.factorize(column)
    except TypeError:
        raise InputError(f'column "{column.name}" holds lists or the like; --drop it') from None
    labels = [_label(cell) for cell in uniques]
    labels = ["" if label in words else label for label in labels]
    if not text:
        values, mark = _numbers(column, codes, list(uniques), labels, given, decimal, text is False)
        if values is not None:
            return _finite(values[codes]), mark
    kept = pd.Categorical([None if label.lower() in cells.BLANKS else label for label in labels])
    spellings: dict[str, str] = {}
    for label in map(str, kept.categories if text is None else ()):
        if (other := spellings.setdefault(fold(label).rstrip("."), label)) != label:
            log.warning(f'column "{column.name}": "{other}" and "{label}" count as two categories')
            break
    return kept.take(codes, allow_fill=True), None


def _label(cell: object) -> str:
    text = (
        unicodedata.normalize("NFC", str(cell).strip()).encode(errors="backslashreplace").decode()
    )
    return text.removesuffix(".0") if isinstance(cell, float) else text


def _finite(values: np.ndarray) -> np.ndarray:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _numbers(
    column: pd.Series,
    codes: np.ndarray,
    uniques: list[object],
    labels: list[str],
    given: str | None,
    decimal: str | None,
    expected: bool,
) -> tuple[np.ndarray | None, str | None]:
    """The value of each distinct cell and then a NaN, or None for a column of words."""
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    values = np.full(len(labels) + 1, np.nan)
    written: dict[int, cells.Number] = {}
    for i, (cell, label) in enumerate(zip(uniques, labels, strict=True)):
        if label.lower() in ("true", "false"):
            values[i] = label.lower() == "true"
        elif number := cells.number(label):
            typed = isinstance(cell, str)
            written[i] = number if typed else cells.Number(number.point, number.point, number.unit)
    mark = cells.decimal_mark(written.values())
    decimal = given or cells.mark_by_size(written.values()) or decimal
    # A unit is dropped if it is the column's only one. "293 K" alone is in kelvins.
    units = Counter(number.unit for number in written.values())
    scaled = set(units) - {""} != {" K"} and all(u.strip() in ("", *SCALES) for u in units)
    usual = {"", "%", "$", "€", "£", "¥", "₹"} | (set(SCALES) if scaled else set())
    others = {unit.strip() for unit in units} - usual
    if len(others) == 1 and 2 * units[""] < len(written):
        usual |= others
    for i, number in written.items():
        unit = number.unit.strip()
        if unit in usual:
            spelling = (number.comma if (mark or decimal) == "," else None) or number.point
            spelling = spelling or number.comma or ""
            scale = SCALES.get(unit, "") if scaled else ""
            values[i] = np.nan if scale and "e" in spelling.lower() else float(spelling + scale)
    good = ~np.isnan(values[:-1])
    stray = ~good & np.array([label.lower() not in cells.NO_NUMBER for label in labels], bool)
    numbers, strays = counts[good].sum(), counts[stray].sum()
    few = strays <= min(numbers, max(1, numbers // 9)) or good.sum() > 3 * stray.sum()
    if not (few or expected):
        if 4 * numbers > strays:
            log.warning(f'column "{column.name}" mixes numbers and words; it is read as categories')
        return None, None
    unsure = [i for i, number in written.items() if number.ambiguous]
    if unsure and not (mark or decimal):
        number = written[unsure[0]]
        raise InputError(
            f'{place(column, codes == unsure[0])}: "{labels[unsure[0]]}" in column "{column.name}"'
            f" is {number.point} with --decimal . and {number.comma} with --decimal , so give one"
        )
    if strays:
        first = int(np.argmax(stray))
        log.warning(
            f'column "{column.name}": no number in {strays:,} of its cells, which count as missing'
            f' (first "{labels[first][:40]}", {place(column, codes == first)})'
        )
    return values, mark or (decimal if unsure else None)


def find_markers(
    table: pd.DataFrame, known: dict[str, list[float]], doubt: bool
) -> dict[str, list[float]]:
    """Per column, the customary markers that lie far outside its other values.

    A marker is believed once it repeats so in some column, or is `known` from an earlier table.
    With `doubt`, the table is too short to give evidence for a doubtful one.
    """
    believed = {marker for markers in known.values() for marker in markers}
    far: dict[str, list[float]] = {}
    for name, column in table.items():
        values = column.to_numpy() if is_numeric(column) else np.empty(0)
        if not MARKERS & {f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax)}:
            continue
        marked = np.isin(values, list(MARKERS))
        others = values[~marked & ~np.isnan(values)]
        for marker, count in Counter(values[marked].tolist()).items():
            if _is_far(marker, others):
                far.setdefault(str(name), []).append(marker)
                varied = not doubt and len(np.unique(others)) >= 5
                if count > 1 and (varied or marker not in DOUBTFUL):
                    believed.add(marker)
    found = {name: list(markers) for name, markers in known.items() if name in table}
    for name, markers in far.items():
        for marker in markers:
            if marker not in believed:
                log.warning(
                    f'column "{name}": {marker:g} is kept as a real value; '
                    f"if it means missing, give --missing {marker:g}"
                )
            elif marker not in found.setdefault(name, []):
                found[name].append(marker)
    return found


def _is_far(marker: float, others: np.ndarray) -> bool:
    if not len(others):
        return True
    gap = max(others.min() - marker, marker - others.max())
    low, high = np.quantile(others, [0.01, 0.99])
    impossible = marker < 0 <= others.min()  # negative, in a column that never is
    return bool(impossible or gap > max(1.5 * (high - low), abs(marker) / 2))
