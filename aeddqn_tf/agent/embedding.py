"""The agent's state: a sum of one embedding for each known feature."""

import keras
import numpy as np
import tensorflow as tf

from aeddqn_tf.problem import Basis

PRESENCE = 0.3  # The input that says a feature is known, whatever its value.


class FeatureEmbedding(keras.Layer):
    """Its work grows with the features that are known, not with those that could be."""

    def __init__(self, basis: Basis, width: int, seed: int) -> None:
        super().__init__(dtype="float32", name="embedding_adam")
        self._ramps = np.stack([basis.start, basis.slope, basis.end, basis.mean], axis=1).astype(np.float32)
        features, numbers, ramps = basis.start.shape
        self._size = numbers * ramps + 1
        start = keras.initializers.RandomNormal(stddev=0.1, seed=seed)
        self.table = self.add_weight((features * self._size, width), start)
        self.built = True

    def sum(self, rows: tf.Tensor, features: tf.Tensor, values: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        """`count` sums: entry `i` adds the embedding of `values[i]`, of feature `features[i]`, to `rows[i]`."""
        start, slope, end, mean = tf.unstack(tf.gather(self._ramps, features), axis=1)
        x = values[..., None]
        ramps = tf.where(x > end, 0.0, tf.clip_by_value((x - start) * slope, 0, 1)) - mean
        weights = tf.pad(tf.reshape(ramps, [-1, self._size - 1]), [[0, 0], [0, 1]], constant_values=PRESENCE)
        columns = tf.cast(features, tf.int64)[:, None] * self._size + np.arange(self._size)
        rows = tf.broadcast_to(tf.cast(rows, tf.int64)[:, None], tf.shape(columns))
        indices = tf.reshape(tf.stack([rows, columns], axis=2), [-1, 2])
        table = self.table.value
        shape = tf.stack([tf.cast(count, tf.int64), table.shape[0]])
        sums = tf.sparse.sparse_dense_matmul(tf.SparseTensor(indices, tf.reshape(weights, [-1]), shape), table)
        return tf.ensure_shape(sums, [None, table.shape[1]])

    def state(self, values: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        """The state of each row of `values`, of which only the `known` entries are read."""
        at = tf.where(known)
        return self.sum(at[:, 0], at[:, 1], tf.gather_nd(values, at), tf.shape(values)[0])
