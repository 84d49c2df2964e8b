import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeddqn_tf.data.dataset import Samples, some_rows
from aeddqn_tf.data.folds import Folds
from aeddqn_tf.data.inputs import Schema, read_labelled
from aeddqn_tf.data.loading import dataset_from_arrays, load_dataset
from aeddqn_tf.data.splits import complete_splits, fold_numbers, hold_out, link, repeat_groups, row_keys
from aeddqn_tf.errors import InputError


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
    assert held.sum() <= limit or len(set(groups[held])) == 1
    assert held.any() == any(set(y[groups != group]) == set(y) for group in groups)


def test_links_are_transitive():
    assert link(np.array([0, 0, 1, 2]), np.array(["a", "b", "b", "c"])).tolist() == [0, 0, 0, 1]


def test_identical_rows_are_grouped_unless_repeats_are_natural():
    rng = np.random.default_rng(0)
    copied = np.tile(rng.normal(size=(100, 3)), (3, 1)).astype(np.float32)
    coin_flips = rng.integers(0, 2, (300, 6)).astype(np.float32)
    assert len(set(repeat_groups(copied, row_keys(copied)))) == 100
    assert len(set(repeat_groups(coin_flips, row_keys(coin_flips)))) == 300


@pytest.mark.parametrize(("sizes", "held"), [([50, 50], 50), ([90, 10], 10), ([7000, 5500, 6000], 5500)])
def test_a_whole_group_is_held_out_where_none_is_small_enough(sizes, held):
    rows = np.arange(sum(sizes))
    data = dataset_from_arrays(rows[:, None], rows % 2, seed=0, groups=np.repeat(range(len(sizes)), sizes))
    assert (len(data.validation), len(data.train)) == (held, len(rows) - held)
    assert not set(data.validation.groups) & set(data.train.groups)


@pytest.mark.parametrize("groups", [[0] * 10, [0, 1] * 5])
def test_arrays_are_refused_where_no_group_can_be_spared(groups):
    with pytest.raises(InputError, match="too few unrelated samples"):
        dataset_from_arrays(np.arange(10)[:, None], np.arange(10) % 2, seed=0, groups=groups)


def test_samples_carry_their_identifiers_group_through_splits_and_slices(tmp_path):
    ids = ["", "", "P0", "p0", *(f"p{row // 2}" for row in range(4, 60))]
    path = tmp_path / "visits.csv"
    pd.DataFrame({"patient": ids, "dose": np.arange(60) * 7 % 61 / 8, "y": [0, 1] * 30}).to_csv(path, index=False)
    data = load_dataset(str(path), label="y", id_column="patient")
    rows = data.train.followed_by(data.validation).followed_by(data.test).take(slice(None, None, -1))
    assert rows.groups.dtype.kind == "i"
    assert len(set(rows.groups)) == len(set(zip(rows.groups, np.char.lower(rows.ids), strict=True))) == 31
    assert load_dataset(str(path), label="y", ignore=["patient"]).train.groups is None

    schema = Schema(data.columns, id_column="patient")
    scored, _ = read_labelled(str(path), schema, classes=data.classes, label="y", data_dir=None, by=None, seed=0)
    assert pd.factorize(scored.groups)[0][:6].tolist() == [0, 1, 2, 2, 3, 3]


def numbered(x, y):
    return Samples(np.float32(x), y, np.arange(len(y)).astype(str))


def test_only_the_validation_split_is_capped():
    rows = np.arange(40_000)
    splits = complete_splits({"train": numbered(rows[:, None], rows % 2)}, rows, 0, ("test", "validation"))
    assert {split: len(part) for split, part in splits.items()} == {"train": 27_000, "test": 8000, "validation": 5000}


@pytest.mark.parametrize(("copies", "groups"), [(19, 10), (20, 200)])
def test_twenty_copies_of_the_average_row_are_separate_cases(copies, groups):
    x = np.tile(np.random.default_rng(0).normal(size=(10, 3)), (copies, 1)).astype(np.float32)
    assert len(set(repeat_groups(x, row_keys(x)))) == groups


def test_a_missing_value_equals_only_another_and_a_zero_has_no_sign():
    keys = row_keys(np.float32([[0], [-0.0], [np.nan], [-np.nan]]))
    assert pd.factorize(keys)[0].tolist() == [0, 0, 1, 1]


def test_identical_rows_stay_together_across_the_groups_of_an_array():
    x = np.tile(np.random.default_rng(0).normal(size=(50, 3)), (2, 1))
    data = dataset_from_arrays(x, np.arange(100) % 2, seed=0, groups=np.arange(100))
    assert not set(data.validation.x[:, 0]) & set(data.train.x[:, 0])


def test_folds_share_each_class_evenly_and_keep_repeats_together():
    x, y = np.random.default_rng(0).normal(size=(100, 3)), np.repeat([0, 1, 2], [70, 20, 10])
    first, again = np.split(fold_numbers(numbered(np.tile(x, (2, 1)), np.tile(y, 2)), 5, seed=0), 2)
    assert first.tolist() == again.tolist()
    assert pd.crosstab(first, y).to_numpy().tolist() == [[14, 4, 2]] * 5


def test_the_bounds_of_a_fit_owe_nothing_to_its_fold():
    x = np.append(1000, np.random.default_rng(0).normal(size=59))[:, None]
    data = dataset_from_arrays(x, np.arange(60) % 2, seed=0)
    folds = Folds.of(data, 3, seed=0)
    without = folds.leaving_out(folds.number[folds.rows.x.argmax()], data, seed=0)
    assert without.columns[0].accepted[1] < 1000 < data.columns[0].accepted[1]


def test_a_few_rows_are_drawn_from_all_over_a_sorted_table():
    rows = some_rows(1000, 100)
    assert len(set(rows)) == 100
    assert set(rows // 250) == {0, 1, 2, 3}
