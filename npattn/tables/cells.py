"""What the text of one cell can be: nothing, a number, a date, a time of day, or a word."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

# Words for "no value". A column of words keeps "None", which there means "no rain" or the like.
BLANKS = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "\\n"}
BLANKS |= {"-", "--", "---", "–", "—", ".", "..", "?", "missing"}
NO_NUMBER = BLANKS | {"none", "inf", "+inf", "-inf", "infinity", "-infinity", "∞", "-∞"}

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
_DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"  # a weekday
    r"(?:\d{4}|\d\d?)([-/.]) ?\d\d?\1 ?(?:\d{4}|\d\d?)|\d{4}年\d\d?月(?:\d\d?日)?"
    r"|[12]\d{3}(?:[-/m]\d\d?|[- ]?q[1-4])|(?:\d\d?/|\d\d-|q[1-4][- ])[12]\d{3}|\d{8}(?=[t ]\d)"
    rf"|(?:\d+(?:st|nd|rd|th)?[-/. ]*)?(?:{MONTHS})[a-z]*[-/., ]*\d+(?:\w\w)?(?:[-/, ]+\d+)?"
    rf"|\d{{4}}[- ](?:{MONTHS})[a-z]*"
    r")(?:(?:t|,? +|_)\d[\d:.,]*(?: ?[ap]\.?m\.?)?(?: ?[a-z]{1,4})?(?: ?[-+][\d:]+(?: utc)?)?)?",
    re.IGNORECASE,
)
_CLOCK = re.compile(CLOCK, re.IGNORECASE)
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?:[A-Z]{0,2}\$|[€£¥₹])? *(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<unit> ?(?:[^\W\d]|[%°$€£¥₹/]){1,6}[23]?)?(?P<after>[-)]?)"
)
_ZERO = re.compile(r"[$€£¥₹] *-|- +[$€£¥₹]")  # as a spreadsheet's accounting format shows it
# The digits of a number whose decimal mark is a point, and of one whose mark is a comma.
_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")


class Number(NamedTuple):
    """A number as `float` takes it, under each decimal mark that fits, and what followed it."""

    point: str | None
    comma: str | None
    unit: str

    @property
    def ambiguous(self) -> bool:
        return bool(self.point and self.comma and self.point != self.comma)


def number(text: str) -> Number | None:
    """Take apart 1,234.5 or 1.234,5 or (12) or 12- or $3 or 4.5% or 6K or 7 kW."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
        text = text.replace("–", "-")
    found = _NUMBER.fullmatch(text.strip())
    if not found:
        return Number("0", "0", "") if _ZERO.fullmatch(text.strip()) else None
    if (found["sign"] + found["inner"]).count("(") != found["after"].count(")"):
        return None
    sign = "-" if found["sign"] == "-" or found["inner"] or found["after"] else ""
    digits, exponent = found["digits"], found["exponent"] or ""
    bare = digits.replace("'", "").replace(" ", "")
    point = comma = None
    if _POINT.fullmatch(digits):
        point = sign + bare.replace(",", "") + exponent
    if _COMMA.fullmatch(digits):
        comma = sign + bare.replace(".", "").replace(",", ".") + exponent
    if exponent and point and comma:  # nobody groups thousands before an exponent
        point, comma = (None, comma) if "," in digits else (point, None)
    return Number(point, comma, found["unit"] or "") if point or comma else None


def decimal_mark(numbers: Iterable[Number | None]) -> str | None:
    """The decimal mark that most of these numbers prove; 1,234 and 12 prove nothing."""
    lead = sum(bool(n.point) - bool(n.comma) for n in numbers if n)
    return None if lead == 0 else "." if lead > 0 else ","


def mark_by_size(numbers: Iterable[Number | None]) -> str | None:
    """The decimal mark of a column such as 955, 1.046, 1.120, whose points must group thousands."""
    numbers = list(numbers)
    pairs = [(n.point, n.comma) for n in numbers if n and n.point and n.comma]
    if len(pairs) < sum(map(bool, numbers)):
        return None  # some cell proves a mark
    sizes = [(abs(float(point)), abs(float(comma))) for point, comma in pairs]
    unsure = [size for size in sizes if size[0] != size[1]]
    if len(unsure) < 3 or max(map(min, unsure)) >= 100:
        return None
    hundreds = any(100 <= point == comma < 1000 for point, comma in sizes)
    return None if not hundreds else "." if unsure[0][0] > unsure[0][1] else ","


def kind(text: str) -> str:
    """One of "blank", "date", "clock", "number" and "word"."""
    text = text.strip()
    if text.lower() in NO_NUMBER:
        return "blank"
    if _PLAIN.fullmatch(text):
        return "number"
    if _CLOCK.fullmatch(text):
        return "clock"
    return "date" if _DATE.fullmatch(text) else "number" if number(text) else "word"
