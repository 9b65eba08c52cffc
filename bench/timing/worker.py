"""Every chosen timing, in a process whose cores and threads were fixed before it started."""

import json
import os
import platform
import sys
import tracemalloc
from pathlib import Path

import jax
import numpy as np
import torch
from threadpoolctl import threadpool_info

from . import cases, jax_peer
from .floor import darnn_floor
from .measure import first_calls, quartiles


def machine():
    info = Path("/proc/cpuinfo")
    names = [s for s in info.read_text().splitlines() if "model name" in s] if info.exists() else []
    blas = next((pool for pool in threadpool_info() if "numpy" in pool["filepath"]), {})
    return (
        f"{names[0].split(': ')[1] if names else platform.processor()},"
        f" {torch.backends.cpu.get_cpu_capability()}; NumPy {np.__version__} on"
        f" {blas.get('internal_api')} {blas.get('version')} ({blas.get('architecture')} kernel);"
        f" PyTorch {torch.__version__}; JAX {jax.__version__}"
    )


def measure(args):
    """Compiled code is kept under `--out`, and with it the time that compiling first took."""
    torch.set_num_threads(args.threads)
    cache = args.out.resolve() / "speed-cache"
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache / "torch")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no workers that outlive a compilation
    jax_peer.cache_in(cache / f"jax-{args.threads}")
    cache.mkdir(parents=True, exist_ok=True)
    rows = []
    for group in args.only:
        for work, size, target, contenders in getattr(cases, group.replace("-", "_"))(args):
            print(f"{work} {size}", file=sys.stderr)
            row = {"work": work, "size": size, "target": target}
            if group == "long-attention":
                tracemalloc.start()
            seconds = first_calls(contenders)
            if group == "long-attention":  # it sees NumPy's arrays, and not PyTorch's
                row["memory"] = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            note = cache / f"{args.threads} {work} {size}.json"
            row["first"] = seconds | (json.loads(note.read_text()) if note.exists() else {})
            note.write_text(json.dumps(row["first"]))
            if group == "gradients":
                contenders["floor"] = darnn_floor(*size), None
            row["times"] = quartiles(contenders, args.turns, 0.04 if args.threads > 1 else 0)
            rows.append(row)
    return {"machine": machine(), "cores": args.threads, "rows": rows}
