import numpy as np
import pytest

from npattn import DARNN, AttentionLSTM
from npattn.models import model as module


@pytest.mark.parametrize("make", [DARNN.example, AttentionLSTM.example])
@pytest.mark.parametrize("threads", [2, 3])
def test_threads_predict_in_order_from_the_current_weights(make, threads, monkeypatch):
    monkeypatch.setattr(module, "_blas_threads", lambda: threads)
    model, example = make()
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(53, *a.shape[1:])) for a in example]
    for _ in range(2):
        model.flat += rng.normal(0, 0.3, model.flat.size).astype(model.dtype)
        expected = model.forward(*inputs)
        np.testing.assert_allclose(model.predict(*inputs, batch_size=8), expected, atol=1e-5)


def test_blas_gets_its_threads_back_even_after_an_error(monkeypatch):
    before = module._blas().info()
    monkeypatch.setattr(module, "_blas_threads", lambda: 2)
    with pytest.raises(ValueError, match="X must be"):
        AttentionLSTM(inputs=3).predict(np.ones((20, 4, 5)), batch_size=8)
    assert module._blas().info() == before
