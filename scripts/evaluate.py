"""The same as `aeddqn evaluate`."""

from _launch import launch

launch("evaluate")
