"""Attention of every row to every row, exactly, without ever holding the T x T scores.

    forward     p_ij = exp(u_i . h_j)                   one tile of i and j at a time
                [total_i c_i; total_i] = sum_j p_ij [h_j; 1]

    backward    g_i = dc_i / total_i
                de_ij = p_ij (g_i . h_j - g_i . c_i)    the softmax's rule; p is made again
                du_i = sum_j de_ij h_j
                dh_j = sum_i p_ij g_i + de_ij u_i

The 1 under each h_j folds the softmax's denominator, and its term in the backward pass, into
products that are needed anyway.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .arrays import SAFE_EXPONENT, Array, buffer
from .softmax import largest

ASKING, ASKED = 128, 384  # rows in a tile: it and its gradient stay in the processor's cache
BAND = 2048  # fewer rows than this are not worth a thread


class Tiled:
    """c (m, rows, B) for u (m, rows, B), over the rows of H (m, T, B) that `mask` (T, B) allows.

    The rows that ask start at row `first` of H.
    """

    def __init__(
        self, u: Array, H: Array, mask: Array | None, causal: bool, first: int = 0
    ) -> None:
        self.u, self.causal, self.first = u.T.copy(), causal, first  # batch first from here on
        self.h1 = np.concatenate([H, np.ones_like(H[:1])]).T.copy()
        self.hidden = None if mask is None else ~mask.T[:, None]
        self.shift = self._shift()
        sums = np.zeros_like(self.h1[:, : u.shape[1]])
        for i, j, p in self._exponentials():
            sums[:, i] += p @ self.h1[:, j]
        self.total = sums[..., -1:] + (sums[..., -1:] == 0)  # a row may see nothing
        self.c = sums[..., :-1] / self.total
        self.context = self.c.T

    def backward(self, dc: Array) -> tuple[Array, Array]:
        g, h = dc.T / self.total, self.h1[..., :-1]
        g1 = np.concatenate([g, -(g * self.c).sum(-1, keepdims=True)], -1)
        du, dH, h1_T = np.zeros_like(self.u), np.zeros_like(h), self.h1.mT.copy()
        spare = self._room()
        for i, j, p in self._exponentials():
            de = np.matmul(g1[:, i], h1_T[..., j], out=spare[: p.size].reshape(p.shape))
            de *= p
            du[:, i] += de @ h[:, j]
            dH[:, j] += p.mT @ g1[:, i, :-1] + de.mT @ self.u[:, i]
        return du.T, dH.T

    def weights(self) -> Array:
        weights = np.zeros((*self.u.shape[:2], self.h1.shape[1]), self.u.dtype)
        for i, j, p in self._exponentials():
            weights[:, i, j] = p / self.total[:, i]
        return weights

    def _shift(self) -> Array | None:
        """Each row's largest score, or None if |u| |h| shows that exp is safe without it."""
        lengths = [np.linalg.norm(a, axis=-1).max() for a in (self.u, self.h1)]
        if float(lengths[0]) * float(lengths[1]) < SAFE_EXPONENT / 2:
            return None
        shift = np.full((*self.u.shape[:2], 1), -np.inf, self.u.real.dtype)
        for i, _, scores in self._scores():
            np.maximum(shift[:, i], largest(scores, -1), out=shift[:, i])
        return shift

    def _exponentials(self) -> Iterator[tuple[slice, slice, Array]]:
        for i, j, scores in self._scores():
            if self.shift is not None:
                scores -= self.shift[:, i]
            yield i, j, np.exp(scores, out=scores)

    def _scores(self) -> Iterator[tuple[slice, slice, Array]]:
        """Each tile that is not wholly in the future: who asks, who is asked, and u_i . h_j."""
        (B, rows, _), h_T, room = self.u.shape, self.h1[..., :-1].mT.copy(), self._room()
        for top in range(0, rows, ASKING):
            i, now = slice(top, min(top + ASKING, rows)), self.first + top
            end = self.first + i.stop if self.causal else h_T.shape[-1]
            for left in range(0, end, ASKED):
                j = slice(left, min(left + ASKED, end))
                shape = B, i.stop - top, j.stop - left
                scores = room[: B * shape[1] * shape[2]].reshape(shape)
                np.matmul(self.u[:, i], h_T[..., j], out=scores)
                if self.causal and j.stop > now:
                    np.copyto(scores, -np.inf, where=~np.tri(*shape[1:], now - left, dtype=bool))
                if self.hidden is not None:
                    np.copyto(scores, -np.inf, where=self.hidden[..., j])
                yield i, j, scores

    def _room(self) -> Array:
        B, T, _ = self.h1.shape
        return buffer(self.u.dtype, B * min(T, ASKING) * min(T, ASKED))


class Banded:
    """`Tiled` on every core: rows ask independently, so each band of them is a thread's task."""

    def __init__(self, u: Array, H: Array, mask: Array | None, causal: bool) -> None:
        rows = max(BAND, u.shape[1] // 16 + 1)  # each band has a copy of H, so 16 at most
        self.bands = [slice(top, top + rows) for top in range(0, u.shape[1], rows)]
        self.parts = _on_cores(lambda i: Tiled(u[:, i], H, mask, causal, i.start), self.bands)
        self.context = np.concatenate([part.context for part in self.parts], 1)

    def backward(self, dc: Array) -> tuple[Array, Array]:
        shares = _on_cores(Tiled.backward, self.parts, [dc[:, i] for i in self.bands])
        du, dH = zip(*shares, strict=True)
        return np.concatenate(du, 1), sum(dH[1:], dH[0])

    def weights(self) -> Array:
        return np.concatenate([part.weights() for part in self.parts], 1)


def _on_cores(function: Callable[..., Any], *arguments: list) -> list:
    """`map`, with a thread for each core that this process may use, if more than one would work."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, len(arguments[0]))
    if threads == 1:
        return list(map(function, *arguments))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, *arguments))
