"""The time of a gradient check of DA-RNN, beside `torch.autograd.gradcheck` on the same model."""

import time
from functools import partial

import numpy as np

from bench.gradients.common import figure, options, print_table, save
from npattn import DARNN, assert_gradients

CHECKERS = ("npattn, central", "npattn, complex", "PyTorch")
# drivers, window, hidden, batch
SMALL = ((3, 4, 3, 2), (4, 5, 6, 3))
LARGE = ((81, 10, 64, 2), (81, 10, 64, 32))


def torch_check(model, X, past, fast):
    """The same equations and weights in eager PyTorch, with its fused LSTM cell."""
    import torch
    from torch.nn.functional import linear

    torch.set_num_threads(1)
    (B, _, n), m = X.shape, model.encoder.hidden
    arrays = {name: array.astype(float) for name, array in model.params.items()}
    for cell, width in (("encoder", n), ("decoder", 1)):  # gates i f o g become i f g o
        order = np.arange(4 * m).reshape(4, m)[[0, 1, 3, 2]].ravel()
        W, arrays[f"{cell}.b"] = arrays.pop(f"{cell}.W")[order], arrays[f"{cell}.b"][order]
        arrays[f"{cell}.x"], arrays[f"{cell}.h"] = W[:, :width], W[:, width:]
    zero = torch.zeros(B, m, dtype=torch.float64)

    def forward(X, past, *tensors):
        p = dict(zip(arrays, tensors, strict=True))

        def attend(name, keys, state):
            query = linear(torch.cat(state, 1), p[f"{name}.W"])
            return torch.softmax(torch.tanh(keys + query[:, None]) @ p[f"{name}.v"], 1)

        def step(name, x, state):
            return torch.lstm_cell(x, state, p[f"{name}.x"], p[f"{name}.h"], p[f"{name}.b"])

        keys, state, H = (
            linear(X.mT, p["input_attention.U"], p["input_attention.b"]),
            (zero,) * 2,
            [],
        )
        for x in X.unbind(1):
            state = step("encoder", attend("input_attention", keys, state) * x, state)
            H.append(state[0])
        H, state = torch.stack(H, 1), (zero,) * 2
        keys = linear(H, p["temporal_attention.U"], p["temporal_attention.b"])
        w_h = linear(H, p["from_context.W"])[..., 0]
        for w_y in linear(past[..., None], p["from_past.W"], p["from_past.b"]).unbind(1):
            beta = attend("temporal_attention", keys, state)
            state = step("decoder", w_y + (beta * w_h).sum(1, keepdim=True), state)
        y = torch.cat([state[0], (attend("temporal_attention", keys, state)[:, None] @ H)[:, 0]], 1)
        for layer in ("output.layers.0", "output.layers.1"):
            y = linear(y, p[f"{layer}.W"], p[f"{layer}.b"])
        return y[:, 0]

    tensors = [torch.tensor(a, requires_grad=True) for a in (X, past, *arrays.values())]
    ours, y = model.astype(float), forward(*tensors)
    np.testing.assert_allclose(y.detach(), ours.forward(X, past), atol=1e-12)
    (dX,) = torch.autograd.grad(y.sum(), tensors[0])
    np.testing.assert_allclose(dX, ours.backward(np.ones(B))[0], atol=1e-12)
    return lambda: torch.autograd.gradcheck(forward, tensors, fast_mode=fast)


def main(argv=None):
    parser = options(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shapes", type=int, default=4, help="time only the first few shapes")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args(argv)
    rng, rows, medians = np.random.default_rng(0), [], []
    for shape in (SMALL + LARGE)[: args.shapes]:
        (n, T, m, B), large = shape, shape in LARGE
        model, X, past = DARNN(n, T, m), rng.normal(size=(B, T, n)), rng.normal(size=(B, T - 1))
        ours = partial(assert_gradients, model, X, past, directions=None if large else 0)
        checks = [ours, partial(ours, method="complex")]
        checks += [] if args.no_peers else [torch_check(model, X, past, fast=large)]
        times = np.empty((args.repeats, len(checks)))
        for repeat, k in np.ndindex(times.shape):  # interleaved
            start = time.perf_counter()
            checks[k]()
            times[repeat, k] = time.perf_counter() - start
        medians.append(median := np.median(times, axis=0))
        cells = [f"{np.median(t):.2f} ({t.min():.2f} to {t.max():.2f})" for t in times.T]
        cells += (
            ["-", "-"] if args.no_peers else [", ".join(f"{median[2] / t:.1f}" for t in median[:2])]
        )
        rows.append([", ".join(map(str, shape)), "directions" if large else "every entry", *cells])

    headings = ["Drivers, window, hidden, batch", "Check", *CHECKERS, "Ratios"]
    print_table("Seconds: median and range", headings, rows)
    fig, ax = figure()
    for k, seconds in enumerate(np.transpose(medians)):
        bars = ax.barh(np.arange(len(rows)) + 0.28 * k, seconds, 0.26, label=CHECKERS[k])
        ax.bar_label(bars, fmt=" %.2f")
    ax.set_yticks(np.arange(len(rows)) + 0.28, [f"{row[1]}\n{row[0]}" for row in rows])
    ax.set(xlabel="seconds", ylabel=headings[0].lower())
    ax.invert_yaxis()
    ax.grid(False)
    ax.legend(frameon=False, loc="best")
    save(fig, args.out, "speed")
    return rows


if __name__ == "__main__":
    main()
