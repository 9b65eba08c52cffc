"""Activations, each with its slope written in terms of its own output y."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import ONE, Array

# exp(-z) may overflow to infinity, and 1 / (1 + infinity) = 0 is the right answer.
overflow_is_exact = np.errstate(over="ignore")


def sigmoid_of_minus(z: Array) -> Array:
    """sigmoid(-z) = 1 / (1 + exp(z)), in place. Callers fold the sign into their weights."""
    np.exp(z, out=z)
    z += ONE
    return np.divide(ONE, z, out=z)


class Activation(NamedTuple):
    apply: Callable[[Array], Array]
    backward: Callable[[Array, Array], Array]  # (y, dy) -> dz


ACTIVATIONS = {
    "linear": Activation(lambda z: z, lambda y, dy: dy),
    "sigmoid": Activation(lambda z: sigmoid_of_minus(-z), lambda y, dy: dy * y * (ONE - y)),
    "tanh": Activation(np.tanh, lambda y, dy: dy * (ONE - y * y)),
    "relu": Activation(lambda z: z * (z.real > 0), lambda y, dy: dy * (y.real > 0)),
}
