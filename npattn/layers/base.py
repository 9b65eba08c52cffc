"""What all built-in layers share: parameters in one flat vector, tapes, and checks.

The layer protocol itself needs no base class. It is `forward(*inputs)`, then one
`backward(d_output)` that overwrites `grads` and returns the inputs' gradients, and the
dictionaries `params` and `grads`.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array, buffer

Tape = TypeVar("Tape")


class Layer:
    """Set sub-layers as attributes, then call `super().__init__(dtype, W=..., b=...)`.

    `params` and `grads` then hold views of `flat` and `flat_grads`, a sub-layer's under dotted
    names, so an optimiser updates a whole model with a few vector operations. Write into them
    (`params["W"][...] = new`); do not replace them. A forward pass keeps what the backward
    pass needs in `_tape`, which is left out of copies and pickles.
    """

    _tape: Any
    _sent: list[tuple[int, ...]] | None = None  # output shapes, while a backward pass is due

    def __init__(self, dtype: DTypeLike = np.float32, **own: Array) -> None:
        self.dtype, self.own_names = np.dtype(dtype), list(own)
        if self.dtype not in (np.float32, np.float64, np.complex128):
            raise ValueError(f"dtype must be float32 or float64, not {self.dtype}")
        self.params = dict(own)
        for prefix, part in self.parts():
            self.params |= {f"{prefix}.{name}": value for name, value in part.params.items()}
        size = sum(value.size for value in self.params.values())
        self.bind(buffer(dtype, size), buffer(dtype, size))

    def parts(self) -> Iterator[tuple[str, "Layer"]]:
        """The sub-layers: attributes that are layers, or lists of layers."""
        for name, value in vars(self).items():
            if isinstance(value, Layer):
                yield name, value
            elif isinstance(value, list):
                yield from ((f"{name}.{i}", v) for i, v in enumerate(value) if isinstance(v, Layer))

    def bind(self, flat: Array, flat_grads: Array) -> None:
        """Move the parameters into `flat`: this layer's own first, then each sub-layer's."""
        self.flat, self.flat_grads, self.dtype = flat, flat_grads, flat.dtype
        self.grads: dict[str, Array] = {}
        self._tapes: dict[tuple, Any] = {}
        start = 0
        for name, value in self.params.items():
            span = slice(start, start := start + value.size)
            flat[span] = value.ravel() if flat.dtype.kind == "c" else value.real.ravel()
            self.params[name] = flat[span].reshape(value.shape)
            self.grads[name] = flat_grads[span].reshape(value.shape)
        start = sum(self.params[name].size for name in self.own_names)
        for _, part in self.parts():
            span = slice(start, start := start + part.flat.size)
            part.bind(flat[span], flat_grads[span])

    def astype(self, dtype: DTypeLike) -> Self:
        """An independent copy that computes in another type (complex, for the checker)."""
        copy = deepcopy(self)
        copy.bind(buffer(dtype, self.flat.size), buffer(dtype, self.flat.size))
        return copy

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("grads", "_tape", "_tapes", "_sent")
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, params=dict(state["params"]))
        self.bind(self.flat.copy(), self.flat_grads.copy())  # copying cut the views loose

    def reuse(self, make: Callable[..., Tape], *sizes: int) -> Tape:
        """`make(self, *sizes)`, allocated once for each of the last few sizes."""
        tape = self._tapes.pop(sizes, None) or make(self, *sizes)
        self._tapes[sizes] = tape
        if len(self._tapes) > 4:  # training and validation, each with a short last batch
            del self._tapes[next(iter(self._tapes))]
        return tape

    def receive(self, name: str, value: ArrayLike, *shape: int | str) -> Array:
        """An input in this layer's type, its shape checked. A letter stands for any size but 0."""
        try:
            array = np.asarray(value, self.dtype)
        except (TypeError, ValueError) as error:
            problem = f"{name} must be an array of numbers, with rows of one length ({error})"
            raise ValueError(f"{type(self).__name__}: {problem}") from None
        fits = array.ndim == len(shape)
        for got, want in zip(array.shape, shape, strict=False):
            fits = fits and (got == want or (got > 0 and isinstance(want, str)))
        if not fits:
            wanted = str(shape).replace("'", "")
            raise ValueError(f"{type(self).__name__}: {name} must be {wanted}, not {array.shape}")
        return array

    def expect(self, *outputs: Array) -> None:
        """End a forward pass: one backward pass may now follow, with gradients shaped as these."""
        self._sent = [output.shape for output in outputs]

    def receive_gradients(self, *gradients: ArrayLike | None) -> list[Array]:
        """Start the backward pass. None stands for an output that the loss does not use."""
        if self._sent is None:
            raise RuntimeError(f"{type(self).__name__}: call forward before each backward")
        if len(gradients) != len(self._sent):
            raise ValueError(f"{type(self).__name__}: give a tuple with a gradient per output")
        checked = [
            np.zeros(shape, self.dtype) if d is None else self.receive("the gradient", d, *shape)
            for d, shape in zip(gradients, self._sent, strict=True)
        ]
        self._sent = None
        return checked
