"""What is timed. Each group yields (work, size, target, contenders), npattn first.

Sizes are T, n, m, B: window, inputs, hidden units and batch. Peers copy the weights when they are
made, before anything runs.
"""

from functools import partial

import numpy as np

from npattn import DARNN, AttentionLSTM
from npattn.layers import LSTM, DotProductAttention

from . import jax_peer, ours, torch_peer
from .startup import startup as startup  # a group, like the functions below

FIXED = [(10, 81, 64, 128), (10, 16, 64, 128), (10, 81, 128, 128), (10, 67, 20, 32)]
FIXED += [(48, 8, 32, 256)]
LONG = 30_025
# torch.compile is slow to compile, so it joins only each model's widest training step.
COMPILED = {"darnn": (10, 81, 128, 128), "attention_lstm": (10, 16, 64, 128)}


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def make(name, T, n, m, B, dtype=np.float32):
    if name == "darnn":
        inputs = normal(B, T, n, dtype=dtype), normal(B, T - 1, dtype=dtype)
        return DARNN(n, T, m, dtype=dtype), inputs
    return AttentionLSTM(n, m, 3 if m == 4 else m), (normal(B, T, n),)


def everyone(work, name, size, compiled=False):
    """The contenders for one kind of work on one model."""
    model, inputs = make(name, *size)
    data = (inputs,) if work == "prediction" else (inputs, normal(size[-1]))
    in_torch, function = getattr(torch_peer, work), getattr(torch_peer, name)
    contenders = {"npattn": getattr(ours, work)(model, *data)}
    contenders["PyTorch"] = in_torch(function, model.params, *data)
    if compiled:
        contenders["torch.compile"] = in_torch(torch_peer.compiled(function), model.params, *data)
    for label, style in jax_peer.STYLES.items():
        contenders[label] = getattr(jax_peer, work)(getattr(style, name), model.params, *data)
    return contenders


def fixed(args):
    return [(3, 3, 5, 2)] if args.quick else FIXED


def gradients(args):
    for size in fixed(args):
        yield "DA-RNN forward and backward", size, 2, everyone("gradients", "darnn", size)


def step(args):
    for size in fixed(args):
        compiled = args.compile and size == COMPILED["darnn"]
        yield "DA-RNN training step", size, 2, everyone("training", "darnn", size, compiled)


def fresh(args):
    """Sizes drawn evenly on a log scale, with one batch from each range, the first being 1."""
    rng = np.random.default_rng(args.seed)
    batches = [(1, 1), (2, 8), (8, 32), (32, 96), (96, 256), (256, 512)]
    for batch in batches[: 1 if args.quick else None]:
        low, high = np.log([(4, 32), (2, 128), (8, 160), batch]).T
        size = tuple(round(a) for a in np.exp(rng.uniform(low, high)))
        yield "DA-RNN step, fresh shapes", size, None, everyone("training", "darnn", size)


def attention_lstm(args):
    for size in [(3, 3, 4, 2)] if args.quick else [(10, 16, m, 128) for m in (4, 32, 64)]:
        compiled = args.compile and size == COMPILED["attention_lstm"]
        contenders = everyone("training", "attention_lstm", size, compiled)
        yield "Attention-LSTM training step", size, 2, contenders


def predict(args):
    models = ("DA-RNN", "darnn", (10, 81, 64)), ("Attention-LSTM", "attention_lstm", (10, 16, 32))
    for label, name, size in models:
        size = (3, 3, 5, 512) if args.quick else (*size, 4096)
        contenders = everyone("prediction", name, size)
        yield f"{label}, a whole table", size, 2, contenders
        size = (*size[:3], 1)
        contenders = everyone("prediction", name, size)
        yield f"{label}, one window", size, (2, "PyTorch"), contenders


def layer_beside_torch(layer, function, X, dy):
    return {
        "npattn": ours.gradients(layer, (X,), dy),
        "PyTorch": torch_peer.gradients(function, layer.params, (X,), dy),
    }


def lstm(args):
    sizes = [(10, 16, 4, 128), (10, 16, 64, 128), (48, 16, 32, 256), (LONG, 16, 4, 1)]
    for T, n, m, B in sizes[: 1 if args.quick else None]:
        X, dH = normal(B, T, n), normal(B, T, m)
        contenders = layer_beside_torch(LSTM(n, m), torch_peer.lstm, X, dH)
        yield "LSTM layer", (T, n, m, B), 2 if m == 4 and T < LONG else 1, contenders


def long_attention(args):
    T = 700 if args.quick else LONG
    H, dy = np.tanh(normal(1, T, 4)), normal(1, 4, T).mT.copy()  # H as an LSTM would give it
    for work, causal in ("Self-attention", False), ("Self-attention, causal", True):
        function = partial(torch_peer.self_attention, causal=causal)
        contenders = layer_beside_torch(DotProductAttention(4, causal=causal), function, H, dy)
        yield work, (T, 4, 4, 1), 2 if args.threads == 1 else 1, contenders


def gradient_check(args):
    sizes = [(4, 3, 3, 2), (5, 4, 6, 3), (10, 81, 64, 2)]
    for size in sizes[: 1 if args.quick else None]:
        (model, inputs), large = make("darnn", *size, dtype=float), size[2] > 6
        contenders = {
            "npattn": ours.gradient_check(model, inputs, directions=None if large else 0),
            "PyTorch": torch_peer.gradient_check(torch_peer.darnn, model.params, inputs, large),
        }
        work, target = ("by directions", None) if large else ("every entry", 5)
        yield f"Gradient check, {work}", size, target, contenders
