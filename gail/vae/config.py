"""Internal: the VAE's settings, and the units that it takes from its data."""

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.settings import BaseConfig, setting

CONTROL_TIMESTEP, ITERATIONS, LOG_INTERVAL = 0.02, 1500, 100
_WIDEST, _DEEPEST, _MOST_JSON_BYTES = 4096, 100, 2**20
_FOR_SOUND = ("sample_rate", "scalar_input")


class Units(NamedTuple):
    """Networks see `(state - mean) / std`, and predict the next state's difference in units of `change`."""

    mean: np.ndarray
    std: np.ndarray
    change: np.ndarray
    action_scale: np.ndarray | None = None  # [2, A]: the mean and deviation of continuous actions
    choices: list[np.ndarray] | None = None  # the values that each part of a discrete action takes
    control_timestep: float | None = None  # of motion capture

    @property
    def has_actions(self) -> bool:
        return self.action_scale is not None or self.choices is not None


def _size(name: str, value: object, least: int = 1, most: int = _WIDEST) -> int:
    return check.count(name, value, least, most)


def _weight(name: str, value: object) -> float:
    return check.number(name, value, 0, 1e6)


def _sizes(name: str, value: object, most: float = _WIDEST) -> tuple[int, ...]:
    sizes = check.widths(name, [value] if isinstance(value, int) else value)
    check.count(f"The length of {name}", len(sizes), most=_DEEPEST)
    return tuple(check.count(f"Each of {name}", size, most=most) for size in sizes)


@dataclass(kw_only=True)
class WaveNetConfig:
    """The names are those of tensorflow-wavenet's `wavenet_params.json`."""

    dilations: Sequence[int] = (1, 2, 4, 8, 16, 32)
    filter_width: int = 2
    initial_filter_width: int = 2
    residual_channels: int = 16
    dilation_channels: int = 16
    skip_channels: int = 32
    quantization_channels: int = 32  # the width of the last hidden layer, since nothing is quantised here
    use_biases: bool = True
    mixtures: int = 3  # Gaussians for each component of the state

    def __post_init__(self) -> None:
        self.dilations = _sizes("dilations", self.dilations, 1e9)
        self.use_biases = check.switch("use_biases", self.use_biases)
        for name in vars(self).keys() - {"dilations", "use_biases"}:
            setattr(self, name, check.count(name, getattr(self, name), most=_WIDEST if "channels" in name else 256))


def read_wavenet_params(
    source: str | os.PathLike[str] | Mapping[str, Any], tell: Callable[[str], object] = print
) -> WaveNetConfig:
    """From a JSON file, or what one holds. Sizes that it leaves out keep their defaults."""
    given: Any = source
    if not isinstance(source, Mapping):
        if not (path := Path(source).expanduser()).is_file() or path.stat().st_size > _MOST_JSON_BYTES:
            raise UsageError(f"{path} is not there, or is over 1 MB. Give wavenet_params a JSON file.")
        try:
            given = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not JSON ({error}). Mend it.") from error
        if not isinstance(given, dict):
            raise UsageError(f'{path} must hold an object, such as {{"dilations": [1, 2, 4]}}.')
    given = {name.lower(): value for name, value in given.items()}
    check.refuse_unknown(given, [*vars(WaveNetConfig()), *_FOR_SOUND], "wavenet_params")
    if unused := [name for name in _FOR_SOUND if name in given]:
        tell(f"In wavenet_params, these are for sound and have no effect: {', '.join(unused)}.")
    return WaveNetConfig(**{name: value for name, value in given.items() if name not in _FOR_SOUND})


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    state_decoder: str = setting(check.choice("mlp", "wavenet"), "mlp or wavenet", "mlp")
    window: int = setting(functools.partial(_size, least=2), "states that the encoder reads at a time", 32)
    lstm_size: int = setting(_size, "units in each direction of the encoder's layers", 32)
    lstm_layers: int = setting(functools.partial(_size, most=_DEEPEST), "the encoder's layers", 2)
    latent_size: int = setting(_size, "numbers in an embedding", 16)
    state_hidden: Sequence[int] = setting(_sizes, "the state decoder's layers on a state and an embedding", (200, 100))
    action_hidden: Sequence[int] = setting(_sizes, "the action decoder's layers", (100, 100))
    batch_size: int = setting(_size, "windows in an iteration, on each rank", 8)
    transitions: int = setting(_size, "steps of each window that an iteration decodes", 16)
    lr: float = setting(_weight, "Adam's step size", 1e-3)
    kl_weight: float = setting(_weight, "the weight of the divergence from the prior", 1.0)
    free_nats: float = setting(_weight, "so much of that divergence costs nothing", 5.0)
    state_noise: float = setting(_weight, "noise on states, in deviations over the root of their size", 0.1)
    weight_decay: float = setting(_weight, "of the state decoder's dense layers, divided by the number of states", 30.0)
    wavenet: WaveNetConfig = field(default_factory=WaveNetConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.wavenet, Mapping):
            object.__setattr__(self, "wavenet", WaveNetConfig(**self.wavenet))


# The settings that a command line can give, with their defaults and meanings.
SETTINGS = {own.name: (own.default, own.metadata["help"]) for own in dataclasses.fields(Config) if own.metadata}
