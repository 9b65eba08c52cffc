"""What the experiments share: options, a Markdown table and a plot."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from bench import common

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")  # distinct to colour-blind readers


def options(doc):
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("--out", type=Path, default=Path("bench/out"), help="folder for the plot")
    parser.add_argument("--data", help="ignored: these experiments use seeded synthetic data")
    return parser


def print_table(title, headings, rows):
    common.print_table(f"{title} (seeded synthetic data)", headings, rows)


def figure(panels=1, height=3.8, **shared):
    fig = Figure(figsize=(7.5 if panels == 1 else 9, height), layout="constrained")
    axes = fig.subplots(1, panels, **shared)
    for ax in fig.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=COLOURS)
        ax.set_axisbelow(True)
        ax.grid(alpha=0.25)
    return fig, axes


def save(fig, out, name):
    out.mkdir(parents=True, exist_ok=True)
    path = out / f"gradients-{name}.png"
    fig.savefig(path, dpi=110)
    print(f"Plot: {path}")
