import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npattn.layers import MeanSquaredError
from tests.proof import assert_close, assert_right_gradients, dtypes, seeds, sizes

shapes = st.lists(sizes, min_size=1, max_size=2)


@given(shapes, dtypes, seeds)
def test_it_is_the_mean_of_the_squared_errors(shape, dtype, seed):
    prediction, target = np.random.default_rng(seed).normal(size=(2, *shape))
    squares = [(a - b) ** 2 for a, b in zip(prediction.flat, target.flat, strict=True)]
    loss = MeanSquaredError(dtype).forward(prediction, target)
    assert_close(loss, sum(squares) / len(squares), dtype)


@given(shapes, st.booleans(), seeds)
def test_gradients(shape, masked, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < 0.7 if masked else None
    assert_right_gradients(MeanSquaredError(), *rng.normal(size=(2, *shape)), mask)


def test_a_column_of_predictions_is_never_broadcast_against_flat_targets():
    with pytest.raises(ValueError, match=r"target must be \(3, 1\), not \(3,\)"):
        MeanSquaredError().forward([[1], [2], [3]], [1, 2, 3])


def test_masked_targets_count_for_nothing_even_if_missing():
    loss = MeanSquaredError()
    assert loss.forward([1, 2, 3], [0, np.nan, 0], np.array([True, False, True])) == 5
    assert loss.backward()[0].tolist() == [1, 0, 3]


def test_masking_everything_gives_zero():
    loss = MeanSquaredError()
    assert loss.forward([1, 2], [0, 0], np.zeros(2, bool)) == 0
    assert not loss.backward()[0].any()


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
def test_a_mask_is_never_broadcast(shape):
    with pytest.raises(ValueError, match="mask"):
        MeanSquaredError().forward(np.ones((3, 3)), np.zeros((3, 3)), np.ones(shape, bool))
