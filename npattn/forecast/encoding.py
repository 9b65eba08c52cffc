"""Choosing the terms, and the form in which a table is modelled."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from .linear import fit_ridge
from .options import Options
from .terms import Term, calendar_terms, column_terms, fit_scaling
from .windows import Encoding, Windows


def fit_encoding(
    training: pd.DataFrame, target: str, options: Options, knee: float | None = None
) -> Encoding:
    """Terms for every driver, the calendar and the target's past, scaled on the training rows."""
    terms: list[Term] = []
    for name in training.columns.drop(target):
        known = options.nowcast or name in options.known
        terms += column_terms(training[name], bool(known), options.uses("angles"))
    if options.uses("calendar"):
        terms += calendar_terms(training.index, known=True)
        if options.horizon > 1:  # also tell when the rows that are seen whole were
            terms += calendar_terms(training.index, known=False)
    if options.history:
        terms += [Term(target, kind, False) for kind in ("level", "change", "gap")]
    needs = {"change": "changes", "turn": "changes", "category": "categories", "mark": "categories"}
    terms = [term for term in terms if options.uses(needs.get(term.kind, ""))]

    history, window = bool(options.history), options.window or 0
    anchor = _anchor(training[target], window, options) if history else 0
    ranges = {str(n): [c.min(), c.max()] for n, c in training.select_dtypes("number").items()}
    floor = ranges[target][0] >= 0 and bool(knee or (training[target] == 0).sum() > 1)
    encoding = Encoding(target, window, options.horizon, history, anchor, knee, [], ranges, floor)
    terms = fit_scaling(terms, encoding.compress(training), options.scaling)
    if not terms:
        raise InputError(
            "there is nothing to predict from: no driver varies in the training rows, and "
            "--no-history hides the target's past; add drivers, or leave that option out"
        )
    used = {target, *(term.source for term in terms)}
    return replace(encoding, terms=terms, ranges={n: r for n, r in ranges.items() if n in used})


def _anchor(y: pd.Series, window: int, options: Options) -> int:
    """The last value, unless the window's mean lies nearer to what follows, as in a cycle."""
    if not options.uses("changes"):
        return 0
    step, span = (options.horizon + 1) // 2, max(1, window - 1)
    last, mean = ((y - y.rolling(count).mean().shift(step)).std() for count in (1, span))
    return span if mean < 0.95 * last else 1


def _like_a_count(y: np.ndarray) -> bool:
    """Never negative, wide in range, and quick to cross it. A price is wide but slow."""
    low, high = np.quantile(y, [0.1, 0.9])
    return bool(y.min() >= 0 and high > 3 * low and np.abs(np.diff(y)).mean() > 0.04 * y.mean())


def choose_form(
    table: pd.DataFrame, training_rows: int, plain: Encoding, options: Options
) -> Encoding:
    """Try compressing the target and holding the drivers; keep what helps a quick ridge fit.

    Compression suits counts and concentrations, whose errors grow with their size. Holding suits
    drivers that drift out of the range in which their effect was learned.
    """
    training = table.iloc[:training_rows]

    def error(encoding: Encoding) -> float:
        windows = Windows(table, encoding)
        shares = windows.cases(0, training_rows), windows.cases(training_rows, len(table))
        step = (options.horizon + 1) // 2
        fitted, held_out = (cases[cases.steps == step].at_most(10_000) for cases in shares)
        return windows.rmse(held_out, fit_ridge(windows, fitted, held_out))

    best, least = plain, error(plain)
    y = training[plain.target].dropna().to_numpy()
    if options.uses("compression") and _like_a_count(y):
        least *= 1.01  # networks gain more from it than ridge does, so it wins a tie
        for knee in (y.mean(), y.mean() / 5):
            candidate = fit_encoding(training, plain.target, options, float(knee))
            if (score := error(candidate)) < least:
                best, least = candidate, score
    if options.uses("holding"):
        held = [term if term.source == best.target else term.held(training) for term in best.terms]
        # Without history nothing else tells where a drifting table stands, so holding wins a tie.
        bar = least * (0.98 if options.history else 1.05)
        if held != best.terms and error(candidate := replace(best, terms=held)) < bar:
            best = candidate
    return best
