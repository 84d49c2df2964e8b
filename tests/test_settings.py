import pytest

from aeddqn_tf import InputError
from aeddqn_tf.settings import PACKAGED, Settings, load_settings
from aeddqn_tf.task import fingerprint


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
