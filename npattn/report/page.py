"""The report: one HTML file with no scripts and no requests."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from npattn import __version__
from npattn.files import PathLike, write_atomically
from npattn.report import plots
from npattn.report.style import NARROW, WIDE, to_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from npattn.forecast.explanation import Explanation

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
CSS = """
body { margin: 0; background: #f3f5f8; color: #1f2933; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 800px; margin: 32px auto; padding: 40px 48px; background: #fff;
  border-radius: 12px; box-shadow: 0 1px 4px #1f29331f; overflow-wrap: anywhere }
h1 { margin: 0 0 20px; font-size: 1.75rem; line-height: 1.25 }
h2 { margin: 40px 0 12px; padding-top: 20px; border-top: 1px solid #e4e8ed; font-size: 1.15rem }
.verdict { padding: 14px 18px; border-left: 4px solid #d9730d; background: #fdf4e7;
  font-size: 1.1rem }
.verdict.beats { border-color: #1f8a54; background: #ebf7f0 }
.note, footer { color: #52606d; font-size: .875rem } footer { margin-top: 40px }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 7px 8px; border-bottom: 1px solid #e4e8ed; text-align: right }
td, thead th { overflow-wrap: normal } td { white-space: nowrap }
th { font-weight: inherit } th:first-child { text-align: left }
thead { color: #52606d; font-size: .85em } .own { background: #edf4fd; font-weight: 600 }
summary { color: #1d6fd1; cursor: pointer } details { font-size: .875rem } li { margin: 6px 0 }
svg { display: block; width: 100%; height: auto } .narrow { display: none }
svg text { font-family: system-ui, sans-serif !important } a { color: #1d6fd1 }
@media screen and (max-width: 640px) {
  main { margin: 0; padding: 24px 16px; border-radius: 0 } h1 { font-size: 1.35rem }
  table { font-size: .85rem } th, td { padding: 6px 4px }
  .wide { display: none } .narrow { display: block; max-width: 440px; margin: auto } }
@media print { body { background: none } main { margin: 0; padding: 0; box-shadow: none }
  h2 { break-after: avoid } }
"""


def write_report(explanation: Explanation, path: PathLike) -> None:
    """Write the page. If that fails, an earlier file at `path` stays whole."""
    page = render(explanation).encode("utf-8", "backslashreplace")
    write_atomically(path, lambda file: file.write(page))


def render(explanation: Explanation) -> str:
    """The page, as text."""
    title = f"Predicting {escape(str(explanation.target))}"
    kind = "verdict beats" if explanation.beats_baselines else "verdict"
    see = ' See also the <a href="#notices">notices</a>.' if explanation.notices else ""
    sections = "\n".join(
        f"<section><h2>{heading}</h2>\n{body}</section>" for heading, body in _sections(explanation)
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title><style>{CSS}</style></head>
<body><main><h1>{title}</h1>
<p class="{kind}">{escape(explanation.verdict)}</p>
<p class="note">{escape(explanation.mode)}{see}</p>
{sections}
<footer>Made with npattn {__version__}.</footer></main></body></html>
"""


def _sections(e: Explanation) -> Iterator[tuple[str, str]]:
    """Each heading and its HTML. A section with nothing to show is left out."""

    def figure(plot: Callable[[Explanation, float], Figure], note: str) -> str:
        # Drawn twice: a wide plot shrunk to fit a phone has text too small to read.
        drawings = (
            f'<div class="{screen}">{to_svg(plot(e, width), plot.__name__ + screen)}</div>'
            for screen, width in (("wide", WIDE), ("narrow", NARROW))
        )
        return "".join(drawings) + _note(note)

    yield f"Errors on {escape(e.rows)}", _scores(e)
    held = f", and held {e.coverage:.1%} of those scored" if np.isfinite(e.coverage) else ""
    note = (
        f"Each forecast is one step ahead. The interval is meant to hold {e.level * 100:g}% of "
        f"actual values{held}. A forecast that only trails the truth can look close: trust the "
        "errors above more than the eye."
    )
    yield "Forecast against truth", figure(plots.plot_forecast, note)
    if len(e.step_errors) > 1:
        note = "Lower is better. The model helps only at steps where it is below every baseline."
        yield "Error at each step ahead", figure(plots.plot_steps, note)
    if not e.importance.empty:
        note = (
            "Importance is how far the RMSE on validation rows rises when a driver is shuffled; "
            "the thin line is one standard deviation over shuffles, each way. Near or below zero, "
            "the model does not rely on the driver. Correlated drivers share importance or hide "
            "each other's, and none of this shows cause."
        )
        yield "Which drivers matter", figure(plots.plot_importance, note) + _drivers(e.importance)
    if e.input_attention is not None:
        note = (
            "How the network divides its attention among its inputs at each lag; an even share "
            f"would be {1 / len(e.input_attention):.1%}. Attention is not importance: an input "
            "can get much of it and change nothing, or little and matter most."
        )
        yield "Attention by input", figure(plots.plot_input_attention, note)
    if e.temporal_attention is not None:
        note = (
            "How the network divides its attention over the window; an even share would be "
            f"{1 / e.temporal_attention.shape[1]:.1%}. The state at each lag also carries the rows "
            "before it, so a dark column does not give the delay of an effect."
        )
        yield "Attention by lag", figure(plots.plot_temporal_attention, note)
    if not e.curve.empty:
        networks = e.curve["member"].nunique()
        note = f"A pair of lines for each of {networks} networks. " * (networks > 1) + (
            "Validation loss that rises while training loss falls is a sign of overfitting. "
            "Losses are in scaled units, so they cannot be compared with the errors above."
        )
        yield "Learning curve", figure(plots.plot_learning, note)
    if e.notices:
        items = "".join(f"<li>{escape(text)}</li>" for text in e.notices)
        yield "Notices", f'<ul id="notices">{items}</ul>'


def _scores(e: Explanation) -> str:
    columns = _numbers(e.scores[["rmse", "mae"]].rename(columns=str.upper))
    note = (
        "Lower is better. RMSE (root mean squared error) and MAE (mean absolute error) are in the "
        "target's units; RMSE weighs large misses more. The other rows are simple baselines."
    )
    if e.scores["relative_error"].notna().any():
        columns["Relative error"] = _percents(e.scores["relative_error"])
        note += " Relative error means little where the target comes near zero."
    own = f"model ({e.model})"
    names = [own if name == "model" else name.replace("_", " ") for name in e.scores.index]
    return _table("Method", names, columns, own) + _note(note)


def _drivers(importance: pd.DataFrame) -> str:
    columns = _numbers(importance[["importance", "spread"]].rename(columns=str.title))
    if importance["attention"].notna().any():
        columns["Attention"] = _percents(importance["attention"])
    table = _table("Driver", [str(name) for name in importance.index], columns)
    return f"<details><summary>Every driver, with its full name</summary>{table}</details>"


def _table(corner: str, names: list[str], columns: dict[str, list[str]], own: str = "") -> str:
    head = "".join(f"<th>{heading}</th>" for heading in (corner, *columns))
    rows = "\n".join(
        ('<tr class="own">' if own and name == own else "<tr>")
        + f"<th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for name, *cells in zip(names, *columns.values(), strict=True)
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"


def _numbers(columns: pd.DataFrame) -> dict[str, list[str]]:
    """Columns with their decimal points in line, and four digits in the first row's numbers."""
    largest = np.abs(np.nan_to_num(columns.iloc[0], posinf=0)).max()
    power = int(np.floor(np.log10(largest))) if largest > 0 else 3
    form = f"z,.{max(3 - power, 0)}f" if -4 <= power < 7 else ".2e"
    return {
        str(name): [format(value, form) if np.isfinite(value) else "–" for value in values]
        for name, values in columns.items()
    }


def _percents(shares: pd.Series) -> list[str]:
    digits = 2 if shares.max() < 0.1 else 1
    return [f"{share:,.{digits}%}" if np.isfinite(share) else "–" for share in shares]


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'
