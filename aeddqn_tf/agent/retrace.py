"""Retrace (Munos et al. 2016) and the Double-DQN choice of action, as pure functions."""

import tensorflow as tf


def retrace_targets(
    r_t: tf.Tensor,
    discount_t: tf.Tensor,
    v_t: tf.Tensor,
    q_t: tf.Tensor,
    pi_t: tf.Tensor,
    mu_t: tf.Tensor,
    *,
    trace_decay: float,
) -> tf.Tensor:
    """Targets for Q(s_tm1, a_tm1). Every argument is `[time, batch]`.

    `v_t` is the target policy's value of the next state. `q_t` is the value of the action taken there,
    and `pi_t` and `mu_t` are that action's probabilities under the target and behaviour policies.
    A discount of 0 marks the end of an episode, and cuts the trace.
    """
    tf.debugging.assert_shapes([(x, ("T", "B")) for x in (r_t, discount_t, v_t, q_t, pi_t, mu_t)])
    c_t = trace_decay * tf.minimum(1.0, tf.math.divide_no_nan(pi_t, mu_t))
    base_t, carry_t = r_t + discount_t * (v_t - c_t * q_t), discount_t * c_t
    return tf.scan(lambda later, now: now[0] + now[1] * later, (base_t, carry_t), q_t[-1], reverse=True)


def share(weights: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """The probability of each row's action, in a draw in proportion to `weights`."""
    return tf.gather(weights, action, batch_dims=1) / tf.reduce_sum(weights, axis=1)


def double_q(
    q_chooser: tf.Tensor, q_valuer: tf.Tensor, exploring: tf.Tensor, epsilon: float, action: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The probability of `action` under the target policy, and each state's worth under it.

    That policy takes the best of `q_chooser`, or with probability `epsilon` draws in proportion to `exploring`.
    """
    best = tf.argmax(q_chooser, axis=1, output_type=action.dtype)
    pi = (1 - epsilon) * tf.cast(action == best, tf.float32) + epsilon * share(exploring, action)
    explored = tf.reduce_sum(exploring * q_valuer, axis=1) / tf.reduce_sum(exploring, axis=1)
    return pi, (1 - epsilon) * tf.gather(q_valuer, best, batch_dims=1) + epsilon * explored
