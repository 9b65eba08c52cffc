"""What the user should know about a table before trusting a fit."""

import numpy as np
import pandas as pd

from ..tables.names import listed
from .terms import fill_forward
from .windows import Encoding


def gaps(table: pd.DataFrame, drivers: list[str]) -> list[str]:
    counts = {name: int(table[name].isna().sum()) for name in drivers}
    named = [f'"{name}" ({count:,})' for name, count in counts.items() if count]
    more = f" and {len(named) - 8} more columns" if len(named) > 8 else ""
    return [f"filled gaps from earlier rows in {', '.join(named[:8])}{more}"] if named else []


def of_new_rows(table: pd.DataFrame, encoding: Encoding) -> list[str]:
    """Of the rows that a prediction is made from."""
    notices = gaps(table, encoding.filled + [encoding.target] * encoding.history)
    strange = [
        name
        for name, (low, high) in encoding.ranges.items()
        if (encoding.history or name != encoding.target)
        and (np.abs(table[name].to_numpy() - (low + high) / 2) > 1.5 * (high - low)).any()
    ]
    if strange:
        notices.append(
            f"far outside the training range: {listed(strange)}. Check the values and their "
            "units; if they are right, fit again on newer rows"
        )
    return notices


def of_training(table: pd.DataFrame, training: pd.DataFrame, encoding: Encoding) -> list[str]:
    notices, target = gaps(table, encoding.filled), encoding.target
    if missing := int(table[target].isna().sum()):
        notices.append(
            f'"{target}" is missing in {missing:,} rows, which are not trained or scored on'
        )
    idle = training.columns.drop([target, *encoding.drivers])
    constant = [name for name in idle if training[name].nunique() < 2]
    if constant:
        notices.append(f"not used, being constant in the training rows: {listed(constant)}")
    if rest := [name for name in idle if name not in constant]:
        notices.append(f"not used, having no common values: {listed(rest)}")
    if culprits := giveaways(training.iloc[-5000:], encoding):
        notices.append(
            f'"{target}" follows almost exactly from {listed(culprits)}. If that is not known '
            "when you predict, the scores are too good to be true: leave it out with --drop"
        )
    return notices


def giveaways(training: pd.DataFrame, encoding: Encoding) -> list[str]:
    """Drivers whose newest visible values all but fix the target: one by rank, or up to three."""
    y = training[encoding.target].to_numpy(float)
    past, known = fill_forward(y)[:-1], encoding.known
    numeric = training[encoding.drivers].select_dtypes("number").ffill().bfill().fillna(0)
    columns = {n: c.to_numpy()[1:] if n in known else c.to_numpy()[:-1] for n, c in numeric.items()}
    rows = ~np.isnan(y[1:] + past)
    if not columns or rows.sum() < 30:
        return []
    names, X = [str(n) for n in columns], np.column_stack(list(columns.values()))[rows]
    y, past = y[1:][rows], past[rows]
    ranks = pd.DataFrame(np.column_stack([X, y, past])).rank().to_numpy()
    misses = np.minimum(*((ranks[:, :-2] + sign * ranks[:, [-2]]).std(0) for sign in (1, -1)))
    if (alike := misses < 0.05 * (ranks[:, -2] - ranks[:, -1]).std()).any():
        return [name for name, flagged in zip(names, alike, strict=True) if flagged]

    def without(direction: np.ndarray, a: np.ndarray) -> np.ndarray:
        direction = direction / (np.linalg.norm(direction) or 1)
        return a - np.multiply.outer(direction, direction @ a)

    # Forward selection: take out the mean and the last value, then the best driver, and again.
    X, y, past = (X - X.mean(0)) / (X.std(0) + 1e-300), y - y.mean(), past - past.mean()
    X, y = without(past, X), without(past, y)
    start, chosen = np.linalg.norm(y), []
    for _ in range(3 if start > 1e-6 * np.linalg.norm(past) else 0):
        best = int(np.argmax(np.abs(y @ X) / (np.linalg.norm(X, axis=0) + 1e-6)))
        chosen.append(names[best])
        X, y = without(X[:, best], X), without(X[:, best], y)
        if np.linalg.norm(y) < 0.03 * start:
            return chosen
    return []
