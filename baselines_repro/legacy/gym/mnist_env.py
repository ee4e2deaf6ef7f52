"""Naming handwritten digits as a task, from files that are already on this machine."""

import gzip
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import Env, OldStep

_SIDE = 28
_HELD_OUT = 5000  # TensorFlow's reader kept the first training images for validation.


class MnistEnv(Env):
    """Shows one of the first `no_images` digits, and rewards naming it.

    MNIST's .gz files are read from the folder that $MNIST_DATA names, or else MNIST_data in the temporary folder.
    """

    def __init__(self, episode_len: int | None = None, no_images: int | None = None) -> None:
        self.observation_space, self.action_space = spaces.Box(0.0, 1.0, (_SIDE, _SIDE, 1)), spaces.Discrete(10)
        self.episode_len, self.no_images = episode_len, no_images
        self.np_random = np.random.RandomState()
        self.train_mode()
        self.reset()

    def train_mode(self) -> None:
        images, labels = _read_set("train")
        first = _HELD_OUT if len(labels) > _HELD_OUT else 0
        self._images, self._labels = images[first:], labels[first:]

    def test_mode(self) -> None:
        self._images, self._labels = _read_set("t10k")

    def seed(self, seed: int | None = None) -> list:
        self.np_random.seed(seed)
        return [seed]

    def reset(self) -> np.ndarray:
        self.time = 0
        return self._show_another()

    def step(self, actions: Any) -> OldStep:
        self.time += 1
        done = bool(self.episode_len and self.time >= self.episode_len)
        reward = 0 if done else int(np.all(actions == self.state[1]))
        return self._show_another(), reward, done, {}

    def _show_another(self) -> np.ndarray:
        # As in Baselines, the last image is never drawn, and pixels run to 255 although the space says 1.
        index = self.np_random.randint(max(len(self._labels[: self.no_images]) - 1, 1))
        self.state = (self._images[index].astype(np.float32), self._labels[index])
        return self.state[0]


def _read_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = _read(f"{name}-images-idx3-ubyte.gz", 16), _read(f"{name}-labels-idx1-ubyte.gz", 8)
    if images.size != labels.size * _SIDE**2 or not labels.size:
        raise UsageError(f"MNIST's {name} files do not hold one {_SIDE}x{_SIDE} image for each label. Replace them.")
    return images.reshape(-1, _SIDE, _SIDE, 1), labels


def _read(name: str, header_size: int) -> np.ndarray:
    path = Path(os.getenv("MNIST_DATA") or Path(tempfile.gettempdir(), "MNIST_data"), name)
    try:
        return np.frombuffer(gzip.decompress(path.read_bytes())[header_size:], np.uint8)
    except (OSError, EOFError) as error:
        raise UsageError(
            f"MnistEnv cannot read {path} ({error}), and never downloads. Put MNIST's four .gz files in that folder, "
            "or name theirs in MNIST_DATA."
        ) from error
