"""What the models share: prediction without a tape, and reading out the attention."""

from collections.abc import Iterator
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..layers import Layer
from ..layers.arrays import Array, require_sizes

_BUFFERS_IN_USE = RLock()  # a model reuses its buffers, so threads that predict take turns


class Model(Layer):
    outputs: int

    def forward(self, *inputs: Any, keep: bool = True) -> Array:
        """y (B,), or (B, outputs). Without `keep` there is no tape, so no backward pass."""
        raise NotImplementedError

    def weights(self) -> dict[str, Array]:
        """The latest forward pass's attention weights, batch first."""
        raise NotImplementedError

    def predict(self, *inputs: ArrayLike, batch_size: int = 256) -> Array:
        """`forward` for any number of windows, in the memory of one batch."""
        with _BUFFERS_IN_USE:
            return np.concatenate(list(self._batches(inputs, batch_size)))

    def attention(self, *inputs: ArrayLike, batch_size: int = 256) -> dict[str, Array]:
        """`weights` for any number of windows."""
        with _BUFFERS_IN_USE:
            found = [self.weights() for _ in self._batches(inputs, batch_size)]
        return {name: np.concatenate([batch[name] for batch in found]) for name in found[0]}

    def _batches(self, inputs: tuple[ArrayLike, ...], size: int) -> Iterator[Array]:
        require_sizes(batch_size=size)
        arrays = [np.atleast_1d(a) for a in inputs]
        for start in range(0, max(1, *map(len, arrays)), size):
            yield self.forward(*(a[start : start + size] for a in arrays), keep=False)

    def send(self, y: Array, keep: bool) -> Array:
        """End a forward pass: y (outputs, B) as the caller's own (B,) or (B, outputs)."""
        y = (y[0] if self.outputs == 1 else y.T).copy()
        self._sent = [y.shape] if keep else None
        return y

    def receive_dy(self, dy: ArrayLike) -> Array:
        """Start the backward pass: dy as (outputs, B)."""
        return self.receive_gradients(dy)[0].reshape(-1, self.outputs).T
