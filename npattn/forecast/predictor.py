"""Everything that turns windows into forecasts and intervals."""

import math
from dataclasses import dataclass, field

import numpy as np

from .blending import blend
from .linear import Linear
from .networks import DENSE, Network
from .windows import Cases, Encoding, Windows

LEAST_SHARE = 0.1  # of the attention networks together, before the shares are scaled to sum to 1


@dataclass
class Predictor:
    """The predicted change is a blend: each network's share, and the rest from the linear path."""

    encoding: Encoding
    ridge: Linear  # the baseline, kept so that new rows can be scored beside it
    linear: Linear
    networks: list[Network] = field(default_factory=list)
    usual_unrest: float = 1.0
    widths: list[float] = field(default_factory=list)  # of the interval, for each step

    def mix(
        self, X: np.ndarray, steps: np.ndarray, networks: list[Network] | None = None
    ) -> np.ndarray:
        """The predicted change, or only the part from the linear path and these networks."""
        change = self.linear_weight() * self.linear.predict(X, steps)
        for network in self.networks if networks is None else networks:
            change += network.share * network.predict(X, steps)
        return change

    def linear_weight(self) -> float:
        """A network that predicts a residual stands on the linear path, and takes none of it."""
        return round(1 - sum(n.share for n in self.networks if not n.residual), 9)

    def makeup(self) -> str:
        """The shares, as a sentence."""
        shares = dict.fromkeys((network.kind for network in self.networks), 0.0)
        for network in self.networks:
            shares[network.kind] += network.share
        shares["linear"] = 1 - sum(shares.values())
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        return (
            "The blend is " + ", ".join(f"{s:.0%} {kind}" for kind, s in ranked if s > 0.01) + "."
        )

    def change(self, windows: Windows, cases: Cases) -> np.ndarray:
        return windows.map(self.mix, cases)

    def forecast(self, windows: Windows, cases: Cases) -> np.ndarray:
        """(3, cases): the forecast and its interval's lower and upper ends."""
        change = self.change(windows, cases)
        reach = np.take(self.widths, cases.steps - 1) * self._unrest(windows, cases)
        return windows.forecast(cases, change + np.outer([0, -1, 1], reach))

    def attention_networks(self) -> list[Network]:
        return [network for network in self.networks if network.kind != DENSE]

    def alone(self, networks: list[Network], windows: Windows, cases: Cases) -> np.ndarray:
        """The change that these networks predict on average, outside the blend."""
        linear = windows.map(self.linear.predict, cases)
        return np.mean([windows.map(n.predict, cases) + n.residual * linear for n in networks], 0)

    def fit_shares(self, windows: Windows, cases: Cases, linear_too: bool) -> None:
        """Blend on held-out cases. The attention networks always take part."""
        changes = [self.alone([network], windows, cases) for network in self.networks]
        if linear_too or not changes:
            changes.append(windows.map(self.linear.predict, cases))
        shares = blend([windows.rmse(cases, change) for change in changes], tolerance=0.3)
        attention = np.zeros(len(shares), bool)
        attention[: len(self.networks)] = [network.kind != DENSE for network in self.networks]
        shares[attention] = np.maximum(shares[attention], LEAST_SHARE / max(1, attention.sum()))
        for network, share in zip(self.networks, shares / shares.sum(), strict=False):
            network.share = float(share)
        self.networks = [network for network in self.networks if network.share]

    def calibrate(self, windows: Windows, cases: Cases, level: float) -> None:
        """Split conformal intervals: at each step, the quantile of held-out errors over unrest.

        So an interval widens when the target has lately been restless.
        """
        self.usual_unrest = float(windows.unrest(cases).mean()) or 1.0
        errors = np.abs(windows.change(cases) - self.change(windows, cases))
        errors /= self._unrest(windows, cases)
        self.widths = []
        for step in range(1, self.encoding.horizon + 1):
            ranked = np.sort(errors[cases.steps == step])
            self.widths.append(ranked[min(math.ceil((len(ranked) + 1) * level), len(ranked)) - 1])

    def _unrest(self, windows: Windows, cases: Cases) -> np.ndarray:
        return windows.unrest(cases) / self.usual_unrest + 0.25
