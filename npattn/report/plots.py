"""The plots. Each takes an Explanation and a width in inches, and returns a matplotlib Figure."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from npattn.report.style import BLUE, GREY, INK, ORANGE, WIDE, label, new_figure, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from npattn.forecast.explanation import Explanation

TOP = 25  # rows of a plot by driver; the page lists them all in a table
NAMES = 0.42  # the share of a plot's width that names may take


@styled()
def plot_forecast(explanation: Explanation, width: float = WIDE) -> Figure:
    """Forecast against truth: every row, a close-up of the last ones, and their errors."""
    rows = explanation.predictions[["actual", "forecast", "lower", "upper"]]
    known = np.flatnonzero(rows["actual"].notna() & rows["forecast"].notna())
    close = rows.iloc[: known[-1] + 1 if len(known) else None].tail(int(15 * width))
    long = len(close) < len(rows)
    heights = [1.8] * long + [2.2, 1.4]
    figure = new_figure(width, sum(heights) + 0.5)
    axes = figure.subplots(len(heights), height_ratios=heights, gridspec_kw={"hspace": 0.07})
    if long:
        _series(axes[0], _thinned(rows, int(50 * width)), f"All {len(rows):,} rows", line=0.7)
        axes[0].axvspan(*_positions(close.index)[[0, -1]], fc=(ORANGE, 0.15), ec=ORANGE, lw=0.6)
    _series(axes[-2], close, f"Close-up of the {len(close)} marked rows" if long else "", dots=3)
    errors = close.sub(close["forecast"], axis=0)
    _series(axes[-1], errors, "Actual minus forecast, same rows", dots=3, join="none")
    axes[-1].sharex(axes[-2])
    names = [f"{explanation.level * 100:g}% interval", "actual", "forecast"]
    figure.legend([*axes[-2].collections, *axes[-2].lines], names, loc="outside upper left", ncol=3)
    axes[-2].set_ylabel(label(explanation.target, 1.8))
    return figure


@styled()
def plot_steps(explanation: Explanation, width: float = WIDE) -> Figure:
    """The error at each step ahead, for the model and for each baseline."""
    figure = new_figure(width, 2.9)
    axes = figure.subplots()
    baselines = cycle([(GREY, "--"), (ORANGE, "-."), (INK, ":")])
    for method, errors in explanation.step_errors.items():
        colour, dashes = (BLUE, "-") if method == "model" else next(baselines)
        name = str(method).replace("_", " ")
        dots = 3.5 if len(errors) <= 4 * width else 0
        axes.plot(errors, color=colour, ls=dashes, marker="o", ms=dots, label=name)
    axes.set(xlabel="steps ahead", ylabel="RMSE", ylim=(0, 1.03 * axes.get_ylim()[1]))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.legend(loc="outside upper left", ncol=4 if width > 6 else 2, handlelength=2.4)
    return figure


@styled()
def plot_learning(explanation: Explanation, width: float = WIDE) -> Figure:
    """Training and validation loss by epoch, a pair of lines for each network."""
    if explanation.curve.empty:
        return _nothing("No network was trained.", width)
    figure = new_figure(width, 2.7)
    axes = figure.subplots()
    for _, curve in explanation.curve.groupby("member"):
        for column, colour in (("training", GREY), ("validation", BLUE)):
            axes.plot(curve["epoch"], curve[column], "o-", color=colour, lw=1.2, ms=2)
    axes.set(xlabel="epoch", ylabel="loss (scaled units)")
    losses = explanation.curve[["training", "validation"]]
    if 0 < 30 * losses.min().min() < losses.max().max():
        axes.set(yscale="log", ylabel="loss (scaled units, log axis)")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.legend(axes.lines[:2], ["training", "validation"], loc="outside upper left", ncol=2)
    return figure


@styled()
def plot_importance(explanation: Explanation, width: float = WIDE, top: int = TOP) -> Figure:
    """The `top` drivers' importance with its spread and, beside it, their share of attention."""
    shown = explanation.importance.head(top)
    if shown.empty:
        return _nothing("The table has no drivers.", width)
    attends = bool(shown["attention"].notna().any())
    figure = new_figure(width, 0.95 + 0.22 * len(shown))
    axes = figure.subplots(1, 1 + attends, squeeze=False, width_ratios=[5, 3][: 1 + attends])[0]
    y = np.arange(len(shown))
    whiskers = {"ecolor": INK, "elinewidth": 0.9}
    axes[0].barh(y, shown["importance"], 0.68, xerr=shown["spread"], color=BLUE, error_kw=whiskers)
    axes[0].set(title="Importance", xlabel="rise in RMSE")
    if attends:
        axes[1].barh(y, shown["attention"], 0.68, color=GREY)
        axes[1].set(title="Attention", xlabel="share", yticks=[])
        axes[1].xaxis.set_major_formatter(_percent)
    for panel, ticks in zip(axes, (width // 1.5, width // 2.5), strict=False):
        panel.axvline(0, color=GREY, lw=0.8)
        panel.set_ylim(len(shown) - 0.4, -0.6)
        panel.locator_params(axis="x", nbins=ticks)
        panel.grid(False, axis="y")
        panel.spines["left"].set_visible(False)
    _name_rows(axes[0], shown.index, len(explanation.importance), "drivers", width)
    return figure


@styled()
def plot_input_attention(explanation: Explanation, width: float = WIDE, top: int = TOP) -> Figure:
    """A heat map of input attention by lag, for the `top` inputs that get the most."""
    weights = explanation.input_attention
    if weights is None:
        return _nothing("This model has no input attention.", width)
    shown = weights.iloc[np.argsort(-weights.to_numpy().mean(axis=1), kind="stable")[:top]]
    figure = new_figure(width, 1.4 + 0.22 * len(shown))
    _name_rows(_heat_map(figure, shown), shown.index, len(weights), "inputs", width)
    return figure


@styled()
def plot_temporal_attention(explanation: Explanation, width: float = WIDE) -> Figure:
    """A heat map of temporal attention, by decoder step and lag."""
    weights = explanation.temporal_attention
    if weights is None:
        return _nothing("This model has no temporal attention.", width)
    figure = new_figure(width, 1.4 + 0.2 * min(len(weights), 12))
    axes = _heat_map(figure, weights)
    axes.set_yticks([])
    if len(weights) > 1:
        ticks = _every(len(weights), 12)
        axes.set_yticks(ticks, weights.index[ticks].astype(str))
        axes.set_ylabel("decoder step")
    return figure


def _series(
    axes: Axes, rows: pd.DataFrame, title: str, line: float = 1.2, dots: int = 0, join: str = "-"
) -> None:
    from matplotlib import dates

    x = _positions(rows.index)
    axes.fill_between(x, rows["lower"], rows["upper"], color=BLUE, alpha=0.18, lw=0)
    axes.plot(x, rows["actual"], color=INK, lw=line * 0.7, ls=join, marker="o", ms=dots, mew=0)
    axes.plot(x, rows["forecast"], color=BLUE, lw=line, alpha=0.85)
    axes.set(title=title, xmargin=0.01)
    most = int(axes.figure.bbox.width / axes.figure.dpi) + 2
    if isinstance(rows.index, pd.DatetimeIndex):
        # Round days of the month would print the 31st on top of the 1st, so days go evenly.
        by_day = 3 <= (rows.index[-1] - rows.index[0]).days < 58
        locator = dates.AutoDateLocator(rows.index.tz, 2, most + 1, interval_multiples=not by_day)
        axes.xaxis.set_major_locator(locator)
        formats = ["%Y", "%b", "%b %d", "%H:%M", "%H:%M", "%S.%f"]
        zeros = ["", "%Y", "%b %d", "%b %d", "%H:%M", "%H:%M"]  # a year's first month, and so on
        corners = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
        formatter = dates.ConciseDateFormatter(locator, rows.index.tz, formats, corners, zeros)
        axes.xaxis.set_major_formatter(formatter)
    else:
        axes.locator_params(axis="x", integer=True, nbins=most - 1)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel("row" if join == "none" else "")


def _positions(index: pd.Index) -> np.ndarray:
    """Row numbers, or times in UTC; the axis turns those back into the table's own zone."""
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        index = index.tz_convert(None)
    return index.to_numpy()


def _thinned(rows: pd.DataFrame, stretches: int) -> pd.DataFrame:
    """Each stretch's lowest and highest values: no spike is lost, as it would be in a mean."""
    if len(rows) <= 4 * stretches:
        return rows
    stretch = np.arange(len(rows)) * stretches // len(rows)
    low, high = rows.groupby(stretch).min(), rows.groupby(stretch).max()
    low["upper"], high["lower"] = high["upper"], low["lower"]
    starts = rows.index[np.searchsorted(stretch, low.index)]
    return pd.concat([low, high]).sort_index(kind="stable").set_axis(starts.repeat(2))


def _heat_map(figure: Figure, weights: pd.DataFrame) -> Axes:
    """The colours start at zero, so that nearly even weights look nearly even."""
    axes, key = figure.subplots(2, height_ratios=[figure.get_figheight() - 1.2, 0.1])
    image = axes.imshow(weights, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    ticks = _every(weights.shape[1], int(2.5 * figure.get_figwidth()) + 1)
    axes.set_xticks(ticks, weights.columns[ticks].astype(str))
    axes.set_xlabel("lag (0 is the newest row)")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, key, orientation="horizontal", label="share of attention")
    key.locator_params(axis="x", nbins=4)
    key.xaxis.set_major_formatter(_percent)
    key.spines[:].set_visible(False)
    return axes


def _name_rows(axes: Axes, names: pd.Index, total: int, noun: str, width: float) -> None:
    axes.set_yticks(range(len(names)), [label(name, NAMES * width) for name in names], color=INK)
    if len(names) < total:
        axes.figure.suptitle(f"The top {len(names)} of {total} {noun}", x=0.01, ha="left", size=9)


def _every(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions, the last one among them."""
    return np.arange(count - 1, -1, -int(np.ceil(count / most)))[::-1]


def _percent(share: float, _position: int) -> str:
    return f"{share * 100:.3g}%"


def _nothing(reason: str, width: float) -> Figure:
    figure = new_figure(width, 0.6)
    figure.text(0.5, 0.5, reason, ha="center", va="center")
    return figure
