"""What the models share: prediction without a tape, and reading out the attention."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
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

    def predict(self, *inputs: ArrayLike, batch_size: int = 512) -> Array:
        """`forward` for any number of windows, in the memory of one batch for each core."""
        batches = _batches(inputs, batch_size)
        with _BUFFERS_IN_USE:
            threads = min(len(batches), _blas_threads()) if len(batches) > 1 else 1
            if threads == 1:
                return np.concatenate(self._run(batches))
            # Only products use BLAS's threads. Give each thread whole batches, and its own buffers.
            twins = [self, *self.reuse(_twins, threads - 1)]
            for twin in twins[1:]:
                twin.flat[:] = self.flat
            with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
                shares = [batches[k::threads] for k in range(threads)]
                done = list(pool.map(Model._run, twins, shares))
        return np.concatenate([done[i % threads][i // threads] for i in range(len(batches))])

    def attention(self, *inputs: ArrayLike, batch_size: int = 512) -> dict[str, Array]:
        """`weights` for any number of windows."""
        found = []
        with _BUFFERS_IN_USE:
            for batch in _batches(inputs, batch_size):
                self.forward(*batch, keep=False)
                found.append(self.weights())
        return {name: np.concatenate([batch[name] for batch in found]) for name in found[0]}

    def _run(self, batches: list[list[Array]]) -> list[Array]:
        return [self.forward(*batch, keep=False) for batch in batches]

    def send(self, y: Array, keep: bool) -> Array:
        """End a forward pass: y (outputs, B) as the caller's own (B,) or (B, outputs)."""
        y = (y[0] if self.outputs == 1 else y.T).copy()
        self._sent = [y.shape] if keep else None
        return y

    def receive_dy(self, dy: ArrayLike) -> Array:
        """Start the backward pass: dy as (outputs, B)."""
        return self.receive_gradients(dy)[0].reshape(-1, self.outputs).T


def _batches(inputs: tuple[ArrayLike, ...], size: int) -> list[list[Array]]:
    require_sizes(batch_size=size)
    arrays = [np.atleast_1d(a) for a in inputs]
    starts = range(0, max(1, *map(len, arrays)), size)
    return [[a[start : start + size] for a in arrays] for start in starts]


def _twins(model: Model, count: int) -> list[Model]:
    return [model.astype(model.dtype) for _ in range(count)]


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> int:
    """The threads that BLAS may use now: 1 under OPENBLAS_NUM_THREADS=1, or in a job of --jobs."""
    return min((library["num_threads"] for library in _blas().info()), default=1)
