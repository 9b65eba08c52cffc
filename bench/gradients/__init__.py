"""Experiments with gradient checks. docs/experiments.md shows what each one finds."""
