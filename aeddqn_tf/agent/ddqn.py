"""tf-agents' Double DQN agent, with a Retrace loss on whole episodes."""

import tensorflow as tf
from tf_agents.agents.dqn.dqn_agent import DdqnAgent
from tf_agents.agents.tf_agent import LossInfo
from tf_agents.trajectories import TimeStep

from aeddqn_tf.agent.networks import Steps
from aeddqn_tf.agent.policy import BuyingPolicy, QNetwork
from aeddqn_tf.agent.replay import STEP_FIELDS
from aeddqn_tf.agent.retrace import double_q, retrace_targets
from aeddqn_tf.learning.optimizer import descend, make_optimizer

Episodes = dict[str, tf.Tensor]


class RetraceDdqnAgent(DdqnAgent):
    """The online network chooses the next action, and the target network values it."""

    def __init__(
        self,
        time_step_spec: TimeStep,
        action_spec: tf.TensorSpec,
        online: QNetwork,
        target: QNetwork,
        random: tf.random.Generator,
    ) -> None:
        settings = online.valuer.settings
        optimizer = make_optimizer(settings.learning_rate, settings.updates, settings.weight_decay)
        optimizer.build(online.valuer.weights)
        self.__dict__.update(settings=settings, optimizer=optimizer, random=random, epsilon=tf.Variable(1.0, False))
        super().__init__(
            time_step_spec,
            action_spec,
            online,
            optimizer=None,
            target_q_network=target,
            target_update_tau=settings.target_rate,
            train_step_counter=tf.Variable(0, dtype=tf.int64, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA),
        )

    def _setup_policy(self, time_step_spec: TimeStep, action_spec: tf.TensorSpec, *_: object) -> tuple:
        greedy = BuyingPolicy(time_step_spec, action_spec, self._target_q_network)
        return greedy, BuyingPolicy(time_step_spec, action_spec, self._q_network, self.random, self.epsilon)

    def _train(self, experience: Episodes, weights: None = None) -> LossInfo:
        losses = descend(self.optimizer, self._q_network.valuer.weights, lambda: self._losses(experience))
        self.train_step_counter.assign_add(1)
        self._update_target()
        return LossInfo(losses.pop("loss"), losses)

    def _loss(self, experience: Episodes, **_: object) -> LossInfo:
        losses = self._losses(experience)
        return LossInfo(losses.pop("loss"), losses)

    def _losses(self, experience: Episodes) -> dict[str, tf.Tensor]:
        settings, valuer = self.settings, self._q_network.valuer
        # The episode and time of every step. Returns flow backwards, so the first few can go, to keep one shape.
        at = tf.where(tf.sequence_mask(experience["step"] + 1))[-settings.batch :]
        at.set_shape([settings.batch, 2])
        steps = self._steps(experience, at)
        online = valuer.value(_states(self._q_network, experience, at), steps.offer)
        target = self._target_q_network.valuer.value(_states(self._target_q_network, experience, at), steps.offer)

        chooser = online if settings.double else target
        exploring = valuer.exploring(chooser, steps.offer)
        pi, v = double_q(chooser.q, target.q, exploring, settings.target_epsilon, steps.action)
        q = tf.gather(target.q, steps.action, batch_dims=1)
        discount = settings.discount * tf.cast(steps.action < valuer.features, tf.float32)
        following = [tf.roll(x, -1, axis=0) for x in (v, q, pi, steps.probability)]
        by_time = at[:, ::-1]
        shape = tf.reduce_max(by_time, axis=0) + 1
        terms = [tf.scatter_nd(by_time, x, shape) for x in (valuer.rewards(steps, target), discount, *following)]
        returns = tf.gather_nd(
            retrace_targets(*map(tf.stop_gradient, terms), trace_decay=settings.trace_decay), by_time
        )

        losses = valuer.losses(steps, online, returns)
        return losses | {"loss": tf.add_n(list(losses.values()))}

    def _steps(self, episodes: Episodes, at: tf.Tensor) -> Steps:
        """Rebuild each step's terms. Every replay draws a new price, and scales the purchases' rewards to it."""
        episode, time = at[:, 0], tf.cast(at[:, 1], tf.int32)
        low, high = self.settings.prices
        price = low * (high / low) ** episodes["draw"]
        paid = -episodes["reward"] / episodes["price"][:, None]
        action, probability, reward = (tf.gather_nd(episodes[name], at) for name in STEP_FIELDS)
        cost, spent = tf.gather_nd(paid, at), tf.gather_nd(tf.cumsum(paid, axis=1, exclusive=True), at)
        features, limit, label, price = (
            tf.gather(x, episode) for x in (episodes["features"], episodes["limit"], episodes["label"], price)
        )
        known = tf.where(self._q_network.shown_at <= time[:, None], features, -1)
        offer = self._q_network.offer(known, time, spent, limit, price)
        reward = tf.where(action < self._q_network.valuer.features, -price * cost, reward)
        return Steps(offer, action, probability, reward, label)


def _states(network: QNetwork, episodes: Episodes, at: tf.Tensor) -> tf.Tensor:
    """Every step's state, as a running sum over its episode: each known feature is embedded once."""
    embedding, (count, length) = network.valuer.embedding, tf.unstack(tf.reduce_max(at, axis=0) + 1)
    known = tf.where(episodes["features"] >= 0)
    rows = tf.gather(network.shown_at.astype("int64"), known[:, 1]) * count + known[:, 0]
    features, values = (tf.gather_nd(episodes[name], known) for name in ("features", "values"))
    added = embedding.sum(rows, features, values, count * length)
    earlier = tf.linalg.band_part(tf.ones([length, length]), -1, 0)
    # One plain product: oneDNN would compile a batched one again for each shape.
    sums = tf.reshape(earlier @ tf.reshape(added, [length, -1]), [-1, added.shape[1]])
    return tf.gather(sums, at[:, 1] * count + at[:, 0])
