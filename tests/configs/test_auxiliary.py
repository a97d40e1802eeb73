import pytest

from sarjax.configs.auxiliary import AuxiliaryOptions, auxiliary_config
from sarjax.errors import InputError


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("recognizer.steps", 0),
        ("recognizer.side", 12),
        ("estimator.widths", ()),
        ("estimator.augmentation.gain", 0.0),
        ("recognition.network", "vgg"),
        ("recognition.tested_on", "train"),
        ("xfake.autoencoder.side", 60),
    ],
)
def test_an_unusable_field_is_named(field, value):
    config = auxiliary_config("cpu")
    AuxiliaryOptions.of({"auxiliary": config})
    config.update_from_flattened_dict({field: value})
    with pytest.raises(InputError, match=f"^auxiliary.{field} "):
        AuxiliaryOptions.of({"auxiliary": config})
