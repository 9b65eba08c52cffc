"""Errors in the target's units, beside the baselines' on the same rows, and a plain verdict."""

from typing import Any

import numpy as np
import pandas as pd

from .predictor import Predictor
from .terms import fill_forward
from .windows import Cases, Windows

NAMES = {
    "model": "the model",
    "last_value": "the last value",
    "mean": "the training mean",
    "seasonal_naive": "the last season's value",
    "ridge": "ridge",
}
MEASURES = ["rmse", "mae", "relative_error"]


def season_length(target: pd.Series) -> int | None:
    """Rows in a day, a week or a year, by the step; without times, the lag that repeats best."""
    if isinstance(target.index, pd.DatetimeIndex):
        days = np.median((target.index[1:] - target.index[:-1]) / pd.Timedelta(days=1))
        week = 7 if (target.index.day_of_week >= 5).any() else 5
        length = round((1 if days < 0.9 else week if days < 1.5 else 365.25) / days)
        if 1 < length <= len(target) // 2:
            return length
    y = target.dropna().to_numpy()[-5000:]
    misses = np.array([np.mean((y[k:] - y[:-k]) ** 2) for k in range(1, min(len(y) // 3, 400))])
    dips = np.flatnonzero((misses[1:-1] < misses[:-2]) & (misses[1:-1] <= misses[2:])) + 1
    return int(dips[misses[dips].argmin()]) + 1 if len(dips) else None


def predictions(
    predictor: Predictor, windows: Windows, cases: Cases, mean: float, season: int | None
) -> pd.DataFrame:
    """A row for each case: its step, the truth, the model's interval, and every forecast."""
    model, lower, upper, own = predictor.forecast(windows, cases)
    found = {"step": cases.steps, "actual": windows.actual[cases.rows]}
    found |= {"lower": lower, "upper": upper, "model": model, "attention_networks": own}
    if not windows.encoding.history:
        found["mean"] = np.full(len(cases), mean)
    else:
        seen = fill_forward(windows.actual)
        found["last_value"] = last = seen[cases.rows - cases.steps]
        if season:
            rows = cases.rows - season * -(-cases.steps // season)
            earlier = np.where(rows >= 0, seen[np.maximum(rows, 0)], np.nan)
            found["seasonal_naive"] = np.where(np.isnan(earlier), last, earlier)
    found["ridge"] = windows.forecast(cases, windows.map(predictor.ridge.predict, cases))
    return pd.DataFrame(found, index=cases.rows)


def _zero(actual: np.ndarray) -> np.ndarray:
    return np.abs(actual) <= 1e-12 * np.abs(actual).mean()  # or 0 but for rounding


def errors(forecast: np.ndarray, actual: np.ndarray) -> dict[str, Any]:
    """The relative error leaves out rows whose actual value is 0, and is None if all are."""
    miss, counted = np.abs(forecast - actual), ~_zero(actual)
    relative = float(np.mean(miss[counted] / np.abs(actual[counted]))) if counted.any() else None
    return {
        "rmse": float(np.sqrt(np.mean(miss**2))),
        "mae": float(miss.mean()),
        "relative_error": relative,
    }


def score(found: pd.DataFrame) -> dict[str, Any]:
    """Each method's errors, over all steps and by step; the intervals' coverage; the verdict."""
    actual, scores = found["actual"].to_numpy(), dict[str, Any]()
    for method in found.columns.intersection(list(NAMES)):
        by_step = ((found[method] - actual) ** 2).groupby(found["step"].to_numpy()).mean() ** 0.5
        scores[method] = errors(found[method].to_numpy(), actual)
        scores[method]["rmse_by_step"] = by_step.tolist()
    beats, verdict = _verdict(found, scores)
    slack = 1e-12 * np.abs(actual)  # an exact forecast must not miss by rounding
    inside = (found["lower"] - slack <= actual) & (actual <= found["upper"] + slack)
    rows = found["actual"][~found.index.duplicated()]
    own = errors(found["attention_networks"].to_numpy(), actual)["rmse"]
    return scores | {
        "attention_networks_rmse": None if np.isnan(own) else own,
        "rows": len(rows),
        "zero_actuals": int(_zero(rows.to_numpy()).sum()),
        "coverage": float(inside.mean()),
        "beats_baselines": beats,
        "verdict": verdict,
    }


def _verdict(found: pd.DataFrame, scores: dict[str, Any]) -> tuple[bool, str]:
    """A win counts only if it is twice its standard error, taken over 20 stretches of time."""
    won, unclear, lost = (list[str]() for _ in range(3))
    found = found.sort_index(kind="stable")
    for method in list(scores)[1:]:
        gain = (found[method] - found["actual"]) ** 2 - (found["model"] - found["actual"]) ** 2
        parts = [part.mean() for part in np.array_split(gain.to_numpy(), min(20, len(gain)))]
        ours, theirs = scores["model"]["rmse"], scores[method]["rmse"]
        if ours >= theirs:
            lost.append(f"{NAMES[method]} (RMSE {ours:.4g} against {theirs:.4g})")
        else:
            clear = len(parts) > 2 and np.mean(parts) > 2 * np.std(parts) / np.sqrt(len(parts) - 1)
            (won if clear else unclear).append(
                f"{NAMES[method]} (RMSE {1 - ours / theirs:.1%} lower)"
            )
    sentences = [
        f"{start} {' or '.join(names) if 'not' in start else ' and '.join(names)}{end}."
        for names, start, end in (
            (lost, "does not beat", ""),
            (won, "beats", ""),
            (unclear, "does not beat", " by more than chance could give"),
        )
        if names
    ]
    return not (lost or unclear), "The model " + " It ".join(sentences)


def score_table(scores: dict[str, Any]) -> pd.DataFrame:
    methods = [method for method in NAMES if method in scores]
    return pd.DataFrame([scores[method] for method in methods], methods)[MEASURES].astype(float)


def step_table(scores: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame({m: scores[m]["rmse_by_step"] for m in NAMES if m in scores})
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="step"))


def describe(scores: dict[str, Any], rows: str, level: float) -> str:
    """The scores as text."""
    title = f"{scores['rows']:,} {rows}"
    lines = [f"{title:24}{'RMSE':>12}{'MAE':>12}{'relative':>10}"]
    for method, (rmse, mae, relative) in score_table(scores).iterrows():
        share = "undefined" if np.isnan(relative) else f"{relative:.2%}"
        lines.append(f"  {str(method).replace('_', ' '):22}{rmse:12.4g}{mae:12.4g} {share:>9}")
    if scores["zero_actuals"]:
        lines.append(f"The relative error leaves out {scores['zero_actuals']:,} rows that are 0.")
    if len(steps := step_table(scores)) > 1:
        lines += [
            "",
            "RMSE by step",
            steps.reset_index().to_string(index=False, float_format="{:.4g}".format),
        ]
    lines += ["", f"The {level:.0%} interval covers {scores['coverage']:.1%} of these rows."]
    return "\n".join([*lines, scores["verdict"]])
