import numpy as np
import pytest

from aeddqn_tf.agent.early_stopping import WIND_DOWN, EarlyStopping
from aeddqn_tf.agent.networks import InformationNetwork
from aeddqn_tf.settings import AgentSettings

ROUNDS, LEAST = 60, 30


def rounds_run(problem, falls_until, enabled=True):
    q_network = InformationNetwork(problem, AgentSettings(width=4), 0, "float32")
    stopping = EarlyStopping(q_network, problem, ROUNDS, enabled)
    for index in range(ROUNDS):
        if not stopping.skips(index, LEAST):
            stopping.losses[index].assign(0.9 ** min(index, falls_until))
    return stopping.rounds_done()


@pytest.mark.parametrize(("falls_until", "enabled"), [(ROUNDS, True), (0, False)])
def test_every_round_runs_while_the_loss_falls_or_if_their_number_is_fixed(problem, falls_until, enabled):
    assert len(rounds_run(problem, falls_until, enabled)) == ROUNDS


@pytest.mark.parametrize(("falls_until", "rounds"), [(0, LEAST), (25, 25 + 9 + WIND_DOWN)])
def test_once_the_loss_is_level_a_few_rounds_finish_the_schedule(problem, falls_until, rounds):
    run = rounds_run(problem, falls_until)
    assert (len(run), run[-1]) == (rounds, ROUNDS - 1)


def test_an_untrained_class_head_has_the_loss_of_a_coin(problem):
    q_network = InformationNetwork(problem, AgentSettings(width=4), 0, "float32")
    assert EarlyStopping(q_network, problem, ROUNDS, True).measure(0) == pytest.approx(np.log(2), rel=1e-4)
