"""The accuracy benchmark scores every method on the same rows, and lets none see the future."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.forecasting import naive
from bench.forecasting.sets import SETS, Set, planted
from bench.forecasting.task import make_task


def hourly(rows=200):
    """y is a daily wave plus its own row's x."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=rows, freq="h")
    x = rng.standard_normal(rows)
    return pd.DataFrame({"x": x, "y": x + np.sin(2 * np.pi * times.hour / 24)}, index=times)


def task_of(table, **options):
    return make_task(table, "y", {"nowcast": True, **options})


def test_the_planted_target_follows_the_four_named_drivers():
    table, names = planted(1, rows=1000)
    a, b, c, d = (table[name] for name in names)
    formula = np.tanh(a) * b.shift(2) + 0.7 * c.shift(4) + 0.5 * d.shift(1).abs()
    assert table["y"].corr(formula) > 0.99
    assert (table["y"].mean(), table["y"].std(ddof=0)) == pytest.approx((0, 1))
    assert names != planted(2, rows=1000)[1]


def test_only_observed_test_rows_are_scored_and_gaps_fill_from_earlier_rows():
    y = np.arange(100.0)
    y[95] = np.nan
    task = task_of(pd.DataFrame({"y": y}))
    assert task.rows().ravel().tolist() == list(range(90, 100))
    assert task.rmse(naive.last_value(task, 0)[0]) == pytest.approx(np.sqrt((8 + 2**2) / 9))
    rows = task_of(pd.DataFrame({"y": y}), horizon=3, split=(80, 15, 5)).rows()
    assert rows.tolist() == [[95, 96, 97], [96, 97, 98], [97, 98, 99]]


def test_seasonal_naive_follows_the_clock_across_absent_rows():
    table = hourly(600).eval("y = y - x")
    task = task_of(table.drop(table.index[590]), horizon=30)
    forecast, _ = naive.seasonal(task, 0)
    assert task.rmse(forecast) == pytest.approx(0, abs=1e-9)


@pytest.fixture(params=["ridge", "boosting", "lstm", "nhits", "tft"])
def peer(request, monkeypatch):
    """One short fit, as a function from a task to its forecast."""
    if request.param in ("ridge", "boosting"):
        classic = pytest.importorskip("bench.forecasting.classic", reason="needs the bench extra")
        monkeypatch.setattr(classic, "OTHER_TREES", ())
        monkeypatch.setattr(classic, "FIRST_TREES", {"learning_rate": 1, "max_leaf_nodes": 2})
        return lambda task: getattr(classic, request.param)(task, 0)[0]
    neural = pytest.importorskip("bench.forecasting.neural", reason="needs the bench extra")
    monkeypatch.setattr(neural, "STEPS", 2)
    monkeypatch.setattr(neural, "forms", lambda task, every=neural.forms: every(task)[-1:])
    return lambda task: getattr(neural, request.param)(task, 0)[0]


@pytest.mark.parametrize("history", [True, False])
def test_a_peer_sees_no_target_that_is_hidden_from_it(peer, history):
    table = hourly()
    changed = table.assign(y=table["y"] + 5 * (np.arange(200) >= 190))
    before, after = (peer(task_of(one, history=history)) for one in (table, changed))
    first_to_see_it = 11 if history else 20  # the test rows start at 180
    np.testing.assert_array_equal(before[:first_to_see_it], after[:first_to_see_it])
    assert not history or (before != after).any()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    accuracy = pytest.importorskip("bench.accuracy", reason="needs the bench extra")
    options = {"nowcast": True, "horizon": 2}
    monkeypatch.setitem(SETS, "tiny", Set(lambda data: hourly(400), "y", options, "synthetic"))

    def command(*arguments):
        accuracy.main(["--sets", "tiny", "--out", str(tmp_path), *arguments])
        return capsys.readouterr().out

    return command


def test_results_are_reused_unless_fresh(command, tmp_path):
    pytest.importorskip("sklearn", reason="needs the bench extra")
    command = partial(command, "--methods", "seasonal", "ridge")
    assert "tiny (seeded synthetic data)" in command()
    path = tmp_path / "accuracy_tiny_ridge_0.json"
    result = json.loads(path.read_text())
    assert result["rmse"] < 0.01
    path.write_text(json.dumps(result | {"rmse": 123.4}))
    assert "123.4" in command()
    assert "123.4" not in command("--fresh")


def test_npattn_is_scored_on_the_rows_that_it_predicts(command, tmp_path, monkeypatch):
    quick = replace(SETS["tiny"], options=SETS["tiny"].options | {"epochs": 1})
    monkeypatch.setitem(SETS, "tiny", quick)
    command("--methods", "npattn", "--seeds", "1")
    result = json.loads((tmp_path / "accuracy_tiny_npattn_0.json").read_text())
    assert result["rmse"] < 0.5  # a forecast that is one row off scores 1.4
    assert 0.5 < result["coverage"] <= 1


def test_the_script_runs_as_a_file_without_data(tmp_path):
    pytest.importorskip("threadpoolctl", reason="needs the bench extra")
    script = Path(__file__).parents[2] / "bench" / "accuracy.py"
    arguments = [sys.executable, script, "--methods", "last-value"]
    printed = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "bundled (the bike example)" in printed.stdout
    assert "planted (seeded synthetic data)" in printed.stdout
