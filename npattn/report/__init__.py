"""Plots of an Explanation, and the HTML page that gathers them. Matplotlib loads on first use."""

from npattn.report.page import render, write_report
from npattn.report.plots import (
    plot_forecast,
    plot_importance,
    plot_input_attention,
    plot_learning,
    plot_steps,
    plot_temporal_attention,
)
from npattn.report.style import require_matplotlib

__all__ = [
    "plot_forecast",
    "plot_importance",
    "plot_input_attention",
    "plot_learning",
    "plot_steps",
    "plot_temporal_attention",
    "render",
    "require_matplotlib",
    "write_report",
]
