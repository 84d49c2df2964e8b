"""Arrays -> what can be bought: DCAE latents, pixels, patches and columns."""

from aeddqn_tf.backend import import_tensorflow

import_tensorflow()
