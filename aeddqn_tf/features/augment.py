"""Random changes that leave an image's class as it is."""

import math

import tensorflow as tf

from aeddqn_tf.settings import EncoderSettings


def augment(images: tf.Tensor, settings: EncoderSettings, seed: tf.Tensor) -> tf.Tensor:
    """Shift each image by whole pixels; turn, zoom, mirror and blot it only where the settings say so."""
    height, width = images.shape[1:3]
    draws = tf.unstack(tf.random.stateless_uniform([9, tf.shape(images)[0]], seed, -1, 1))
    shift_x = tf.round(draws[0] * settings.shift * width)
    shift_y = tf.round(draws[1] * settings.shift * height)
    angle, zoom = draws[2] * math.radians(settings.turn), 1 + draws[3] * settings.zoom
    side = tf.where((draws[4] < 0) & settings.mirror, -1.0, 1.0)
    xx, xy, yx, yy = (zoom * v for v in (side * tf.cos(angle), -tf.sin(angle), side * tf.sin(angle), tf.cos(angle)))
    x, y, zero = (width - 1) / 2, (height - 1) / 2, tf.zeros_like(angle)
    transforms = [xx, xy, x - xx * x - xy * y + shift_x, yx, yy, y - yx * x - yy * y + shift_y, zero, zero]
    moved = tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.stack(transforms, axis=1),
        output_shape=[height, width],
        fill_value=0.0,
        interpolation="BILINEAR" if settings.turn or settings.zoom else "NEAREST",
        fill_mode="NEAREST",
    )
    if not settings.blot:
        return moved
    rows, columns = (
        abs(tf.linspace(-1.0, 1.0, size) - centre[:, None]) < settings.blot * (1 + reach[:, None] / 2)
        for size, centre, reach in ((height, draws[5], draws[7]), (width, draws[6], draws[8]))
    )
    return tf.where((rows[:, :, None] & columns[:, None])[..., None], 127.5, moved)
