"""A network of the ensemble: which terms it reads, what it predicts, and how it is trained."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..layers import FeedForward
from ..models import DARNN, DARNN_VARIANTS, AttentionLSTM
from ..training import SGD, Adam, History, Interrupted, train
from ..training.loop import Batch
from ..training.schedules import SCHEDULES
from .lasso import LassoAdam
from .options import Options
from .windows import Cases, Windows

DENSE = "dense"
DENSE_SIZES = (48, 24)
CHECKS = 15  # validations in a training run whose length is left to us


@dataclass
class Network:
    kind: str  # DENSE, or one of options.MODELS
    terms: list[int]
    past: int | None  # the term that DA-RNN's decoder reads
    depth: int  # rows of the window that it reads
    sizes: tuple[int, int]
    residual: bool  # whether it predicts what the linear path leaves, or the whole change
    centre: list[float]  # of what it predicts, for each step
    unit: list[float]
    seed: int
    lasso: float  # how hard a dense network is pressed to drop inputs
    share: float = 0.0
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        n, (m, p) = len(self.terms) + (len(self.unit) > 1), self.sizes
        self.model: Any
        self.gain = 1.0
        if self.kind == DENSE:
            self.model = FeedForward((self.depth * n, m, p, 1), "relu", "linear", seed=self.seed)
            return
        if self.kind == "attention-lstm":
            self.model = AttentionLSTM(n, m, m, classic=False, seed=self.seed)
            return
        variant = DARNN_VARIANTS[self.kind]
        self.model = DARNN(n, self.depth, m, p, seed=self.seed, **variant)
        self.model.params["output.layers.1.W"] *= 0.1  # start near "nothing to add"
        if variant.get("input_attention", True):
            # Attention weights average 1/n. The inputs and the encoder's weights each make up half.
            self.gain = math.sqrt(n)
            self.model.params["encoder.W"][:, :n] *= self.gain
            self.model.params["input_attention.U"] /= self.gain

    def inputs(self, X: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, ...]:
        """The model's inputs, from windows of all terms. A longer horizon adds the step."""
        own = X[:, -self.depth :].take(self.terms, axis=2)
        np.clip(own, -6, 6, out=own)  # a network learns nothing about values this rare
        if (horizon := len(self.unit)) > 1:
            step = (3 * np.log(steps) / math.log(horizon) - 2).astype(own.dtype)
            own = np.dstack([own, np.broadcast_to(step[:, None], own.shape[:2])])
        if self.kind == DENSE:
            return (own.reshape(len(own), -1),)
        if self.kind == "attention-lstm":
            return (own,)
        past = np.zeros_like(X[:, 1:, 0]) if self.past is None else X[:, 1:, self.past]
        return own * self.gain, past.clip(-6, 6)

    def predict(self, X: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The change, or what the linear path leaves of it."""
        run = self.model.forward if self.kind == DENSE else self.model.predict
        y = run(*self.inputs(X, steps)).ravel()
        return np.take(self.centre, steps - 1) + np.take(self.unit, steps - 1) * y


class Lessons:
    """Cases and their targets, gathered a batch at a time for one network."""

    def __init__(self, network: Network, windows: Windows, cases: Cases, y: np.ndarray) -> None:
        self.network, self.windows, self.cases = network, windows, cases
        y = (y - np.take(network.centre, cases.steps - 1)) / np.take(network.unit, cases.steps - 1)
        self.y = (y[:, None] if network.kind == DENSE else y).astype(np.float32)

    def __len__(self) -> int:
        return len(self.cases)

    def batch(self, which: np.ndarray) -> Batch:
        cases = self.cases[which]
        X = self.windows.gather(cases, self.network.depth)
        return self.network.inputs(X, cases.steps), (self.y[which],)


def train_network(
    network: Network, training: Lessons, validation: Lessons, options: Options, label: str
) -> Network:
    count, dense = len(training), network.kind == DENSE
    batch_size = min(options.batch_size, max(16, count // 8))
    # Small tables get 35 passes, and larger ones fewer. So that a fit stays short, an attention
    # network gets fewer again, the more so if it only mends the linear path or its window is long.
    examples = min(35 * count, 150_000 + 6 * count, 320_000.0)
    if not dense:
        examples *= (0.3 if network.residual else 0.5) * np.clip(10 / network.depth, 0.4, 1) ** 1.5
    if options.epochs and dense:
        examples = min(examples, 3 * options.epochs * count)
    epochs = max(CHECKS, math.ceil(examples / count))
    epoch_size: int | None = math.ceil(examples / epochs)
    if options.epochs and not dense:
        epochs, epoch_size = options.epochs, None

    optimiser: Adam | SGD
    if dense:
        first = network.model.params["layers.0.W"]
        strength = network.lasso * math.sqrt(batch_size / min(count, examples / 10))
        optimiser = LassoAdam(0.005, first, strength)
    elif options.optimiser == "sgd":
        optimiser = SGD(options.rate, momentum=0.9)
    else:
        optimiser = Adam(options.rate, decay=min(1.0, 15 * batch_size / count))
    # A dense network runs to the end, because its loss falls late, as the lasso bites.
    patience = None if dense else options.patience or max(5, epochs // 3)
    try:
        network.history = train(
            network.model,
            training,
            validation,
            optimiser=optimiser,
            schedule=SCHEDULES["cosine" if dense else options.schedule],
            epochs=epochs,
            epoch_size=epoch_size,
            batch_size=batch_size,
            clip=3.0 if dense else options.clip,
            patience=patience,
            seed=network.seed,
            progress=label if options.progress else False,
        )
    except Interrupted as stop:
        network.history = stop.history
        raise
    return network
