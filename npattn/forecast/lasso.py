"""Adam with a group lasso, which lets a dense network drop the inputs that it does not need."""

import numpy as np

from ..training import Adam

EVERY = 4  # steps between two shrinks, each that much stronger


class LassoAdam(Adam):
    """After Adam's step, each input's column of `first` (a view of the parameters) gets shorter.

    Adam moves a weight by about rate * (its gradient's mean over its spread), whatever the scale.
    So an input survives if that ratio beats `strength`, and chance alone gives a ratio of about
    sqrt(batch size / examples).
    """

    def __init__(self, rate: float, first: np.ndarray, strength: float) -> None:
        super().__init__(rate)
        self.first, self.strength = first, strength

    def step(self, params: np.ndarray, grads: np.ndarray, factor: float = 1.0) -> None:
        super().step(params, grads, factor)
        if self.steps % EVERY == 0:
            size = np.sqrt(np.einsum("hi,hi->i", self.first, self.first) / len(self.first) + 1e-20)
            # Never all the way to 0: an input that matters only beside another can still return.
            self.first *= np.maximum(1 - EVERY * self.rate * factor * self.strength / size, 0.5)
