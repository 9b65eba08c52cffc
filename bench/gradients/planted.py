"""A small model in plain NumPy, into which one classic backprop bug can be planted.

Every forward pass is right. `Model(bug=NAME)` switches on one wrong line in one backward pass.
"""

import numpy as np

# name: (the part that holds the bug, or "" for the model's own wiring; what goes wrong)
BUGS = {
    "no-slope": ("embed", "tanh's slope left out"),
    "slope-of-input": ("embed", "1 - z² in place of 1 - tanh(z)²"),
    "mean-bias": ("embed", "bias gradient averaged, not summed"),
    "transposed": ("embed", "weight gradient transposed"),
    "no-transpose": ("embed", "W in place of Wᵀ on the way back"),
    "accumulate": ("embed", "gradients added to the last pass's"),
    "sign": ("head", "descent direction stored as the gradient"),
    "output-slope": ("head", "hidden layer misses the output sigmoid's slope"),
    "early-update": ("head", "hidden layer uses weights that are already updated"),
    "final-cell": ("lstm", "gradient of the final cell state ignored"),
    "no-forget": ("lstm", "cell gradient not multiplied by the forget gate"),
    "off-by-one": ("lstm", "forget gate uses s[t], not s[t-1]"),
    "gate-order": ("lstm", "input and forget gates swapped"),
    "candidate-slope": ("lstm", "sigmoid's slope on the tanh gate"),
    "one-step": ("lstm", "= in place of += across time steps"),
    "truncated": ("lstm", "no gradient through h[t-1]"),
    "diagonal": ("attention", "only the diagonal of the softmax Jacobian"),
    "no-scale": ("attention", "1/√d left out"),
    "key-transpose": ("attention", "scores not transposed for the keys"),
    "values-only": ("pool", "states get gradient as values, not as keys"),
    "score-slope": ("pool", "the scorer's tanh slope left out"),
    "residual": ("", "skip connection forgotten"),
}


def sigmoid(z):
    return 0.5 + 0.5 * np.tanh(z / 2)


def softmax(scores):
    e = np.exp(scores - scores.real.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def softmax_backward(weights, d_weights):
    return weights * (d_weights - (weights * d_weights).sum(-1, keepdims=True))


def outer(x, d):
    """The gradient of W in x @ W, summed over every leading axis."""
    return x.reshape(-1, x.shape[-1]).T @ d.reshape(-1, d.shape[-1])


class Part:
    def __init__(self, rng, bug, **shapes):
        self.bug = bug
        self.params = {name: rng.normal(0, s[0] ** -0.5, s) for name, s in shapes.items()}
        self.grads = {name: np.zeros(shape) for name, shape in shapes.items()}


class Dense(Part):
    def __init__(self, rng, inputs, units, bug=None):
        super().__init__(rng, bug, W=(inputs, units), b=(units,))

    def forward(self, x):
        self.x, self.z = x, x @ self.params["W"] + self.params["b"]
        return np.tanh(self.z)

    def backward(self, d_y):
        W, bug = self.params["W"], self.bug
        slope = 1 - (self.z if bug == "slope-of-input" else np.tanh(self.z)) ** 2
        d_z = d_y if bug == "no-slope" else d_y * slope
        rows = d_z.reshape(-1, d_z.shape[-1])
        d_W = outer(d_z, self.x) if bug == "transposed" else outer(self.x, d_z)
        self.grads["W"] = self.grads["W"] + d_W if bug == "accumulate" else d_W
        self.grads["b"] = rows.mean(0) if bug == "mean-bias" else rows.sum(0)
        return d_z @ (W if bug == "no-transpose" else W.T)


class SigmoidNet(Part):
    def __init__(self, rng, inputs, units, bug=None):
        super().__init__(rng, bug, W1=(inputs, units), W2=(units, 1))

    def forward(self, x):
        self.x, self.a = x, sigmoid(x @ self.params["W1"])
        self.y = sigmoid(self.a @ self.params["W2"])
        return self.y

    def backward(self, d_y):
        W1, W2, bug = self.params["W1"], self.params["W2"], self.bug
        d_z2 = d_y * self.y * (1 - self.y)
        d_W2 = outer(self.a, d_z2)
        if bug == "early-update":
            W2 = W2 - 0.001 * np.sign(d_W2)  # Adam's first step, which is the same at any scale
        d_z1 = (d_y if bug == "output-slope" else d_z2) @ W2.T * self.a * (1 - self.a)
        self.grads = {"W1": outer(self.x, d_z1), "W2": -d_W2 if bug == "sign" else d_W2}
        return d_z1 @ W1.T


class LSTM(Part):
    """X (B, T, n) -> every h (B, T, m), and the final cell state (B, m)."""

    def __init__(self, rng, inputs, units, bug=None):
        super().__init__(rng, bug, W=(inputs + units, 4 * units), b=(4 * units,))
        self.units = units

    def forward(self, X):
        m, self.tape, H = self.units, [], []
        h = s = np.zeros((len(X), m))
        for t in range(X.shape[1]):
            xh = np.concatenate([X[:, t], h], axis=1)
            z = xh @ self.params["W"] + self.params["b"]
            gates, g = sigmoid(z[:, : 3 * m]), np.tanh(z[:, 3 * m :])
            i, f, o = gates[:, :m], gates[:, m : 2 * m], gates[:, 2 * m :]
            before, s = s, f * s + i * g
            h = o * np.tanh(s)
            self.tape.append((xh, i, f, o, g, before, s))
            H.append(h)
        return np.stack(H, axis=1), s

    def backward(self, d_output):
        (d_H, d_s), bug, m = d_output, self.bug, self.units
        d_s = 0 if bug == "final-cell" else d_s
        d_h, d_W, d_b, d_X = 0, 0, 0, []
        for t, (xh, i, f, o, g, before, s) in reversed(list(enumerate(self.tape))):
            d_h = d_h + d_H[:, t]
            d_s = d_s + d_h * o * (1 - np.tanh(s) ** 2)
            d_i = d_s * g * i * (1 - i)
            d_f = d_s * (s if bug == "off-by-one" else before) * f * (1 - f)
            d_o = d_h * np.tanh(s) * o * (1 - o)
            d_g = d_s * i * (g * (1 - g) if bug == "candidate-slope" else 1 - g**2)
            d_z = np.hstack([d_f, d_i, d_o, d_g] if bug == "gate-order" else [d_i, d_f, d_o, d_g])
            d_W = xh.T @ d_z if bug == "one-step" else d_W + xh.T @ d_z
            d_b = d_b + d_z.sum(0)
            d_xh = d_z @ self.params["W"].T
            d_X.append(d_xh[:, :-m])
            d_h = 0 if bug == "truncated" else d_xh[:, -m:]
            d_s = d_s if bug == "no-forget" else d_s * f
        self.grads = {"W": d_W, "b": d_b}
        return np.stack(d_X[::-1], axis=1)


class SelfAttention(Part):
    def __init__(self, rng, units, bug=None):
        super().__init__(rng, bug, W_q=(units, units), W_k=(units, units), W_v=(units, units))

    def forward(self, H):
        self.H, self.QKV = H, [H @ W for W in self.params.values()]
        Q, K, V = self.QKV
        self.A = softmax(Q @ K.mT / H.shape[-1] ** 0.5)
        return self.A @ V

    def backward(self, d_y):
        (Q, K, V), A, bug = self.QKV, self.A, self.bug
        d_A = d_y @ V.mT
        d_S = d_A * A * (1 - A) if bug == "diagonal" else softmax_backward(A, d_A)
        d_S = d_S if bug == "no-scale" else d_S / Q.shape[-1] ** 0.5
        d_K = (d_S if bug == "key-transpose" else d_S.mT) @ Q
        d = {"W_q": d_S @ K, "W_k": d_K, "W_v": A.mT @ d_y}
        self.grads = {name: outer(self.H, d[name]) for name in d}
        return sum(d[name] @ self.params[name].T for name in d)


class AdditivePool(Part):
    """H (B, T, m) and a query (B, m) -> the weighted mean of H's rows (B, m)."""

    def __init__(self, rng, units, bug=None):
        super().__init__(rng, bug, W=(units, units), U=(units, units), v=(units,))

    def forward(self, H, query):
        self.H, self.query = H, query
        self.u = np.tanh((query @ self.params["W"])[:, None] + H @ self.params["U"])
        self.beta = softmax(self.u @ self.params["v"])
        return (self.beta[..., None] * H).sum(1)

    def backward(self, d_c):
        (W, U, v), bug = self.params.values(), self.bug
        d_scores = softmax_backward(self.beta, (self.H * d_c[:, None]).sum(-1))[..., None]
        d_z = d_scores * v * (1 if bug == "score-slope" else 1 - self.u**2)
        self.grads = {
            "W": self.query.T @ d_z.sum(1),
            "U": outer(self.H, d_z),
            "v": (d_scores * self.u).sum((0, 1)),
        }
        as_values = self.beta[..., None] * d_c[:, None]
        return as_values if bug == "values-only" else as_values + d_z @ U.T, d_z.sum(1) @ W.T


class Model:
    """embed -> LSTM -> self-attention with a skip connection -> additive pool -> sigmoid net.

    The output is multiplied by `scale`, as a change of units would do.
    """

    def __init__(self, rng, units=3, bug=None, scale=1.0):
        self.bug, self.scale = bug, scale
        self.embed = Dense(rng, units, units, bug)
        self.lstm = LSTM(rng, units, units, bug)
        self.attention = SelfAttention(rng, units, bug)
        self.pool = AdditivePool(rng, units, bug)
        self.head = SigmoidNet(rng, units, 2, bug)

    def gather(self, kind):
        parts = {name: part for name, part in vars(self).items() if isinstance(part, Part)}
        return {f"{n}.{key}": a for n in parts for key, a in getattr(parts[n], kind).items()}

    params = property(lambda self: self.gather("params"))
    grads = property(lambda self: self.gather("grads"))

    def forward(self, X):
        H, s = self.lstm.forward(self.embed.forward(X))
        return self.scale * self.head.forward(self.pool.forward(H + self.attention.forward(H), s))

    def backward(self, d_y):
        d_sum, d_s = self.pool.backward(self.head.backward(self.scale * d_y))
        d_H = self.attention.backward(d_sum) + (0 if self.bug == "residual" else d_sum)
        return self.embed.backward(self.lstm.backward((d_H, d_s)))


def example(bug=None, scale=1.0, seed=0):
    """The model and its input: 2 examples of 4 steps."""
    rng = np.random.default_rng(seed)
    return Model(rng, bug=bug, scale=scale), rng.normal(size=(2, 4, 3))
