"""The LSTM. Its state is [h; s], s being the cell state.

forward     [zi; zf; zo; zg] = W [x; h_old] + b         W (4m, n + m)
            i, f, o = sigmoid(zi, zf, zo),  g = tanh(zg)
            s = f s_old + i g
            h = o tanh(s)

backward    ds += dh o (1 - tanh(s)^2)
            dzi = ds g i (1 - i)            dzo = dh tanh(s) o (1 - o)
            dzf = ds s_old f (1 - f)        dzg = ds i (1 - g^2)
            ds_old = ds f
            [dx; dh_old] = W' dz
            [db, dW] = dz [1; x; h_old]', summed over the steps
"""

import numpy as np
from numpy.typing import DTypeLike

from .activations import sigmoid_of_minus
from .arrays import ONE, Array, Seed, buffer, glorot, require_sizes
from .recurrent import Recurrent, Tape


class LSTMTape(Tape):
    def __init__(self, cell: Recurrent, steps: int, batch: int, keep: bool) -> None:
        super().__init__(cell, steps, batch, keep)
        m, slots = cell.hidden, steps if keep else 1  # with nothing kept, the steps share a slot
        self.weights = buffer(cell.dtype, 4 * m, 1 + cell.inputs + m)
        self.d_weights = np.zeros_like(self.weights)
        self.signs = np.repeat(np.array([-1, -1, -1, -2], cell.dtype), m)[:, None]
        self.xh, self.d_xh = list(self.rows[:, :-m]), list(self.d_rows[:, :-m])
        self.hs = [(state[:m], state[m:]) for state in self.state]
        self.d_hs = [(d_state[:m], d_state[m:]) for d_state in self.d_state]
        # All four gates as one matrix, then each gate, then a fifth block: tanh(s), or spare room.
        blocks = buffer(cell.dtype, 1 + slots, 5, m, batch)
        self.dz, *gates = [(block[:4].reshape(4 * m, batch), *block) for block in blocks]
        self.gates, self.spare = gates * (1 if keep else steps), self.dz[-1]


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
        gates, i, f, o, g, tanh_s = tape.gates[t]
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
        self._tape.d_weights.fill(0)

    def step_backward(self, t: int, d_hidden: Array | None = None) -> Array:
        tape = self._tape
        (gates, i, f, o, g, tanh_s), (dz, dzi, dzf, dzo, dzg, spare) = tape.gates[t], tape.dz
        (_, s_old), (h, _) = tape.hs[t], tape.hs[t + 1]
        (_, ds_old), (dh, ds) = tape.d_hs[t], tape.d_hs[t + 1]
        if d_hidden is not None:
            dh += d_hidden
        # ds += dh o (1 - tanh(s)^2) = dh (o - h tanh(s))
        np.subtract(o, np.multiply(h, tanh_s, out=spare), out=spare)
        ds += np.multiply(dh, spare, out=spare)
        # 1 - i, 1 - f and 1 - o at once
        np.subtract(ONE, gates, out=dz)
        # dzo = (1 - o) h dh
        dzo *= h
        dzo *= dh
        # ds_old = ds f,  dzf = (1 - f) ds_old s_old
        dzf *= np.multiply(ds, f, out=ds_old)
        dzf *= s_old
        # dzi = (1 - i) (ds i g),  dzg = ds i - (ds i g) g
        np.multiply(ds, i, out=dzg)
        dzi *= np.multiply(dzg, g, out=spare)
        dzg -= np.multiply(spare, g, out=spare)
        # [db, dW] += dz [1; x; h_old]',  [dx; dh_old] = W' dz
        tape.d_weights += dz.dot(tape.xh[t].T)
        self.params["W"].T.dot(dz, out=tape.d_xh[t])
        return tape.dx[t]

    def end_backward(self) -> None:
        both = self._tape.d_weights
        self.grads["b"][...], self.grads["W"][...] = both[:, 0], both[:, 1:]
