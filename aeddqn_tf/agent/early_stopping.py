"""Let the class head's log loss on held-out rows decide how long the agent trains."""

import numpy as np
import tensorflow as tf

from aeddqn_tf.agent.networks import QNetwork
from aeddqn_tf.agent.problem import Problem
from aeddqn_tf.data.dataset import some_rows

STATES = 2000  # Held-out rows, repeated if they are few, each with a random set of features known.
PATIENCE = 8  # Rounds in which the loss must fall,
LEAST_GAIN = 0.003  # by this share, for training to go on.
WIND_DOWN = 8  # Then this many rounds, spread over the rest of the schedule, bring the learning rate to 0.


class EarlyStopping:
    def __init__(self, q_network: QNetwork, validation: Problem, rounds: int, enabled: bool) -> None:
        self.losses = tf.Variable(tf.zeros([rounds]), trainable=False)  # By round; 0 for one that has not run.
        self._enabled = enabled
        problem = validation.take(np.resize(some_rows(len(validation.labels), STATES), STATES))
        random, features = np.random.default_rng(0), problem.values.shape[1]
        share = random.random((STATES, 1)) * min(1, q_network.settings.horizon / features)
        rows, known = np.nonzero((random.random((STATES, features)) < share) & problem.costs.offered)
        entries = rows, known, problem.values[rows, known].astype(np.float32), STATES
        log_weights = np.log(q_network.class_weights).astype(np.float32)

        @tf.function(autograph=False)
        def loss() -> tf.Tensor:
            logits = q_network.logits(q_network.embedding.sum(*map(tf.constant, entries))) - log_weights
            return -tf.reduce_mean(tf.reduce_sum(problem.labels * tf.nn.log_softmax(logits), axis=1))

        self._loss = loss

    def measure(self, index: int) -> float:
        self.losses[index].assign(loss := self._loss() + 1e-9)  # Never 0, which marks a round that has not run.
        return float(loss)

    def rounds_done(self) -> np.ndarray:
        return np.flatnonzero(self.losses.numpy())

    def skips(self, index: int, least_rounds: int) -> bool:
        """Whether to leave out this round. It depends on the recorded losses alone, so a resumed run decides alike."""
        losses = self.losses.numpy()
        for done in range(max(PATIENCE + 1, least_rounds - WIND_DOWN), index + 1 if self._enabled else 0):
            if losses[done - PATIENCE : done].min() > (1 - LEAST_GAIN) * losses[: done - PATIENCE].min():
                return index not in np.linspace(done, len(losses) - 1, WIND_DOWN).round()
        return False
