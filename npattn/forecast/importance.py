"""What a model relies on, measured by shuffling it among held-out cases."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .networks import Network
from .options import MOST_TERMS
from .predictor import Predictor
from .windows import Cases, Windows

SHUFFLES = 5


def shuffled(
    measure: Callable[[np.ndarray], Any], X: np.ndarray, terms: list[int], donors: np.ndarray
) -> np.ndarray:
    """`measure(X)` several times over, each case given a random donor's window of these terms."""
    rng, own, given, results = np.random.default_rng(0), X[..., terms], donors[..., terms], []
    for _ in range(SHUFFLES):
        X[..., terms] = given[rng.permutation(max(len(X), len(given)))[: len(X)] % len(given)]
        results.append(measure(X))
    X[..., terms] = own
    return np.array(results)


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
    rises = np.array([errors([term]).mean(0) - base for term in scout.terms])
    margin = rises.mean(1) - 0.75 * rises.std(1) / np.sqrt(len(y))
    count = np.clip((margin > 0.0005 * max(base.mean(), margin.max())).sum(), 4, MOST_TERMS)
    return sorted({*np.argsort(-margin, kind="stable")[:count].tolist(), *windows.past[:2]})


def measure_importance(
    predictor: Predictor, windows: Windows, cases: Cases, drivers: list[str]
) -> dict[str, list[float]]:
    """For each driver, the mean and the spread of the rise in RMSE when it is shuffled."""
    X, steps, importance = windows.gather(cases), cases.steps, {}
    outputs = {i: network.predict(X, steps) for i, network in enumerate(predictor.networks)}

    def rmse(X: np.ndarray, outputs: dict[int, np.ndarray]) -> float:
        return windows.rmse(cases, predictor.shares @ predictor.votes(X, steps, outputs))

    for driver in drivers:
        terms = [i for i, term in enumerate(predictor.encoding.terms) if term.source == driver]
        same = {i: y for i, y in outputs.items() if not {*terms} & {*predictor.networks[i].terms}}
        rises = shuffled(partial(rmse, outputs=same), X, terms, donors=X) - rmse(X, outputs)
        importance[driver] = [float(rises.mean()), float(rises.std(ddof=1))]
    return importance
