"""Where training runs: one device, all local GPUs, or the workers that `TF_CONFIG` names."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from aeddqn_tf.errors import InputError


class Cluster:
    """A `tf.distribute` strategy, its `count` of workers, and this one's `index`. Worker 0 is the chief."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy, self.replicas = strategy, strategy.num_replicas_in_sync
        places = strategy.experimental_distribute_values_from_function(lambda place: place.replica_id_in_sync_group)
        self.local = list(map(int, strategy.experimental_local_results(places)))  # This worker's replicas.
        self.index, self.count = self.local[0] // len(self.local), self.replicas // len(self.local)

    def describe(self) -> str:
        """This worker's devices, for people: `GPU:0 (its model)`, or the processor's cores."""
        gpus = tf.config.get_visible_devices("GPU")
        models = [tf.config.experimental.get_device_details(gpu).get("device_name", "unnamed") for gpu in gpus]
        return ", ".join(f"GPU:{index} ({model})" for index, model in enumerate(models)) or (
            f"the CPU (cores: {os.process_cpu_count()}). TensorFlow sees no GPU"
        )

    def each(self, make: Callable[[], Any]) -> Any:
        """One value for each local replica."""
        return self.strategy.experimental_distribute_values_from_function(lambda _: make())

    def mean(self, step: Callable[..., dict[str, tf.Tensor]], *inputs: Any) -> dict[str, tf.Tensor]:
        """Run `step` on every replica, and average its figures."""
        return {name: self.strategy.reduce("MEAN", x, None) for name, x in self.strategy.run(step, inputs).items()}

    def from_chief(self, value: Any) -> np.ndarray:
        """The chief's numbers, on every worker. All must call it, and each waits for the others."""
        value = np.asarray(value)
        if self.count == 1:
            return value
        parts = self.strategy.experimental_distribute_values_from_function(
            lambda place: tf.constant(value * (place.replica_id_in_sync_group == 0), tf.float64)
        )
        return self.strategy.reduce("SUM", parts, axis=None).numpy().astype(value.dtype)

    def check_same(self, identity: str) -> None:
        """Stop every worker unless all have this hexadecimal identity."""
        ours = int(identity[:12], 16)
        differs = int(self.from_chief(ours) != ours)
        if self.strategy.reduce("SUM", self.each(lambda: tf.constant(differs, tf.float64)), axis=None):
            raise InputError("The workers differ in their data, costs, settings or seed. Give all the same command.")


@functools.cache
def cluster() -> Cluster:
    """Several workers must call this before TensorFlow runs anything else. It waits until all have."""
    if os.environ.get("TF_CONFIG"):
        try:
            return Cluster(tf.distribute.MultiWorkerMirroredStrategy())
        except (ValueError, KeyError, TypeError, AttributeError, RuntimeError, tf.errors.OpError) as error:
            raise InputError(f"The workers in TF_CONFIG cannot start: {error}. Correct it, or unset it.") from None
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Cluster(tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy())
