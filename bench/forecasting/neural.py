"""neuralforecast's LSTM, NHITS and TFT, with the drivers and the calendar as future inputs.

A short pilot fit in each form picks the one that validates best. The full fit then follows a
cosine schedule, stops early, and keeps the weights of its best validation check.
"""

import logging
import warnings
from copy import deepcopy
from functools import partial
from time import process_time
from typing import NamedTuple

import neuralforecast
import numpy as np
import pandas as pd
import torch
from neuralforecast.losses.pytorch import MAE, MSE
from pytorch_lightning import Callback

from bench.forecasting.task import changes

# Narrower than the library's defaults, which are sized for a GPU, and with a larger rate.
MODELS = {
    "LSTM": {"encoder_hidden_size": 64, "encoder_n_layers": 1, "decoder_hidden_size": 128},
    "NHITS": {"mlp_units": 3 * [[128, 128]], "n_pool_kernel_size": [2, 1, 1]},
    "TFT": {"hidden_size": 16, "n_head": 2, "dropout": 0.0},
}
RATES = {"LSTM": 3e-3, "NHITS": 2e-3, "TFT": 5e-3}
BATCHES = {"LSTM": 256, "NHITS": 256, "TFT": 128}  # halved for a horizon, which has more targets
STEPS, PILOT_STEPS = 1000, 100
CHECK_EVERY, PATIENCE = 50, 8
OF_CHANGES = ("changes", "both")


class Fit(NamedTuple):
    error: float  # RMSE on the validation rows
    forecast: np.ndarray  # of the test rows
    seconds: float
    steps: int


class KeepBest(Callback):
    """Time the fit and end it on its best weights; the library's early stop keeps the last."""

    def on_fit_start(self, trainer, model):
        self.start, self.loss, self.weights = process_time(), np.inf, deepcopy(model.state_dict())

    def on_validation_end(self, trainer, model):
        loss = model.valid_trajectories[-1][1]
        if loss < self.loss:
            self.loss, self.weights = loss, deepcopy(model.state_dict())

    def on_fit_end(self, trainer, model):
        model.load_state_dict(self.weights)
        model.outcome = self.loss, process_time() - self.start, trainer.global_step


def forms(task):
    """How the series may be scaled.

    levels: standardised by the training rows. windows: the library's min-max scaler, window by
    window (its robust scaler blows up on a driver that is constant in a window). changes: the
    target's change is predicted from changes. both: likewise, from changes and levels.
    """
    if not task.history:
        return ["levels"]  # the others carry the target's past into the prediction
    return ["levels", "windows", *(OF_CHANGES if task.horizon == 1 else ())]


def fit(task, name, form, steps, seed):
    y, inputs = task.filled, [task.drivers, task.calendar]
    if form in OF_CHANGES:
        y, inputs = changes(y), [changes(task.drivers), task.calendar]
    if form == "both":
        inputs += [task.drivers, np.append(task.filled[0], task.filled[:-1])]
    centre, scale = y[: task.train_end].mean(), y[: task.train_end].std()
    known = pd.DataFrame(task.standardise(np.column_stack(inputs))).add_prefix("x")
    frame = known.assign(
        unique_id=0,
        ds=np.arange(len(y)),
        y=(y - centre) / scale,
        available_mask=np.isfinite(task.truth).astype(float),
    )
    model = getattr(neuralforecast.models, name)(
        h=task.horizon,
        input_size=task.window,
        futr_exog_list=list(known),
        exclude_insample_y=not task.history,
        scaler_type="minmax1" if form == "windows" else "identity",
        loss=MAE() if form == "windows" else MSE(),  # a flat window makes huge scaled errors
        valid_loss=MSE(),
        max_steps=steps,
        learning_rate=RATES[name],
        lr_scheduler=torch.optim.lr_scheduler.CosineAnnealingLR,
        lr_scheduler_kwargs={"T_max": steps},
        windows_batch_size=BATCHES[name] // (1 if task.horizon == 1 else 2),
        val_check_steps=min(steps, CHECK_EVERY),
        early_stop_patience_steps=PATIENCE,
        random_seed=seed,
        callbacks=[KeepBest()],
        gradient_clip_val=1.0,
        accelerator="cpu",
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        num_sanity_val_steps=0,
        **MODELS[name],
    )
    library = neuralforecast.NeuralForecast([model], freq=1)
    predicted = library.cross_validation(
        frame,
        n_windows=None,
        val_size=task.validation_end - task.train_end,
        test_size=len(y) - task.validation_end,
    ).sort_values(["cutoff", "ds"])
    assert np.array_equal(predicted["ds"], task.rows().ravel())
    forecast = centre + scale * predicted[name].to_numpy(float).reshape(task.rows().shape)
    if form in OF_CHANGES:
        forecast += task.filled[task.rows() - 1]
    loss, seconds, steps_taken = library.models[0].outcome
    return Fit(scale * loss**0.5, forecast, seconds, steps_taken)


def neural(name, task, seed):
    torch.set_num_threads(1)
    for logger in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        candidates = forms(task)
        pilots = {
            form: fit(task, name, form, PILOT_STEPS, seed).error
            for form in candidates
            if len(candidates) > 1
        }
        form = min(candidates, key=pilots.get)
        best = fit(task, name, form, STEPS, seed)
    notes = {"chosen": form, "pilots": pilots, "steps": best.steps, "validation": best.error}
    return best.forecast, notes | {"seconds": best.seconds}


lstm, nhits, tft = (partial(neural, name) for name in MODELS)
