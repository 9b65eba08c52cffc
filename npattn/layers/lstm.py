"""The LSTM. Its state is [h; s], s being the cell state.

    forward     [zi; zf; zo; zg] = W [x; h_old] + b         W (4m, n + m)
                i, f, o = sigmoid(zi, zf, zo),  g = tanh(zg)
                s = f s_old + i g
                h = o tanh(s)

    backward    ds += dh * o (1 - tanh(s)^2)
                dzi = ds * g i (1 - i)          dzo = dh * tanh(s) o (1 - o)
                dzf = ds * s_old f (1 - f)      dzg = ds * i (1 - g^2)
                ds_old = ds * f
                [dx; dh_old] = W' dz
                [db, dW] = dz [1; x; h_old]', summed over the steps

Right of each `*` stands a slope that depends on the forward pass alone. `begin_backward` finds
those for all steps at once, which leaves only the recurrence for the loop.
"""

import numpy as np
from numpy.typing import DTypeLike

from .activations import sigmoid_of_minus
from .arrays import ONE, Array, Seed, buffer, columns, glorot, require_sizes
from .recurrent import Recurrent, Tape


class LSTMTape(Tape):
    def __init__(self, cell: Recurrent, steps: int, batch: int, keep: bool) -> None:
        super().__init__(cell, steps, batch, keep)
        m, slots = cell.hidden, steps if keep else 1  # with nothing kept, the steps share a slot
        self.weights = buffer(cell.dtype, 4 * m, 1 + cell.inputs + m)
        self.signs = np.repeat(np.array([-1, -1, -1, -2], cell.dtype), m)[:, None]
        self.gates, self.dz = (buffer(cell.dtype, slots, 4, m, batch) for _ in range(2))
        self.tanh_s, self.s_slope = (buffer(cell.dtype, slots, m, batch) for _ in range(2))
        self.spare = buffer(cell.dtype, m, batch)
        self.xh, self.d_xh = list(self.rows[:, :-m]), list(self.d_rows[:, :-m])
        self.hs = [(state[:m], state[m:]) for state in self.state]
        self.d_hs = [(d_state[:m], d_state[m:]) for d_state in self.d_state]
        self.forward_views = _views(self.gates, self.tanh_s) * (1 if keep else steps)
        self.backward_views = _views(self.dz, self.s_slope)


def _views(gates: Array, extra: Array) -> list[tuple[Array, ...]]:
    """For each step: all four gates as one matrix, each gate, and the step's part of `extra`."""
    return [(z.reshape(-1, z.shape[-1]), *z, e) for z, e in zip(gates, extra, strict=True)]


class LSTM(Recurrent):
    """A cell that a model steps, and a whole-sequence layer (see `Recurrent`)."""

    state_vectors = 2
    tape_type = LSTMTape
    _tape: LSTMTape

    def __init__(
        self, inputs: int, hidden: int, seed: Seed = 0, dtype: DTypeLike = np.float32
    ) -> None:
        require_sizes(inputs=inputs, hidden=hidden)
        self.inputs, self.hidden, rng = inputs, hidden, np.random.default_rng(seed)
        W = np.hstack([glorot(rng, 4 * hidden, inputs), glorot(rng, 4 * hidden, hidden)])
        b = np.repeat([0.0, 1.0, 0.0, 0.0], hidden)  # start by remembering: f = sigmoid(1)
        super().__init__(dtype, W=W, b=b)

    def begin(self, steps: int, batch: int, keep: bool = True) -> None:
        super().begin(steps, batch, keep)
        # tanh(z) = 2 sigmoid(2z) - 1, so one exp serves all gates: of -zi, -zf, -zo and -2 zg.
        weights = self._tape.weights
        weights[:, 0], weights[:, 1:] = self.params["b"], self.params["W"]
        weights *= self._tape.signs

    def step(self, t: int, x: Array) -> None:
        tape = self._tape
        gates, i, f, o, g, tanh_s = tape.forward_views[t]
        (_, s_old), (h, s) = tape.hs[t], tape.hs[t + 1]
        tape.x[t][...] = x
        # i, f, o, g from W [x; h_old] + b
        sigmoid_of_minus(tape.weights.dot(tape.xh[t], out=gates))
        g += g
        g -= ONE
        # s = f s_old + i g
        np.multiply(f, s_old, out=s)
        s += np.multiply(i, g, out=tape.spare)
        # h = o tanh(s)
        np.multiply(o, np.tanh(s, out=tanh_s), out=h)

    def begin_backward(self) -> None:
        super().begin_backward()
        tape = self._tape
        i, _, o, g = tape.gates.swapaxes(0, 1)
        i_slope, f_slope, o_slope, g_slope = tape.dz.swapaxes(0, 1)
        h, s_old = tape.outputs, tape.rows[:-1, -self.hidden :]
        np.subtract(ONE, tape.gates[:, :3], out=tape.dz[:, :3])
        # g i (1 - i), and i (1 - g^2) = i - (i g) g
        i_slope *= np.multiply(i, g, out=g_slope)
        g_slope *= g
        np.subtract(i, g_slope, out=g_slope)
        # s_old f (1 - f)
        f_slope *= tape.gates[:, 1]
        f_slope *= s_old
        # tanh(s) o (1 - o) = h (1 - o), and o (1 - tanh(s)^2) = o - h tanh(s)
        o_slope *= h
        np.subtract(o, np.multiply(h, tape.tanh_s, out=tape.s_slope), out=tape.s_slope)

    def step_backward(self, t: int, d_hidden: Array | None = None) -> Array:
        tape = self._tape
        dz, dzi, dzf, dzo, dzg, s_slope = tape.backward_views[t]  # they hold the slopes so far
        (dh, ds), (_, ds_old), f = tape.d_hs[t + 1], tape.d_hs[t], tape.forward_views[t][2]
        if d_hidden is not None:
            dh += d_hidden
        s_slope *= dh
        ds += s_slope
        dzi *= ds
        dzf *= ds
        dzo *= dh
        dzg *= ds
        np.multiply(ds, f, out=ds_old)
        self.params["W"].T.dot(dz, out=tape.d_xh[t])
        return tape.dx[t]

    def end_backward(self) -> None:
        tape, m = self._tape, self.hidden
        dz = tape.dz.reshape(tape.steps, 4 * m, tape.rows.shape[-1])
        both = columns(dz.swapaxes(0, 1)).dot(columns(tape.rows[:-1, :-m].swapaxes(0, 1)).T)
        self.grads["b"][...], self.grads["W"][...] = both[:, 0], both[:, 1:]
