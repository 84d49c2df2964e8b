"""The environment, the networks, Retrace, the Double DQN agent and its training loop."""

from aeddqn_tf.backend import import_tf_agents

import_tf_agents()
