"""The two steps that every attention shares: scores to weights, and weights to a context.

forward     w_i = exp(e_i) / sum_j exp(e_j)         e, w (N, B)
            c = sum_i w_i h_i                       h (F, N, B), c (F, B)

backward    dw_i = dc . h_i,   dh_i = w_i dc
            de_i = w_i (dw_i - sum_j w_j dw_j)      these sum to zero over i
"""

import numpy as np

from .arrays import Array, ones


def largest(scores: Array, axis: int) -> Array:
    """The shift that keeps exp from overflowing. It is finite even if every score is masked."""
    return scores.real.max(axis, keepdims=True, initial=np.finfo(scores.dtype).min)


def softmax(scores: Array, small: bool = False) -> Array:
    """Weights from scores, in place. A score of -inf gets 0, even if all of its column's do.

    Adding one number to all scores changes no weight, so the largest is moved to 0 first, unless
    the caller knows that they are `small`: within SAFE_EXPONENT of 0.
    """
    if not small:
        scores -= largest(scores, 0)
    np.exp(scores, out=scores)
    total = ones(len(scores), scores.dtype).dot(scores)
    scores /= total if small else total + (total == 0)
    return scores


def softmax_backward(weights: Array, d_weights: Array) -> Array:
    d_scores = weights * d_weights
    d_scores -= weights * ones(len(weights), weights.dtype).dot(d_scores)
    return d_scores


def weighted_sum(weights: Array, items: Array) -> Array:
    return np.einsum("nb,fnb->fb", weights, items)


def dot_each(vector: Array, items: Array) -> Array:
    """vector . h_i for each item, (N, B). It and `weighted_sum` are each other's derivative."""
    return np.einsum("fb,fnb->nb", vector, items)


def weighted_sum_backward(weights: Array, items: Array, d_sum: Array) -> tuple[Array, Array]:
    """The gradients of the weights and of the items."""
    return dot_each(d_sum, items), d_sum[:, None] * weights
