"""Scaled dot-product self-attention: softmax(Q K' / sqrt(d)) V, for Q, K, V = H Wq, H Wk, H Wv.

Products can be regrouped, so the keys and the values are never formed. For the row h that asks:

    forward     q = Wq' h                               Wq, Wk, Wv (m, d)
                u = Wk q / sqrt(d)                      u . h_i = q . k_i / sqrt(d)
                c = sum_i softmax(u . h_i) h_i
                y = Wv' c

    backward    dWv = c dy',              dc = Wv dy
                du and dh_i from dc, through the softmax
                dWk = du q' / sqrt(d),    dq = Wk' du / sqrt(d)
                dWq = h dq',              dh += Wq dq

`OneQuery` finds c when only the last row asks, and `Tiled` when every row does (`Banded`, if they
are many).
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array, Seed, columns, glorot, require_sizes
from .base import Layer
from .softmax import dot_each, softmax, softmax_backward, weighted_sum, weighted_sum_backward
from .tiled import BAND, Banded, Tiled


class OneQuery:
    """c (m, B) for u (m, B), over the rows of H (m, T, B) that `mask` (T, B) allows."""

    def __init__(self, u: Array, H: Array, mask: Array | None) -> None:
        scores = dot_each(u, H)
        if mask is not None:
            scores[~mask] = -np.inf
        self.u, self.H, self.w = u, H, softmax(scores)
        self.context = weighted_sum(self.w, H)

    def backward(self, dc: Array) -> tuple[Array, Array]:
        dw, dH = weighted_sum_backward(self.w, self.H, dc)
        d_scores = softmax_backward(self.w, dw)
        dH += self.u[:, None] * d_scores
        return weighted_sum(d_scores, self.H), dH

    def weights(self) -> Array:
        return self.w.T.copy()


class DotProductAttention(Layer):
    """`causal` hides later rows from each row. With `last`, only the last row asks."""

    def __init__(
        self,
        width: int,
        size: int | None = None,
        causal: bool = False,
        last: bool = False,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        size = width if size is None else size
        require_sizes(width=width, size=size)
        self.width, self.scale, self.causal, self.last = width, size**-0.5, causal, last
        rng = np.random.default_rng(seed)
        super().__init__(dtype, **{name: glorot(rng, width, size) for name in ("Wq", "Wk", "Wv")})

    def apply(self, H: Array, mask: Array | None = None) -> Array:
        """H (m, T, B) -> y (d, T, B), or (d, B) with `last`."""
        Wq, Wk, Wv = self.params.values()
        h = H[:, -1] if self.last else H
        self._q = Wq.T.dot(columns(h))
        u = Wk.dot(self._q * self.scale).reshape(h.shape)
        every_row = Banded if H.shape[1] > BAND else Tiled
        rows = OneQuery(u, H, mask) if self.last else every_row(u, H, mask, self.causal)
        self._tape = h, rows
        return Wv.T.dot(columns(rows.context)).reshape(-1, *h.shape[1:])

    def apply_backward(self, dy: Array) -> Array:
        (Wq, Wk, Wv), (dWq, dWk, dWv) = self.params.values(), self.grads.values()
        (h, rows), dy = self._tape, columns(dy)
        columns(rows.context).dot(dy.T, out=dWv)
        du, dH = rows.backward(Wv.dot(dy).reshape(h.shape))
        du = columns(du)
        du.dot((self._q * self.scale).T, out=dWk)
        dq = Wk.T.dot(du) * self.scale
        columns(h).dot(dq.T, out=dWq)
        dh = dH[:, -1] if self.last else dH
        dh += Wq.dot(dq).reshape(h.shape)
        return dH

    def weights(self) -> Array:
        """The latest pass's weights: (B, T, T), each row's in a row, or (B, T) with `last`."""
        return self._tape[-1].weights()

    def forward(self, H: ArrayLike, mask: ArrayLike | None = None) -> Array:
        """H (B, T, m) -> y (B, T, d), or (B, d) with `last`.

        `mask` (B, T) is false at padding. A row that may see nothing gives zeros.
        """
        H = self.receive("H", H, "B", "T", self.width)
        allowed = None if mask is None else self.receive("mask", mask, *H.shape[:2]).T != 0
        self.expect(y := self.apply(H.T.copy(), allowed).T)
        return y

    def backward(self, dy: ArrayLike) -> Array:
        return self.apply_backward(self.receive_gradients(dy)[0].T).T

    def example_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return (rng.normal(size=(2, 3, self.width)),)

    @classmethod
    def example(cls) -> tuple[Self, tuple[Array, ...]]:
        layer = cls(width=3, size=2, causal=True)
        return layer, layer.example_inputs(np.random.default_rng(0))
