"""Copy a layer into float64 or complex128, keeping the memory that its arrays share."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds


def is_layer(thing: Any) -> bool:
    return hasattr(thing, "forward") and hasattr(thing, "backward") and not isinstance(thing, type)


def promote(layer: Any, dtype: type) -> Any:
    """A copy of `layer` that computes in `dtype`.

    `deepcopy` uses whatever its memo holds for an object, so we put the promoted arrays there.
    If `self.W` and `params["W"]` were one array before, they are one array after.
    """
    if hasattr(layer, "astype"):
        return layer.astype(dtype)
    visited: dict[int, Any] = {}
    deepcopy(layer, visited)
    contents = visited[id(visited)]  # deepcopy's own list of everything that it copied

    memo: dict[int, Any] = {}
    for old in (np.float16, np.float32, np.float64):  # as in `self.dtype = np.float32`
        memo[id(old)], memo[id(np.dtype(old))] = dtype, np.dtype(dtype)
    for part in contents:
        if is_layer(part) and hasattr(part, "astype"):
            memo[id(part)] = twin = part.astype(dtype)
            for old_arrays, new_arrays in ((part.params, twin.params), (part.grads, twin.grads)):
                memo[id(old_arrays)] = new_arrays
                memo.update({id(array): new_arrays[name] for name, array in old_arrays.items()})
                contents.append(old_arrays)  # an id means nothing once its object is freed
    tensors = [*getattr(layer, "params", {}).values(), *getattr(layer, "grads", {}).values()]
    for item in contents:
        if isinstance(item, np.ndarray):
            if item.dtype.kind == "f" or any(item is tensor for tensor in tensors):
                _promote_array(item, dtype, memo)
        elif isinstance(item, np.floating):
            memo[id(item)] = np.float64(item)
    return deepcopy(layer, memo)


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
