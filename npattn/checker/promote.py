"""Copy a layer into float64 or complex128, keeping the memory that its arrays share."""

from collections.abc import Mapping
from copy import deepcopy
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from npattn.errors import InputError


def is_layer(thing: Any) -> bool:
    return hasattr(thing, "forward") and hasattr(thing, "backward") and not isinstance(thing, type)


def named(layer: Any, kind: str) -> Mapping[str, Any]:
    """A layer's "params" or "grads", which it may lack."""
    tensors = getattr(layer, kind, None)
    if not isinstance(tensors, Mapping | None):
        raise InputError(
            f"{type(layer).__name__}.{kind} must be a dictionary of arrays, or a property that "
            f"returns one, not a {type(tensors).__name__}"
        )
    return tensors or {}


def promote(layer: Any, dtype: type) -> Any:
    """A copy of `layer` that computes in `dtype`.

    `deepcopy` uses whatever its memo holds for an object, so we put the promoted arrays there.
    If `self.W` and `params["W"]` were one array before, they are one array after.
    """
    if hasattr(layer, "astype"):
        return _astype(layer, dtype)[0]
    if isinstance(layer.forward, FunctionType) and named(layer, "params"):
        raise InputError("forward would not read a copy's params: make it a method of a class")
    visited: dict[int, Any] = {}
    deepcopy(layer, visited)
    contents = visited[id(visited)]  # deepcopy's own list of everything that it copied

    memo: dict[int, Any] = {}
    for old in (np.float16, np.float32, np.float64):  # as in `self.dtype = np.float32`
        memo[id(old)], memo[id(np.dtype(old))] = dtype, np.dtype(dtype)
    for part in contents:
        if is_layer(part) and hasattr(part, "astype"):
            memo |= _astype(part, dtype)[1]
    tensors = [*named(layer, "params").values(), *named(layer, "grads").values()]
    for item in contents:
        if isinstance(item, np.ndarray):
            if item.dtype.kind == "f" or any(item is tensor for tensor in tensors):
                _promote_array(item, dtype, memo)
        elif isinstance(item, np.floating):
            memo[id(item)] = np.float64(item)
    return deepcopy(layer, memo)


def _astype(layer: Any, dtype: type) -> tuple[Any, dict[int, Any]]:
    """The layer's own copy, and a memo from each of its old arrays to the new one."""
    twin = layer.astype(dtype)
    memo = {id(layer): twin}
    for kind in {"params", "grads"} & set(getattr(layer, "__dict__", ())):
        old, new = getattr(layer, kind), getattr(twin, kind)
        memo |= {id(old): new} | {id(old[name]): new[name] for name in old if name in new}
    for name, value in getattr(layer, "__dict__", {}).items():
        if isinstance(value, np.ndarray) and id(value) in memo:  # a subclass's `self.W`
            setattr(twin, name, memo[id(value)])
    return twin, memo


def _promote_array(array: np.ndarray, dtype: type, memo: dict[int, Any]) -> np.ndarray:
    """Promote an array once; a view becomes the same view of its promoted base."""
    if id(array) not in memo:
        base = array.base
        if isinstance(base, np.ndarray) and base.dtype == array.dtype and base.flags.forc:
            memory = _promote_array(base, dtype, memo).ravel(order="K")
            offset = (array.ctypes.data - byte_bounds(base)[0]) // array.itemsize * memory.itemsize
            strides = [stride // array.itemsize * memory.itemsize for stride in array.strides]
            memo[id(array)] = np.ndarray(array.shape, dtype, memory.data, offset, strides)
        else:
            memo[id(array)] = array.astype(dtype)
    return memo[id(array)]
