import pytest

from aeddqn_tf import InputError
from aeddqn_tf.settings import PACKAGED, Settings, load_settings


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
