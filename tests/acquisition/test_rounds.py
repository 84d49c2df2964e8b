import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.acquisition.rules import with_rounds


@pytest.mark.parametrize("options", [(5, None), (None, 2)])
def test_an_option_about_rounds_delays_all_that_costs_something_unless_the_list_says_what_is_delayed(options):
    assert with_rounds(Costs.of([0, 1, 2]), *options).delayed.tolist() == [False, True, True]
    assert with_rounds(Costs.of([0, 1, 2], delayed=[0, 0, 1]), *options).delayed.tolist() == [False, False, True]
