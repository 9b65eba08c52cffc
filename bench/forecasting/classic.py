"""Ridge and histogram gradient boosting, each in the form and settings that validate best.

Both fit one model per step. It reads the target's window before the origin, the drivers' last
WINDOW values (or fewer) up to the predicted row, and that row's calendar.
"""

from functools import partial
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from bench.forecasting.task import WINDOW, changes

# (what the inputs are, what is predicted)
FORMS = (("levels", "level"), ("levels", "change"), ("changes", "change"), ("both", "change"))
FORMS_WITHOUT_HISTORY = (("levels", "level"), ("changes", "level"), ("both", "level"))
FEWER_LAGS = (3, 1)  # of the drivers
PENALTIES = np.logspace(-2, 6, 17)
FIRST_TREES = {"learning_rate": 0.1, "max_leaf_nodes": 15}
OTHER_TREES = (
    {"learning_rate": 0.05, "max_leaf_nodes": 31, "max_features": 0.3},
    {"learning_rate": 0.1, "max_leaf_nodes": 6, "max_features": 0.3},
)
SEARCHED_STEPS = (1, 4)  # the other steps of a horizon reuse the latest choice


class Fit(NamedTuple):
    error: float  # mean squared, on the validation rows
    forecast: np.ndarray  # of the test rows
    seconds: float
    form: tuple  # one of FORMS, and the drivers' lags
    settings: dict


def examples(task, calendar, form, step):
    """(inputs, what to predict, what to add to a prediction), for the three shares."""
    inputs, predicted, driver_lags = form
    views = {"levels": [np.asarray], "changes": [changes], "both": [np.asarray, changes]}[inputs]
    drivers = task.standardise(np.hstack([view(task.drivers) for view in views]))
    past = task.standardise(np.column_stack([view(task.filled) for view in views]))
    calendar, lags = task.standardise(calendar), np.arange(task.window)
    for share in ("train", "validation", "test"):
        origins = task.origins(share)
        if share != "test":
            origins = origins[~np.isnan(task.truth[origins + step - 1])]
        rows = origins + step - 1
        parts = [drivers[rows[:, None] - lags[:driver_lags]], calendar[rows]]
        if task.history:
            parts.append(past[origins[:, None] - 1 - lags])
        base = task.filled[origins - 1] if predicted == "change" else 0
        x = np.hstack([part.reshape(len(rows), -1) for part in parts])
        yield x, task.truth[rows] - base, base


def fit_ridge(task, step, form, settings):
    """Unless the settings name a penalty, try them all; they share one Gram matrix."""
    calendar = task.calendar[:, :0] if settings["calendar"] == "none" else task.calendar
    if settings["calendar"] == "hours" and calendar.size:
        calendar = np.hstack([calendar, pd.get_dummies(task.times.hour, dtype=float)])
    (x, y, _), (x_val, y_val, _), (x_test, _, base) = examples(task, calendar, form, step)
    penalties = [settings["alpha"]] if "alpha" in settings else PENALTIES
    start = process_time()
    model = Ridge(np.array(penalties)).fit(x, np.tile(y[:, None], len(penalties)))
    seconds = process_time() - start
    errors = ((model.predict(x_val).reshape(len(x_val), -1) - y_val[:, None]) ** 2).mean(0)
    best = errors.argmin()
    forecast = base + model.predict(x_test).reshape(len(x_test), -1)[:, best]
    return Fit(errors[best], forecast, seconds, form, settings | {"alpha": float(penalties[best])})


def fit_boosting(task, step, form, settings, seed):
    (x, y, _), (x_val, y_val, _), (x_test, _, base) = examples(task, task.calendar, form, step)
    model = HistGradientBoostingRegressor(
        max_iter=1000, early_stopping=True, n_iter_no_change=20, random_state=seed, **settings
    )
    start = process_time()
    model.fit(x, y, X_val=x_val, y_val=y_val)
    seconds = process_time() - start
    error = np.mean((model.predict(x_val) - y_val) ** 2)
    return Fit(error, base + model.predict(x_test), seconds, form, settings)


def search(task, fit, first, others):
    """Choose the form, then the drivers' lags, then the settings, all on validation rows."""
    best_of = partial(min, key=lambda one: one.error)
    forms = FORMS if task.history else FORMS_WITHOUT_HISTORY
    fits = []
    for step in range(1, task.horizon + 1):
        if step in SEARCHED_STEPS:
            best = best_of([fit(task, step, (*form, WINDOW), first) for form in forms])
            shorter = [(*best.form[:2], lags) for lags in FEWER_LAGS]
            best = best_of([best, *(fit(task, step, form, first) for form in shorter)])
            best = best_of([best, *(fit(task, step, best.form, other) for other in others)])
        else:
            best = fit(task, step, best.form, best.settings)
        fits.append(best)
    chosen = [[*one.form, one.settings] for k, one in enumerate(fits, 1) if k in SEARCHED_STEPS]
    notes = {"seconds": sum(one.seconds for one in fits), "chosen": chosen}
    return np.column_stack([one.forecast for one in fits]), notes


def ridge(task, seed):
    return search(
        task, fit_ridge, {"calendar": "none"}, [{"calendar": "waves"}, {"calendar": "hours"}]
    )


def boosting(task, seed):
    return search(task, partial(fit_boosting, seed=seed), FIRST_TREES, OTHER_TREES)
