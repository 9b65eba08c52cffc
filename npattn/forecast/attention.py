"""Attention weights under the user's column names, averaged over the attention networks."""

from collections.abc import Iterator

import numpy as np

from .predictor import Predictor
from .terms import CALENDAR
from .windows import Cases, Encoding, Windows

STEP = "(step)"


def input_names(encoding: Encoding) -> list[str]:
    """Drivers, then the calendar, the target's own past and the step, where the model has them."""
    sources = {term.source for term in encoding.terms}
    extras = [source for source in (CALENDAR, encoding.target) if source in sources]
    return [*encoding.drivers, *extras, *[STEP] * (encoding.horizon > 1)]


def attention_batches(
    predictor: Predictor, windows: Windows, cases: Cases
) -> Iterator[dict[str, np.ndarray]]:
    """`input` (B, T, names) and `temporal` (B, steps, T), where the model has them."""
    encoding = predictor.encoding
    names, members = input_names(encoding), predictor.attention_networks()
    if not members:
        return
    sources = [encoding.terms[i].source for i in members[0].terms] + [STEP] * (STEP in names)
    to_names = np.equal.outer(sources, names)  # a driver's weight is the sum of its terms'
    for part in cases.parts():
        X = windows.gather(batch := cases[part])
        each = [member.model.attention(*member.inputs(X, batch.steps)) for member in members]
        found = {kind: np.mean([one[kind] for one in each], 0, float) for kind in each[0]}
        if "input" in found:
            found["input"] = found["input"] @ to_names
        if "temporal" in found:
            found["temporal"] = found["temporal"].reshape(len(X), -1, encoding.window)
        yield found
