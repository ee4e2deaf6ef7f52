import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.core.runtime import devices

IMAGES, VECTORS = spaces.Box(0, 255, (84, 84, 4), "uint8"), spaces.Box(0, 1, (4,))


@pytest.mark.parametrize(
    ("device", "space", "gpus", "place_on_host", "expected"),
    [
        ("auto", VECTORS, 2, 0, None),
        ("auto", IMAGES, 0, 0, None),
        ("auto", IMAGES, 2, 0, "0"),
        ("auto", IMAGES, 2, 3, "1"),
        ("cpu", IMAGES, 2, 0, None),
        ("gpu", VECTORS, 4, 2, "2"),
    ],
)
def test_choice_of_device(device, space, gpus, place_on_host, expected, monkeypatch):
    monkeypatch.setattr(devices.tf.config.experimental, "list_physical_devices", lambda kind: [kind] * gpus)
    monkeypatch.setenv("MPI_LOCALRANKID", str(place_on_host))
    config = devices.session_config(space, device=device)
    if expected is None:
        assert dict(config.device_count) == {"GPU": 0}
    else:
        assert (config.gpu_options.visible_device_list, config.gpu_options.allow_growth) == (expected, True)


def test_asking_for_a_missing_gpu():
    with pytest.raises(UsageError, match=r"\[cuda\]"):
        devices.choose_gpu("gpu", True, [], 0)
