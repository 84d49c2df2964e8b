"""An export's signatures, run by `loader.py` in a process of its own."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

INSTALLED = Path(tf.__file__).with_name("libtensorflow_cc.so.2")
LIBRARY = os.environ.get("AEDDQN_TENSORFLOW_LIBRARY", INSTALLED)


class RefusedError(Exception):
    """The whole request failed."""


class Runtime:
    def __init__(self, version):
        self.version = version
        self.meta_graph = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs[0]
        self.signatures = {k: v for k, v in self.meta_graph.signature_def.items() if not k.startswith("__")}
        command = [sys.executable, "-I", "-S", Path(__file__).with_name("loader.py"), LIBRARY, version]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, method, *arguments):
        pickle.dump((method, arguments), self.process.stdin)
        self.process.stdin.flush()
        result, error = pickle.load(self.process.stdout)
        if error:
            raise RefusedError(error)
        return result

    def __call__(self, name, **inputs):
        """Inputs keep whatever shape they have, as they do in the server."""
        specs, outputs = self.signatures[name].inputs, self.signatures[name].outputs
        feeds = {specs[key].name: _pack(value, tf.as_dtype(specs[key].dtype)) for key, value in inputs.items()}
        results = self.ask("run", feeds, [spec.name for spec in outputs.values()])
        return {key: _unpack(*result) for key, result in zip(outputs, results, strict=True)}


def _pack(value, dtype):
    array = np.array(value, dtype.as_numpy_dtype)
    data = [tf.compat.as_bytes(text) for text in array.flat] if dtype == tf.string else array.tobytes()
    return dtype.as_datatype_enum, array.shape, data


def _unpack(dtype, shape, data):
    if dtype == tf.string:
        return np.array([text.decode() for text in data], object).reshape(shape)
    return np.frombuffer(data, tf.as_dtype(dtype).as_numpy_dtype).reshape(shape)
