"""Scores, operating points, and the record on which any policy can be scored."""
