"""From the start of a process to a first forecast, from a saved model and the bundled CSV file."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import torch

from npattn import DARNN

from .torch_peer import to_torch

TABLE = Path(__file__).parents[2] / "data" / "bike.csv"

# The least that would do: it neither checks the table nor gives an interval, as npattn does.
TORCH_SCRIPT = """
import sys
import pandas as pd
import torch
from bench.timing.torch_peer import darnn

table = pd.read_csv(sys.argv[2]).select_dtypes("number")
rows = torch.tensor(((table - table.mean()) / table.std()).to_numpy("float32")[None, -10:])
with torch.inference_mode():
    y = darnn(torch.load(sys.argv[1]), rows[..., :-1], rows[:, 1:, -1])
print(y.item() * table.iloc[:, -1].std() + table.iloc[:, -1].mean())
"""


def python(*words):
    return subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def startup(args):
    """The two models differ, so this is the one case in which no outputs are compared."""
    columns = pd.read_csv(TABLE).select_dtypes("number").columns
    ours, theirs = args.out / "speed-model.npz", args.out / "speed-model.pt"
    python("-m", "npattn", "fit", TABLE, "--target", columns[-1], "--epochs", 1, "--out", ours)
    torch.save(to_torch(DARNN(len(columns) - 1).params), theirs)
    contenders = {
        "npattn": (lambda: python("-m", "npattn", "predict", ours, TABLE), lambda _: {}),
        "PyTorch": (lambda: python("-c", TORCH_SCRIPT, theirs, TABLE), lambda _: {}),
    }
    yield "Process start to first forecast", (), 3, contenders
