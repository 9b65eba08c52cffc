"""What a prediction may not see changes nothing, in every mode."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npattn.forecast.options import ADDITIONS, MODELS
from tests.samples import hourly, quick, weights

OPTIONS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(MODELS),
        "window": st.integers(1, 5),
        "horizon": st.integers(1, 3),
        "known": st.sampled_from([[], ["a"], ["a", "sky"]]),
        "nowcast": st.booleans(),
        "history": st.booleans(),
        "scaling": st.sampled_from(["standard", "minmax"]),
        "without": st.lists(st.sampled_from(ADDITIONS), max_size=2, unique=True),
    }
)


def messy(seed, gaps):
    """With text, an angle, a skewed target and, if asked, gaps everywhere."""
    table, rng = hourly(140, seed), np.random.default_rng(seed)
    table["y"] = np.exp(table["y"] / 2)
    table["heading"] = np.cumsum(rng.normal(25, 20, len(table))) % 360
    table["sky"] = pd.Categorical(rng.choice(["sun", "rain"], len(table)))
    return table.mask(rng.random(table.shape) < 0.05) if gaps else table


def disturbed(table, hidden):
    """Other values, and some gaps, wherever `hidden(column)` is true."""
    table, rng = table.copy(), np.random.default_rng(1)
    for name in table:
        other = table[name].sample(frac=1, random_state=rng).to_numpy()
        other = other if name == "sky" else 3 * other + 1
        other = pd.Series(other, table.index).mask(rng.random(len(table)) < 0.1)
        table[name] = table[name].mask(hidden(name), other)
    return table


@settings(max_examples=30)
@given(OPTIONS, st.integers(0, 99), st.booleans(), st.integers(20, 130))
def test_a_prediction_and_its_interval_ignore_what_it_may_not_see(options, seed, gaps, row):
    table, rows = messy(seed, gaps), np.arange(140)
    forecaster = quick(**options).fit(table, "y")
    step = 1 + seed % options["horizon"]

    def hidden(name):
        if name == "y" and not options["history"]:
            return rows >= 0
        known = name != "y" and (options["nowcast"] or name in options["known"])
        too_old = (rows < row - step - options["window"]) & (not gaps)  # else they may fill a gap
        return too_old | (rows > (row if known else row - step))

    before = forecaster.predict_rows(table, step)
    after = forecaster.predict_rows(disturbed(table, hidden), step)
    assert np.isfinite(before.iloc[row]).all()
    np.testing.assert_allclose(after.iloc[row], before.iloc[row], rtol=1e-6)
    assert not np.allclose(after.iloc[-1], before.iloc[-1]) or not options["history"]


@settings(max_examples=15)
@given(OPTIONS, st.integers(0, 99))
def test_test_rows_change_nothing_that_is_fitted(options, seed):
    table = messy(seed, gaps=True)
    other = disturbed(table, lambda name: np.arange(140) >= 126)
    first, second = (quick(**options).fit(t, "y") for t in (table, other))
    assert np.array_equal(weights(first), weights(second))
    assert first.importance_.equals(second.importance_)
    assert first.scores_["test"] != second.scores_["test"]


def test_scaling_comes_from_training_rows_alone():
    table = hourly(100)
    other = table.copy()
    other.iloc[80:] *= 1000
    first, second = (quick(without="holding").fit(t, "y") for t in (table, other))
    assert first.predictor_.encoding.terms == second.predictor_.encoding.terms
    assert first.predictor_.encoding.terms[-2].centre == pytest.approx(table["y"][:80].mean())


@pytest.mark.parametrize("nowcast", [False, True])
def test_only_a_nowcast_sees_the_predicted_rows_drivers(nowcast):
    table = hourly()
    forecaster = quick(nowcast=nowcast).fit(table, "y")

    def moves(columns):
        other = table.copy()
        other.loc[table.index[50], columns] += 2
        return not forecaster.predict_rows(other)[:51].equals(forecaster.predict_rows(table)[:51])

    assert moves(["a", "b", "c"]) == nowcast
    assert not moves(["y"])


@pytest.mark.parametrize(
    ("leak", "nowcast", "named"),
    [
        (lambda t: {"copy": t["y"] * 1.8 + 32}, True, ["copy"]),
        (lambda t: {"bent": np.exp(t["y"])}, True, ["bent"]),
        (lambda t: {"move": t["y"].diff()}, True, ["move"]),
        (lambda t: {"part": t["y"] - 3 * t["c"]}, True, ["part", "c"]),
        (lambda t: {"next": t["y"].shift(-1)}, False, ["next"]),
        (lambda t: {"copy": t["y"]}, False, []),
        (lambda t: {}, True, []),
    ],
)
def test_a_driver_that_gives_the_target_away_is_named(leak, nowcast, named, caplog):
    table = hourly()
    quick(nowcast=nowcast).fit(table.assign(**leak(table)), "y")
    notices = [message for message in caplog.messages if "follows almost exactly" in message]
    assert len(notices) == bool(named)
    assert all(f'"{name}"' in notices[0] for name in named)
