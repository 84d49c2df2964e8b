"""Scores, curves, operating points and baselines."""
