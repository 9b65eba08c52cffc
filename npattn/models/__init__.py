"""DA-RNN and Attention-LSTM, composed from `npattn.layers` (whose docstring has the legend)."""

from .attention_lstm import AttentionLSTM
from .darnn import DARNN, DARNN_VARIANTS
from .model import Model

__all__ = ["DARNN", "DARNN_VARIANTS", "AttentionLSTM", "Model"]
