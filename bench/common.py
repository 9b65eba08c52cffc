"""What the benchmarks of `Forecaster` share."""

import argparse
import logging
from pathlib import Path

from bench.forecasting.sets import SETS
from npattn import Forecaster


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--data", type=Path, help="see data/README.md; without it, bundled data")
    made.add_argument("--jobs", type=int, default=1, help="runs side by side, on one thread each")
    made.add_argument("--epochs", type=int, help="a short run, to try the script")
    return made


def available(names, data):
    """These sets with --data; otherwise the bundled one, and those that are synthetic."""
    return list(dict.fromkeys(n if data or SETS[n].origin != "files" else "bundled" for n in names))


def label(name):
    return name + " (seeded synthetic data)" * (SETS[name].origin == "synthetic")


def fit(table, target, **options):
    logging.disable(logging.WARNING)  # the same notices, for every seed
    try:
        return Forecaster(progress=False, **options).fit(table, target)
    finally:
        logging.disable(logging.NOTSET)


def rmse(forecaster, method="model"):
    return forecaster.scores_["test"][method]["rmse"]


def print_table(title, header, rows):
    """Markdown."""
    table = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    print(title, end="\n\n")
    for row in table:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print(flush=True)
