"""Each script runs on a fresh clone, and labels its data."""

import sys

import pytest

from bench import ablation, drivers, fitting


def test_ablation(capsys):
    ablation.main(["--parts", "categories", "--epochs", "1"])
    assert "| categories | bundled |" in capsys.readouterr().out


def test_drivers(capsys):
    drivers.main(["--draws", "1", "--functions", "--sets", "--epochs", "1"])
    out = capsys.readouterr().out
    assert "seeded synthetic data" in out and "of 4" in out


def test_fitting(capsys):
    fitting.main(["--epochs", "1"])
    assert "backtest, 2 folds" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_scale(capsys):
    from bench import scale

    scale.main(["--rows", "500"])
    out = capsys.readouterr().out
    assert "seeded synthetic data" in out and "| 500 " in out
