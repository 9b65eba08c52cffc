"""Additive attention: DA-RNN's input attention (8, 9) and its temporal attention (12, 13).

    forward     k_i = U item_i + b              keys (K, N, B), the same at every step
                q = W state                     query (K, B), new at every step
                z_i = tanh(q + k_i)
                w = softmax over i of v . z_i   weights (N, B)

    backward    de = softmax_backward(w, dw)
                dv = sum_i de_i z_i
                dk_i = de_i v (1 - z_i^2)       summed over the steps
                dq = sum_i dk_i = -v sum_i de_i z_i^2,   because the de_i sum to zero
                dW = dq state',   d_state = W' dq,   dU = dk item',   d_item = U' dk

z has K N B entries at each step, more than anything else in the model, and tanh is slow. But

    r = (z + 1) / 2 = exp(2k) / (exp(2k) + exp(-2q))

costs one sum and one quotient for each, since exp(2k) is known before the loop. The scores 2v . r
differ from v . z by a constant, which the softmax ignores.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .activations import overflow_is_exact, sigmoid_of_minus
from .arrays import (
    HALF,
    SAFE_EXPONENT,
    Array,
    Seed,
    batch_first,
    batch_last,
    buffer,
    columns,
    glorot,
    ones,
    require_sizes,
)
from .base import Layer
from .softmax import softmax, softmax_backward


class AttentionTape:
    def __init__(self, layer: "AdditiveAttention", steps: int, N: int, B: int, keep: bool) -> None:
        dtype, K = layer.dtype, len(layer.params["v"])
        blocks = buffer(dtype, steps if keep else 1, K, N, B)  # with nothing kept, steps share one
        self.r = [(r, columns(r)) for r in blocks] * (1 if keep else steps)
        self.weights = buffer(dtype, steps, N, B)
        self.scores = [(w, w.reshape(-1)) for w in self.weights]
        self.keys, self.de_z2 = buffer(dtype, K, N, B), buffer(dtype, K, N, B)
        self.de, self.query = buffer(dtype, N, B), buffer(dtype, K, B)
        self.states: dict[int, Array] = {}


class AdditiveAttention(Layer):
    """Weights over N items of `features` numbers each, steered by a state of `state` numbers."""

    def __init__(
        self, features: int, state: int, size: int, seed: Seed = 0, dtype: DTypeLike = np.float32
    ) -> None:
        require_sizes(features=features, state=state, size=size)
        self.features, self.state_size, rng = features, state, np.random.default_rng(seed)
        W, U, v = glorot(rng, size, state), glorot(rng, size, features), glorot(rng, 1, size)[0]
        super().__init__(dtype, W=W, U=U, b=np.zeros(size), v=v)

    def begin(self, items: Array, steps: int, keep: bool = True) -> None:
        """Make the keys of items (F, N, B), for `steps` queries."""
        W, U, b, v = self.params.values()
        self._tape = tape = self.reuse(AttentionTape, steps, *items.shape[1:], keep)
        self._items, self._minus_2W, self._2v = items, -2 * W, 2 * v
        keys = (2 * U).dot(columns(items), out=columns(tape.keys))
        keys += 2 * b[:, None]
        extremes = keys.real.max(), -keys.real.min(), np.abs(self._2v).sum()
        self._small = max(extremes) < SAFE_EXPONENT
        if self._small:
            np.exp(keys, out=keys)

    def step(self, t: int, state: Array) -> Array:
        """state (S, B) -> weights (N, B)."""
        tape = self._tape
        (r, r_matrix), (scores, scores_flat), tape.states[t] = tape.r[t], tape.scores[t], state
        query = self._minus_2W.dot(state, out=tape.query)[:, None]
        if self._small:  # r = exp(2k) / (exp(2k) + exp(-2q))
            np.add(tape.keys, np.exp(query, out=query), out=r)
            np.divide(tape.keys, r, out=r)
        else:  # exp(2k) could overflow, so r = sigmoid(2k + 2q)
            sigmoid_of_minus(np.subtract(query, tape.keys, out=r))
        self._2v.dot(r_matrix, out=scores_flat)
        return softmax(scores, self._small)

    def weights(self) -> Array:
        """The latest pass's weights, (B, steps, N)."""
        return batch_first(self._tape.weights.copy())

    def begin_backward(self) -> None:
        for total in (self.flat_grads, self._tape.de, self._tape.de_z2):
            total.fill(0)
        self._minus_4v = -4 * self.params["v"][:, None]

    def step_backward(self, t: int, d_weights: Array) -> Array:
        """d_weights (N, B) -> d_state (S, B). It uses up the step's r."""
        tape, grads = self._tape, self.grads
        (half_z, half_z_matrix), (weights, _) = tape.r[t], tape.scores[t]
        de = softmax_backward(weights, d_weights)
        half_z -= HALF
        grads["v"] += half_z_matrix.dot(de.reshape(-1))  # doubled in end_backward
        # de z^2 / 4: summed over the steps for dk, and over the items for dq
        de_z2 = np.square(half_z, out=half_z)
        de_z2 *= de
        tape.de += de
        tape.de_z2 += de_z2
        dq = np.matmul(ones(len(de), self.dtype), de_z2, out=tape.query)
        dq *= self._minus_4v
        grads["W"] += dq.dot(tape.states[t].T)
        return self.params["W"].T.dot(dq)

    def end_backward(self) -> Array:
        """Finish `grads`, and return d_items (F, N, B)."""
        tape, grads = self._tape, self.grads
        grads["v"] *= 2
        # dk = v (sum of de - sum of de z^2); the factor -4v goes to the small side of each product
        tape.de_z2 -= tape.de / 4
        dk = columns(tape.de_z2)
        np.multiply(self._minus_4v, dk.dot(columns(self._items).T), out=grads["U"])
        np.multiply(self._minus_4v[:, 0], dk.dot(ones(dk.shape[1], self.dtype)), out=grads["b"])
        return (self._minus_4v * self.params["U"]).T.dot(dk).reshape(self._items.shape)

    @overflow_is_exact
    def forward(self, items: ArrayLike, states: ArrayLike) -> Array:
        """items (B, N, F) and states (B, steps, S) -> weights (B, steps, N)."""
        items = self.receive("items", items, "B", "N", self.features)
        states = self.receive("states", states, len(items), "steps", self.state_size)
        self.begin(items.T.copy(), states.shape[1])
        for t, state in enumerate(batch_last(states).copy()):
            self.step(t, state)
        self.expect(weights := self.weights())
        return weights

    def backward(self, d_weights: ArrayLike) -> tuple[Array, Array]:
        steps = batch_last(self.receive_gradients(d_weights)[0]).copy()
        self.begin_backward()
        d_states = np.stack([self.step_backward(t, d) for t, d in enumerate(steps)])
        return self.end_backward().T, batch_first(d_states)

    def example_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return rng.normal(size=(2, 3, self.features)), rng.normal(size=(2, 2, self.state_size))

    @classmethod
    def example(cls) -> tuple[Self, tuple[Array, ...]]:
        layer = cls(features=4, state=3, size=2)
        return layer, layer.example_inputs(np.random.default_rng(0))
