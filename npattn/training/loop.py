"""The training loop: minibatches, clipping and early stopping."""

import math
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..layers import MeanSquaredError
from .optimisers import SGD, Adam, clip_norm
from .schedules import Schedule, constant
from .weights import Weights

Batch = tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]


class _Bar(tqdm):
    _lock = RLock()  # tqdm's own lock starts a helper process on macOS


class Examples(Protocol):
    def __len__(self) -> int: ...

    def batch(self, which: np.ndarray) -> Batch:
        """The model's inputs, and what the loss takes after the prediction."""


class Arrays:
    """Examples held whole: the model's inputs and then the targets, each batch first."""

    def __init__(self, *arrays: np.ndarray) -> None:
        self.arrays = [np.asarray(array) for array in arrays]
        if len(arrays) < 2 or len({len(array) for array in arrays}) > 1 or not len(arrays[0]):
            lengths = [len(array) for array in arrays]
            raise InputError(f"give inputs and then targets, all equally long, not {lengths}")

    def __len__(self) -> int:
        return len(self.arrays[0])

    def batch(self, which: np.ndarray) -> Batch:
        *inputs, targets = (array[which] for array in self.arrays)
        return tuple(inputs), (targets,)


@dataclass
class History:
    """The mean loss of each epoch, and the epoch (from 1) whose weights were kept."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best_epoch: int = 0


class TrainingError(InputError):
    """The loss or its gradient stopped being finite."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. The model holds the best weights so far."""

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self.history = history


def train(
    model: Any,
    data: Examples | tuple[np.ndarray, ...],
    validation: Examples | tuple[np.ndarray, ...] | None = None,
    *,
    optimiser: SGD | Adam | None = None,
    schedule: Schedule = constant,
    epochs: int = 100,
    batch_size: int = 128,
    epoch_size: int | None = None,
    clip: float = math.inf,
    patience: int | None = None,
    shuffle: bool = True,
    seed: int = 0,
    progress: bool | str = True,
) -> History:
    """Minimise mean squared error on `data`, such as `(X, past, y)`, and keep the best weights.

    The best are those of the epoch with the lowest loss on `validation`, or the last without it.
    `patience` stops after that many epochs without a new best. `epoch_size` limits an epoch to
    that many examples, and `clip` the gradient's length. A string for `progress` labels the bar.
    """
    if min(epochs, batch_size) < 1:
        raise InputError(f"epochs and batch_size must be 1 or more, not {epochs}, {batch_size}")
    data = Arrays(*data) if isinstance(data, tuple) else data
    validation = Arrays(*validation) if isinstance(validation, tuple) else validation
    optimiser, weights, history = optimiser or Adam(), Weights(model), History()
    loss, rng = MeanSquaredError(weights.flat.dtype), np.random.default_rng(seed)
    size = min(len(data), epoch_size or len(data))
    step, steps = 0, epochs * math.ceil(size / batch_size)
    best = weights.flat.copy()
    label = progress if isinstance(progress, str) else "training"
    bar = _Bar(total=steps, desc=label, unit="step", disable=not progress, leave=False)
    try:
        for epoch in range(1, epochs + 1):
            order = rng.choice(len(data), size, replace=False) if shuffle else np.arange(size)
            total = 0.0
            for start in range(0, size, batch_size):
                inputs, targets = data.batch(which := order[start : start + batch_size])
                with np.errstate(all="ignore"):  # _explain has more to say than NumPy
                    value = float(loss.forward(model.forward(*inputs), *targets))
                    model.backward(loss.backward()[0])
                    norm = clip_norm(gradient := weights.gradient(), clip)
                if not math.isfinite(value + norm):
                    raise TrainingError(_explain(epoch, step, inputs, targets))
                optimiser.step(weights.flat, gradient, schedule(step, steps))
                weights.publish()
                step, total = step + 1, total + value * len(which)
                bar.update()

            history.training.append(total / size)
            if validation is not None:
                history.validation.append(_mean_loss(model, loss, validation))
                if not math.isfinite(history.validation[-1]):
                    raise TrainingError("the validation loss is not finite; check those examples")
                bar.set_postfix_str(f"validation loss {history.validation[-1]:.4g}", refresh=False)
            if validation is None or np.argmin(history.validation) == epoch - 1:
                best[:], history.best_epoch = weights.flat, epoch
            if patience is not None and epoch - history.best_epoch >= patience:
                break
    except KeyboardInterrupt:
        raise Interrupted(history) from None
    finally:
        bar.close()
        weights.set(best)
    return history


def _mean_loss(model: Any, loss: MeanSquaredError, data: Examples) -> float:
    predict, total = getattr(model, "predict", model.forward), 0.0
    for start in range(0, len(data), 256):
        inputs, targets = data.batch(which := np.arange(start, min(start + 256, len(data))))
        total += float(loss.forward(predict(*inputs), *targets)) * len(which)
    return total / len(data)


def _explain(epoch: int, step: int, inputs: tuple, targets: tuple) -> str:
    start = f"the loss or its gradient is not finite at epoch {epoch}, step {step + 1}"
    for name, arrays in (("inputs", inputs), ("targets", targets)):
        if not all(np.isfinite(array).all() for array in arrays):
            return f"{start}: the batch's {name} hold NaN or infinity; fill or drop those rows"
    if step == 0:
        return f"{start}, before any update: the values are too large; scale them to about 1"
    return f"{start}: training diverged; lower the learning rate, or clip the gradient"
