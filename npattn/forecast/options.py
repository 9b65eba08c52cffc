"""The options of a `Forecaster`, and their limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from ..errors import InputError
from ..models import DARNN_VARIANTS
from ..training.schedules import SCHEDULES

MODELS = (*DARNN_VARIANTS, "attention-lstm")
# What a default fit adds to the bare model. `without` switches any of them off.
ADDITIONS = (
    "changes",
    "calendar",
    "categories",
    "angles",
    "compression",
    "holding",
    "linear",
    "dense",
    "selection",
)
CHOICES = {
    "model": MODELS,
    "scaling": ("standard", "minmax"),
    "optimiser": ("adam", "sgd"),
    "schedule": tuple(SCHEDULES),
}
LIMITS = {"window": 500, "horizon": 1000, "hidden": 1024, "decoder": 1024, "batch_size": 16_384}
MOST_BYTES = 8e9
MOST_TERMS = 32  # that an attention network reads, after selection


@dataclass(eq=False)
class Options:
    model: str = "darnn"
    window: int | None = None  # 10, or more for a long horizon
    horizon: int = 1
    known: str | Sequence[str] = ()
    nowcast: bool = False
    history: bool = True
    split: str | Sequence[float] = (0.8, 0.1, 0.1)
    level: float = 0.9
    scaling: str = "standard"
    without: str | Sequence[str] = ()
    hidden: int = 32
    decoder: int | None = None  # half of hidden
    members: int = 2
    epochs: int | None = None  # by the size of the table
    batch_size: int = 128
    optimiser: str = "adam"
    rate: float = 0.015
    schedule: str = "cosine"
    clip: float = 1.0
    patience: int | None = None  # a third of the epochs
    seed: int = 0
    jobs: int = 1
    progress: bool = True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Options)}

    def set_params(self, **options: Any) -> Self:
        if unknown := options.keys() - self.get_params().keys():
            raise InputError(
                f"no option {min(unknown)!r}; there are {', '.join(self.get_params())}"
            )
        vars(self).update(options)
        return self

    def settled(self) -> "Options":
        """A checked copy, with every default worked out."""
        options = Options(**self.get_params())
        options.known, options.without = _names(self.known), _names(self.without)
        for name, choices in CHOICES.items():
            _require(name, getattr(self, name), choices)
        for addition in options.without:
            _require("without", addition, ADDITIONS)
        for name in (*LIMITS, "members", "epochs", "patience", "seed", "jobs"):
            value, least = getattr(self, name), 0 if name == "seed" else 1
            if value is None and getattr(Options, name) is None or (name, value) == ("jobs", -1):
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
            setattr(options, name, int(value))
        for name, top in (("level", 1), ("rate", math.inf)):
            if not isinstance(value := getattr(self, name), Real) or not 0 < float(value) < top:
                raise InputError(f"{name} must lie between 0 and {top}, not {value!r}")
        if not isinstance(self.clip, Real) or not self.clip > 0:
            raise InputError(f"clip must be above 0 (inf switches it off), not {self.clip!r}")
        for name in ("nowcast", "history"):
            _require(name, getattr(self, name), (True, False))
        options.window = options.window or min(max(10, options.horizon + 1), 25)
        options.decoder = options.decoder or max(1, options.hidden // 2)
        options.check_size(terms=1, rows=0)
        return options

    def uses(self, addition: str) -> bool:
        return addition not in self.without

    def check_size(self, terms: int, rows: int) -> None:
        """Refuse sizes past the limits, before any memory is asked for."""
        T, m, p = self.window or 0, self.hidden, self.decoder or 0
        n = min(terms, MOST_TERMS) if self.uses("selection") else terms
        attention = 0 if self.model == "attention-lstm" else T * T * (n + m)
        tapes = 2 * self.batch_size * (attention + T * (4 * n + 20 * (m + p)))
        weights = 8 * (4 * m * (n + m) + 5 * p * p + m * m + 3 * p * m + T * T)
        sample = 6000 * T * terms + self.horizon * (rows // 2 + 6000)
        need = 4 * (tapes + self.members * weights + sample)
        past = [name for name, limit in LIMITS.items() if getattr(self, name) > limit]
        if past or need > MOST_BYTES:
            over = [f"{name} {getattr(self, name):,} (limit {LIMITS[name]:,})" for name in past]
            what = " and ".join(over) or f"window {T}, hidden {m} and batch_size {self.batch_size}"
            size = f"{need / 1e9:,.1f} GB" if need > 1e9 else f"{need / 1e6:,.0f} MB"
            raise InputError(
                f"{what}: too large. It would need {size} of memory or more"
                + ("" if past else f" (limit {MOST_BYTES / 1e9:.0f} GB)")
                + "; choose smaller values, or resample the table to a longer step"
            )


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else [str(n) for n in names]


def _require(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}; choose from {', '.join(map(str, choices))}")
