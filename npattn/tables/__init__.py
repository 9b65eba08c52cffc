"""Files and DataFrames, as people save them, to one checked table in time order."""

from npattn.tables.names import find_column
from npattn.tables.reader import read_table
from npattn.tables.steps import next_times, time_step

__all__ = ["find_column", "next_times", "read_table", "time_step"]
