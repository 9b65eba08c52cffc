"""All that a report shows, as labelled tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from .attention import attention_batches, input_names
from .predictor import Predictor
from .record import Record
from .scores import predictions, score, score_table, step_table
from .windows import Cases, Windows


@dataclass
class Explanation:
    target: str
    model: str
    mode: str  # what a prediction sees
    rows: str  # which rows were scored
    verdict: str
    beats_baselines: bool
    scores: pd.DataFrame  # method x (rmse, mae, relative_error)
    step_errors: pd.DataFrame  # step x method, RMSE
    predictions: pd.DataFrame  # row x (actual, forecast, lower, upper), one step ahead
    level: float
    coverage: float
    curve: pd.DataFrame  # member, epoch, training, validation
    importance: pd.DataFrame  # driver x (importance, spread, attention)
    input_attention: pd.DataFrame | None  # input x lag; each column sums to 1
    temporal_attention: pd.DataFrame | None  # decoder step x lag; each row sums to 1
    notices: list[str]


def importance_table(record: Record) -> pd.DataFrame:
    columns, index = ["importance", "spread"], pd.Index(list(record.importance), name="driver")
    table = pd.DataFrame(list(record.importance.values()), index, columns, float)
    return table.sort_values("importance", ascending=False, kind="stable")


def explain(predictor: Predictor, record: Record, table: pd.DataFrame) -> Explanation:
    """Scores and attention on the table's unseen rows, or on all of them if none is unseen."""
    encoding, windows = predictor.encoding, Windows(table, predictor.encoding)
    first = record.first_unseen(table[record.target])
    cases, kind = windows.cases(first or 0, len(table)), "rows that the fit never saw"
    if first is None:
        kind = "rows, without times to show whether the fit saw them"
    if not len(cases):
        cases, kind = windows.cases(0, len(table)), "rows that the fit has seen, which flatters it"
    if not len(cases):
        raise InputError(
            f'no row can be scored: that takes a value of "{record.target}" with at least '
            f"{encoding.history_needed} rows before it; give a longer table that holds the target"
        )
    found = predictions(predictor, windows, cases, record.mean, record.season)
    scores, nearest = score(found), found[found["step"] == 1].rename(columns={"model": "forecast"})
    by_input, by_step = _mean_attention(predictor, windows, cases[cases.steps == 1])
    importance = importance_table(record)
    importance["attention"] = np.nan
    if by_input is not None:
        importance["attention"] = by_input.mean(axis=1).reindex(importance.index, fill_value=0)
    members = [network.history for network in predictor.attention_networks()]
    curve = [
        (member, epoch, *losses)
        for member, history in enumerate(members, 1)
        for epoch, losses in enumerate(zip(history.training, history.validation, strict=False), 1)
    ]
    return Explanation(
        target=record.target,
        model=record.options["model"],
        mode=record.mode(),
        rows=f"{scores['rows']:,} {kind}" + ", over all steps" * (encoding.horizon > 1),
        verdict=scores["verdict"],
        beats_baselines=scores["beats_baselines"],
        scores=score_table(scores),
        step_errors=step_table(scores),
        predictions=nearest[["actual", "forecast", "lower", "upper"]].set_axis(
            table.index[nearest.index]
        ),
        level=record.options["level"],
        coverage=scores["coverage"],
        curve=pd.DataFrame(curve, columns=["member", "epoch", "training", "validation"]),
        importance=importance,
        input_attention=by_input,
        temporal_attention=by_step,
        notices=[predictor.makeup(), *(f"{n[0].upper()}{n[1:]}." for n in record.notices)],
    )


def _mean_attention(
    predictor: Predictor, windows: Windows, cases: Cases
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    means: dict[str, np.ndarray] = {}
    for found in attention_batches(predictor, windows, cases):
        means = {kind: means.get(kind, 0) + w.sum(0) / len(cases) for kind, w in found.items()}
    lags = pd.RangeIndex(predictor.encoding.window - 1, -1, -1, name="lag")
    by_input = by_step = None
    if "input" in means:
        names = pd.Index(input_names(predictor.encoding), name="input")
        by_input = pd.DataFrame(means["input"].T, names, lags)
    if "temporal" in means:
        steps = pd.RangeIndex(1, len(means["temporal"]) + 1, name="decoder step")
        by_step = pd.DataFrame(means["temporal"], steps, lags)
    return by_input, by_step
