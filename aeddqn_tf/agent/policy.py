"""The tf-agents network and policy around a valuer."""

import numpy as np
import tensorflow as tf
from tf_agents.networks import Network
from tf_agents.policies import TFPolicy
from tf_agents.trajectories import PolicyStep, TimeStep

from aeddqn_tf.agent.networks import Offer, Valuation, Valuer
from aeddqn_tf.agent.retrace import share
from aeddqn_tf.market import Market

DIVERGED = "Training diverged: the agent's values are not finite. Lower agent.learning_rate."


class QNetwork(Network):
    """Observations -> the value of every action. Its state is the running sum of what the episode has shown."""

    def __init__(self, valuer: Valuer, market: Market, observation_spec: dict[str, tf.TensorSpec]) -> None:
        super().__init__(observation_spec, tf.TensorSpec([valuer.settings.width]), "q_network")
        slots = np.arange(observation_spec["features"].shape[0], dtype=np.int32)
        # Keras 2 cannot track a Keras 3 model: hide the model from it, and show it the variables.
        self.__dict__.update(valuer=valuer, market=market)
        self._tracked = [weight.value for weight in valuer.weights]
        self.shown_at = np.maximum(0, slots + 1 - int(market.free.sum()))  # The step that fills each slot.
        self.built = True

    def create_variables(self, *_: object) -> tf.TensorSpec:
        return tf.TensorSpec([self.valuer.features + self.valuer.classes])

    def offer(
        self, features: tf.Tensor, step: tf.Tensor, spent: tf.Tensor, limit: tf.Tensor, price: tf.Tensor
    ) -> Offer:
        at = tf.where(features >= 0)
        places = tf.stack([tf.cast(at[:, 0], tf.int32), tf.gather_nd(features, at)], axis=1)
        known = tf.scatter_nd(places, tf.ones_like(at[:, 0], tf.bool), [tf.size(step), self.valuer.features])
        due = self.market.due(tf.cast(known, tf.float32))
        cap = tf.where(step < self.valuer.settings.max_purchases, limit, -1.0)
        return Offer(due, ~known & self.market.affordable(due, spent, cap), price, limit - spent)

    def assess(self, observation: dict[str, tf.Tensor], state: tf.Tensor) -> tuple[Valuation, Offer, tf.Tensor]:
        embedding = self.valuer.embedding
        new = tf.where(observation["step"][:, None] == self.shown_at)
        features, values = (tf.gather_nd(observation[name], new) for name in ("features", "values"))
        state += embedding.sum(new[:, 0], features, values, tf.shape(state)[0])
        offer = self.offer(*(observation[name] for name in ("features", "step", "spent", "limit", "price")))
        return self.valuer.value(state, offer), offer, state

    def call(self, observation: dict[str, tf.Tensor], network_state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        valuation, _, state = self.assess(observation, network_state)
        return valuation.q, state


class BuyingPolicy(TFPolicy):
    """Draws each action from known probabilities, and emits as its `info` the one that it had.

    With probability `epsilon` it explores. Without `random` it is greedy.
    """

    def __init__(
        self,
        time_step_spec: TimeStep,
        action_spec: tf.TensorSpec,
        network: QNetwork,
        random: tf.random.Generator | None = None,
        epsilon: tf.Variable | float = 0.0,
    ) -> None:
        specs = time_step_spec, action_spec, network.state_spec, tf.TensorSpec([])
        super().__init__(*specs, clip=False, validate_args=False)
        self._network, self._random, self._epsilon = network, random, epsilon

    def _action(self, time_step: TimeStep, policy_state: tf.Tensor, seed: None = None) -> PolicyStep:
        valuation, offer, state = self._network.assess(time_step.observation, policy_state)
        best = tf.argmax(valuation.q, axis=1, output_type=tf.int32)
        if not self._random:
            return PolicyStep(best, state, tf.ones_like(best, tf.float32))
        for x in (valuation.logits, tf.reduce_sum(valuation.buy, axis=1)):
            tf.debugging.check_numerics(x, DIVERGED)
        exploring = self._network.valuer.exploring(valuation, offer)
        rows, seed = tf.where(self._random.uniform(tf.shape(best)) < self._epsilon), self._random.make_seeds(1)[:, 0]
        drawn = tf.random.stateless_categorical(tf.math.log(tf.gather_nd(exploring, rows)), 1, seed, tf.int32)
        action = tf.tensor_scatter_nd_update(best, rows, drawn[:, 0])
        greedy = tf.cast(action == best, tf.float32)
        return PolicyStep(action, state, (1 - self._epsilon) * greedy + self._epsilon * share(exploring, action))
