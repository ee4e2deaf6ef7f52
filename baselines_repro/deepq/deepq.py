"""Baselines' `deepq.learn`: its arguments, translated for the core."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from gymnasium import Env
from gymnasium.spaces import Discrete

from baselines_repro import logger
from baselines_repro.common import models
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.tf_inputs import ObservationInput
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.saved.policy import EnvDescription
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper, load, load_act
from baselines_repro.deepq.build_graph import _build_actor
from baselines_repro.deepq.hooks import Callback, CallBeforeSteps, KeepBestInTraining
from baselines_repro.deepq.models import QFunc, build_q_func

__all__ = ["ActWrapper", "learn", "load", "load_act"]

_DEFAULT_STEPS = 100_000


@with_saved_network
@described_by(dqn.Config)
@originals.switches
def learn(
    env: Env | VecEnv,
    network: str | Callable[..., Any] | None = None,
    seed: int | None = None,
    lr: Schedule = 5e-4,
    total_timesteps: float = _DEFAULT_STEPS,
    buffer_size: int = 50_000,
    exploration_fraction: float = 0.1,
    exploration_final_eps: float = 0.02,
    train_freq: int = 1,
    batch_size: int = 32,
    print_freq: int | None = 100,
    checkpoint_freq: int | None = 10_000,
    checkpoint_path: str | os.PathLike[str] | None = None,
    learning_starts: int = 1000,
    gamma: float = 1.0,
    target_network_update_freq: int = 500,
    prioritized_replay: bool = False,
    prioritized_replay_alpha: float = 0.6,
    prioritized_replay_beta0: float = 0.4,
    prioritized_replay_beta_iters: float | None = None,
    prioritized_replay_eps: float = 1e-6,
    param_noise: bool = False,
    callback: Callback | None = None,
    load_path: Location | None = None,
    *,
    q_func: QFunc | None = None,
    max_timesteps: float | None = None,
    num_cpu: int | None = None,
    double_q: bool = True,
    grad_norm_clipping: float | None = 10,
    sample_last_slot: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> ActWrapper:
    """Train with DQN in the default graph and session, and return the act function.

    network: This is a name from `common.models`, or a function from observations to features. `network_kwargs` are
        the settings of a named one, and of the heads.
    total_timesteps: Train for this many steps. With 0 the model is only built.
    seed: This seeds the weights, the exploration, the replay, and an environment that has not been seeded.
    print_freq: The log gets a row every so many episodes, or with None no row.
    callback: `callback(locals, globals)` is called before each step, and ends the run by returning True.
    load_path: Start from this file, which is one of ours or one of Baselines' checkpoints.
    num_cpu: If a session has to be made, it uses at most this many threads.
    checkpoint_freq: Every so many steps once 100 episodes have ended, and at the end, keep the weights if the mean
        return of the latest 100 is the best so far. `learn` returns the best weights, or with None the last.
    checkpoint_path: The best weights are also saved in this folder as `model`, from which a later run starts.
    q_func: This is a whole Q-function, which the earlier form of `learn` took in place of `network`.
    max_timesteps: This is the earlier name of `total_timesteps`.
    hiddens: Each head on the network has hidden layers of these widths.
    dueling: Use two heads, for the advantages and for the state value.
    layer_norm: Normalise the heads' hidden layers.
    """
    if max_timesteps is not None and total_timesteps not in (_DEFAULT_STEPS, max_timesteps):
        raise UsageError("max_timesteps is the earlier name of total_timesteps. Give only one of them.")
    steps = int(check.nonnegative("total_timesteps", total_timesteps if max_timesteps is None else max_timesteps))
    config = dqn.Config(
        lr=lr,
        gamma=gamma,
        double_q=double_q,
        grad_norm_clipping=grad_norm_clipping,
        exploration_fraction=exploration_fraction,
        exploration_final_eps=exploration_final_eps,
        param_noise=param_noise,
        buffer_size=buffer_size,
        batch_size=batch_size,
        learning_starts=learning_starts,
        train_freq=train_freq,
        target_network_update_freq=target_network_update_freq,
        prioritized_replay=prioritized_replay,
        prioritized_replay_alpha=prioritized_replay_alpha,
        prioritized_replay_beta0=prioritized_replay_beta0,
        prioritized_replay_beta_iters=prioritized_replay_beta_iters,
        prioritized_replay_eps=prioritized_replay_eps,
        sample_last_slot=sample_last_slot,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    print_freq = check.period("print_freq", print_freq)
    checkpoint_freq = check.period("checkpoint_freq", checkpoint_freq)
    q_function = _q_function(network, q_func, network_kwargs)
    venv = as_vec_env(env)
    check_env(venv, "deepq")

    session = begin_run(venv, seed, num_cpu)
    make_input = functools.partial(ObservationInput, venv.observation_space)
    actions = cast(Discrete, as_gymnasium(venv.action_space))
    make_actor = functools.partial(_build_actor, make_input, q_function, actions, config.param_noise, session=session)
    learner = dqn.build_model(config, session, make_actor)
    learner.actor.env_description, act = EnvDescription.of(venv), ActWrapper(learner.actor)
    checkpoint = None if checkpoint_path is None else Path(checkpoint_path).expanduser() / "model"
    if source := checkpoint if checkpoint and checkpoint.is_file() else load_path:
        learner.load(source)
        logger.info(f"Loaded {source}" + (f", in place of {load_path}" if load_path not in (None, source) else ""))
    if steps == 0:
        return act

    agent = dqn.Agent(config, learner, venv, steps)
    hooks: list[Hook] = []
    if callback is not None:
        hooks.append(CallBeforeSteps(callback, agent, act, env, steps))
    if print_freq:
        hooks.append(dqn.log_every(agent, print_freq))
    if checkpoint_freq or checkpoint:
        hooks.append(KeepBestInTraining(agent, checkpoint_freq, checkpoint))
    agent.plan(steps)
    Loop(EnvRunner(venv), agent, steps, hooks, act.save).run()
    return act


def _q_function(network: Any, q_func: QFunc | None, settings: Mapping[str, Any]) -> QFunc:
    if (network is None) == (q_func is None):
        raise UsageError("Give either a network, such as network='mlp', or a q_func, such as deepq.models.mlp([64]).")
    network = q_func or network
    known = {} if q_func else _network_settings(network)
    if known is not None:
        check.refuse_unknown(settings, known, "deepq or of its network", inspect.signature(learn).parameters)
    return network if q_func or _is_q_func(network) else build_q_func(network, **settings)


def _is_q_func(network: object) -> bool:
    """In the earlier form, a whole Q-function stood where the network now does."""
    parameters = list(inspect.signature(network).parameters.values()) if callable(network) else []
    takes_anything = bool(parameters) and parameters[0].kind is inspect.Parameter.VAR_POSITIONAL
    return takes_anything or any(each.name == "scope" for each in parameters)


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    if _is_q_func(network):
        return {}
    own = models._settings_of(network)
    return None if own is None else own | {"hiddens": [256], "dueling": True, "layer_norm": False}
