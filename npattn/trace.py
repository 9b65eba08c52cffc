"""Every value and gradient of one example, read from the real layers as they run.

Python's profiling hook sees each call and return, so the layers need no code for this, and a
normal run pays nothing. `WATCHED` says what to call each value and where to read it. Nothing here
computes one.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from types import FrameType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .layers import LSTM, AdditiveAttention, Dense, DotProductAttention, Layer, MeanSquaredError
from .layers.arrays import Array
from .layers.dot_product import OneQuery
from .layers.softmax import softmax, softmax_backward
from .layers.tiled import Tiled
from .models import DARNN
from .models.ablation import NoAttention

# Equations, each with how to read its value (batch last) from the variables v of a function.
# v.layer is the layer at work, and v.result what the function returns.
Readers = dict[str, Callable[[Any], Any]]
_ASKS: Readers = {"q = Wq^T h": lambda v: v.layer._q, "u = Wk q / sqrt(d)": lambda v: v.u}
_ANSWERS: Readers = {
    "w = softmax(e)": lambda v: v.self.weights().T,
    "c = sum_j w_j h_j": lambda v: v.self.context,
}
_E, _DC, _DE = "e_j = u . h_j", "dc = Wv dy", "de = w * (dw - w . dw), where dw_j = dc . h_j"
WATCHED: dict[tuple[type, Callable, str], Readers] = {
    (Dense, Dense.apply, "return"): {
        "z = W x{bias}": lambda v: v.z,
        "y = {activation}(z)": lambda v: None if v.self.activation == "linear" else v.result,
    },
    (Dense, Dense.apply_backward, "return"): {
        "dz = {dy}{slope}": lambda v: v.dz,
        "dx = W^T dz": lambda v: v.result,
    },
    (LSTM, LSTM.step, "return"): {
        "{x} = {input}": lambda v: v.x,
        "i = sigmoid(zi), where [zi; zf; zo; zg] = W [{x}; {h}_old] + b": lambda v: v.i,
        "f = sigmoid(zf)": lambda v: v.f,
        "o = sigmoid(zo)": lambda v: v.o,
        "g = tanh(zg)": lambda v: v.g,
        "{s} = f * {s}_old + i * g": lambda v: v.self.state(v.t + 1)[v.self.hidden :],
        "{h} = o * tanh({s}){h_number}": lambda v: v.self.state(v.t + 1)[: v.self.hidden],
    },
    (LSTM, LSTM.step_backward, "return"): {
        "d{h} = the sum of what its readers send back": lambda v: v.dh,
        "d{s} = d{h} * o * (1 - tanh({s})^2) + what its later readers send back": lambda v: v.ds,
        "dzi = d{s} * g * i * (1 - i)": lambda v: v.dzi,
        "dzf = d{s} * {s}_old * f * (1 - f)": lambda v: v.dzf,
        "dzo = d{h} * tanh({s}) * o * (1 - o)": lambda v: v.dzo,
        "dzg = d{s} * i * (1 - g^2)": lambda v: v.dzg,
        "d{x} = the top of W^T dz; the rest goes to {h}_old": lambda v: v.result,
    },
    (AdditiveAttention, softmax, "call"): {
        "{e}_{i} = v . z_{i} + a constant, where z_{i} = tanh(W {state} + U {item} + b)"
        "{e_number}": lambda v: v.scores,
    },
    (AdditiveAttention, AdditiveAttention.step, "return"): {
        "{w} = softmax({e}){w_number}": lambda v: v.result,
    },
    (AdditiveAttention, AdditiveAttention.step_backward, "call"): {"{dw}": lambda v: v.d_weights},
    (AdditiveAttention, softmax_backward, "return"): {
        "d{e} = {w} * (d{w} - {w} . d{w})": lambda v: v.result,
    },
    (AdditiveAttention, AdditiveAttention.step_backward, "return"): {
        "d{state} = W^T sum_{i} da_{i}, where da_{i} = d{e}_{i} v * (1 - z_{i}^2)": (
            lambda v: v.result
        ),
    },
    (AdditiveAttention, AdditiveAttention.end_backward, "return"): {
        "d{item} = U^T sum_t da_{i}: its share through the scores": lambda v: v.result,
    },
    (DotProductAttention, OneQuery.__init__, "call"): _ASKS,
    (DotProductAttention, Tiled.__init__, "call"): _ASKS,
    (DotProductAttention, softmax, "call"): {_E: lambda v: v.scores},
    (DotProductAttention, Tiled._scores, "return"): {_E: lambda v: v.scores.T},
    (DotProductAttention, OneQuery.__init__, "return"): _ANSWERS,
    (DotProductAttention, Tiled.__init__, "return"): _ANSWERS,
    (DotProductAttention, DotProductAttention.apply, "return"): {"y = Wv^T c": lambda v: v.result},
    (DotProductAttention, OneQuery.backward, "call"): {_DC: lambda v: v.dc},
    (DotProductAttention, Tiled.backward, "call"): {_DC: lambda v: v.dc},
    (DotProductAttention, softmax_backward, "return"): {_DE: lambda v: v.result},
    (DotProductAttention, Tiled.backward, "return"): {_DE: lambda v: v.de.T},
    (DotProductAttention, DotProductAttention.apply_backward, "return"): {
        "du = sum_j de_j h_j": lambda v: v.du,
        "dq = Wk^T du / sqrt(d)": lambda v: v.dq,
        "dh_j = w_j dc + de_j u from each row that asks, + Wq dq if row j asks": lambda v: v.result,
    },
    (DARNN, NoAttention.step, "return"): {
        "alpha = 1 for every driver": lambda v: None if v.self.last_only else v.result,
        "beta = 1 for the last row alone": lambda v: v.result if v.self.last_only else None,
    },
    (DARNN, DARNN.decode, "return"): {
        "[d; c] = the last d, then c = sum_i beta_i h_i  (14)": lambda v: v.result,
    },
    (DARNN, DARNN.decode_backward, "return"): {
        "dh_i = beta_i dc + its shares through the scores and from_context": lambda v: v.result[0],
    },
    (MeanSquaredError, MeanSquaredError.forward, "return"): {
        "L = mean((y - {target})^2)": lambda v: v.result,
    },
    (MeanSquaredError, MeanSquaredError.backward, "return"): {
        "dy = 2 (y - {target}) / count": lambda v: v.result[0].T,
    },
}

# What backward leaves in `grads`, and what it returns that is not watched above.
GRADIENTS: dict[type, dict[str, str]] = {
    Dense: {"W": "sum dz x^T", "b": "sum dz"},
    LSTM: {"W": "sum_t dz [{x}; {h}_old]^T", "b": "sum_t dz"}
    | {"h_0": "the rest of W^T dz, at the first step", "s_0": "ds * f, at the first step"},
    AdditiveAttention: {"W": "sum_t sum_{i} da_{i} {state}^T", "b": "sum_t sum_{i} da_{i}"}
    | {"U": "sum_t sum_{i} da_{i} ({item})^T", "v": "sum_t sum_{i} d{e}_{i} z_{i}"},
    DotProductAttention: {"Wq": "sum h dq^T", "Wk": "sum du q^T / sqrt(d)", "Wv": "sum c dy^T"},
    DARNN: {"X": "alpha * dx~ + its other readers' shares", "past": "from_past's dx"},
    MeanSquaredError: {"target": "-dy"},
}

# The words that fill the equations in, and those of the paper for each part of DA-RNN.
WORDS = {"x": "x", "h": "h", "s": "s", "input": "the step's row of X", "dy": "dy", "i": "i"}
WORDS |= {"e": "e", "w": "w", "dw": "dw = dy", "state": "state", "item": "item_i"}
WORDS |= {"target": "target", "h_number": "", "e_number": "", "w_number": ""}
ROLES = {
    "input_attention": {"w": "alpha", "i": "k", "state": "[h; s]", "item": "x^k"}
    | {"dw": "dalpha = dx~ * x_t", "e_number": "  (8)", "w_number": "  (9)"},
    "encoder": {"x": "x~", "input": "alpha * x_t  (10)", "h_number": "  (11)"},
    "from_past": {"bias": " + b, where x is y_t: its share of (15)", "dy": "dy~"},
    "from_context": {"bias": ", where x is h_i: its share of (15)", "dy": "sum_t dy~ beta_i"},
    "temporal_attention": {"e": "l", "w": "beta", "state": "[d; s']", "item": "h_i"}
    | {"dw": "dbeta_i = dy~ times from_context's z_i; at the last step, dc . h_i"}
    | {"e_number": "  (12)", "w_number": "  (13)"},
    "decoder": {"x": "y~", "h": "d", "s": "s'", "h_number": "  (16)"}
    | {"input": "from_past's z + sum_i beta_i from_context's z_i  (14, 15)"},
    "output.layers.0": {"bias": " + b, where x is [d; c]  (22)"},
    "output.layers.1": {"bias": " + b, where x is the z before: the prediction y  (22)"},
    "loss": {"target": "1"},
}
SLOPES = {"sigmoid": " * y * (1 - y)", "tanh": " * (1 - y^2)", "relu": " * (y > 0)", "linear": ""}


class Value(NamedTuple):
    stage: str  # inputs, forward, backward or gradients
    part: str  # such as "encoder", or "" for the traced layer itself
    equation: str
    array: Array  # without the batch axis; a row for each step, if it changes by step


class Recorder:
    """A profiling hook that copies each watched value, the first time that it is made."""

    def __init__(self, paths: dict[Layer, str]) -> None:
        self.paths, self.stage = paths, "forward"
        self.found: dict[tuple[str, str], tuple[str, dict[int, Array]]] = {}

    def __call__(self, frame: FrameType, event: str, result: Any) -> None:
        for (kind, function, when), readers in WATCHED.items():
            if frame.f_code is function.__code__ and event == when:
                layer, t = _at_work(frame)
                v = SimpleNamespace(**{**frame.f_locals, "layer": layer, "result": result})
                for equation, read in readers.items() if isinstance(layer, kind) else ():
                    if (array := read(v)) is not None:
                        key = self.paths[layer], _fill(equation, layer, self.paths[layer])
                        _, steps = self.found.setdefault(key, (self.stage, {}))
                        steps.setdefault(t, _unbatched(array.T.copy()))

    def values(self) -> Iterator[Value]:
        for key, (stage, steps) in self.found.items():
            array = steps[-1] if -1 in steps else np.stack([steps[t] for t in sorted(steps)])
            yield Value(stage, *key, array)


def trace(example: Layer, *inputs: Array) -> list[Value]:
    """Run a copy of a built-in layer on its first example, and back from a target of 1."""
    layer: Any = example.astype(np.float64)
    loss = layer if isinstance(layer, MeanSquaredError) else MeanSquaredError(np.float64)
    inputs = inputs if loss is layer else tuple(array[:1] for array in inputs)
    recorder, before = Recorder({loss: "loss"} | dict(_paths(layer))), sys.getprofile()
    sys.setprofile(recorder)
    try:
        y, *unused = _several(layer.forward(*inputs))
        if loss is not layer:
            loss.forward(y, np.ones_like(y))
        recorder.stage = "backward"
        returned = loss.backward()
        if loss is not layer:
            returned = layer.backward((returned[0], None, None) if unused else returned[0])
    finally:
        sys.setprofile(before)

    names = ["X", "h_0", "s_0"] if unused else list(inspect.signature(layer.forward).parameters)
    given = zip(names, map(_unbatched, inputs), strict=False)
    values = [*(Value("inputs", "", name, array) for name, array in given), *recorder.values()]
    for part, path in recorder.paths.items():
        gradients = {name: part.grads[name] for name in part.own_names}
        if part is layer:
            gradients.update(zip(names, map(_unbatched, _several(returned)), strict=False))
        for name, array in gradients.items():
            if formula := GRADIENTS.get(type(part), {}).get(name):
                equation = _fill(f"d{name} = {formula}", part, path)
                values.append(Value("gradients", path, equation, array))
    return values


def _paths(layer: Layer, path: str = "") -> Iterator[tuple[Layer, str]]:
    for name, part in layer.parts():
        yield from _paths(part, f"{path}.{name}".lstrip("."))
    yield layer, path


def _at_work(frame: Any) -> tuple[Layer, int]:
    """The innermost layer with a method running, and its step, or -1."""
    while not isinstance(layer := frame.f_locals.get("self"), Layer):
        frame = frame.f_back
    return layer, frame.f_locals["t"] if frame.f_code.co_name.startswith("step") else -1


def _fill(equation: str, layer: Layer, path: str) -> str:
    words = dict(WORDS)
    if isinstance(layer, Dense):
        words |= {"activation": layer.activation, "slope": SLOPES[layer.activation]}
        words |= {"bias": " + b" if layer.bias else ""}
    return equation.format_map(words | ROLES.get(path, {}))


def _several(result: Any) -> tuple[Array, ...]:
    return result if isinstance(result, tuple) else (result,)


def _unbatched(array: Array) -> Array:
    return array[0] if array.shape[:1] == (1,) else array
