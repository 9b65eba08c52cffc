"""Linear models of the target's change, one for each step: the ridge baseline and the linear path.

Ridge takes the input form and the penalty that do best on the validation rows. The linear path
blends it with variations that suit real series: on the newest rows of the window alone, with
stormy or old rows counting less, and with a learned trust in each term and each lag.
"""

from dataclasses import dataclass

import numpy as np

from .blending import blend
from .regression import Regression
from .windows import Cases, Windows

# An input form is named by what it keeps, and defined by the kinds of term that it leaves out.
FORMS = {"levels": ("change", "turn"), "changes": ("level", "sine", "cosine"), "both": ()}
SHALLOW = 3  # rows
MOST_INPUTS, MOST_CASES = 1000, 40_000


@dataclass
class Linear:
    weights: np.ndarray  # (steps, depth * terms + 1), the bias last
    depth: int

    def predict(self, X: np.ndarray, steps: np.ndarray) -> np.ndarray:
        X, change = X[:, -self.depth :].reshape(len(X), -1), self.weights[steps - 1, -1]
        for step in np.unique(steps):
            change[steps == step] += X[steps == step] @ self.weights[step - 1, :-1]
        return change


def depth_for(windows: Windows, terms: float) -> int:
    """How many of a window's newest rows, of so many terms each, fit in MOST_INPUTS."""
    return int(np.clip(MOST_INPUTS // terms, 1, windows.encoding.window))


def fit_ridge(windows: Windows, training: Cases, validation: Cases) -> np.ndarray:
    """A quick, shallow ridge fit's predictions for the validation cases."""
    depth = min(SHALLOW, depth_for(windows, len(windows.encoding.terms)))
    problem = Regression(windows, training, validation, depth)
    best = min((problem.ridge(trust) for trust in _forms(windows, depth)), key=problem.error)
    return problem.X @ best


def fit_linear(windows: Windows, training: Cases, validation: Cases) -> tuple[Linear, Linear]:
    """The ridge baseline, and the linear path."""
    horizon = windows.encoding.horizon
    depth = depth_for(windows, len(windows.encoding.terms) * horizon**0.33)  # work is cubic
    steps = [
        _fit_step(
            windows,
            training[training.steps == step].at_most(MOST_CASES),
            validation[validation.steps == step].at_most(4096),
            depth,
        )
        for step in range(1, horizon + 1)
    ]
    ridge, path = (Linear(np.array(weights), depth) for weights in zip(*steps, strict=True))
    return ridge, path


def _fit_step(
    windows: Windows, training: Cases, validation: Cases, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    problem, forms = Regression(windows, training, validation, depth), _forms(windows, depth)
    newest = (np.arange(depth) >= depth - SHALLOW)[:, None]
    whole = [problem.ridge(trust) for trust in forms]
    shallow = [problem.ridge(trust * newest) for trust in forms]
    candidates = whole + shallow
    best = int(np.argmin([problem.error(weights) for weights in candidates]))
    form = forms[best % len(forms)]

    noise = np.convolve(problem.residuals(candidates[best]) ** 2, np.ones(9))[4:-4]
    calm = 1 / (noise / (noise.mean() or 1) + 0.3)
    recent = 0.5 ** (np.linspace(1, 0, len(training)) / 0.15)
    for emphasis in (calm, calm * recent):
        problem.weigh(emphasis)
        for trust in (form, form * newest):
            candidates += [problem.ridge(trust), problem.ridge(problem.relevance(trust))]
    shares = blend([problem.error(weights) ** 0.5 for weights in candidates], tolerance=0.1)
    return min(whole, key=problem.error), shares @ candidates


def _forms(windows: Windows, depth: int) -> list[np.ndarray]:
    """For each input form, 1 where it uses an input, (depth, terms)."""
    kinds = [term.kind for term in windows.encoding.terms]
    return [np.tile(~np.isin(kinds, out), (depth, 1)).astype(float) for out in FORMS.values()]
