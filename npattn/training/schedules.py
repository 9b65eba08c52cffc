"""Learning-rate schedules: (steps done, steps planned) -> the factor on the optimiser's rate."""

import math
from collections.abc import Callable

Schedule = Callable[[int, int], float]


def constant(step: int, steps: int) -> float:
    return 1.0


def paper(step: int, steps: int) -> float:
    """DA-RNN's: 10% less after every 10,000 steps."""
    return 0.9 ** (step // 10_000)


def cosine(step: int, steps: int) -> float:
    """Up over the first 2% of the steps, then half a cosine down to 0."""
    return min(1.0, (step + 1) / (0.02 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


SCHEDULES: dict[str, Schedule] = {"constant": constant, "paper": paper, "cosine": cosine}
