"""Other libraries' checkers, at their default tolerances, on the same float64 NumPy code.

Each takes a function that builds (model, X). PyTorch and JAX get the model as a custom operation
of all its parameters and X. Each returns (caught, what it says).
"""

import re

import numpy as np


class Pure:
    """A layer as two functions of a list of arrays."""

    def __init__(self, build):
        self.model, X = build()
        self.names = [*self.model.params, "X"]
        self.start = [array.copy() for array in (*self.model.params.values(), X)]

    def forward(self, arrays):
        for parameter, array in zip(self.model.params.values(), arrays, strict=False):
            parameter[...] = array
        return self.model.forward(np.array(arrays[-1]))

    def backward(self, arrays, d_y):
        self.forward(arrays)
        d_X = self.model.backward(np.array(d_y))
        return tuple(np.array(g) for g in (*self.model.grads.values(), d_X))


def pytorch(build):
    import torch
    from torch.autograd.gradcheck import GradcheckError

    pure = Pure(build)

    class Operation(torch.autograd.Function):
        @staticmethod
        def forward(context, *tensors):
            context.arrays = [tensor.detach().numpy().copy() for tensor in tensors]
            return torch.from_numpy(pure.forward(context.arrays))

        @staticmethod
        def backward(context, d_y):
            return tuple(map(torch.from_numpy, pure.backward(context.arrays, d_y.numpy())))

    tensors = [torch.tensor(array, requires_grad=True) for array in pure.start]
    try:
        torch.autograd.gradcheck(Operation.apply, tensors)
    except GradcheckError as error:
        place = re.search(r"with respect to input (\d+)", str(error))
        return True, pure.names[int(place[1])] if place else "caught"
    return False, "missed"


def jax(build):
    import jax
    from jax.test_util import check_grads

    jax.config.update("jax_enable_x64", True)
    pure = Pure(build)

    def forward(*arrays):
        return jax.numpy.asarray(pure.forward(arrays))

    operation = jax.custom_vjp(forward)
    operation.defvjp(lambda *arrays: (forward(*arrays), arrays), pure.backward)
    try:
        check_grads(operation, pure.start, order=1, modes=["rev"])
    except AssertionError:
        return True, "caught"
    return False, "missed"


def scipy(build):
    """SciPy gives a number and no verdict, for a scalar function of one vector."""
    from scipy.optimize import check_grad

    pure = Pure(build)
    weights = np.random.default_rng(0).normal(size=pure.forward(pure.start).shape)
    ends = np.cumsum([array.size for array in pure.start])

    def split(vector):
        return [
            x.reshape(a.shape) for x, a in zip(np.split(vector, ends), pure.start, strict=False)
        ]

    def join(arrays):
        return np.concatenate([array.ravel() for array in arrays])

    norm = check_grad(
        lambda vector: np.vdot(weights, pure.forward(split(vector))),
        lambda vector: join(pure.backward(split(vector), weights)),
        join(pure.start),
    )
    return None, f"{norm:.0e}"


PEERS = {"PyTorch": pytorch, "JAX": jax, "SciPy": scipy}
