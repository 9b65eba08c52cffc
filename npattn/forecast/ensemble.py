"""Training the networks: a few quick scouts, and then the members on the terms that those found."""

from dataclasses import replace

import numpy as np

from ..parallel import run_all
from .importance import select_terms
from .linear import depth_for
from .networks import DENSE, DENSE_SIZES, Lessons, Network, train_network
from .options import Options
from .predictor import Predictor
from .windows import Cases, Windows

LASSO = 0.7  # times the ratio that chance gives; see LassoAdam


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
        residual, lasso = options.uses("linear"), LASSO * options.uses("selection")
        if options.uses("selection") or options.uses("dense"):
            scout = self._scout(terms, residual, lasso)
            residual, lasso = scout.residual, scout.lasso
            if options.uses("selection"):
                y = self._goal(self.validation, residual)
                terms = select_terms(scout, self.windows, self.training, self.validation, y)
        kinds = [options.model] * options.members
        if options.uses("dense"):
            kinds += [DENSE] * options.members
        members = self._train([self._network(k, terms, residual, lasso) for k in kinds], "network")
        if not options.uses("dense"):
            self.predictor.networks = members

    def _scout(self, terms: list[int], residual: bool, lasso: float) -> Network:
        """The best of a few dense networks on all terms, which settles how the members learn.

        On a nearly linear table they should only mend the linear path. On any other, undoing that
        path's mistakes is harder than starting afresh.
        """
        plans = [(False, lasso), *[(True, lasso), (True, 2 * lasso)] * residual]
        scouts = self._train([self._network(DENSE, terms, *plan) for plan in plans], "scout")

        def error(scout: Network) -> float:
            guess = self.windows.map(scout.predict, self.validation)
            return float(np.std(guess - self._goal(self.validation, scout.residual)))

        afresh, *menders = scouts
        if not menders or error(afresh) < 0.8 * np.std(self._goal(self.validation, True)):
            return afresh
        return min(menders, key=error)

    def _goal(self, cases: Cases, residual: bool) -> np.ndarray:
        change = self.windows.change(cases)
        if residual:
            change -= self.windows.map(self.predictor.linear.predict, cases)
        return change

    def _network(self, kind: str, terms: list[int], residual: bool, lasso: float) -> Network:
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
        return Network(kind, terms, past, depth, sizes, residual, centre, unit, seed, lasso)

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
