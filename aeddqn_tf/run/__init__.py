"""A whole `train` run: its folder, its stages, its metrics and its workers."""
