"""The machine's limit: DA-RNN's matrix products, exp and tanh alone, on arrays already in cache."""

import numpy as np

from npattn.layers.arrays import buffer


def darnn_floor(T, n, m, B):
    """A function that makes the calls of one forward and backward pass, and no others."""
    calls = []

    def product(count, rows, inner, columns):
        """W x, and its two gradients."""
        shapes = (rows, inner), (inner, columns), (rows, columns)
        (W, x, z), (dW, dx, _) = ([buffer("f4", *shape) for shape in shapes] for _ in range(2))
        W += 1
        x += 1
        for arguments in (W, x, z), (z, x.T, dW), (W.T, z, dx):
            calls.extend([(np.dot, arguments)] * count)

    def elementwise(count, function, size):
        calls.extend([(function, (buffer("f4", size) + 0.5, buffer("f4", size)))] * count)

    for steps, inputs in (T, n), (T - 1, 1):  # the encoder and the decoder
        product(steps, 4 * m, 1 + inputs + m, B)
        elementwise(steps, np.exp, 4 * m * B)
        elementwise(steps, np.tanh, m * B)
    for K, N in (T, n), (m, T):  # the two attentions
        product(1, K, K, N * B)  # keys
        product(T, K, 2 * m, B)  # queries
        r, v, de = buffer("f4", K, N * B) + 1, np.ones(K, "f4"), np.ones(N * B, "f4")
        calls += [(np.dot, (v, r)), (np.dot, (r, de))] * T  # scores, and dv
        elementwise(1, np.exp, K * N * B)
        elementwise(T, np.exp, K * B)
        elementwise(T, np.exp, N * B)
    product(1, m, 2 * m, B)  # the output

    def run():
        for function, arguments in calls:
            function(*arguments)

    return run
