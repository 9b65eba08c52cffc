"""Tables as CSV."""

import pandas as pd

from ..files import write_atomically

FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(table: pd.DataFrame) -> str:
    """The first column is `time`. A name that a spreadsheet would run gets an apostrophe first."""
    names = [f"'{name}" if name.startswith(FORMULA_STARTS) else name for name in table.columns]
    labels = ["time", *table.index.names[1:]]
    return table.to_csv(header=names, index_label=labels, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: str) -> None:
    write_atomically(path, lambda file: file.write(as_csv(table).encode()))
