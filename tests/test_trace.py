import argparse
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from npattn import InputError
from npattn import trace as tracing
from npattn.catalog import EXAMPLES
from npattn.cli import trace as command
from npattn.trace import trace


def traced(name):
    """The layer in float64, its first example, and each part's values by their left-hand sides."""
    layer, inputs = EXAMPLES[name]()
    layer, parts = layer.astype(np.float64), {}
    for value in trace(layer, *inputs):
        parts.setdefault(value.part, {})[value.equation.split(" = ")[0]] = value.array
    return layer, [array[:1] for array in inputs], parts


def printed(capsys, *argv):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    assert command.run(parser.parse_args(argv)) == 0
    return capsys.readouterr().out


def same(got, wanted):
    assert_allclose(got, wanted, atol=1e-12)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def earlier(rows, first=0):
    return np.vstack([np.zeros_like(rows[0]) + first, rows[:-1]])


def check_softmax(e, w, dw, de):
    same(w, np.exp(e) / np.exp(e).sum(-1, keepdims=True))
    same(de, w * (dw - (w * dw).sum(-1, keepdims=True)))


def check_lstm(cell, v, x="x", h="h", s="s", first=(0, 0)):
    xh, s_old = np.hstack([v[x], earlier(v[h], first[0])]), earlier(v[s], first[1])
    zi, zf, zo, zg = np.split(xh @ cell.params["W"].T + cell.params["b"], 4, axis=1)
    i, f, o, g, tanh_s = *map(sigmoid, (zi, zf, zo)), np.tanh(zg), np.tanh(v[s])
    same([v[name] for name in "ifog"], [i, f, o, g])
    same([v[s], v[h]], [f * s_old + i * g, o * tanh_s])
    dh, ds, dz = v[f"d{h}"], v[f"d{s}"], [v[f"dz{gate}"] for gate in "ifog"]
    same(dz[:2], [ds * g * i * (1 - i), ds * s_old * f * (1 - f)])
    same(dz[2:], [dh * tanh_s * o * (1 - o), ds * i * (1 - g**2)])
    same(v[f"d{x}"], (np.hstack(dz) @ cell.params["W"])[:, : cell.inputs])
    same(v["dW"], np.hstack(dz).T @ xh)


def check_additive(layer, items, states, e, w, dw, de, d_state, d_items):
    W, U, b, v = (layer.params[name] for name in "WUbv")
    z = np.tanh((states @ W.T)[:, None] + items @ U.T + b)
    same(np.ptp(e - z @ v, axis=1), 0)
    check_softmax(e, w, dw, de)
    da = de[..., None] * v * (1 - z**2)
    same(d_state, da.sum(1) @ W)
    same(d_items, da.sum(0) @ U)


def test_the_lstms_values_obey_their_equations():
    cell, (_, h, s), parts = traced("lstm")
    v = parts[""]
    check_lstm(cell, v, first=(h[0], s[0]))
    from_later = earlier((v["ds"] * v["f"])[::-1])[::-1]
    same(v["ds"], v["dh"] * v["o"] * (1 - np.tanh(v["s"]) ** 2) + from_later)
    same(v["ds_0"], v["ds"][0] * v["f"][0])


def test_darnns_values_obey_their_equations():
    model, (X, past), parts = traced("darnn")
    x, encoder, decoder = X[0], parts["encoder"], parts["decoder"]
    alpha, beta, H = parts["input_attention"], parts["temporal_attention"], encoder["h"]
    check_lstm(model.encoder, encoder, "x~")
    check_lstm(model.decoder, decoder, "y~", "d", "s'")
    states = earlier(np.hstack([H, encoder["s"]]))
    check_additive(model.input_attention, x.T, states, *list(alpha.values())[:6])
    states = np.pad(np.hstack([decoder["d"], decoder["s'"]]), [(1, 0), (0, 0)])
    check_additive(model.temporal_attention, H, states, *list(beta.values())[:6])
    same([encoder["x~"], alpha["dalpha"]], [alpha["alpha"] * x, encoder["dx~"] * x])
    w_y, w_h = parts["from_past"]["z"], parts["from_context"]["z"]
    same(decoder["y~"], w_y + beta["beta"][:-1] @ w_h)
    same(parts[""]["[d; c]"], [*decoder["d"][-1], *beta["beta"][-1] @ H])
    same(parts["output.layers.1"]["z"], model.forward(X, past))
    dc = parts["output.layers.0"]["dx"][model.decoder.hidden :]
    same(beta["dbeta_i"], [*decoder["dy~"] * w_h.T, H @ dc])
    same(parts["from_context"]["dz"], beta["beta"][:-1].T @ decoder["dy~"])
    shares = beta["dh_i"] + parts["from_context"]["dx"]
    same(parts[""]["dh_i"], np.outer(beta["beta"][-1], dc) + shares)


@pytest.mark.parametrize("name", ["dot-product-attention", "attention-lstm"])
def test_dot_product_values_obey_their_equations(name):
    layer, inputs, parts = traced(name)
    if name == "attention-lstm":
        layer, v, H = layer.self_attention, parts["self_attention"], parts["lstm"]["h"]
        h, dy = H[-1], parts["net.layers.0"]["dx"]
    else:
        v, h, H, dy = parts[""], inputs[0][0], inputs[0][0], parts["loss"]["dy"]
    Wq, Wk, Wv = (layer.params[name] for name in ("Wq", "Wk", "Wv"))
    scale = Wq.shape[1] ** -0.5
    same([v["q"], v["y"], v["dq"]], [h @ Wq, v["c"] @ Wv, v["du"] @ Wk * scale])
    same(v["u"], v["q"] @ Wk.T * scale)
    same(v["dWk"], np.atleast_2d(v["du"]).T @ np.atleast_2d(v["q"]) * scale)
    same([v["c"], v["dc"], v["du"]], [v["w"] @ H, dy @ Wv.T, v["de"] @ H])
    same(v["e_j"][v["w"] > 0], (v["u"] @ H.T)[v["w"] > 0])
    check_softmax(v["e_j"], v["w"], v["dc"] @ H.T, v["de"])


def test_a_dense_layers_values_obey_their_equations():
    layer, (x,), parts = traced("dense")
    v, W = parts[""], layer.params["W"]
    same([v["z"], v["y"]], [W @ x[0] + layer.params["b"], np.tanh(v["z"])])
    same(parts["loss"]["L"], np.mean((v["y"] - 1) ** 2))
    same(v["dz"], parts["loss"]["dy"] * (1 - v["y"] ** 2))
    same(v["dx"], W.T @ v["dz"])


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in ("lstm", "mse")])
def test_every_gradient_is_the_one_that_a_normal_run_gives(name):
    layer, inputs, parts = traced(name)
    y = layer.forward(*inputs)
    returned = layer.backward(2 * (y - 1) / y.size)
    for full, gradient in layer.grads.items():
        part, _, own = full.rpartition(".")
        same(parts[part][f"d{own}"], gradient)
    shown = [array for values in parts.values() for array in values.values()]
    for (gradient,) in returned if isinstance(returned, tuple) else (returned,):
        assert any(a.shape == gradient.shape and np.allclose(a, gradient) for a in shown)


def test_every_watched_function_is_still_called(monkeypatch):
    seen = set()

    def noting(key, read):
        return lambda v: seen.add(key) or read(v)

    watched = {
        key: {equation: noting(key, read) for equation, read in readers.items()}
        for key, readers in tracing.WATCHED.items()
    }
    monkeypatch.setattr(tracing, "WATCHED", watched)
    for name in EXAMPLES:
        traced(name)
    assert seen == set(watched)


def test_tracing_leaves_nothing_behind_even_after_an_error():
    layer, (X, past) = EXAMPLES["darnn"]()
    hook, before = sys.getprofile(), layer.forward(X, past)
    trace(layer, X, past)
    with pytest.raises(ValueError, match="past must be"):
        trace(layer, X, X)
    assert sys.getprofile() is hook
    assert not layer.flat_grads.any()
    assert_array_equal(layer.forward(X, past), before)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_command_prints_each_stage_in_order_and_fits_a_terminal(name, capsys):
    lines = printed(capsys, name).splitlines()
    stages = [line.split()[1] for line in lines if line.startswith("==")]
    assert stages == ["inputs", "forward", "backward", "gradients"]
    assert max(map(len, lines)) <= 100 and len(lines) < 330


def test_the_default_is_darnn_with_the_papers_numbers(capsys):
    text = printed(capsys)
    assert text == printed(capsys, "darnn")
    assert all(f"({number})" in text for number in (8, 9, 10, 11, 12, 13, 14, 15, 16, 22))


def test_small_numbers_keep_their_digits():
    assert command.numbers(np.array([1.234e-7, -1e-12])).split() == ["1e-7", "x", "1.234", "0.000"]


def test_an_unknown_name_lists_the_choices(capsys):
    with pytest.raises(InputError, match="no built-in layer 'gru'; choose from dense, "):
        printed(capsys, "gru")
