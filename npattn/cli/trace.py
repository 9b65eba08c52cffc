"""Print every value and gradient of one tiny example, with its equation and shape."""

import argparse
from itertools import groupby

import numpy as np

from npattn.catalog import EXAMPLES
from npattn.errors import InputError
from npattn.trace import trace

WIDTH = 100
LEGEND = """\
dx is dL/dx, [a; b] stacks, * multiplies entry by entry, and ^T transposes. A row ends at | or with
its line, rows run forward in time, and a factor such as 1e-2 applies to all of them. Shapes stand
at the right. A number such as (8) is an equation of DA-RNN's paper."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default="darnn",
        metavar="NAME",
        help=f"one of {', '.join(EXAMPLES)} (default: darnn)",
    )


def run(args: argparse.Namespace) -> int:
    if args.name not in EXAMPLES:
        raise InputError(f"no built-in layer {args.name!r}; choose from {', '.join(EXAMPLES)}")
    layer, inputs = EXAMPLES[args.name]()
    print(LEGEND)
    for stage, values in groupby(trace(layer, *inputs), lambda value: value.stage):
        print(f"\n== {stage} ".ljust(WIDTH + 1, "="))
        for part, own in groupby(values, lambda value: value.part):
            print(part or args.name)
            for value in own:
                shape = "x".join(map(str, value.array.shape)) or "1"
                print(f"  {value.equation} ".ljust(WIDTH - len(shape)) + shape)
                print(numbers(value.array))
    return 0


def numbers(array: np.ndarray) -> str:
    """The rows, on one line if they fit. Small values share a power of ten."""
    largest = np.abs(array[np.isfinite(array)]).max(initial=0)
    power = int(np.floor(np.log10(largest))) if 0 < largest < 0.1 else 0
    scaled = np.atleast_2d(array / 10.0**power).round(3) + 0.0  # no -0.000
    pieces = [row[start : start + 12] for row in scaled for start in range(0, len(row), 12)]
    rows = [" ".join(f"{number:6.3f}" for number in piece) for piece in pieces]
    margin = f"1e{power} x ".rjust(9) if power else " " * 9
    line = margin + " | ".join(rows)
    return line if len(line) <= WIDTH else margin + ("\n" + " " * len(margin)).join(rows)
