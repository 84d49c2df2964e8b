"""The same as `aeddqn ask`."""

from _launch import launch

launch("ask")
