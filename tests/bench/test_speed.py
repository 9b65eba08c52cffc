"""The speed benchmark runs, and refuses a peer that disagrees. No timing is asserted."""

from importlib.util import find_spec

import numpy as np
import pytest

from bench import speed
from bench.timing.measure import first_calls


def test_peers_agree_and_the_tables_and_chart_appear(tmp_path, capsys):
    if missing := [name for name in ("torch", "jax", "matplotlib") if not find_spec(name)]:
        pytest.skip(f"needs {', '.join(missing)}")
    groups = ["gradients", "attention-lstm", "lstm", "long-attention"]
    (result,) = speed.main(["--quick", "--cores", "1", "--out", str(tmp_path), "--only", *groups])
    assert {"npattn", "PyTorch", "JAX, batch last"} <= result["rows"][0]["times"].keys()
    printed = capsys.readouterr().out
    assert all(f"| {row['work']}" in printed for row in result["rows"]) and len(result["rows"]) == 5
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("theirs", [{"W": np.array([1, 2.02])}, {}])
def test_a_wrong_or_missing_gradient_stops_the_benchmark(theirs):
    contenders = {"npattn": (lambda: {"W": np.array([1, 2])}, dict), "peer": (lambda: theirs, dict)}
    with pytest.raises(AssertionError, match="peer"):
        first_calls(contenders)
