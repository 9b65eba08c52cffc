"""A tiny example of everything built in, by the name that the command line uses."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .layers import (
    LSTM,
    AdditiveAttention,
    Dense,
    DotProductAttention,
    FeedForward,
    MeanSquaredError,
)
from .models import DARNN, DARNN_VARIANTS, AttentionLSTM

EXAMPLES: dict[str, Callable[[], tuple[Any, tuple]]] = {
    "dense": Dense.example,
    "feedforward": FeedForward.example,
    "mse": MeanSquaredError.example,
    "lstm": LSTM.example,
    "additive-attention": AdditiveAttention.example,
    "dot-product-attention": DotProductAttention.example,
    **{name: partial(DARNN.example, **options) for name, options in DARNN_VARIANTS.items()},
    "attention-lstm": AttentionLSTM.example,
}
