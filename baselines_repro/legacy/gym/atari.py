"""`gym.envs.atari`, on ale-py."""

import importlib.util
from typing import Any

import numpy as np

from baselines_repro.core.errors import missing_extra
from baselines_repro.legacy.gym import seeding
from baselines_repro.legacy.gym.atari_py import ALEInterface, get_game_path
from baselines_repro.legacy.gym.core import Env, OldStep
from baselines_repro.legacy.gym.task import Task, old_metadata
from baselines_repro.stable_api.common.aliases import alias

__all__ = ["ACTION_MEANING", "AtariEnv", "to_ram"]

_DIRECTIONS = ("UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT")
ACTION_MEANING = dict(enumerate(["NOOP", "FIRE", *_DIRECTIONS, *(f"{way}FIRE" for way in _DIRECTIONS)]))


def to_ram(ale: ALEInterface) -> np.ndarray:
    return ale.getRAM()


class _NoEmulator:
    """Scripts ask whether any task is an AtariEnv, so the class must exist where the emulator does not."""

    metadata: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise missing_extra("atari", "An Atari game")


_Game: Any = importlib.import_module("ale_py.env").AtariEnv if importlib.util.find_spec("ale_py") else _NoEmulator


class AtariEnv(Task, _Game, Env):
    _stands_for = _Game
    metadata = old_metadata(_Game)
    frameskip = alias("_frameskip")

    def __init__(
        self,
        game: str = "pong",
        mode: int | None = None,
        difficulty: int | None = None,
        obs_type: str = "ram",
        frameskip: Any = (2, 5),
        repeat_action_probability: float = 0.0,
        full_action_space: bool = False,
        **kwargs: Any,
    ) -> None:
        if _Game is not _NoEmulator:
            ALEInterface.setLoggerMode("error")
        seen_as = "rgb" if obs_type == "image" else obs_type
        super().__init__(
            game, mode, difficulty, seen_as, frameskip, repeat_action_probability, full_action_space, **kwargs
        )
        self.game, self._n_actions, self._np_random = game, len(self._action_set), None
        self.ale: ALEInterface = ALEInterface(self.ale)
        self.game_path = get_game_path(game)

    def seed(self, seed: int | None = None) -> list:
        (seed,) = super().seed(seed)
        emulators = seeding.hash_seed(seed + 1) % 2**31
        self.ale.setInt("random_seed", emulators)
        self.load_game()  # The emulator reads its seed only now.
        return [seed, emulators]

    def step(self, action: Any) -> OldStep:
        # Scripts pass an array or a tensor of one number.
        return super().step(action.item() if hasattr(action, "item") and not self.continuous else action)

    def _get_obs(self) -> Any:
        """Only the old interface gives a grey picture an axis for its channel."""
        return super()._get_obs()[..., 0] if self._obs_type == "grayscale" else super()._get_obs()

    def _get_info(self) -> dict[str, Any]:
        info = super()._get_info()
        info["ale.lives"] = info["lives"]
        return info

    def _get_image(self) -> np.ndarray:
        return self.ale.getScreenRGB()

    def _get_ram(self) -> np.ndarray:
        return self.ale.getRAM()

    def clone_state(self, include_rng: bool = False) -> np.ndarray:
        return self.ale.encodeState(super().clone_state(include_rng))

    def restore_state(self, state: np.ndarray) -> None:
        super().restore_state(self.ale.decodeState(state))

    def clone_full_state(self) -> np.ndarray:
        return self.clone_state(include_rng=True)

    def restore_full_state(self, state: np.ndarray) -> None:
        self.restore_state(state)
