"""Test RMSE and fit time of npattn and its peers, all scored on the same rows.

Each result is kept under --out and reused. The tables show every kept result of the chosen sets,
so `--methods` with no name prints them and runs nothing. Needs the `bench` extra.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import mean

if not __package__:  # run as a file
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from bench import common
from bench.forecasting.runs import METHODS, PEERS, UNSEEDED, applies, result_path, run
from bench.forecasting.sets import SETS
from npattn.parallel import run_all

LABELS = {"files": "", "bundled": " (the bike example)", "synthetic": " (seeded synthetic data)"}
FITTED = [method for method in METHODS if PEERS.get(method) != "naive"]


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, help="see data/README.md; without it, bundled and synthetic data")
    add("--out", type=Path, default=Path("bench/out"), help="folder for the results")
    add("--sets", nargs="+", choices=SETS)
    add("--methods", nargs="*", choices=METHODS, default=METHODS, help="the ones to run")
    add("--seeds", type=int, default=3, help="how many for npattn (default: 3)")
    add("--peer-seeds", type=int, default=1, help="and for boosting and neuralforecast (1)")
    add("--jobs", type=int, default=1, help="runs side by side, on one thread each")
    add("--fresh", action="store_true", help="run again what is already kept")
    args = parser.parse_args(argv)
    left_out = "bundled" if args.data else "files"
    args.sets = args.sets or [name for name, case in SETS.items() if case.origin != left_out]
    if not args.data and any(SETS[name].origin == "files" for name in args.sets):
        parser.error("these sets need --data DIR; data/README.md gives its layout")
    return args


def seeds(args, method):
    return range(1 if method in UNSEEDED else args.seeds if method == "npattn" else args.peer_seeds)


def kept(args, name, method):
    paths = (result_path(args.out, name, method, seed) for seed in seeds(args, method))
    return [json.loads(path.read_text()) for path in paths if path.exists()]


def cell(args, name, method, template):
    """The template, filled with the means over the seeds."""
    results = kept(args, name, method)
    if not results:
        return "not run" if applies(name, method) else ""
    numbers = [key for key, value in results[0].items() if isinstance(value, float)]
    text = template.format(**{key: mean(result[key] for result in results) for key in numbers})
    wanted = len(seeds(args, method))
    return text if len(results) == wanted else f"{text} [{len(results)} of {wanted} seeds]"


def print_table(args, title, columns):
    """columns: heading -> (method, template)."""
    table = [["set", *columns]]
    for name in args.sets:
        label = name + LABELS[SETS[name].origin]
        table.append([label, *(cell(args, name, *column) for column in columns.values())])
    common.print_table(title, table[0], table[1:])


def main(argv=None):
    args = parse(argv)
    args.out.mkdir(parents=True, exist_ok=True)
    calls = [
        (name, method, seed, args.data, args.out)
        for name in args.sets
        for method in args.methods
        for seed in seeds(args, method)
        if applies(name, method)
        and (args.fresh or not result_path(args.out, name, method, seed).exists())
    ]
    run_all(run, calls, args.jobs)

    errors = {method: (method, "{rmse:#.4g}") for method in METHODS}
    print_table(
        args,
        "Test RMSE, mean over seeds. Without history, last-value is the training mean.",
        errors | {"90% interval covers": ("npattn", "{coverage:.1%}")},
    )
    times = {method: (method, "{seconds:.1f} ({total_seconds:.1f})") for method in FITTED}
    print_table(
        args,
        "CPU seconds on one thread: the fit that was scored (and in all, with a peer's search).",
        times | {"npattn": ("npattn", "{seconds:.1f}")},
    )


if __name__ == "__main__":
    main()
