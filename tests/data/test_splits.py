import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aeddqn_tf.data.splits import hold_out, link, repeat_groups, row_keys


def test_a_fifth_of_each_class_is_held_out_as_the_seed_chooses():
    y, rows = np.repeat([0, 1, 2], [900, 90, 10]), np.arange(1000)
    held = hold_out(y, rows, seed=0)
    assert np.bincount(y[held]).tolist() == [180, 18, 2]
    assert (held == hold_out(y, rows, seed=0)).all()
    assert (held != hold_out(y, rows, seed=1)).any()
    assert np.bincount(y[hold_out(y, rows, seed=0, limit=100)]).tolist() == [90, 9, 1]


def test_a_huge_mixed_group_stays_in_training_without_upsetting_the_classes():
    y, groups = np.repeat([1, 0], [50, 950]), np.arange(1000)
    groups[48:350] = -1
    held = hold_out(y, groups, seed=0)
    assert not held[48:350].any()
    assert np.bincount(y[held]).tolist() == [190, 10]


def test_one_of_five_equal_sites_is_held_out():
    sites = np.repeat(np.arange(5), 200)
    held = hold_out(np.arange(1000) % 2, sites, seed=0)
    assert held.sum() == 200
    assert len(set(sites[held])) == 1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30)), min_size=1, max_size=80), st.integers(1, 20))
def test_groups_stay_whole_and_every_class_stays_in_training(rows, limit):
    y, groups = np.array(rows).T
    held = hold_out(y, groups, seed=0, limit=limit)
    assert not set(groups[held]) & set(groups[~held])
    assert set(y[~held]) == set(y)
    assert held.sum() <= limit


def test_links_are_transitive():
    assert link(np.array([0, 0, 1, 2]), np.array(["a", "b", "b", "c"])).tolist() == [0, 0, 0, 1]


def test_identical_rows_are_grouped_unless_repeats_are_natural():
    rng = np.random.default_rng(0)
    copied = np.tile(rng.normal(size=(100, 3)), (3, 1)).astype(np.float32)
    coin_flips = rng.integers(0, 2, (300, 6)).astype(np.float32)
    assert len(set(repeat_groups(copied, row_keys(copied)))) == 100
    assert len(set(repeat_groups(coin_flips, row_keys(coin_flips)))) == 300
