"""One run is a method on a set with a seed. Its result is kept as a small JSON file."""

import json
import sys
from importlib import import_module
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

import npattn
from bench.forecasting.sets import SETS
from bench.forecasting.task import make_task

# Each peer is a function (task, seed) -> (forecast, notes) in the module named here, which is
# imported only when the peer runs.
PEERS = {
    "last-value": "naive",
    "seasonal": "naive",
    "ridge": "classic",
    "boosting": "classic",
    "lstm": "neural",
    "nhits": "neural",
    "tft": "neural",
}
METHODS = [*PEERS, "npattn"]
UNSEEDED = ("last-value", "seasonal", "ridge")


def applies(name, method):
    return method != "seasonal" or SETS[name].options.get("horizon", 1) > 1


def result_path(out, name, method, seed):
    return out / f"accuracy_{name}_{method}_{seed}.json"


def ours(table, case, task, seed):
    forecaster = npattn.Forecaster(seed=seed, progress=False, **case.options)
    start = process_time()
    forecaster.fit(table, case.target)
    seconds = process_time() - start
    start = max(0, task.validation_end - 1000)  # earlier rows would only take time
    steps = [
        forecaster.predict_rows(table.iloc[start:], step=step).iloc[rows - start]
        for step, rows in enumerate(task.rows().T, 1)
    ]
    forecast, lower, upper = (
        np.column_stack([step[column] for step in steps])
        for column in ("forecast", "lower", "upper")
    )
    truth = task.truth[task.rows()]
    coverage = task.mean((lower <= truth) & (truth <= upper))
    return forecast, {"seconds": seconds, "coverage": coverage}


def run(name, method, seed, data, out):
    case = SETS[name]
    table = case.load(data)
    task = make_task(table, case.target, case.options)
    if method in PEERS:
        module = import_module(f"bench.forecasting.{PEERS[method]}")
        function, arguments = getattr(module, method.replace("-", "_")), (task, seed)
    else:
        function, arguments = ours, (table, case, task, seed)
    with threadpool_limits(1):  # after the import, which loads the thread pools
        start = process_time()
        forecast, notes = function(*arguments)
        total = process_time() - start
    result = {"rmse": task.rmse(forecast), "total_seconds": total, **notes}
    if not np.isfinite(result["rmse"]):
        raise ValueError(f"{method} left test rows of {name} without a forecast")
    result_path(out, name, method, seed).write_text(json.dumps(result) + "\n")
    print(f"{name}, {method}, seed {seed}: {total:.0f} s", file=sys.stderr, flush=True)
