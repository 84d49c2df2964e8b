import json
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import tensorflow as tf

from aeddqn_tf import backend
from aeddqn_tf.learning.cluster import cluster

# Two logical devices must be set up before TensorFlow starts, so in a process of their own.
TWO_REPLICAS = """
import json
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import keras
from aeddqn_tf.learning.cluster import cluster
from aeddqn_tf.learning.optimizer import descend

with cluster().strategy.scope():
    weight = keras.Variable([1.0])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.25), initial_scale=1024.0)
    optimizer.build([weight])

def learn(slopes):
    slope = tf.cast(slopes[tf.distribute.get_replica_context().replica_id_in_sync_group], tf.float16)
    loss = lambda: tf.cast(slope * tf.cast(weight.value[0], tf.float16), tf.float32)
    return descend(optimizer, [weight], lambda: {"loss": loss()})

step = tf.function(lambda slopes: cluster().mean(learn, slopes), autograph=False)
for slopes in ([1.0, 6e4], [6e4, 1.0], [1.0, 3.0]):
    step(tf.constant(slopes))
    print(json.dumps([[x.numpy().item() for x in v.value.values] for v in (weight, optimizer.dynamic_scale)]))
"""


@pytest.mark.slow
def test_an_overflow_on_either_replica_skips_the_step_on_both():
    result = subprocess.run([sys.executable, "-c", TWO_REPLICAS], capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        [[1, 1], [512, 512]],
        [[1, 1], [256, 256]],
        [[0.5, 0.5], [256, 256]],
    ]


def test_devices_are_named(monkeypatch):
    devices = cluster()
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"device_name": gpu})
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["Large", "Small"])
    assert devices.describe() == "GPU:0 (Large), GPU:1 (Small)"
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr("os.process_cpu_count", lambda: 6)
    assert devices.describe() == "the CPU (cores: 6). TensorFlow sees no GPU"


@pytest.mark.parametrize(
    ("machine", "given", "expected"), [("x86_64", None, "1"), ("x86_64", "0", "0"), ("arm64", None, None)]
)
def test_onednn_is_turned_on_for_x86_unless_the_user_chose(machine, given, expected):
    with (
        mock.patch.dict(os.environ, {"TF_ENABLE_ONEDNN_OPTS": given} if given else {}, clear=True),
        mock.patch.object(backend, "sys", SimpleNamespace(modules={})),
        mock.patch("platform.machine", return_value=machine),
    ):
        backend.use_fast_convolutions()
        assert os.environ.get("TF_ENABLE_ONEDNN_OPTS") == expected
