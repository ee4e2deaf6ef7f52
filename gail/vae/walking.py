"""Internal: how conditional GAIL teaches motion capture to the humanoid with servos: its settings and its start."""

import inspect
import math
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from gail.conditioning import VecConditioned
from gail.dataset import Mujoco_Dset
from gail.episodes import Episode
from gail.vae.clips import Clip, InMemory, StateDataset
from gail.vae.model import TrajectoryVAE

_DEFAULTS = {
    "g_step": 1,
    "gamma": 0.97,
    "lam": 0.8,
    "bootstrap_time_limits": True,
    "optim_epochs": 6,
    "optim_stepsize": 7e-4,
}
_STEPS_AN_UPDATE, _LEAST_STEPS_A_RANK, _MINIBATCHES = 4096, 256, 8
_DISCRIMINATOR_STEPS, _DISCRIMINATOR_NOISE = 4, 0.7
_STEPS_TO_CLONE, _POSES_TO_CHECK = 50_000, 50
_CLONING_NOISE = 0.15  # in deviations of the states, so that the clone also knows the way back to a clip


def applies(env: Env | VecEnv, clips: StateDataset) -> bool:
    has_servos = as_vec_env(env).map_envs(lambda own: hasattr(own, "actions_towards"))
    return clips.control_timestep is not None and all(has_servos)


def warn_of_fallen_poses(env: Env | VecEnv, clips: StateDataset) -> None:
    """The task ends an episode in such a pose, so it cannot be learnt."""
    venv = as_vec_env(env)

    def is_fallen(pose: np.ndarray) -> bool:
        venv.env_method("start_from", pose)
        return venv.env_method("has_fallen")[0]

    def some_poses(clip: Clip) -> np.ndarray:
        return np.asarray(clip.motion)[:: math.ceil(len(clip.states) / _POSES_TO_CHECK)]

    if names := [clip.name for clip in clips.clips if any(map(is_fallen, some_poses(clip)))]:
        logger.warn(
            f"The task takes some poses of {', '.join(names):.300} for a fall, so they cannot be imitated. To allow "
            """them, give --env_kwargs "{'fall_height': 0.9, 'most_tilt': 60}", and more steps."""
        )


def with_defaults(given: dict[str, Any], generator: ModuleType, ranks: int) -> dict[str, Any]:
    """Those that this generator takes, under the settings that were given.

    The ranks share out a batch, or else more ranks would mean fewer updates in the same budget.
    """
    usual = max(_LEAST_STEPS_A_RANK, _STEPS_AN_UPDATE // ranks)
    rows = check.count("timesteps_per_batch", given.get("timesteps_per_batch", usual))
    sizes = {
        "timesteps_per_batch": rows,
        "d_step": min(_DISCRIMINATOR_STEPS, rows),
        "optim_batchsize": max(1, rows // _MINIBATCHES),
    }
    taken = inspect.signature(generator.learn).parameters
    return {name: value for name, value in (_DEFAULTS | sizes).items() if name in taken} | given


def of_discriminator(env: Env | VecEnv) -> dict[str, Any]:
    return {"entries": as_vec_env(env).get_attr("compared_entries")[0], "noise": _DISCRIMINATOR_NOISE}


def for_cloning(
    env: Env | VecEnv, vae: TrajectoryVAE, clips: StateDataset, dataset: Mujoco_Dset, seed: int | None
) -> tuple[VecEnv, Mujoco_Dset]:
    """The task with embeddings, and steps in it whose actions aim at each clip's next pose.

    `dataset` holds those of the `clips` that GAIL is to imitate.
    """
    venv, generator, observations, actions = as_vec_env(env), np.random.default_rng(seed), [], []
    ahead = max(1, round(venv.get_attr("dt")[0] / (clips.control_timestep or 1)))
    starts = np.flatnonzero(dataset.episode_starts)[1:]
    for states, motion in zip(np.split(dataset.obs, starts), map(np.asarray, dataset.motions), strict=True):
        rows = generator.integers(len(states), size=1 + _STEPS_TO_CLONE // dataset.num_traj)
        noisy = generator.normal(states[rows], _CLONING_NOISE * vae.units.std)
        z = generator.normal(*vae.encoder.posterior(states), (len(rows), vae.config.latent_size))
        observations.append(np.hstack([venv.env_method("as_observed", noisy)[0], z], dtype=np.float32))
        actions.append(venv.env_method("actions_towards", motion[np.minimum(rows + ahead, len(states) - 1)])[0])
    order = generator.permutation(sum(map(len, actions)))  # The last rows are held out.
    steps = Episode(np.concatenate(observations)[order], np.concatenate(actions)[order], None, np.nan)
    return VecConditioned(venv, dataset, vae.encoder), InMemory([steps], clips.source)
