"""Write the SavedModel, whole or not at all, as a folder's next version."""

import shutil
from pathlib import Path

import tensorflow as tf
from filelock import FileLock
from tensorflow_serving.apis import prediction_log_pb2

from aeddqn_tf.serving.description import FILE, Description, check_compatible, versions
from aeddqn_tf.serving.graph import build_signatures

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def publish(graph: tf.Module, description: Description, folder: Path, written: Path | None = None) -> Path:
    """Write `graph`, or copy the version where it is `written` already.

    The server polls `folder` for numbered names, so a version is written under another and renamed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        check_compatible(folder, description.interface)
        partial, earlier = folder / ".partial", versions(folder)
        shutil.rmtree(partial, ignore_errors=True)
        try:
            if written:
                shutil.copytree(written, partial)
            else:
                _write(graph, description, partial)
            return partial.rename(folder / str(int(earlier[-1].name) + 1 if earlier else 1))
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _write(graph: tf.Module, description: Description, path: Path) -> None:
    signatures = build_signatures(graph, description)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(graph, str(path), signatures, options)
    (path / FILE).parent.mkdir(exist_ok=True)
    (path / FILE).write_text(description.to_json())
    with tf.io.TFRecordWriter(str(path / WARM_UP)) as writer:
        for name, signature in signatures.items():
            writer.write(_warm_up(name, signature, description).SerializeToString())


def _warm_up(
    name: str, signature: tf.types.experimental.ConcreteFunction, description: Description
) -> prediction_log_pb2.PredictionLog:
    """A request of one made-up row: zeros, empty cells or a black image, and no limits."""
    log = prediction_log_pb2.PredictionLog()
    request = log.predict_log.request
    request.model_spec.signature_name = name
    for key, spec in signature.structured_input_signature[1].items():
        value = tf.zeros([1, *spec.shape[1:]], spec.dtype)
        if key == "image":
            value = tf.io.encode_png(tf.zeros([1, *description.image_shape], tf.uint8))
        request.inputs[key].CopyFrom(tf.make_tensor_proto(value - 1 if key in ("budget", "max_cost") else value))
    return log
