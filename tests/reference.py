"""The equations in plain loops: one example, one step and one item at a time, in float64.

It imports nothing from the package and uses none of its regroupings. Each function takes a
dictionary of parameters, and the numbers in brackets are the DA-RNN paper's.
"""

import numpy as np


def part(params, prefix=""):
    """The parameters under a dotted prefix, in float64."""
    return {
        name.removeprefix(prefix): np.array(value, float)
        for name, value in params.items()
        if name.startswith(prefix)
    }


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def softmax(scores):
    e = np.exp(np.array(scores) - np.max(scores))
    return e / e.sum()


ACTIVATIONS = {
    "linear": lambda z: z,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}


def dense(p, x, activation):
    z = [sum(w * value for w, value in zip(row, x, strict=True)) for row in p["W"]]
    return ACTIVATIONS[activation](np.array(z) + p.get("b", 0))


def feedforward(p, x, activations):
    for i, activation in enumerate(activations):
        x = dense(part(p, f"layers.{i}."), x, activation)
    return x


def lstm_step(p, x, h, s):
    i, f, o, g = (p["W"] @ np.concatenate([x, h]) + p["b"]).reshape(4, -1)
    s = sigmoid(f) * s + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(s), s


def zero_state(p):
    return np.zeros((2, len(p["b"]) // 4))


def lstm(p, rows, *first):
    """rows (T, n) -> every h, the last h and the last s."""
    (h, s), H = first or zero_state(p), []
    for x in rows:
        h, s = lstm_step(p, x, h, s)
        H.append(h)
    return np.array(H), h, s


def additive(p, items, state):
    """(8, 9) and (12, 13): a weight for each item."""
    return softmax([p["v"] @ np.tanh(p["W"] @ state + p["U"] @ item + p["b"]) for item in items])


def dot_product(p, H, allowed=None, causal=False):
    """H (T, m) -> softmax(Q K' / sqrt(d)) V, and the weights."""
    Q, K, V = H @ p["Wq"], H @ p["Wk"], H @ p["Wv"]
    T, d = Q.shape
    weights = np.zeros((T, T))
    for i in range(T):
        seen = np.arange(i + 1 if causal else T)
        if allowed is not None:
            seen = seen[allowed[seen]]
        if len(seen):
            weights[i, seen] = softmax(K[seen] @ Q[i] / np.sqrt(d))
    return weights @ V, weights


def darnn(p, X, past, variant):
    """X (T, n) and past (T-1,) -> y (outputs,), and the weights of each attention in use."""
    has_input = variant in ("darnn", "darnn-two-pass", "darnn-input-only")
    has_temporal = variant in ("darnn", "darnn-two-pass", "darnn-temporal-only")
    T, n = X.shape
    encoder, decoder, alphas, betas = part(p, "encoder."), part(p, "decoder."), [], []

    H, state, steering = [], zero_state(encoder), zero_state(encoder)
    for t in range(T):
        alpha = np.ones(n)
        if has_input:
            guide = np.concatenate(steering if variant == "darnn-two-pass" else state)
            alpha = additive(part(p, "input_attention."), [X[:, k] for k in range(n)], guide)
            alphas.append(alpha)
        state = lstm_step(encoder, alpha * X[t], *state)  # (10), (11)
        H.append(state[0])
        if variant == "darnn-two-pass":
            steering = lstm_step(part(p, "steering."), X[t], *steering)

    def context(state):
        if not has_temporal:
            return H[-1]
        betas.append(additive(part(p, "temporal_attention."), H, np.concatenate(state)))
        return sum(betas[-1][i] * H[i] for i in range(T))  # (14)

    w, state = np.append(p["from_past.W"], p["from_context.W"]), zero_state(decoder)
    for t in range(T - 1):
        mixed = w @ np.append(past[t], context(state)) + p["from_past.b"]  # (15)
        state = lstm_step(decoder, mixed, *state)  # (16)
    top = np.concatenate([state[0], context(state)])
    y = feedforward(part(p, "output."), top, ["linear", "linear"])  # (22)
    return y, {name: w for name, w in (("input", alphas), ("temporal", betas)) if w}


def attention_lstm(p, X, classic):
    """X (T, n) -> y (outputs,), and the last row's weights."""
    H, _, _ = lstm(part(p, "lstm."), X)
    attended, weights = dot_product(part(p, "self_attention."), H)
    activations = ["sigmoid", "sigmoid"] if classic else ["tanh", "linear"]
    return feedforward(part(p, "net."), attended[-1], activations), {"temporal": weights[-1]}


def each(function, *batches):
    """`function` on one example at a time. Its results, or each of them, stacked batch first."""
    return _stack([function(*example) for example in zip(*batches, strict=True)])


def _stack(results):
    if isinstance(results[0], tuple):
        return tuple(_stack(column) for column in zip(*results, strict=True))
    if isinstance(results[0], dict):
        return {name: _stack([result[name] for result in results]) for name in results[0]}
    return np.array(results)
