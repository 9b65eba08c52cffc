"""Predict each hour's bike rentals from the hours before and that hour's weather."""

import argparse
from pathlib import Path

from ..files import check_output
from ..forecast import Forecaster
from ..report import require_matplotlib, write_report
from ..tables import read_table
from .arguments import tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="REPORT.html", help="also write a self-contained report")


def bundled() -> Path:
    """data/bike.csv: beside the package in a checkout, and inside it once installed."""
    inside, beside = (folder / "data" / "bike.csv" for folder in Path(__file__).parents[1:3])
    return inside if inside.exists() else beside


def run(args: argparse.Namespace) -> int:
    if args.out is not None:
        check_output(args.out, [bundled()])
        require_matplotlib()
    tell("Bike rentals in Washington, D.C., 2011 (Fanaee-T and Gama, UCI, CC BY 4.0)")
    table = read_table(bundled())
    forecaster = Forecaster(nowcast=True).fit(table, "bikers")
    print(forecaster.summary())
    if args.out:
        write_report(forecaster.explain(table), args.out)
        tell(f"wrote {args.out}")
    return 0
