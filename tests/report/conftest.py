from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest


def make_explanation(drivers=("sun", "wind", "rain"), length=300, steps=3, window=10, **changes):
    """Made-up results with the fields of an Explanation, so that no test here has to train."""
    rng = np.random.default_rng(0)
    n = len(drivers)
    forecast = 20 + 3 * np.sin(np.arange(length) / 12) + rng.normal(0, 0.08, length).cumsum()
    rmse = pd.Series({"model": 0.4123, "last_value": 0.91, "seasonal_naive": 1.2, "ridge": 0.55})
    lags = range(window - 1, -1, -1)
    fields = {
        "target": "temperature",
        "model": "darnn",
        "mode": "Each prediction sees only earlier rows.",
        "rows": f"{length:,} test rows",
        "verdict": "The model's RMSE is 25% below that of ridge, the best baseline.",
        "beats_baselines": True,
        "scores": pd.DataFrame({"rmse": rmse, "mae": rmse * 0.8, "relative_error": rmse / 25}),
        "step_errors": pd.DataFrame({s: rmse * s**0.5 for s in range(1, steps + 1)}).T,
        "predictions": pd.DataFrame(
            {
                "actual": forecast + rng.normal(0, 0.4, length),
                "forecast": forecast,
                "lower": forecast - 0.66,
                "upper": forecast + 0.66,
            },
            pd.date_range("2024-03-01", periods=length, freq="h"),
        ),
        "level": 0.9,
        "coverage": 0.887,
        "curve": pd.DataFrame(
            [(m, e, 0.1 + m / 50 + 1 / e, 0.2 + 1 / e) for m in range(2) for e in range(1, 16)],
            columns=["member", "epoch", "training", "validation"],
        ),
        "importance": pd.DataFrame(
            {
                "importance": 0.6 ** np.arange(n) - 0.004,
                "spread": 0.05 * 0.8 ** np.arange(n),
                "attention": rng.uniform(0.5, 1.2, n) / (n + 1),
            },
            list(drivers),
        ),
        "input_attention": pd.DataFrame(
            rng.dirichlet(rng.uniform(8, 30, n + 1), window).T, [*drivers, "(calendar)"], lags
        ),
        "temporal_attention": pd.DataFrame(
            rng.dirichlet(np.linspace(8, 40, window), window), range(1, window + 1), lags
        ),
        "notices": ["Filled 12 missing values of wind from earlier rows."],
    }
    return SimpleNamespace(**fields | changes)


@pytest.fixture(scope="session")
def explained():
    return make_explanation
