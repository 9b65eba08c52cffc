"""Sharing the rows that ask among threads changes no result."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from npattn.layers import DotProductAttention, dot_product, tiled


def allow_cores(monkeypatch, count):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(count)), raising=False)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("scale", [1, 8])  # at 8, the scores need their shift
@pytest.mark.parametrize("band", [7, 170])
def test_bands_give_what_one_thread_gives(monkeypatch, causal, scale, band):
    allow_cores(monkeypatch, 2)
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


@pytest.mark.parametrize(
    ("cores", "rows", "pools"), [(1, 12, []), (2, 12, [2, 2]), (8, 12, [3, 3]), (8, 4, [])]
)
def test_threads_outnumber_neither_the_allowed_cores_nor_the_bands(monkeypatch, cores, rows, pools):
    started = []
    allow_cores(monkeypatch, cores)
    monkeypatch.setattr(tiled, "BAND", 4)
    monkeypatch.setattr(
        tiled, "ThreadPoolExecutor", lambda size: started.append(size) or ThreadPoolExecutor(size)
    )
    H = np.random.default_rng(0).normal(size=(3, rows, 1))
    tiled.Banded(H, H, None, False).backward(H)
    assert started == pools
