"""Time npattn beside PyTorch and JAX, after checking that all give the same outputs and gradients.

It prints a table for each number of cores, and draws a chart. The data is seeded and synthetic.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GROUPS = "gradients step fresh attention-lstm predict lstm long-attention startup gradient-check"
THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    add, groups = parser.add_argument, GROUPS.split()
    add("--only", nargs="+", choices=groups, default=groups, metavar="GROUP", help=GROUPS)
    add("--cores", nargs="+", type=int, default=[1, 2], help="default: 1 2")
    add("--quick", action="store_true", help="tiny sizes and one turn, to see that it all runs")
    add("--compile", action="store_true", help="add torch.compile: a minute or two for each case")
    add("--turns", type=int, default=5, help="turns that each contender takes")
    add("--seed", type=int, default=0, help="draws the fresh shapes")
    add("--out", type=Path, default=Path("bench/out"), help="folder for the chart and the caches")
    add("--data", help="ignored: no timing depends on the data")
    add("--threads", type=int, help=argparse.SUPPRESS)  # marks the process that does the timing
    args = parser.parse_args(argv)
    args.out, args.turns = args.out.resolve(), 1 if args.quick else args.turns
    return args


def on_cores(count, argv, out):
    """Libraries size their thread pools as they load, so each count gets a new process."""
    command = [sys.executable, "-m", "bench.speed", *argv, f"--threads={count}", f"--out={out}"]
    limits = dict.fromkeys(THREAD_LIMITS, str(count))
    subprocess.run(command, cwd=ROOT, env=os.environ | limits, check=True)
    return json.loads((out / f"speed-{count}.json").read_text())


def main(argv):
    args = parse(argv)
    pinned = hasattr(os, "sched_setaffinity")
    cores = sorted(os.sched_getaffinity(0)) if pinned else range(os.cpu_count())
    if args.threads:
        if pinned:
            os.sched_setaffinity(0, cores[-args.threads :])
        from bench.timing.worker import measure

        found = measure(args)
        (args.out / f"speed-{args.threads}.json").write_text(json.dumps(found))
        return [found]

    from bench.timing.report import draw, print_tables

    if max(args.cores) > len(cores) or min(args.cores) < 1:
        sys.exit(f"--cores must be from 1 to {len(cores)}, the number that this process may use")
    if not pinned:
        print("This system cannot pin a process to cores, so JAX may use them all.")
    results = [on_cores(count, argv, args.out) for count in args.cores]
    print_tables(results)
    draw(results, args.out / "speed.png")
    return results


if __name__ == "__main__":
    sys.path[0] = str(ROOT)  # so that it also runs as a file
    main(sys.argv[1:])
