"""Training the networks: two quick scouts, and then the members on the terms that those found."""

from dataclasses import replace

import numpy as np

from ..parallel import run_all
from .importance import select_terms
from .linear import depth_for
from .networks import DENSE, DENSE_SIZES, Lessons, Network, train_network
from .options import Options
from .predictor import Predictor
from .windows import Cases, Windows


class Ensemble:
    """Adds networks to a predictor before it trains them, so that Ctrl-C loses none."""

    def __init__(
        self,
        predictor: Predictor,
        windows: Windows,
        training: Cases,
        validation: Cases,
        options: Options,
    ) -> None:
        self.predictor, self.windows, self.options = predictor, windows, options
        self.training, self.validation = training, validation.at_most(2048)
        self.seeds = np.random.default_rng(options.seed)

    def fit(self) -> None:
        options, terms = self.options, list(range(len(self.windows.encoding.terms)))
        residual = options.uses("linear")
        if options.uses("selection") or options.uses("dense"):
            # Is the table nearly linear, so that a network should only mend the linear path?
            goals = [True, False] if residual else [False]
            scouts = self._train([self._network(DENSE, terms, goal) for goal in goals], "scout")
            scout = min(
                scouts, key=lambda scout: self._error(scout) * (1.05 if scout.residual else 1)
            )
            residual = scout.residual
            if options.uses("selection"):
                y = self._goal(self.validation, residual)
                terms = select_terms(scout, self.windows, self.validation, y)
        kinds = [options.model] * options.members
        if options.uses("dense"):
            kinds += [DENSE] * options.members
        else:
            self.predictor.networks.clear()
        self._train([self._network(kind, terms, residual) for kind in kinds], "network")

    def _goal(self, cases: Cases, residual: bool) -> np.ndarray:
        change = self.windows.change(cases)
        return (
            change - self.windows.map(self.predictor.linear.predict, cases) if residual else change
        )

    def _error(self, network: Network) -> float:
        y = self._goal(self.validation, network.residual)
        return float(np.std(self.windows.map(network.predict, self.validation) - y))

    def _network(self, kind: str, terms: list[int], residual: bool) -> Network:
        encoding, options = self.windows.encoding, self.options
        sample = self.training.at_most(max(10_000, 200 * encoding.horizon))
        y = self._goal(sample, residual)
        by_step = [y[sample.steps == step] for step in range(1, encoding.horizon + 1)]
        centre, unit = [float(y.mean()) for y in by_step], [float(y.std()) for y in by_step]
        unit = [spread or 1e-6 * float(np.nanstd(self.windows.modelled)) for spread in unit]
        past = self.windows.past[:2][-1] if self.windows.past else None  # the change, if it has one
        depth, sizes = encoding.window, (options.hidden, options.decoder or 0)
        if kind == DENSE:
            depth, sizes = depth_for(self.windows, len(terms)), DENSE_SIZES
        seed = int(self.seeds.integers(2**31))
        return Network(kind, terms, past, depth, sizes, residual, centre, unit, seed)

    def _train(self, networks: list[Network], noun: str) -> list[Network]:
        options = replace(self.options, progress=self.options.progress and self.options.jobs == 1)
        shares = self.training, self.validation
        goals = {
            residual: [self._goal(cases, residual) for cases in shares]
            for residual in {network.residual for network in networks}
        }
        calls = []
        for number, network in enumerate(networks, 1):
            pairs = zip(shares, goals[network.residual], strict=True)
            lessons = [Lessons(network, self.windows, cases, y) for cases, y in pairs]
            label = f"{noun} {number} of {len(networks)} ({network.kind})"
            calls.append((network, *lessons, options, label))
        self.predictor.networks += networks
        trained = run_all(train_network, calls, options.jobs)
        self.predictor.networks[-len(trained) :] = trained  # other processes return copies
        return trained
