from dataclasses import dataclass, replace

import numpy as np
import pytest

from aeddqn_tf.acquisition.goal import Goal
from aeddqn_tf.data.loading import dataset_from_arrays, load_dataset
from aeddqn_tf.errors import InputError
from aeddqn_tf.run import identity
from aeddqn_tf.run.folder import ENCODER, claim
from aeddqn_tf.run.identity import check_encoder, check_repeat, describe_run
from aeddqn_tf.settings import load_settings
from aeddqn_tf.task import make_task
from tests.conftest import patients


def table_task(folder, id_column="patient"):
    table = patients(60, 0).assign(record=[f"r{row}" for row in range(60)])
    table.to_csv(folder / "table.csv", index=False)
    unused = [name for name in ("patient", "record") if name != id_column]
    data = load_dataset(str(folder / "table.csv"), label="diagnosis", id_column=id_column, ignore=unused)
    return make_task(data, None, load_settings([]), 0)


def id_of(task):
    return describe_run(task, {})["id"]


def test_the_identity_follows_all_that_the_result_depends_on(tmp_path):
    task = table_task(tmp_path)
    others = [
        table_task(tmp_path, "record"),
        table_task(tmp_path, None),
        replace(task, seed=1),
        replace(task, settings=load_settings([{"agent": {"width": 7}}])),
        replace(task, costs=replace(task.costs, round_cost=1.0)),
        replace(task, costs=replace(task.costs, delayed=~task.costs.delayed)),
        replace(task, goal=replace(task.goal, min_recall={0: 0.9})),
        replace(task, goal=replace(task.goal, mistake_costs=1 - np.eye(3))),
    ]
    assert len({id_of(each) for each in [task, *others]}) == 1 + len(others)
    assert id_of(table_task(tmp_path)) == id_of(task)


def test_a_new_option_counts_only_once_it_is_used(tmp_path):
    @dataclass(frozen=True)
    class LaterGoal(Goal):
        option: int = 0

    task = table_task(tmp_path)
    unused, used = (replace(task, goal=LaterGoal(**vars(task.goal), option=option)) for option in (0, 1))
    assert id_of(task) == id_of(unused) != id_of(used)


def test_another_release_repeats_a_run_but_does_not_resume_it(tmp_path, monkeypatch):
    task, folder = table_task(tmp_path), tmp_path / "run"
    with claim(folder, earlier := describe_run(task, {})):
        monkeypatch.setattr(identity, "__version__", "99.0")
    later = describe_run(task, {})
    assert later["id"] != earlier["id"]
    check_repeat(folder, task, later)
    with pytest.raises(InputError, match="aeddqn train --repeat"), claim(folder, later):
        pass


def test_other_data_costs_or_seed_are_no_repeat(tmp_path):
    task = table_task(tmp_path)
    with claim(folder := tmp_path / "run", describe_run(task, {})):
        for other, changed in (
            (table_task(tmp_path, "record"), "data"),
            (replace(task, seed=1), "data"),
            (replace(task, costs=replace(task.costs, round_cost=1.0)), "costs"),
        ):
            with pytest.raises(InputError, match=f"differs in the {changed}"):
                check_repeat(folder, other, describe_run(other, {}))


def test_an_encoder_serves_only_the_split_that_it_was_trained_on(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8)
    splits = (dataset_from_arrays(images, np.arange(40) % 2, seed=seed) for seed in (0, 1))
    task, other = (make_task(data, "latents", load_settings([]), 0) for data in splits)
    with claim(tmp_path, manifest := describe_run(task, {})):
        (tmp_path / ENCODER).touch()
    check_encoder(tmp_path, task, manifest)
    with pytest.raises(InputError, match="has no encoder for this data"):
        check_encoder(tmp_path, other, describe_run(other, {}))
