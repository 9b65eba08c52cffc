"""Everything that turns windows into forecasts and intervals."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from .blending import blend
from .linear import Linear
from .networks import DENSE, Network
from .windows import Cases, Encoding, Windows

LEAST_SHARE = 0.1  # of the attention networks together, before the shares are scaled to sum to 1


@dataclass
class Predictor:
    """Each network votes for a change, and so does the linear path. The forecast is their blend."""

    encoding: Encoding
    ridge: Linear  # the baseline, kept so that new rows can be scored beside it
    linear: Linear
    networks: list[Network] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)  # the validation rows' mean of each warning
    widths: list[float] = field(default_factory=list)  # of the interval, for each step

    @property
    def shares(self) -> np.ndarray:
        """Each network's, and last the linear path's."""
        shares = [network.share for network in self.networks]
        return np.array([*shares, round(1 - sum(shares), 9)])

    @property
    def attends(self) -> np.ndarray:
        """Which votes are an attention network's."""
        return np.array([network.kind != DENSE for network in self.networks] + [False])

    def attention_networks(self) -> list[Network]:
        return [network for network in self.networks if network.kind != DENSE]

    def votes(
        self, X: np.ndarray, steps: np.ndarray, outputs: dict[int, np.ndarray] | None = None
    ) -> np.ndarray:
        """(networks + 1, B). `outputs` holds those of the networks that need not run again."""
        linear, outputs = self.linear.predict(X, steps), outputs or {}
        votes = [
            (outputs[i] if i in outputs else network.predict(X, steps)) + network.residual * linear
            for i, network in enumerate(self.networks)
        ]
        return np.array([*votes, linear])

    def forecast(self, windows: Windows, cases: Cases) -> np.ndarray:
        """(4, cases): the forecast, its interval's two ends, and the attention networks' own."""
        found = np.empty((4, len(cases)))
        for part in cases.parts():
            batch = cases[part]
            votes = self.votes(windows.gather(batch), batch.steps)
            unease = self._unease(self._warnings(windows, batch, votes)) * windows.staleness(batch)
            change, reach = self.shares @ votes, np.take(self.widths, batch.steps - 1) * unease
            own = votes[self.attends].mean(0) if self.attends.any() else np.nan * change
            found[:, part] = windows.forecast(
                batch, np.array([change, change - reach, change + reach, own])
            )
        return found

    def fit(self, windows: Windows, cases: Cases, level: float, linear_too: bool) -> None:
        """Find the shares, and then the intervals' widths, on held-out cases."""
        votes, attends = windows.map(self.votes, cases), self.attends
        errors = [windows.rmse(cases, vote) for vote in votes]
        if self.networks and not linear_too:
            errors[-1] = math.inf
        shares = blend(errors, tolerance=0.3)
        shares[attends] = np.maximum(shares[attends], LEAST_SHARE / max(1, attends.sum()))
        for network, share in zip(self.networks, shares / shares.sum(), strict=False):
            network.share = float(share)
        self._calibrate(windows, cases, votes, level)
        self.networks = [network for network in self.networks if network.share]

    def makeup(self) -> str:
        """The shares, as a sentence."""
        kinds = np.array([network.kind for network in self.networks] + ["linear"])
        shares = sorted(
            ((self.shares[kinds == kind].sum(), kind) for kind in set(kinds)), reverse=True
        )
        return f"The blend is {', '.join(f'{s:.0%} {kind}' for s, kind in shares if s > 0)}."

    def _calibrate(self, windows: Windows, cases: Cases, votes: np.ndarray, level: float) -> None:
        """Split conformal intervals: at each step, the quantile of held-out errors over unease."""
        warnings = self._warnings(windows, cases, votes)
        self.usual = [float(mean) or 1.0 for mean in warnings.mean(1)]
        errors = np.abs(windows.change(cases) - self.shares @ votes) / self._unease(warnings)
        errors /= windows.staleness(cases)
        steps = range(1, self.encoding.horizon + 1)
        self.widths = [_quantile(errors[cases.steps == step], level) for step in steps]

    def _warnings(self, windows: Windows, cases: Cases, votes: np.ndarray) -> np.ndarray:
        """Two signs of a hard row: the target has been restless, and the votes disagree."""
        disagreement = np.sqrt(np.abs(self.shares @ (votes - self.shares @ votes) ** 2))
        return np.array([windows.unrest(cases), disagreement])

    def _unease(self, warnings: np.ndarray) -> np.ndarray:
        return 0.25 + np.reciprocal(self.usual) @ warnings


def _quantile(errors: np.ndarray, level: float) -> float:
    """What a new error stays under, with probability `level`."""
    n = len(errors)
    rank, z = math.ceil((n + 1) * level), NormalDist().inv_cdf
    # Past the largest of n errors, go on as a normal distribution would.
    beyond = z((1 + level) / 2) / z((1 + n / (n + 1)) / 2) if rank > n else 1
    # These rows also chose the model, which flatters it when they are few.
    return float(np.sort(errors)[min(rank, n) - 1] * beyond * (1 + 3 / n))
