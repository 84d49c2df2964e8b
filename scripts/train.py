"""The same as `aeddqn train`."""

from _launch import launch

launch("train")
