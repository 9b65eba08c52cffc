"""From a table to forecasts in the target's units.

forecaster.py is the public face, and pipeline.py lists the steps of a fit, in order:

    split, outliers     which rows are learned from
    terms, encoding     columns to scaled numbers, in the form that suits the table
    windows             what each prediction may see
    linear              the ridge baseline and the linear path
    networks, selection the attention networks, the dense path, and the terms that they read
    predictor           their blend, and its intervals
    scores, importance  how good it is, and why
"""

from .backtesting import Backtest, backtest
from .explanation import Explanation
from .forecaster import Forecaster, load

__all__ = ["Backtest", "Explanation", "Forecaster", "backtest", "load"]
