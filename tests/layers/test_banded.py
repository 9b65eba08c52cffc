"""Sharing the rows that ask among threads changes no result."""

import numpy as np
import pytest

from npattn.layers import DotProductAttention, dot_product, tiled


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("scale", [1, 8])  # at 8, the scores need their shift
@pytest.mark.parametrize("band", [7, 170])
def test_bands_give_what_one_thread_gives(monkeypatch, causal, scale, band):
    rng = np.random.default_rng(0)
    H, dy = scale * rng.normal(size=(2, 450, 3)), rng.normal(size=(2, 450, 2))
    mask = rng.random((2, 450)) < 0.8

    def results(kind):
        layer = DotProductAttention(3, 2, causal, dtype=float)
        y = layer.forward(H, mask)
        assert isinstance(layer._tape[-1], kind)
        return y, layer.weights(), layer.backward(dy), layer.flat_grads

    whole = results(tiled.Tiled)
    for module in tiled, dot_product:
        monkeypatch.setattr(module, "BAND", band)
    for got, want in zip(results(tiled.Banded), whole, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-9)
