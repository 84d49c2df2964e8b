"""What the encoder's and the agent's training share: devices, the optimiser, logs and checkpoints."""

from aeddqn_tf.backend import import_tensorflow

import_tensorflow()
