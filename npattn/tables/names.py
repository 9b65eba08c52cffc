"""Column names: tidied once, then matched whatever their case and spacing."""

import difflib
import logging
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from npattn.errors import InputError

log = logging.getLogger("npattn")


def fold(name: object) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name))).casefold()


def tidy(labels: Iterable[object]) -> list[str]:
    """Distinct, printable names. Blank and repeated ones are numbered as pandas numbers them."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels):
        text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        text = " ".join(text.split()) or f"Unnamed: {position}"
        name = text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        copies = 0
        while name in names:
            copies += 1
            name = f"{text}.{copies}"
        if copies:
            log.warning(f'the name "{text}" repeats; column {position + 1} is called "{name}"')
        names[name] = None
    return list(names)


def match(names: Iterable[str], name: object) -> str | None:
    """The one name that `name` stands for, if there is one."""
    names = list(names)
    if str(name) in names:
        return str(name)
    alike = [other for other in names if fold(other) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def listed(names: Iterable[object], most: int = 12) -> str:
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def find_column(table: pd.DataFrame, name: str) -> str:
    """The real name of the column that was typed as `name`, in any case or spacing."""
    names = [str(column) for column in table.columns]
    if (found := match(names, name)) is not None:
        return found
    reading = table.attrs.get("reading", {})
    if match(reading.get("time", ()), name):
        raise InputError(f'column "{name}" was read as the time; name another one with --time')
    if dropped := match(reading.get("dropped", ()), name):
        raise InputError(f'column "{dropped}" was dropped ({reading["dropped"][dropped]})')
    close = difflib.get_close_matches(fold(name), [fold(other) for other in names], 1, 0.7)
    guesses = [n for n in names if fold(n) in close] or [n for n in names if fold(name) in fold(n)]
    hint = f"did you mean {listed(guesses, 4)}?" if guesses else f"the columns are {listed(names)}."
    if any("\\x" in other for other in names) or reading.get("encoding"):
        hint += (
            f" The names were decoded as {reading.get('encoding') or 'UTF-8'}; if they look wrong,"
            " give the file's --encoding (such as cp1252, gbk or utf-8)."
        )
    raise InputError(f'no column "{name}"; {hint}')
