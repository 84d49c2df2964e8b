"""The same as `aeddqn predict`."""

from _launch import launch

launch("predict")
