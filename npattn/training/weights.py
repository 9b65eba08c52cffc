"""A model's parameters as one vector, whether or not the model keeps them so."""

from typing import Any

import numpy as np


class Weights:
    """Built-in layers share their own `flat`. Any other layer's `params` are copied in and out."""

    def __init__(self, model: Any) -> None:
        self.model, self.shared = model, hasattr(model, "flat_grads")
        self.flat: np.ndarray = model.flat if self.shared else self._gather(model.params)

    def gradient(self) -> np.ndarray:
        return self.model.flat_grads if self.shared else self._gather(self.model.grads)

    def publish(self) -> None:
        """Let the model see changes to `flat`."""
        if not self.shared:
            start = 0
            for value in self.model.params.values():
                value[...] = self.flat[start : (start := start + value.size)].reshape(value.shape)

    def set(self, values: np.ndarray) -> None:
        self.flat[:] = values
        self.publish()

    def _gather(self, arrays: dict[str, np.ndarray]) -> np.ndarray:
        return np.concatenate([np.ravel(arrays[name]) for name in self.model.params])
