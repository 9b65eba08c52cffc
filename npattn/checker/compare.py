"""One tensor's claimed gradient against measured slopes: one row of the report.

1. A probe along one random direction finds a good step, and the error to expect at that step.
2. Each entry (or each of a few random directions) then costs one difference.
3. Only what looks wrong gets a second look, with a search for a step of its own.
"""

from typing import Any

import numpy as np

from npattn.checker.differences import (
    SAFETY,
    VISIBLE,
    Estimate,
    Line,
    search,
    second_look,
    slopes,
)
from npattn.checker.patterns import recognise
from npattn.checker.report import Row
from npattn.checker.subject import Subject, away_from_zero

COMPLEX_STEP = 1e-30
BLUNT = 1e-3  # agreement within a tolerance this wide, relative to the gradient, proves too little
MOST_KINKS = 8


def typical_sizes(tensor: np.ndarray) -> np.ndarray:
    """The unit of each entry's step: its size, or the tensor's geometric mean if that is more."""
    sizes = np.where(np.isfinite(tensor), np.abs(tensor), 0)
    mean = np.exp(np.log(sizes[sizes > 0]).mean()) if sizes.any() else 1.0
    return np.asarray(np.maximum(sizes, mean))


class Comparison:
    def __init__(
        self,
        subject: Subject,
        twin: Subject | None,  # a complex copy, for the complex step
        name: str,
        claim: np.ndarray,
        method: str,
        rng: np.random.Generator,
    ) -> None:
        self.subject, self.twin, self.name, self.rng = subject, twin, name, rng
        self.claim = claim.astype(float)
        self.sizes = typical_sizes(subject.tensor(name))
        # The claim has rounding of its own, and more of it if it went through float32.
        single = np.array_equal(self.claim, self.claim.astype(np.float32))
        self.slack = SAFETY * float(np.finfo(np.float32 if single else float).eps)
        self.slack = self.slack * np.abs(self.claim).max() + 1e-300

        self.real_method = "central" if method == "central" else "richardson"
        self.probe_line = line = self.random_line()
        self.probe = search(line, self.real_method)
        self.method, self.remark = method, ""
        if method == "complex" and not self.complex_safe(line):
            self.method, self.remark = "richardson", "not complex-safe, so checked by richardson"

    def random_line(self) -> Line:
        direction = self.sizes * away_from_zero(self.rng, self.sizes.shape)
        return Line(self.subject, self.name, ..., direction)

    def entry_line(self, index: tuple[int, ...]) -> Line:
        return Line(self.subject, self.name, index, self.sizes[index])

    def complex_slopes(self, line: Line) -> np.ndarray:
        assert self.twin is not None
        twin = Line(self.twin, self.name, line.index, line.direction)
        return slopes(twin, COMPLEX_STEP, "complex")

    def complex_safe(self, line: Line) -> bool:
        """`abs`, `std` or a real buffer loses the imaginary part; real differences notice."""
        slope = self.complex_slopes(line).sum() if self.twin else np.nan
        return not self.probe.kink and self.probe.agrees(slope)

    def first_look(self, line: Line) -> tuple[float, float]:
        """A slope at the probe's step, and the error to expect in it."""
        if self.method == "complex":
            shares = self.complex_slopes(line)
            return shares.sum(), 10 * self.subject.eps * np.abs(shares).sum()
        shares = slopes(line, self.probe.step, self.method)
        return shares.sum(), self.probe.errors @ (shares != 0) or self.probe.error

    def row(self, directions: int, excuse_kinks: bool = True) -> Row:
        """Check every entry, or that many random directions."""
        if directions:
            lines = [self.probe_line] + [self.random_line() for _ in range(directions - 1)]
            return self.judge(
                lines, f"{directions} direction{'s' * (directions > 1)}", excuse_kinks
            )
        lines = [self.entry_line(index) for index in np.ndindex(self.claim.shape)]
        return self.judge(lines, "every entry", excuse_kinks)

    def judge(self, lines: list[Line], checked: str, excuse_kinks: bool) -> Row:
        by_entry = lines[0].index is not ...
        # Slopes are per unit of t. Divided by the direction's length, they are per unit of x.
        directions = np.array([line.direction for line in lines]).reshape(len(lines), -1)
        lengths = np.hypot.reduce(directions, axis=1)

        def project(gradient: np.ndarray) -> np.ndarray:
            if by_entry:
                return np.array([gradient[line.index] for line in lines])
            return directions @ gradient.ravel() / lengths

        claimed, measured, errors = project(self.claim), np.empty(len(lines)), np.empty(len(lines))
        for k, line in enumerate(lines):
            measured[k], errors[k] = self.first_look(line)
            line.values.clear()
        measured, tolerance = measured / lengths, SAFETY * errors / lengths + self.slack
        excess = np.nan_to_num(np.abs(claimed - measured) / tolerance, nan=np.inf)
        blunt = tolerance > BLUNT * np.abs(np.nan_to_num(measured)).max()
        doubted = (excess > 1) | blunt & (self.probe.kink or self.probe.relative < VISIBLE)

        wrong, kinks = None, []
        for k in sorted(np.flatnonzero(doubted).tolist(), key=lambda k: -excess[k]):
            look = self.look_again(lines[k], claimed[k], lengths[k])
            if self.method != "complex" or not look.agrees(measured[k] * lengths[k]):
                measured[k] = look.slope / lengths[k]
            tolerance[k] = SAFETY * look.error / lengths[k] + self.slack
            if look.kink and excuse_kinks:
                kinks.append(k)
            elif not abs(claimed[k] - measured[k]) <= tolerance[k]:
                wrong = k
            if wrong is not None or len(kinks) == MOST_KINKS:
                break

        gaps = np.abs(claimed - measured)
        scale = np.nanmax(np.abs([claimed, measured]))
        worst, verdict, note = int(gaps.argmax()), "ok", ""
        if wrong is not None:
            worst, verdict = wrong, "wrong"
            note = recognise(self.claim, project, measured, tolerance, by_entry)
        elif kinks:
            worst, verdict = kinks[0], "kink"
            h = self.probe.step / 100
            left, right = (lines[worst](t).sum() / t / lengths[worst] for t in (-h, h))
            note = f"no derivative here: the slope is {left:.3g} below and {right:.3g} above"
        elif (np.abs(measured) <= tolerance).all():
            verdict, scale = "zero", 1.0
            note = f"zero everywhere (to within {tolerance.max():.0e}), which proves little"
        elif tolerance[worst] > BLUNT * scale:
            note = "rounding in forward leaves only a coarse check; see the tolerance"
        note = "; ".join(filter(None, [note, self.remark]))
        index = lines[worst].index if by_entry else None
        numbers: Any = claimed[worst], measured[worst], gaps[worst], tolerance[worst]
        if verdict == "wrong" and not by_entry and (found := self.locate(lines[worst])):
            index, numbers = found
            scale = max(np.abs(self.claim).max(), abs(numbers[1]))
        numbers = map(float, np.divide(numbers, [1, 1, scale or 1, scale or 1]))
        return Row(self.name, self.claim.shape, verdict, note, checked, index, *numbers)

    def look_again(self, line: Line, claimed: float, length: float) -> Estimate:
        look = second_look(line, self.real_method, claimed * length, self.slack * length)
        line.values.clear()
        return look

    def locate(self, line: Line) -> tuple[tuple[int, ...], tuple[float, ...]] | None:
        """Halve a failing direction down to one wrong entry: log2(size) pairs of differences."""

        def gap(entries: np.ndarray) -> float:
            direction = np.zeros(self.claim.shape)
            direction.flat[entries] = np.ravel(line.direction)[entries]
            slope, _ = self.first_look(Line(self.subject, self.name, ..., direction))
            return abs(slope - np.vdot(direction, self.claim))

        entries = np.arange(self.claim.size)
        while entries.size > 1:
            entries = max(np.array_split(entries, 2), key=gap)
        index = tuple(int(i) for i in np.unravel_index(entries[0], self.claim.shape))
        claimed, length = self.claim[index], self.sizes[index]
        look = self.look_again(self.entry_line(index), claimed, length)
        measured, tolerance = look.slope / length, SAFETY * look.error / length + self.slack
        gap_there = abs(claimed - measured)
        return (index, (claimed, measured, gap_there, tolerance)) if gap_there > tolerance else None
