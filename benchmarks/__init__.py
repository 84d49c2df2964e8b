"""The commands behind every figure in the docs. Each keeps its finished runs, and skips them on restart."""
