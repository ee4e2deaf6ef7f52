"""`moac.learn`: its arguments and log keys, translated for the core."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import moac
from baselines_repro.core.algorithms.moac import OptionNetworks
from baselines_repro.core.checkpoints.archive import Location, blaming
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.hybrid.fitting import FitConfig, ModeFunction, Modeller
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.policy import NO_OPTION
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restore_statistics
from baselines_repro.core.schedules import LinearDecay, Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_gymnasium, short_name
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import AnnouncePlan, Every
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.moac.modelling import mode_function, read_moac

__all__ = ["Model", "learn"]

_LR, _CLIPRANGE = LinearDecay(1e-4), LinearDecay(0.2)


class Model:
    """What `learn` returns."""

    initial_state = np.array([[NO_OPTION]])

    def __init__(self, agent: moac.Agent, env: VecEnv) -> None:
        self._agent, self._env_description = agent, EnvDescription.of(env)

    @property
    def hybrid_model(self) -> HybridModel:
        return self._agent.modeller.model

    def step(
        self, observation: np.ndarray, S: np.ndarray | None = None, M: ArrayLike | None = None
    ) -> tuple[np.ndarray, ...]:
        """Batches of actions, Q-values in their own units, options and negative log-probabilities.

        It takes the options back as `S`, and the episode starts as `M`.
        """
        return self._agent.snapshot().step(observation, S, M)

    def save(self, save_path: Location) -> None:
        agent = self._agent
        model = {"variables": agent.networks.everything.get(), "acting": agent.acting()}
        save_policy(save_path, "moac", self._env_description, *agent.spaces, **model, modes=agent.modeller.describe())

    def load(self, load_path: Location) -> None:
        """The weights, the optimiser and the hybrid model."""
        contents, agent = read_moac(load_path), self._agent
        with blaming(load_path):
            model = HybridModel.from_description(contents["acting"]["model"])
            agent.modeller.go_on_from(model, contents["modes"], load_path)
            agent.networks.everything.refuse_leftovers(contents["variables"], load_path)
            agent.networks.everything.set(contents["variables"], agent.networks.weights.variables, load_path)
            restore_statistics(contents, load_path, self._env_description)


def _network_settings(network: object) -> dict[str, Any]:
    if network != "mlp":
        raise UsageError(f"moac has its own dense networks, so it cannot take {network!r}. Leave the network out.")
    return {}


def _check_observations(env: VecEnv, fitting: FitConfig) -> None:
    space, normalizer = as_gymnasium(env.observation_space), find_normalizer(env)
    if not (isinstance(space, Box) and len(space.shape) == 1):
        raise UsageError(
            f"moac needs an observation to be one vector with a position in it, but this task has {short_name(space)}. "
            "Wrap it so that it gives one, or use ppo2."
        )
    if normalizer and normalizer.norm_obs:
        raise UsageError(
            "moac's modes are regions of the task's own observations, which VecNormalize would keep moving. Its "
            "networks standardise them anyway: leave --normalize out, or for rewards alone add --normalize_keys none."
        )
    fitting.check_observations(space.shape[0])


@with_saved_network
@described_by(moac.Config, FitConfig)
def learn(
    *,
    network: str = "mlp",
    env: Env | VecEnv,
    total_timesteps: float,
    seed: int | None = None,
    modes: ModeFunction | str | None = None,
    position: Sequence[int] = FitConfig.position,
    horizon: int = 150,
    episodes_per_iteration: int = 75,
    max_options: int = FitConfig.max_options,
    epsilon: float = 0.5,
    epsilon_decay: float = 0.99,
    gamma: float = 0.99,
    lam: float = 0.95,
    lr: Schedule = _LR,
    cliprange: Schedule = _CLIPRANGE,
    noptepochs: int = 15,
    batch_size: int = 100,
    ent_coef: float = 0.0,
    max_grad_norm: float | None = None,
    num_layers: int = 2,
    num_hidden: int = 32,
    mode_memory: int = FitConfig.mode_memory,
    svm_states: int = FitConfig.svm_states,
    search_values: int = FitConfig.search_values,
    least_force: float = FitConfig.least_force,
    bootstrap_time_limits: bool = False,
    record_interval: int | None = None,
    log_interval: int = 1,
    load_path: Location | None = None,
    compile_updates: bool | None = None,
    **unknown: object,
) -> Model:
    """Train with MOAC in the default graph and session, and return the Model. Ranks share nothing.

    network: MOAC has dense networks of its own, so this can only be "mlp".
    total_timesteps: Train for this many steps, rounded down to whole iterations.
    modes: This is a function from one observation to its mode's number, or its name as `module:function`. Without one,
        modes are discovered from `info["contact_force"]`.
    horizon: An iteration counts this many steps for each episode. The task still ends its own episodes.
    episodes_per_iteration: An iteration has this many times `horizon` steps.
    num_layers: The policy and the Q-network each have this many hidden layers.
    num_hidden: Each hidden layer has this many units.
    record_interval: Keep the rollouts of the first iteration and of every so many, in the log folder's `rollouts/`.
    log_interval: The log gets a row every so many iterations.
    load_path: Start from the weights, the optimiser, the modes and the options in this file.
    """
    check.refuse_unknown(unknown, inspect.signature(learn).parameters, "moac")
    _network_settings(network)
    config = moac.Config(
        nsteps=check.count("horizon", horizon) * check.count("episodes_per_iteration", episodes_per_iteration),
        nminibatches=1,
        noptepochs=noptepochs,
        batch_size=batch_size,
        gamma=gamma,
        lam=lam,
        lr=lr,
        cliprange=cliprange,
        cliprange_vf=-1.0,
        ent_coef=ent_coef,
        vf_coef=1.0,
        max_grad_norm=max_grad_norm,
        bootstrap_time_limits=bootstrap_time_limits,
        epsilon=epsilon,
        epsilon_decay=epsilon_decay,
        compile_updates=compile_updates,
    )
    fitting = FitConfig(
        position=position,
        max_options=max_options,
        mode_memory=mode_memory,
        svm_states=svm_states,
        search_values=search_values,
        least_force=least_force,
    )
    widths = [check.count("num_hidden", num_hidden)] * check.count("num_layers", num_layers, least=0)
    log_interval = check.count("log_interval", log_interval)
    record_interval = check.period("record_interval", record_interval)
    iterations = whole_updates(total_timesteps, config.nsteps, "--horizon x --episodes_per_iteration")
    env = as_vec_env(env)
    check_env(env, "moac")
    _check_observations(env, fitting)
    modeller = Modeller(fitting, mode_function(modes))

    own_spaces = cast(Box, as_gymnasium(env.observation_space)), cast(Box, as_gymnasium(env.action_space))
    networks = OptionNetworks(begin_run(env, seed), own_spaces, fitting.max_options, widths)
    agent = moac.Agent(config, env, networks, modeller, iterations)
    model = Model(agent, env)
    if load_path is not None:
        model.load(load_path)

    limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if limit and limit != horizon:
        logger.info(
            f"The task's episodes last up to {limit} steps, so horizon={horizon} only sizes an iteration. To end them "
            f"there, add --env_kwargs \"{{'max_episode_steps': {horizon}}}\"."
        )

    def log(loop: Loop, stats: Mapping[str, float]) -> None:
        env_runner, hybrid = loop.env_runner, modeller.model
        logger.logkvs({"nupdates": loop.updates, "total_timesteps": env_runner.steps, **stats})
        logger.logkvs({"fps": int(loop.batch_size / loop.update_seconds), "epsilon": agent.epsilon})
        logger.logkvs({"eprewmean": env_runner.recent_mean("r"), "eplenmean": env_runner.recent_mean("l")})
        logger.logkvs({"modes": len(hybrid.modes), "options": len(hybrid.options)})
        if agent.successes:
            logger.logkv("success_rate", np.mean(agent.successes))
        logger.dumpkvs()

    def record(loop: Loop, stats: Mapping[str, float]) -> None:
        agent.rollouts.save(Path(logger.get_dir() or ".", "rollouts", f"{loop.updates:05d}.npz"))

    hooks = [AnnouncePlan(f"Updates are {agent.method}."), Every(log_interval, log)]
    if record_interval:
        hooks.append(Every(record_interval, record))
    if iterations:
        Loop(EnvRunner(env), agent, iterations, hooks, model.save).run()
    return model
