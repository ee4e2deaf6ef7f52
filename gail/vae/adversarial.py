"""Internal: what conditional GAIL takes from a VAE: clips, settings, and a policy that starts as its decoder."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env, spaces

from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.session import in_graph_mode
from baselines_repro.core.spaces import as_gymnasium, short_name
from baselines_repro.ppo1.mlp_policy import MlpPolicy
from gail.dataset import Mujoco_Dset
from gail.vae import walking
from gail.vae.clips import StateDataset, load_demonstrations, load_state_dataset
from gail.vae.model import TrajectoryVAE, load

# The statistics start as those of so many steps that they hardly move, which would change the inputs under the policy.
_STEPS_SEEN = 1e9
_LEAST_SPREAD = 0.3  # of the demonstrated actions' deviation: a decoder of exact actions would never explore
_NEVER_TAKEN = -10.0  # the logit of an action that no demonstration has


def is_motion_capture(path: Location) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    return Path(path).expanduser().is_dir() or Path(path).suffix.lower() == ".amc"


def clips_for(vae: TrajectoryVAE, path: Any, is_mocap: bool, quiet: bool = False) -> StateDataset:
    """Converted and cut as the VAE's own were."""
    timestep, window = vae.units.control_timestep, vae.config.window
    if not is_mocap:
        return load_demonstrations(path, window=window, quiet=quiet)
    if timestep is None:
        raise UsageError("This VAE learnt from demonstrations, not from motion capture. Give those as --expert_path.")
    return load_state_dataset(path, None, timestep, window=window, quiet=quiet)


class Conditioning(NamedTuple):
    """What a VAE and its clips bring to a run of GAIL."""

    vae: TrajectoryVAE
    dataset: Mujoco_Dset
    has_actions: bool
    of_generator: dict[str, Any]
    of_discriminator: dict[str, Any]
    # For the humanoid, whose clips have no actions, this makes a task and steps in it to clone.
    for_cloning: Callable[[], tuple[VecEnv, Mujoco_Dset]] | None = None


def condition(
    env: Env | VecEnv,
    vae_path: Location,
    expert_path: Location,
    generator: ModuleType,
    settings: dict[str, Any],
    *,
    ret_threshold: float | None,
    traj_limitation: float | None,
    seed: int | None,
) -> Conditioning:
    """`settings` are those that the user gave for the generator."""
    vae = load(vae_path)
    clips = clips_for(vae, expert_path, is_motion_capture(expert_path))
    if not (walks := walking.applies(env, clips)):  # The servos and their discriminator work at any rate.
        _check_rate(env, vae, clips)
    dataset, has_actions = clips.for_gail(ret_threshold, traj_limitation), clips.actions is not None
    settings, of_discriminator = settings | {"embedding_z": vae.encoder}, {"embedding_shape": vae.config.latent_size}
    if not walks:
        return Conditioning(vae, dataset, has_actions, settings, of_discriminator)
    walking.warn_of_fallen_poses(env, clips)
    return Conditioning(
        vae,
        dataset,
        has_actions,
        walking.with_defaults(settings, generator, Ranks.join().size),
        of_discriminator | walking.of_discriminator(env),
        functools.partial(walking.for_cloning, env, vae, clips, dataset, seed),
    )


def _check_rate(env: Env | VecEnv, vae: TrajectoryVAE, clips: StateDataset) -> None:
    (step,), wanted = as_vec_env(env).map_envs(lambda own: getattr(own, "dt", None)), clips.control_timestep
    if wanted is not None and step != wanted and env.observation_space.shape == vae.units.mean.shape:
        raise UsageError(
            f"The VAE's clips have a state every {wanted:g} s, but the task steps by {step}. "
            f"""Use HumanoidCMU-v0 with --env_kwargs "{{'control_timestep': {wanted}}}"."""
        )


def policy_from(vae: TrajectoryVAE) -> Callable[..., MlpPolicy]:
    """A `policy_fn` for conditional GAIL, whose policy begins by acting as the action decoder does."""
    if (decoder := vae.action_decoder) is None:
        raise UsageError("This VAE saw no actions, so it has no action decoder to start from. Leave pretrained out.")
    units, size = vae.units, vae.config.latent_size
    weights = {name.replace("action_decoder", "pol")[:-2]: own for name, own in decoder.get_weights().items()}
    mean, std = np.append(units.mean, np.zeros(size)), np.append(units.std, np.ones(size))
    sums = {"runningsum": mean, "runningsumsq": mean**2 + std**2, "count": np.array(1.0)}
    weights |= {f"obfilter/{name}": _STEPS_SEEN * own for name, own in sums.items()}

    def policy_fn(name: str, ob_space: spaces.Space, ac_space: spaces.Space) -> MlpPolicy:
        matrix, offset, more = _head(vae, as_gymnasium(ac_space))
        first = weights | more | {"pol/final/kernel": weights["pol/final/kernel"] @ matrix}
        first["pol/final/bias"] = weights["pol/final/bias"] @ matrix + offset

        def starting_as_decoder(getter: Callable[..., Any], name: str, **settings: object) -> tf.Variable:
            values = next((own for end, own in first.items() if name.endswith(f"/{end}")), None)
            if values is not None:
                settings["initializer"] = tf.constant_initializer(values)
            return getter(name, **settings)

        with in_graph_mode(), tf.variable_scope(tf.get_variable_scope(), custom_getter=starting_as_decoder):
            return MlpPolicy(name, ob_space, ac_space, hid_size=vae.config.action_hidden)

    return policy_fn


def _head(vae: TrajectoryVAE, space: spaces.Space) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The matrix and offset that turn the decoder's outputs into the policy's, and any more of its variables."""
    scale, choices = vae.units.action_scale, vae.units.choices
    if scale is not None and isinstance(space, spaces.Box) and space.low.size == scale.shape[1]:
        spread = np.maximum(vae.session.run(vae.action_decoder.std), _LEAST_SPREAD)  # type: ignore[union-attr]
        return np.diag(scale[1]), scale[0], {"pol/logstd": np.log(spread * scale[1])}
    if choices is not None and isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        offered = _offered(space)
        taken = [(part, value) for part, values in enumerate(choices) for value in values]
        matrix = np.array([[own == other for other in offered] for own in taken], float)
        if matrix.any(axis=1).all() and taken[-1][0] == offered[-1][0]:
            offset = _NEVER_TAKEN * (1 - matrix.sum(axis=0))
            if isinstance(space, spaces.MultiBinary):  # One logit a part: that of 1 less that of 0.
                return matrix[:, 1::2] - matrix[:, ::2], offset[1::2] - offset[::2], {}
            return matrix, offset, {}
    raise UsageError(
        f"The action decoder's actions are not those of the task, {short_name(space)}. Leave pretrained out, or train "
        "the VAE on that task's demonstrations, with whole numbers stored as integers."
    )


def _offered(space: spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) -> list[tuple[int, int]]:
    """Each part of a discrete action with each of its values, in the order of a policy's logits."""
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    return [(part, start + n) for part, start in enumerate(np.ravel(space.start).tolist()) for n in range(counts[part])]
