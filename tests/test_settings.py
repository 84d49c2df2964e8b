from types import SimpleNamespace

import numpy as np
import pytest

from aeddqn_tf import InputError
from aeddqn_tf.settings import PACKAGED, Settings, load_settings
from aeddqn_tf.task import fingerprint, standard_configs


@pytest.mark.parametrize("name", sorted(path.stem for path in PACKAGED.glob("*.toml")))
def test_each_packaged_config_changes_something(name):
    assert load_settings([name]) != Settings()


def test_later_configs_win_setting_by_setting():
    encoder = load_settings(["cifar10", "paper"]).encoder
    assert (encoder.latents, encoder.class_weight, encoder.mirror) == (256, 0, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agent]\nupdatse = 3", "agent.updatse: no such setting"),
        ("[agent]\ndiscount = 2", "agent.discount: .* not 2"),
        ("[agent]\nprices = [1, 0.1]", "lowest, highest"),
        ("updates = 3", "put 'updates' in a section"),
        ("[agent", "not a TOML file"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings([tmp_path / "mine.toml"])


@pytest.mark.parametrize("configs", [[], *([path.stem] for path in sorted(PACKAGED.glob("*.toml")))])
def test_recorded_settings_read_back_to_the_same_identity(configs):
    settings = load_settings(configs)
    assert fingerprint(load_settings([settings.model_dump(mode="json")])) == fingerprint(settings)


@pytest.mark.parametrize(("agent", "updates"), [({}, [500, 800, 2500]), ({"updates": 70}, [70, 70, 70])])
def test_updates_follow_the_rows_within_bounds_unless_their_number_is_given(agent, updates):
    assert list(map(load_settings([{"agent": agent}]).agent.planned_updates, (10, 2000, 10**6))) == updates


@pytest.mark.parametrize(
    ("name", "kind", "configs"),
    [("mnist", "pixels", ["pixels", "mnist"]), ("paper", "pixels", ["pixels"]), ("mnist", "columns", ["columns"])],
)
def test_only_a_known_set_of_images_adds_its_settings_to_those_of_the_kind_of_feature(name, kind, configs):
    data = SimpleNamespace(name=name, image_shape=() if kind == "columns" else (28, 28, 1))
    assert standard_configs(kind, data) == configs


def test_the_identity_of_files_is_their_content_wherever_they_lie(tmp_path):
    def identity(name, content):
        (tmp_path / name).write_text(content)
        return fingerprint(np.array([str(tmp_path / name)]))

    assert identity("moved.png", "cat") == identity("a.png", "cat") != identity("a.png", "dog")
