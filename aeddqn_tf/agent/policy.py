"""The tf-agents network and policy around the Q-network."""

import tensorflow as tf
from tf_agents.networks import Network
from tf_agents.policies import TFPolicy
from tf_agents.trajectories import PolicyStep, TimeStep

from aeddqn_tf.acquisition.market import Holdings
from aeddqn_tf.agent.networks import QNetwork, Valuation
from aeddqn_tf.agent.offer import Offer
from aeddqn_tf.agent.retrace import share

DIVERGED = "Training diverged: the agent's values are not finite. Lower agent.learning_rate."

type Observation = dict[str, tf.Tensor]


class RecurrentNetwork(Network):
    """Observations -> the value of every action. Its state is the running sum of what the episode has shown."""

    def __init__(self, q_network: QNetwork, observation_spec: dict[str, tf.TensorSpec]) -> None:
        super().__init__(observation_spec, tf.TensorSpec([q_network.settings.width]), "q_network")
        # Keras 2 cannot track a Keras 3 model: hide the model from it, and show it the variables.
        self.__dict__.update(q_network=q_network)
        self._tracked = [weight.value for weight in q_network.weights]
        self.built = True

    def create_variables(self, *_: object) -> tf.TensorSpec:
        return tf.TensorSpec([self.q_network.buy_actions + self.q_network.classes])

    def offer(self, observation: Observation) -> Offer:
        """The offer at the observation's `step`. Slots that were filled later are not read."""
        market, step = self.q_network.market, observation["step"]

        def by_feature(slots: tf.Tensor, x: tf.Tensor | None = None) -> tf.Tensor:
            at = tf.where(slots)
            places = tf.stack([tf.cast(at[:, 0], tf.int32), tf.gather_nd(observation["features"], at)], axis=1)
            entries = tf.ones_like(at[:, 0], tf.bool) if x is None else tf.gather_nd(x, at)
            return tf.scatter_nd(places, entries, [tf.size(step), self.q_network.features])

        seen = observation["seen_at"] <= step[:, None]
        known = by_feature(seen)
        closed = by_feature(observation["ordered_at"] <= step[:, None]) if market.has_rounds else known
        numbers = by_feature(seen, observation["values"][..., 0]) if market.conditional else None
        holdings = Holdings(known, closed & ~known, closed, numbers, observation["rounds"])
        room, may_order = observation["limit"] - observation["spent"], step < self.q_network.settings.horizon
        return Offer.of(market, holdings, room, observation["price"], may_order)

    def assess(self, observation: Observation, state: tf.Tensor) -> tuple[Valuation, Offer, tf.Tensor]:
        new = tf.where(observation["step"][:, None] == observation["seen_at"])
        features, values = (tf.gather_nd(observation[name], new) for name in ("features", "values"))
        state += self.q_network.embedding.sum(new[:, 0], features, values, tf.shape(state)[0])
        offer = self.offer(observation)
        return self.q_network.value(state, offer), offer, state


class BuyingPolicy(TFPolicy):
    """Draws each action from known probabilities, and emits as its `info` the one that it had.

    With probability `epsilon` it explores. Without `random` it is greedy.
    """

    def __init__(
        self,
        time_step_spec: TimeStep,
        action_spec: tf.TensorSpec,
        network: RecurrentNetwork,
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
        exploring = self._network.q_network.exploring(valuation, offer)
        rows, seed = tf.where(self._random.uniform(tf.shape(best)) < self._epsilon), self._random.make_seeds(1)[:, 0]
        drawn = tf.random.stateless_categorical(tf.math.log(tf.gather_nd(exploring, rows)), 1, seed, tf.int32)
        action = tf.tensor_scatter_nd_update(best, rows, drawn[:, 0])
        greedy = tf.cast(action == best, tf.float32)
        return PolicyStep(action, state, (1 - self._epsilon) * greedy + self._epsilon * share(exploring, action))
