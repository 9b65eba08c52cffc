import numpy as np
import pytest

from npattn import assert_gradients, gradcheck
from npattn.checker import Report, Row

X = np.array([1.0, 2.0])


def test_the_text_has_a_row_with_both_values_and_the_verdict():
    report = gradcheck(np.square, X, gradient=np.array([2.0, 5.0]))
    headline, _, row, _ = str(report).splitlines()
    assert headline == "square FAILED: 1 of 1 tensor (central)"
    assert row.split()[:8] == ["x", "2", "every", "entry", "[1]", "5", "4", "2e-01"]
    assert row.endswith("WRONG") and repr(report) == str(report)


def test_a_failed_report_is_false():
    assert gradcheck(np.square, X, gradient=2 * X)
    assert not gradcheck(np.square, X, gradient=X)


def test_the_assert_form_shows_the_report():
    with pytest.raises(AssertionError, match="wrong sign"):
        assert_gradients(np.square, X, gradient=-2 * X)


def test_html_escapes_every_name():
    row = Row("<i>W", (2,), "wrong", "<i>note")
    html = Report("<i>Net", "central", (row,), ("<i>part",), ("<i>part",))._repr_html_()
    assert "<i>" not in html and html.count("&lt;i&gt;") == 5 and "<table>" in html
