"""Mean squared error.

forward     L = sum((prediction - target)^2) / count
backward    d_prediction = 2 (prediction - target) / count = -d_target
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .base import Layer


class MeanSquaredError(Layer):
    def forward(self, prediction: ArrayLike, target: ArrayLike, mask: Array | None = None) -> Array:
        """The mean over all entries, or over those where `mask` is true."""
        prediction = np.asarray(prediction, self.dtype)
        error = prediction - self.receive("target", target, *prediction.shape)  # never broadcast
        if mask is not None:
            error = np.where(self.receive("mask", mask, *error.shape) != 0, error, 0)
        self._error = error
        self._count = max(1, error.size if mask is None else int(np.count_nonzero(mask)))
        loss = np.asarray(error.ravel().dot(error.ravel()) / self._count)
        self.expect(loss)
        return loss

    def backward(self, d_loss: ArrayLike = 1.0) -> tuple[Array, Array]:
        (d,) = self.receive_gradients(d_loss)
        d_prediction = d * (2 / self._count) * self._error
        return d_prediction, -d_prediction

    @classmethod
    def example(cls) -> tuple[Self, tuple[Array, ...]]:
        return cls(), tuple(np.random.default_rng(0).normal(size=(2, 3)))
