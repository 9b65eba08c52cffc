"""Independent runs, one after another or side by side."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .errors import InputError

Result = TypeVar("Result")


def run_all(function: Callable[..., Result], calls: Iterable[tuple], jobs: int = 1) -> list[Result]:
    """`function(*call)` for each call, in order.

    One job starts no process. More (or -1, for every core) go through joblib, with one BLAS thread
    each; an enclosing `joblib.parallel_config(backend="dask")` sends them to a cluster instead.
    """
    if jobs == 1:
        return [function(*call) for call in calls]
    try:
        import joblib
    except ImportError:
        raise InputError("--jobs needs joblib: pip install joblib") from None
    backend: Any = joblib.parallel.get_active_backend()[0]
    if isinstance(backend, joblib.parallel.LokyBackend):
        backend = joblib.parallel.LokyBackend(inner_max_num_threads=1)
    return joblib.Parallel(jobs, backend)(joblib.delayed(function)(*call) for call in calls)
