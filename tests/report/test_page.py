import re
import warnings
from collections import defaultdict
from html.parser import HTMLParser

import numpy as np
import pytest

from npattn.report import render, style, write_report

NAMES = ["<script>", "$x^2$", "_hidden", "=1+1", "贵州茅台", "a&amp;b"]
LONG = "a_very_long_name_" * 8


class Page(HTMLParser):
    """The texts under each kind of tag, and the values of each attribute."""

    def __init__(self, html):
        super().__init__()
        self.html, self.texts, self.attributes = html, defaultdict(list), defaultdict(list)
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            self.attributes[name].append(value)

    def handle_data(self, data):
        if data.strip():
            self.texts[self.lasttag].append(data)


@pytest.fixture(scope="module")
def page(explained):
    names = [*NAMES, LONG, *(f"driver {k}" for k in range(73))]
    texts = dict.fromkeys(["target", "model", "mode", "rows", "verdict"], "<script>")
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setattr(style, "CJK_FONTS", ())
        warnings.simplefilter("error")  # such as a missing glyph
        return Page(render(explained(names, notices=["<script>"], **texts)))


def test_names_stay_text_in_tables_and_plots(page):
    assert "<script" not in page.html
    assert set(NAMES) <= set(page.texts["th"]) & set(page.texts["text"])


def test_every_driver_is_listed_in_full(page):
    assert {LONG, "driver 72"} <= set(page.texts["th"])


def test_the_page_refers_only_to_itself(page):
    links = page.attributes["href"] + page.attributes["xlink:href"] + page.attributes["src"]
    links += re.findall(r"url\((.*?)\)", page.html)
    ids = page.attributes["id"]
    assert len(ids) == len(set(ids))
    assert {link for link in links if not link.startswith("data:")} <= {f"#{id}" for id in ids}


def test_the_verdict_comes_first_and_every_section_follows(page):
    assert page.html.index('class="verdict beats"') < page.html.index("<h2>")
    assert len(page.texts["h2"]) == 8
    assert page.texts["td"][:3] == ["0.4123", "0.3298", "1.65%"]
    assert "held 88.7%" in page.html


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scale", "rmse"), [(0, "0"), (1e-9, "4.12e-10"), (1e5, "41,230"), (1e12, "4.12e+11")]
)
def test_a_bare_result_at_any_scale_leaves_out_what_it_lacks(explained, scale, rmse):
    bare = explained([], 10, 1, input_attention=None, temporal_attention=None, notices=[])
    bare.curve, bare.coverage, bare.beats_baselines = bare.curve.head(0), np.nan, False
    bare.scores = (bare.scores * scale).assign(relative_error=np.nan)
    bare.predictions = bare.predictions.reset_index(drop=True) * scale
    page = Page(render(bare))
    assert page.texts["h2"] == ["Errors on 10 test rows", "Forecast against truth"]
    assert page.texts["td"][0] == rmse
    assert "verdict" in page.attributes["class"] and "Relative error" not in page.html
    assert not re.search(r"\bnan\b", page.html)


def test_the_file_is_the_same_page_every_time(explained, tmp_path):
    explanation = explained([], 10, 1, target="温度", input_attention=None, temporal_attention=None)
    write_report(explanation, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == render(explanation).encode()
