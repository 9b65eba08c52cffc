"""Additive attention: DA-RNN's input attention (8, 9) and its temporal attention (12, 13).

    forward     k_i = U item_i + b              keys (K, N, B), the same at every step
                q = W state                     query (K, B), new at every step
                z_i = tanh(q + k_i)
                w = softmax over i of v . z_i   weights (N, B)

    backward    de = softmax_backward(w, dw)
                dv = sum_i de_i z_i
                dk_i = de_i v (1 - z_i^2)       summed over the steps
                dq = sum_i dk_i
                dW = dq state',   d_state = W' dq,   dU = dk item',   d_item = U' dk

z has K N B entries at each step, more than anything else in the model, and tanh is slow. But

    r = (z + 1) / 2 = exp(2k) / (exp(2k) + exp(-2q))

costs one sum and one quotient for each, since exp(2k) is known before the loop. The scores 2v . r
differ from v . z by a constant, which the softmax ignores. In terms of r, 1 - z^2 = 4 r (1 - r),
and dv = 2 sum_i de_i r_i, because the de_i sum to zero.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .activations import overflow_is_exact, sigmoid_of_minus
from .arrays import (
    ONE,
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
    items: Array
    minus_2W: Array
    two_v: Array
    four_vW: Array
    small: bool  # whether exp is safe on the keys and the scores

    def __init__(self, layer: "AdditiveAttention", steps: int, N: int, B: int, keep: bool) -> None:
        dtype, K = layer.dtype, len(layer.params["v"])
        blocks = buffer(dtype, steps if keep else 1, K, N, B)  # with nothing kept, steps share one
        self.r = [(r, columns(r)) for r in blocks] * (1 if keep else steps)
        self.weights = buffer(dtype, steps, N, B)
        self.scores = [(w, w.reshape(-1)) for w in self.weights]
        self.keys, self.dk = buffer(dtype, K, N, B), buffer(dtype, K, N, B)
        self.query = buffer(dtype, K, B)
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
        tape.items, tape.minus_2W, tape.two_v = items, -2 * W, 2 * v
        keys = (2 * U).dot(columns(items), out=columns(tape.keys))
        keys += 2 * b[:, None]
        tape.small = max(keys.real.max(), -keys.real.min(), abs(tape.two_v).sum()) < SAFE_EXPONENT
        if tape.small:
            np.exp(keys, out=keys)

    def step(self, t: int, state: Array) -> Array:
        """state (S, B) -> weights (N, B)."""
        tape = self._tape
        (r, r_matrix), (scores, scores_flat), tape.states[t] = tape.r[t], tape.scores[t], state
        query = tape.minus_2W.dot(state, out=tape.query)[:, None]
        if tape.small:  # r = exp(2k) / (exp(2k) + exp(-2q))
            r[...] = np.exp(query, out=query)  # a copy and a sum beat a broadcast sum
            r += tape.keys
            np.divide(tape.keys, r, out=r)
        else:  # exp(2k) could overflow, so r = sigmoid(2k + 2q)
            sigmoid_of_minus(np.subtract(query, tape.keys, out=r))
        tape.two_v.dot(r_matrix, out=scores_flat)
        return softmax(scores, tape.small)

    def weights(self) -> Array:
        """The latest pass's weights, (B, steps, N)."""
        return batch_first(self._tape.weights.copy())

    def begin_backward(self) -> None:
        """dk and dq leave out their factor 4v. It goes to the small side of each product."""
        self.flat_grads.fill(0)
        self._tape.dk.fill(0)
        self._tape.four_vW = 4 * self.params["v"][:, None] * self.params["W"]

    def step_backward(self, t: int, d_weights: Array) -> Array:
        """d_weights (N, B) -> d_state (S, B)."""
        tape, grads = self._tape, self.grads
        (r, r_matrix), (weights, _) = tape.r[t], tape.scores[t]
        de = softmax_backward(weights, d_weights)
        grads["v"] += r_matrix.dot(de.ravel())
        # dk_i = de_i r_i (1 - r_i), written over the keys, which are no longer needed
        dk = np.subtract(ONE, r, out=tape.keys)
        dk *= r
        dk *= de
        tape.dk += dk
        dq = np.matmul(ones(len(de), self.dtype), dk, out=tape.query)
        grads["W"] += dq.dot(tape.states[t].T)
        return tape.four_vW.T.dot(dq)

    def end_backward(self) -> Array:
        """Finish `grads`, and return d_items (F, N, B)."""
        (_, U, _, v), (dW, dU, db, dv) = self.params.values(), self.grads.values()
        dk, items, factor = columns(self._tape.dk), self._tape.items, 4 * v[:, None]
        dv *= 2
        dW *= factor
        dU[...] = factor * dk.dot(columns(items).T)
        db[...] = factor[:, 0] * dk.dot(ones(dk.shape[1], self.dtype))
        return (factor * U).T.dot(dk).reshape(items.shape)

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
