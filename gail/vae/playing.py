"""Internal: playing a conditioned policy on each clip, and filming it beside one."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from baselines_repro.commands.episodes import MAX_STEPS
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.core.envs import video
from baselines_repro.core.envs.recipe import follow
from baselines_repro.core.errors import UsageError
from baselines_repro.core.saved.policy import SavedPolicy, open_policy
from baselines_repro.core.training import playing
from gail.conditioning import FINGERPRINT
from gail.vae.clips import Clip
from gail.vae.humanoid import FORWARD_SPEED, HumanoidCMU
from gail.vae.model import TrajectoryVAE


class Outcome(NamedTuple):
    score: float
    length: int
    ended_early: bool
    metres: float  # that the humanoid went in the direction that it faced


class Player:
    """A policy that `imitate` saved, on its own task. `choices` are those of `recipe.follow`."""

    def __init__(self, vae: TrajectoryVAE, path: Path, seed: int, stochastic: bool, **choices: Any) -> None:
        contents = read_archive(path)
        self._policy: SavedPolicy = open_policy(path, contents, seed)
        if contents["variables"].get(FINGERPRINT) != vae.encoder.fingerprint():
            raise UsageError(
                f"{path} was not trained on this VAE's embeddings. Give the VAE that imitate was given, as it then was."
            )
        task = contents["task"] | {"vector_wrappers": contents["task"]["vector_wrappers"][:-1]}  # The last added z.
        self.venv, _ = follow(task, None, max_steps=MAX_STEPS, **choices)
        self.venv.seed(seed)
        self._encoder, self._stochastic, self._generator = vae.encoder, stochastic, np.random.default_rng(seed)

    @property
    def seconds_a_step(self) -> float:
        return self.venv.get_attr("dt")[0]

    def _steps(self, clip: Clip, first: int) -> Iterator[tuple[float, bool, np.ndarray]]:
        """The reward of each, whether the task then ended before its time limit, and the state."""
        (env,), z = self.venv.map_envs(lambda env: env), self._encoder.get_laten_vector(clip.states)
        observation, _ = env.reset()
        if clip.motion is not None:
            observation = env.start_from(clip.motion[first])

        def predict(observation: Any, *unused: object) -> tuple[np.ndarray, None]:
            action, _ = self._policy.predict(np.append(observation, z), deterministic=not self._stochastic)
            return action if action.ndim else action.item(), None

        for *_, (state, reward, terminated, truncated, _) in playing.steps(predict, env.step, observation):
            yield float(reward), terminated, state
            if terminated or truncated:
                return

    def episode(self, clip: Clip) -> Outcome:
        """Motion capture starts from a random pose of the clip."""
        rewards, ends, states = zip(*self._steps(clip, int(self._generator.integers(len(clip.states)))), strict=True)
        metres = 0.0 if clip.motion is None else sum(state[FORWARD_SPEED] for state in states) * self.seconds_a_step
        return Outcome(sum(rewards), len(rewards), ends[-1], metres)

    def film(self, clip: Any, clip_timestep: float, path: Path) -> None:
        """Both start from the clip's first pose. Whichever ends first holds its last picture."""
        puppet, steps, rate = HumanoidCMU(), self._steps(clip, 0), video.frame_rate(self.venv)
        dt = self.seconds_a_step
        poses = clip.motion[np.arange(0, len(clip.motion) - 0.5, dt / clip_timestep).round().astype(int)]

        def posed(motion: np.ndarray) -> np.ndarray:
            puppet.start_from(motion)
            return puppet.render()

        left = right = posed(clip.motion[0])
        outcome = "policy"
        with contextlib.closing(video.VideoWriter(path, rate)) as writer:
            writer.add(np.hstack([_captioned(left, clip.name), _captioned(right, outcome)]))
            for index, (motion, step) in enumerate(itertools.zip_longest(poses[1:], steps), 1):
                if step and step[1]:
                    outcome = f"policy: fell after {index * dt:.2f} s"
                if index * dt * rate + 1e-6 >= writer.frames or (step and step[1]):
                    left = left if motion is None else posed(motion)
                    right = right if step is None else self.venv.render("rgb_array")
                    writer.add(np.hstack([_captioned(left, clip.name), _captioned(right, outcome)]))


def _captioned(picture: np.ndarray, text: str) -> np.ndarray:
    image = Image.fromarray(picture)
    ImageDraw.Draw(image).text((8, 6), text.encode(errors="replace").decode(), font_size=16)
    return np.asarray(image)
