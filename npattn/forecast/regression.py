"""Penalised least squares on flattened windows, solved from the Gram matrix."""

from collections.abc import Iterator

import numpy as np

from .windows import Cases, Windows

PENALTIES = 10.0 ** np.arange(-8, 3.1, 0.5)


class Regression:
    """Weights are (depth * terms + 1,), the bias last. `X` and `y` are the validation cases'."""

    def __init__(self, windows: Windows, training: Cases, validation: Cases, depth: int) -> None:
        self.windows, self.training, self.depth = windows, training, depth
        self.X, self.y = self._inputs(validation), windows.change(validation)
        self.weigh(np.ones(len(training)))

    def weigh(self, emphasis: np.ndarray) -> None:
        """Let each training case count this much. The sums are centred, and y has spread 1."""
        share, y = emphasis / emphasis.sum(), self.windows.change(self.training)
        self.count, self.y_mean = 1 / (share @ share), share @ y
        self.unit = np.sqrt(share @ (y - self.y_mean) ** 2) or 1.0
        y = (y - self.y_mean) / self.unit
        gram, xy = np.zeros((self.X.shape[1],) * 2), np.zeros(self.X.shape[1])
        for part, X in self._batches():
            X *= np.sqrt(share[part, None])
            gram += X.T @ X
            xy += (np.sqrt(share[part]) * y[part]) @ X
        self.x_mean, self.xy = gram[-1, :-1], xy[:-1]
        self.gram = gram[:-1, :-1] - np.outer(self.x_mean, self.x_mean)

    def error(self, weights: np.ndarray) -> float:
        return float(np.mean((self.X @ weights - self.y) ** 2))

    def residuals(self, weights: np.ndarray) -> np.ndarray:
        fitted = np.concatenate([X @ weights for _, X in self._batches()])
        return self.windows.change(self.training) - fitted

    def ridge(self, trust: np.ndarray) -> np.ndarray:
        """The weights that validate best, with each input's penalty in proportion to 1 / trust."""
        on = np.flatnonzero(trust)
        root = np.sqrt(trust.ravel()[on] / (trust.max() or 1))
        spectrum, basis = np.linalg.eigh(self.gram[np.ix_(on, on)] * np.outer(root, root))
        along = (root * self.xy[on]) @ basis / (spectrum + PENALTIES[:, None])
        weights = np.zeros((len(PENALTIES), trust.size + 1))
        weights[:, on] = self.unit * root * (along @ basis.T)
        weights[:, -1] = self.y_mean - weights[:, :-1] @ self.x_mean
        return weights[((weights @ self.X.T - self.y) ** 2).mean(1).argmin()]

    def relevance(self, used: np.ndarray) -> np.ndarray:
        """Trust (depth, terms), as a term's times a lag's: MacKay's automatic relevance rule.

        Each round multiplies a trust by how much of it the weights took, over how much they would
        take if it were just right. A term that is only noise fades to 0.
        """
        trust, noise = 0.01 * used, 0.5
        for axis in (1, 0) * 5:  # lags and terms in turn
            on = np.flatnonzero(trust)
            gram, xy, prior = self.gram[np.ix_(on, on)], self.xy[on], trust.ravel()[on]
            root = np.sqrt(prior * self.count / noise)
            inverse = np.linalg.inv(gram * np.outer(root, root) + np.eye(len(on)))
            w = root * (inverse @ (root * xy))
            taken, room = np.zeros((2, *trust.shape))
            taken.flat[on], room.flat[on] = w**2 / prior, np.maximum(1 - inverse.diagonal(), 0)
            free = max(1 - room.sum() / self.count, 0.05)
            noise = max((1 - 2 * w @ xy + w @ gram @ w) / free, 1e-6)
            trust *= taken.sum(axis, keepdims=True) / (room.sum(axis, keepdims=True) + 1e-9)
            trust[trust * self.count < 1e-3 * noise] = 0
        return trust

    def _inputs(self, cases: Cases) -> np.ndarray:
        X = self.windows.gather(cases, self.depth).reshape(len(cases), -1)
        return np.hstack([X, np.ones((len(X), 1))])

    def _batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        for part in self.training.parts():
            yield part, self._inputs(self.training[part])
