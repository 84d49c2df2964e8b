"""The tf-agents network and policy around a valuer."""

import tensorflow as tf
from tf_agents.networks import Network
from tf_agents.policies import TFPolicy
from tf_agents.trajectories import PolicyStep, TimeStep

from aeddqn_tf.agent.environment import NEVER
from aeddqn_tf.agent.networks import Offer, Valuation, Valuer
from aeddqn_tf.agent.retrace import epsilon_greedy
from aeddqn_tf.market import Market

DIVERGED = "Training diverged: the agent's values are not finite. Lower agent.learning_rate."


class QNetwork(Network):
    """Observations -> the value of every action."""

    def __init__(self, valuer: Valuer, market: Market, observation_spec: dict[str, tf.TensorSpec]) -> None:
        super().__init__(observation_spec, name="q_network")
        # Keras 2 cannot track a Keras 3 model: hide the model from it, and show it the variables.
        self.__dict__.update(valuer=valuer, market=market)
        self._tracked = [weight.value for weight in valuer.weights]
        self.built = True

    def create_variables(self, *_: object) -> tf.TensorSpec:
        return tf.TensorSpec([self.valuer.features + self.valuer.classes])

    def offer(self, known: tf.Tensor, step: tf.Tensor, spent: tf.Tensor, limit: tf.Tensor, price: tf.Tensor) -> Offer:
        due = self.market.due(tf.cast(known, tf.float32))
        cap = tf.where(step < self.valuer.settings.max_purchases, limit, -1.0)
        return Offer(due, ~known & self.market.affordable(due, spent, cap), price, limit - spent)

    def assess(self, observation: dict[str, tf.Tensor]) -> tuple[Valuation, Offer]:
        known, embedding = observation["known_at"] < NEVER, self.valuer.embedding
        offer = self.offer(known, *(observation[name] for name in ("step", "spent", "limit", "price")))
        state = embedding.state(embedding.weights_by_feature(), observation["values"], known)
        return self.valuer.value(state, offer), offer

    def call(self, observation: dict[str, tf.Tensor], network_state: tuple = ()) -> tuple[tf.Tensor, tuple]:
        return self.assess(observation)[0].q, network_state


class BuyingPolicy(TFPolicy):
    """Draws each action from known probabilities, and emits as its `info` the one that it had.

    With probability `epsilon` it explores: a share `chance` of that is blind, and the rest follows what
    looks promising. Without `random` it is greedy.
    """

    def __init__(
        self,
        time_step_spec: TimeStep,
        action_spec: tf.TensorSpec,
        network: QNetwork,
        random: tf.random.Generator | None = None,
        epsilon: tf.Variable | float = 0.0,
        chance: tf.Variable | float = 0.0,
    ) -> None:
        super().__init__(time_step_spec, action_spec, info_spec=tf.TensorSpec([]), clip=False, validate_args=False)
        self._network, self._random = network, random
        self._epsilon, self._chance = epsilon, chance

    def probabilities(self, observation: dict[str, tf.Tensor]) -> tf.Tensor:
        valuation, offer = self._network.assess(observation)
        exploring = self._network.valuer.exploring(valuation, offer)
        allowed = tf.cast(exploring > 0, tf.float32)
        uniform = allowed / tf.reduce_sum(allowed, axis=1, keepdims=True)
        varied = self._chance * uniform + (1 - self._chance) * exploring
        return epsilon_greedy(valuation.q, varied, self._epsilon)

    def _action(self, time_step: TimeStep, policy_state: tuple, seed: None = None) -> PolicyStep:
        probabilities = self.probabilities(time_step.observation)
        totals = tf.cumsum(probabilities, axis=1)
        tf.debugging.check_numerics(totals[:, -1], DIVERGED)
        draws = totals[:, -1:] * (1 - self._random.uniform(tf.shape(totals[:, -1:])) if self._random else 1)
        action = tf.searchsorted(totals, draws)[:, 0]
        return PolicyStep(action, policy_state, tf.gather(probabilities, action, batch_dims=1))
