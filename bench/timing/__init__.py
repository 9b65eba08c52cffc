"""The parts of `python -m bench.speed`. docs/speed.md gives the method and the results."""
