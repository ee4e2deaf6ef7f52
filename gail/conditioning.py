"""Internal: conditional GAIL's task. An episode imitates one demonstration, whose embedding ends each observation."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.envs.vector.base import VecEnv, VecEnvWrapper, VecStep
from baselines_repro.core.envs.vector.observations import with_endings
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium, short_name
from gail.dataset import Batch, Mujoco_Dset

# Under this name a saved policy keeps the fingerprint of its encoder, since it would misread another's embeddings.
FINGERPRINT = "encoder/fingerprint:0"


def with_embedding(space: spaces.Space, size: int) -> spaces.Box:
    """The space of an observation followed by an embedding."""
    if not (isinstance(space := as_gymnasium(space), spaces.Box) and len(space.shape) == 1):
        raise UsageError(f"An embedding is joined to a vector of observations, not to {short_name(space)}. Flatten it.")
    return spaces.Box(-np.inf, np.inf, (space.shape[0] + size,), np.float32)


class VecConditioned(VecEnvWrapper):
    """One environment. `embedding_z` is an encoder, or an embedding for each of the data set's episodes, or for all.

    From an encoder, each episode's embedding is drawn afresh. If the demonstration has `motion`, the episode starts
    from a step of that.
    """

    def __init__(self, venv: VecEnv, dataset: Mujoco_Dset, embedding_z: Any, seed: Sequence[int] | None = None) -> None:
        if not hasattr(dataset, "episode_starts"):
            raise UsageError(f"embedding_z needs a data set with episodes, such as Mujoco_Dset(path), not {dataset!r}.")
        self._dataset, self._generator = dataset, np.random.default_rng(seed)
        self._bounds = np.append(np.flatnonzero(dataset.episode_starts), len(dataset.obs))
        self._means, self._stds = self._embeddings(embedding_z)
        self.embedding_size: int = self._means.shape[1]
        self.fingerprint: int | None = embedding_z.fingerprint() if hasattr(embedding_z, "fingerprint") else None
        super().__init__(venv, with_embedding(venv.observation_space, self.embedding_size))
        self._is_posed = dataset.motions[0] is not None
        if self._is_posed and not all(venv.map_envs(lambda env: hasattr(env, "start_from"))):
            raise UsageError(
                "Motion capture is imitated by HumanoidCMU-v1, whose episodes can start from a pose. Use it."
            )
        self._shown, self._z = 0, self._means[0]
        self._ended_with, self._history = self._z, list[int]()

    def _embeddings(self, given: Any) -> tuple[np.ndarray, np.ndarray]:
        episodes = np.split(self._dataset.obs, self._bounds[1:-1])
        if hasattr(given, "posterior"):
            if self._dataset.subsample > 1:
                raise UsageError("An encoder reads every step of a demonstration. Leave subsample out.")
            means, stds = np.stack([given.posterior(states) for states in episodes], axis=1)
            return means, stds
        means = np.atleast_2d(given)
        if means.dtype.kind not in "biuf" or means.ndim > 2 or len(means) not in (1, len(episodes)):
            raise UsageError(
                f"embedding_z must be an encoder, one vector, or one for each of the {len(episodes)} demonstrations, "
                f"not an array of {means.dtype} with shape {np.shape(given)}."
            )
        if not np.isfinite(means).all():
            raise UsageError("embedding_z has NaN or infinite numbers. Look at what made it.")
        means = np.broadcast_to(means.astype(np.float32), (len(episodes), means.shape[1]))
        return means, np.zeros_like(means)

    def reset(self) -> np.ndarray:
        return self._begin(self.venv.reset())

    def _begin(self, observations: Nest) -> np.ndarray:
        shown = self._shown = int(self._generator.integers(len(self._means)))
        self._ended_with, self._z = self._z, self._generator.normal(self._means[shown], self._stds[shown])
        if self._is_posed:
            pose = self._generator.choice(np.asarray(self._dataset.motions[shown]))
            observations = np.array(self.venv.env_method("start_from", pose))
        return _joined(observations, self._z[None])

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._history.append(self._shown)
        seen = self._begin(observations) if dones[0] else _joined(observations, self._z[None])
        return seen, rewards, dones, with_endings(infos, lambda _, final: _joined(final, self._ended_with))

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: _joined(final, self._ended_with) for index, final in self.venv.final_observations.items()}

    def take_history(self) -> np.ndarray:
        """Which demonstration each step since the last call was to imitate."""
        history, self._history = self._history, []
        return np.array(history)

    def expert_steps(self, shown: np.ndarray, observations: np.ndarray) -> Batch:
        """For each of the policy's steps, one of its demonstration's, with the very same embedding."""
        rows, actions = self._generator.integers(self._bounds[shown], self._bounds[shown + 1]), self._dataset.acs
        seen = _joined(self._dataset.obs[rows], observations[:, -self.embedding_size :])
        return seen, None if actions is None else actions[rows]

    def state_dict(self) -> dict[str, Any]:
        own = {"shown": self._shown, "z": self._z, "generator": self._generator.bit_generator.state}
        return super().state_dict() | own | {"sources": self._sources()}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        if state["sources"] != self._sources():
            raise UsageError(
                "The VAE or the demonstrations have changed since the checkpoint. Put them back to resume."
            )
        self._shown, self._z, self._generator.bit_generator.state = state["shown"], state["z"], state["generator"]
        return super().load_state_dict(state)

    def _sources(self) -> list[int | None]:
        return [self.fingerprint, zlib.crc32(self._bounds.data)]


def _joined(observations: Nest, z: np.ndarray) -> np.ndarray:
    return np.concatenate([np.asarray(observations), z], axis=-1, dtype=np.float32)
