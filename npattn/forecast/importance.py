"""What a model relies on, measured by shuffling it among held-out cases."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from .networks import Network
from .options import MOST_TERMS
from .predictor import Predictor
from .windows import Cases, Windows

SHUFFLES = 5


def shuffled(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, terms: Sequence[int], times: int
) -> Iterator[np.ndarray]:
    """Predictions after each case is given another case's window of these terms."""
    rng, own = np.random.default_rng(0), X[..., terms]
    for _ in range(times):
        X[..., terms] = own[rng.permutation(len(X))]
        yield predict(X)
    X[..., terms] = own


def select_terms(scout: Network, windows: Windows, cases: Cases, y: np.ndarray) -> list[int]:
    """The terms whose shuffling raises the scout's error by more than chance would."""
    X = windows.gather(cases, scout.depth)

    def squared_errors(X: np.ndarray) -> np.ndarray:
        return (scout.predict(X, cases.steps) - y) ** 2

    base = squared_errors(X)
    rises = np.array([sum(shuffled(squared_errors, X, [i], 2)) / 2 - base for i in scout.terms])
    margin = rises.mean(1) - rises.std(1) / np.sqrt(len(y))
    count = np.clip((margin > 0.001 * base.mean()).sum(), 4, MOST_TERMS)
    return sorted({*np.argsort(-margin, kind="stable")[:count].tolist(), *windows.past[:2]})


def measure_importance(
    predictor: Predictor, windows: Windows, cases: Cases, drivers: list[str]
) -> dict[str, list[float]]:
    """For each driver, the mean and the spread of the rise in RMSE when it is shuffled."""
    X, importance = windows.gather(cases), {}
    change = predictor.mix(X, cases.steps)
    for driver in drivers:
        terms = [i for i, term in enumerate(predictor.encoding.terms) if term.source == driver]
        readers = [n for n in predictor.networks if set(terms) & set(n.terms)]  # only they rerun
        affected = partial(predictor.mix, steps=cases.steps, networks=readers)
        before = affected(X)
        rises = [
            windows.rmse(cases, change + (after - before)) - windows.rmse(cases, change)
            for after in shuffled(affected, X, terms, SHUFFLES)
        ]
        importance[driver] = [float(np.mean(rises)), float(np.std(rises, ddof=1))]
    return importance
