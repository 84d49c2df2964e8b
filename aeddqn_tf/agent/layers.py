"""The layers of the agent's networks."""

import keras
import tensorflow as tf

from aeddqn_tf.learning.onednn import affine


class Hidden(keras.layers.Dense):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(affine(x, self.kernel, self.bias))


class UnitLength(keras.Layer):
    """Outputs read a vector of fixed length, so that one learning rate suits every width and data set."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis=1, keepdims=True) + 1e-3)


class Output(keras.Layer):
    """A dueling linear output: all actions share one term."""

    def __init__(self, actions: int, dtype: str, scale: float) -> None:
        super().__init__(name="output_adam", dtype=dtype)
        self._actions, self._scale = actions, scale
        self._frozen: tf.Variable | None = None

    def build(self, shape: tuple[int, int]) -> None:
        self.own = self.add_weight(shape=(shape[1], self._actions), initializer="zeros")
        self.shared = self.add_weight(shape=(shape[1], 1), initializer="zeros")
        self.bias = self.add_weight(shape=(self._actions,), initializer="zeros")

    def freeze(self) -> tf.Variable:
        """Once training is over, add up the terms for good."""
        self._frozen = tf.Variable(self._kernel(), trainable=False)
        return self._frozen

    def _kernel(self) -> tf.Tensor:
        return self._scale / self.own.shape[0] ** 0.5 * (self.own + self.shared)

    def call(self, x: tf.Tensor, action: tf.Tensor | None = None) -> tf.Tensor:
        """Every action's output, or each row's for its `action`: that one's gradient takes far less work."""
        kernel = self._kernel() if self._frozen is None else self._frozen
        if action is None:
            return tf.cast(affine(x, kernel, self.bias), tf.float32)
        columns = tf.gather(tf.cast(tf.transpose(kernel), tf.float32), action)
        bias = tf.gather(tf.cast(self.bias, tf.float32) + 0, action)  # The sum keeps its gradient dense.
        return tf.reduce_sum(tf.cast(x, tf.float32) * columns, axis=1) - bias  # `affine` subtracts it too.
