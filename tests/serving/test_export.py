"""Versions appear whole, and never replace one another."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from aeddqn_tf.cli import main
from aeddqn_tf.data.loading import dataset_from_arrays
from aeddqn_tf.errors import InputError
from aeddqn_tf.serving.description import Interface
from aeddqn_tf.serving.versions import (
    FILE,
    check_compatible,
    find_export,
    find_version,
    publish,
    read_description,
    versions,
)
from aeddqn_tf.settings import Settings
from aeddqn_tf.task import make_task


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_version_follows_the_highest(table_model, tmp_path):
    table_model.save(tmp_path).rename(tmp_path / "9")
    (tmp_path / "notes").mkdir()
    assert [table_model.save(tmp_path).name for _ in range(2)] == ["10", "11"]
    assert [find_version(path).name for path in (tmp_path, tmp_path / "9")] == ["11", "9"]


def test_a_run_finds_its_own_newest_export_among_those_of_others(table_model, tmp_path):
    for version, model in enumerate(["ours", "ours", "theirs"], 1):
        (path := tmp_path / str(version) / FILE).parent.mkdir(parents=True)
        path.write_text(replace(table_model.description, model=model).to_json())
    assert (find_export(tmp_path, "ours"), find_export(tmp_path, "new")) == (tmp_path / "2", None)


def test_exports_at_once_each_get_a_whole_version(table_run, table_model, tmp_path):
    start = threading.Barrier(6)

    def save(_):
        start.wait()
        return table_model.save(tmp_path)

    with ThreadPoolExecutor(6) as pool:
        saved = sorted(pool.map(save, range(6)))
    assert saved == versions(tmp_path) == [tmp_path / name for name in "123456"]
    assert all(files(version) == files(table_run.export / "1") for version in saved)


def test_a_failed_export_is_never_a_version(table_model, tmp_path):
    seen = []

    def fail(path):
        path.mkdir()
        (path / "saved_model.pb").touch()
        seen.append(versions(tmp_path))
        raise OSError("The disk is full")

    with pytest.raises(OSError, match="full"):
        publish(fail, table_model.description, tmp_path)
    assert seen == [[]]
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_what_a_killed_export_left_is_cleared(table_run, table_model, tmp_path):
    (tmp_path / ".partial").mkdir()
    (tmp_path / ".partial/stale").touch()
    assert files(table_model.save(tmp_path)) == files(table_run.export / "1")


@pytest.mark.parametrize("field", ["classes", "features", "categorical"])
def test_another_interface_is_refused(table_model, tmp_path, field):
    first = table_model.save(tmp_path)
    about = read_description(first)
    with pytest.raises(InputError, match=f"in its {field},"):
        publish(partial(shutil.copytree, first), replace(about, **{field: getattr(about, field)[::-1]}), tmp_path)
    assert versions(tmp_path) == [first]


def test_patches_of_7_and_of_8_pixels_have_the_same_names_and_are_incompatible(patch_run, tmp_path):
    images = dataset_from_arrays(np.zeros((40, 14, 14), np.uint8), np.arange(40) % 2, seed=0)
    seven, eight = (Interface.of(make_task(images, f"patches:{side}", Settings(), 0)) for side in (7, 8))
    assert seven.features == eight.features
    (path := tmp_path / "1" / FILE).parent.mkdir(parents=True)
    path.write_text(replace(read_description(patch_run.export / "1"), **vars(seven)).to_json())
    check_compatible(tmp_path, seven)
    with pytest.raises(InputError, match="in its size of a feature,"):
        check_compatible(tmp_path, eight)


def test_an_incompatible_folder_is_refused_before_training(table_run, tmp_path, capsys):
    folder = shutil.copytree(table_run.export, tmp_path / "model")
    assert main(["train", "--dataset=digits", f"--out={tmp_path / 'run'}", f"--export-dir={folder}"]) == 2
    assert "would break its clients" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_an_export_holds_no_path_of_the_machine(table_run, pytestconfig):
    content = b"".join(files(table_run.export).values())
    for path in (table_run.root, pytestconfig.rootpath / "aeddqn_tf", "site-packages"):
        assert str(path).encode() not in content
