"""Small seeded tables, and a forecaster that fits them in a moment."""

import numpy as np
import pandas as pd

from npattn import Forecaster

QUICK = {"epochs": 2, "hidden": 4, "members": 1, "progress": False}
QUICK_FLAGS = ["--epochs", "2", "--hidden", "4", "--members", "1", "--quiet"]


def quick(**options):
    return Forecaster(**QUICK | options)


def hourly(rows=200, seed=0):
    """y follows this row's a, the last row's b and its own past. c is noise."""
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.normal(size=(4, rows))
    y = np.zeros(rows)
    for t in range(1, rows):
        y[t] = 0.6 * y[t - 1] + a[t] + b[t - 1] + 0.1 * noise[t]
    index = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": y}, index)


def weights(forecaster):
    """Every number that was fitted, as one vector."""
    p = forecaster.predictor_
    scales = [(t.centre, t.scale, t.low, t.high) for t in p.encoding.terms]
    parts = [scales, p.linear.weights, p.ridge.weights, p.widths, [p.encoding.knee or 0]]
    for network in p.networks:
        parts += [network.model.flat, network.share, network.terms, network.unit, network.centre]
    return np.concatenate([np.ravel(part) for part in parts])
