"""What a model relies on, measured by shuffling it among held-out cases."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .networks import Network
from .options import MOST_TERMS
from .predictor import Predictor
from .windows import Cases, Windows

SHUFFLES = 5


def shuffled(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, terms: list[int], donors: np.ndarray
) -> Iterator[np.ndarray]:
    """Predictions after each case is given a random donor's window of these terms."""
    rng, own, given = np.random.default_rng(0), X[..., terms], donors[..., terms]
    for _ in range(SHUFFLES):
        X[..., terms] = given[rng.permutation(max(len(X), len(given)))[: len(X)] % len(given)]
        yield predict(X)
    X[..., terms] = own


def select_terms(
    scout: Network, windows: Windows, training: Cases, validation: Cases, y: np.ndarray
) -> list[int]:
    """The terms whose shuffling raises the scout's validation error by more than chance would.

    The donors are training cases: a slow driver, such as the year, hardly varies in the others.
    """
    X, donors = (windows.gather(c, scout.depth) for c in (validation, training.at_most(len(y))))

    def squared_errors(X: np.ndarray) -> np.ndarray:
        return (scout.predict(X, validation.steps) - y) ** 2

    base, errors = squared_errors(X), partial(shuffled, squared_errors, X, donors=donors)
    rises = np.array([np.mean(list(errors([term])), 0) - base for term in scout.terms])
    margin = rises.mean(1) - 0.75 * rises.std(1) / np.sqrt(len(y))
    count = np.clip((margin > 0.0005 * max(base.mean(), margin.max())).sum(), 4, MOST_TERMS)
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
            for after in shuffled(affected, X, terms, donors=X)
        ]
        importance[driver] = [float(np.mean(rises)), float(np.std(rises, ddof=1))]
    return importance
