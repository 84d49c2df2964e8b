"""tf-agents' Double DQN agent, with a Retrace loss on whole episodes."""

import numpy as np
import tensorflow as tf
from tf_agents.agents.dqn.dqn_agent import DdqnAgent
from tf_agents.agents.tf_agent import LossInfo
from tf_agents.trajectories import TimeStep

from aeddqn_tf.agent.networks import QNetwork, Steps, Valuation
from aeddqn_tf.agent.policy import BuyingPolicy, RecurrentNetwork
from aeddqn_tf.agent.replay import STEP_FIELDS
from aeddqn_tf.agent.retrace import double_q, retrace_targets
from aeddqn_tf.learning.onednn import running_sums
from aeddqn_tf.learning.optimizer import descend, make_optimizer

type Episodes = dict[str, tf.Tensor]


class RetraceDdqnAgent(DdqnAgent):
    """The online network chooses the next action, and the target network values it."""

    def __init__(
        self,
        time_step_spec: TimeStep,
        action_spec: tf.TensorSpec,
        online: RecurrentNetwork,
        target: RecurrentNetwork,
        random: tf.random.Generator,
        updates: int,
    ) -> None:
        settings = online.q_network.settings
        outer = [online.q_network.embedding, *(head.layers[-1] for head in online.q_network.heads)]
        optimizer = make_optimizer(settings.learning_rate, updates, settings.weight_decay, outer)
        optimizer.build(online.q_network.weights)
        # Plain attributes would be tracked as Keras 2 objects, which these are not.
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
        losses = descend(self.optimizer, self._q_network.q_network.weights, lambda: self._losses(experience))
        self.train_step_counter.assign_add(1)
        self._update_target()
        return LossInfo(losses.pop("loss"), losses)

    def _loss(self, experience: Episodes, **_: object) -> LossInfo:
        losses = self._losses(experience)
        return LossInfo(losses.pop("loss"), losses)

    def _losses(self, episodes: Episodes) -> dict[str, tf.Tensor]:
        online, target = self._q_network.q_network, self._target_q_network.q_network
        at = _last_steps(episodes["step"] + 1, self.settings.batch)  # Each step's episode and time.
        steps = self._steps(episodes, at)
        online_values, online_logits = _assess(online, episodes, at, steps)
        target_values, target_logits = _assess(target, episodes, at, steps)
        chooser = online_values if self.settings.double else target_values
        returns = self._returns(steps, at, target.rewards(steps, target_logits), chooser, target_values)
        losses = online.losses(steps, online_values, online_logits, returns)
        return losses | {"loss": tf.add_n(list(losses.values()))}

    def _steps(self, episodes: Episodes, at: tf.Tensor) -> Steps:
        """Each step as it was observed, with its reward at the price that replay gave its episode."""
        q_network, market = self._q_network.q_network, self._q_network.q_network.market
        step = {
            name: tf.gather_nd(x, at) if name in STEP_FIELDS else tf.gather(x, at[:, 0]) for name, x in episodes.items()
        }
        offer = self._q_network.offer(step | {"step": tf.cast(at[:, 1], tf.int32)})
        payment = step["price"] * tf.cast(step["cost"], tf.float32) / (market.scale * market.unit)
        reward = tf.where(step["action"] < q_network.buy_actions, -payment, step["reward"])
        return Steps(offer, step["action"], step["probability"], reward, step["label"])

    def _returns(self, steps: Steps, at: tf.Tensor, r_t: tf.Tensor, chooser: Valuation, target: Valuation) -> tf.Tensor:
        """The Retrace target of each step.

        Row `i + 1` is the step after row `i`. At an episode's end it is another's, which the discount of 0 cancels.
        """
        q_network, settings = self._q_network.q_network, self.settings
        exploring = q_network.exploring(chooser, steps.offer)
        pi, v = double_q(chooser.q, target.q, exploring, settings.target_epsilon, steps.action)
        q = tf.gather(target.q, steps.action, batch_dims=1)
        terms = r_t, self._discounts(steps), *(tf.roll(x, -1, 0) for x in (v, q, pi, steps.probability))
        by_time = at[:, ::-1]
        grids = [tf.scatter_nd(by_time, tf.stop_gradient(x), tf.reduce_max(by_time, axis=0) + 1) for x in terms]
        return tf.gather_nd(retrace_targets(*grids, trace_decay=settings.trace_decay), by_time)

    def _discounts(self, steps: Steps) -> tf.Tensor:
        """An answer ends the episode. The order that opens a round pays its fee, so what follows is not discounted.

        Later orders of a round are discounted. Otherwise each would be worth the whole panel, and the differences
        between them would be lost in the error of that large value.
        """
        q_network = self._q_network.q_network
        delayed = np.pad(q_network.market.costs.delayed, (0, q_network.market.has_rounds + q_network.classes))
        opens_round = tf.gather(delayed, steps.action) & ~tf.reduce_any(steps.offer.pending, axis=1)
        return tf.where(steps.action < q_network.buy_actions, tf.where(opens_round, 1.0, self.settings.discount), 0.0)


def _last_steps(lengths: tf.Tensor, count: int) -> tf.Tensor:
    """`[count, 2]`: the episode and the time of each step, when episodes of these lengths are laid end to end.

    The episodes have a few more than `count` steps, and a fixed shape is faster, so only the last `count` are kept.
    That spoils no target, since a target depends on later steps alone.
    """
    return tf.ensure_shape(tf.where(tf.sequence_mask(lengths))[-count:], [count, 2])


def _assess(q_network: QNetwork, episodes: Episodes, at: tf.Tensor, steps: Steps) -> tuple[Valuation, tf.Tensor]:
    """Each step's values, from what it had seen; and its logits, from all that it had ordered.

    The two differ only in an open round. The learner may use a pending value to credit the order that brought it,
    though the policy never sees it.
    """
    valuation = q_network.value(_states(q_network, episodes, "seen_at", at), steps.offer)
    if not q_network.market.has_rounds:
        return valuation, valuation.logits
    return valuation, q_network.logits(_states(q_network, episodes, "ordered_at", at))


def _states(q_network: QNetwork, episodes: Episodes, time_key: str, at: tf.Tensor) -> tf.Tensor:
    """Every step's state, as a running sum over its episode: each feature is embedded once, at the step `time_key`."""
    count, length = tf.unstack(tf.reduce_max(at, axis=0) + 1)
    slots = tf.where(tf.cast(episodes[time_key], tf.int64) < length)
    features, values, time = (tf.gather_nd(episodes[name], slots) for name in ("features", "values", time_key))
    added = q_network.embedding.sum(tf.cast(time, tf.int64) * count + slots[:, 0], features, values, count * length)
    return tf.gather(running_sums(added, length), at[:, 1] * count + at[:, 0])
