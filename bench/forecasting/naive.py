"""The forecasts that need no fit."""

import numpy as np
import pandas as pd


def last_value(task, seed):
    """The value before the origin or, without history, the training mean."""
    if task.history:
        value = task.filled[task.origins("test") - 1, None]
    else:
        value = np.nanmean(task.truth[: task.train_end])
    return np.broadcast_to(value, task.rows().shape), {}


def seasonal(task, seed):
    """The latest value at the same time of the day or of the week, whichever validates better."""

    def forecast(days, share):
        times, period = task.times.to_numpy("datetime64[s]"), pd.Timedelta(days=days).to_numpy()
        when = times[task.rows(share)]
        earlier = when - ((when - when[:, :1]) // period + 1) * period
        return task.filled[np.maximum(np.searchsorted(times, earlier, side="right") - 1, 0)]

    days = min((1, 7), key=lambda days: task.rmse(forecast(days, "validation"), "validation"))
    return forecast(days, "test"), {"chosen": f"{days} days"}
