"""The benchmark's tables, each with its target and the `Forecaster` options that pose its task."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from npattn import read_table

BUNDLED = Path(__file__).parents[2] / "data" / "bike.csv"


@dataclass(frozen=True)
class Set:
    load: Callable[[Path | str | None], pd.DataFrame]  # from the folder that --data names
    target: str
    options: dict
    origin: str = "files"  # or "bundled" or "synthetic", which need no folder


def files(*names, **reading):
    return lambda data_dir: read_table(*(Path(data_dir) / name for name in names), **reading)


def planted(seed=0, rows=6000, drivers=40):
    """A table whose target `y` follows four of its drivers, and those four's names (a, b, c, d).

    Each driver is x_t = 0.7 x_{t-1} + 0.71 noise, and before it is standardised
    y_t = tanh(a_t) b_{t-2} + 0.7 c_{t-4} + 0.5 |d_{t-1}| + 0.1 noise.
    """
    rng = np.random.default_rng(seed)
    warm_up = 50
    x = 0.71 * rng.standard_normal((warm_up + rows, drivers))
    for t in range(1, len(x)):
        x[t] += 0.7 * x[t - 1]
    true = rng.choice(drivers, 4, replace=False)
    a, b, c, d = x[:, true].T
    t = np.arange(warm_up, len(x))
    y = np.tanh(a[t]) * b[t - 2] + 0.7 * c[t - 4] + 0.5 * np.abs(d[t - 1])
    y += 0.1 * rng.standard_normal(rows)
    table = pd.DataFrame(x[t], columns=[f"x{k}" for k in range(drivers)])
    table["y"] = (y - y.mean()) / y.std()
    return read_table(table), [f"x{k}" for k in true]


NOWCAST = {"nowcast": True}
ship = files("ship/saildrone_sd1024.csv.gz")
bike = files("bike/hour.csv", time=["dteday", "hr"], drop=["instant", "casual", "registered"])

SETS = {
    "sml2010": Set(
        files("sml2010/NEW-DATA-1.T15.txt", "sml2010/NEW-DATA-2.T15.txt"),
        "4:Temperature_Habitacion_Sensor",
        NOWCAST | {"split": (3200, 400, 537)},
    ),
    "nasdaq": Set(files("nasdaq100/nasdaq100_first_4517.csv.gz"), "NDX", NOWCAST),
    "csi300": Set(files("csi300/tg.csv", "csi300/hs300.csv"), "close", NOWCAST),
    "ship": Set(ship, "SOG", NOWCAST),
    "ship-no-history": Set(ship, "SOG", NOWCAST | {"history": False, "model": "attention-lstm"}),
    "bike": Set(bike, "cnt", NOWCAST),
    "pm25": Set(
        files(
            "pm25/PRSA_data_2010.1.1-2014.12.31.csv.gz",
            time=["year", "month", "day", "hour"],
            drop="No",
        ),
        "pm2.5",
        NOWCAST,
    ),
    "planted": Set(lambda data_dir: planted(0)[0], "y", NOWCAST, "synthetic"),
    "bike-24": Set(bike, "cnt", NOWCAST | {"horizon": 24}),
    "unseen-1": Set(files("unseen/1.csv"), "y", NOWCAST),
    "unseen-2": Set(files("unseen/2.csv"), "y", NOWCAST),
    "bundled": Set(lambda data_dir: read_table(BUNDLED), "bikers", NOWCAST, "bundled"),
}
