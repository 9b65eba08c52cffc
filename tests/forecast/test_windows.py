import numpy as np
import pandas as pd
import pytest

from npattn.forecast.encoding import fit_encoding
from npattn.forecast.options import Options
from npattn.forecast.split import split_ends
from npattn.forecast.terms import Term, calendar_terms, column_terms
from npattn.forecast.windows import Cases, Encoding, Windows

ROWS = np.arange(20.0)


def counting(table=None, horizon=1):
    """Unscaled levels of a table whose every value is its row number."""
    table = pd.DataFrame({"k": ROWS, "x": ROWS, "y": ROWS}) if table is None else table
    terms = [Term(name, "level", name == "k", low=-99, high=99) for name in "kxy"]
    return Windows(table, Encoding("y", 10, horizon, True, 1, None, terms))


def test_no_row_lies_unused_between_the_history_and_the_label():
    windows, case = counting(), Cases.at_step(np.array([12]), 1)
    known, other, past = windows.gather(case)[0].T
    assert known.tolist() == list(range(3, 13))
    assert other.tolist() == list(range(2, 12))
    assert past.tolist() == [0, *range(3, 12)]
    assert (windows.anchor(case), windows.change(case)) == (11, 1)


def test_a_later_step_moves_only_the_known_drivers_on():
    known, other, past = counting(horizon=3).gather(Cases.at_step(np.array([14]), 3))[0].T
    assert (known[-1], other[-1], past[-1]) == (14, 11, 11)


def test_gaps_are_filled_from_earlier_rows_and_a_filled_target_is_never_a_case():
    table = pd.DataFrame({"k": ROWS, "x": ROWS, "y": ROWS})
    table.loc[[14, 15], ["x", "y"]] = np.nan
    windows = counting(table)
    assert windows.cases(0, 20).rows.tolist() == [11, 12, 13, 16, 17, 18, 19]
    assert windows.gather(Cases.at_step(np.array([17]), 1))[0, -4:, 1].tolist() == [13, 13, 13, 16]


def test_min_max_scaling_spans_the_training_rows():
    table = pd.DataFrame({"x": ROWS**2, "y": ROWS})
    encoding = fit_encoding(table[:15], "y", Options(scaling="minmax").settled())
    level = encoding.terms[0].scaled(table)
    assert (level[0], level[14]) == (0, 1)
    assert level[19] == pytest.approx(361 / 196)


def test_degrees_that_wrap_become_a_sine_a_cosine_and_a_turn():
    walk = np.cumsum(np.random.default_rng(0).normal(5, 10, 500))
    heading, wave = pd.Series(walk % 360, name="h"), pd.Series(175 + 175 * np.sin(walk / 99))
    terms = list(column_terms(heading, True, angles=True))
    assert [term.kind for term in terms] == ["sine", "cosine", "turn"]
    np.testing.assert_allclose(terms[2].raw(heading.to_frame())[1:], np.diff(walk), atol=1e-9)
    assert [term.kind for term in column_terms(wave, True, angles=True)] == ["level", "change"]


@pytest.mark.parametrize(
    ("step", "rows", "cycles"),
    [("h", 200, {"day"}), ("D", 800, {"week", "weekend", "year"}), ("MS", 60, {"year"})],
)
def test_calendar_terms_cover_the_cycles_that_the_rows_repeat(step, rows, cycles):
    index = pd.date_range("2020-01-01", periods=rows, freq=step)
    assert {term.kind for term in calendar_terms(index, True)} == cycles


def test_split_takes_counts_or_fractions():
    assert split_ends((3200, 400, 537), 4137) == (3200, 3600, 4137)
    assert split_ends((0.8, 0.1, 0.1), 1000) == (800, 900, 1000)
    assert split_ends((0.9, 0.1), 1000) == (900, 1000, 1000)
