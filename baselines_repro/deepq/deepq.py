"""Baselines' `deepq.learn`: its arguments, translated for the core."""

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.common import models
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.tf_inputs import ObservationInput
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.off_policy import Memory
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope
from baselines_repro.core.saved.policy import EnvDescription
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper, load, load_act
from baselines_repro.deepq.build_graph import _build_actor
from baselines_repro.deepq.hooks import Callback, CallBeforeSteps, KeepBestInTraining
from baselines_repro.deepq.models import QFunc, build_q_func

__all__ = ["ActWrapper", "learn", "load", "load_act"]

_DEFAULT_STEPS = 100_000


@with_saved_network
@originals.switches
def learn(
    env: Any,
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

    network: a name from `common.models`, or a function from observations to features. `network_kwargs` are the
        settings of a named one, and of `deepq.models.build_q_func`.
    q_func, max_timesteps, num_cpu: the earlier form. The first is a whole Q-function in place of `network`, the second
        is `total_timesteps`, and the third is the most threads for a session, if one has to be made.
    total_timesteps: with 0 the model is only built.
    lr: a number, or a function of the share of the run that remains.
    exploration_fraction: the share of the run over which epsilon falls from 1 to `exploration_final_eps`.
    train_freq, target_network_update_freq: in steps, after the first `learning_starts`.
    print_freq: in episodes; None for no log.
    checkpoint_freq: every so many steps, once 100 episodes have ended, and at the end, keep the weights if the mean
        return of the latest 100 is the best so far. Those are what is returned. With None, the last weights are.
    checkpoint_path: a folder in which those weights are also saved as `model`, from which a later run starts.
    prioritized_replay_beta_iters: steps over which beta rises from `prioritized_replay_beta0` to 1. By default, all.
    param_noise: explore by perturbing the weights, as much as epsilon would perturb the actions.
    callback: `callback(locals, globals)` is called before each step, and ends the run by returning True.
    load_path: one of our files, or one of Baselines' checkpoints, to start from.
    sample_last_slot: let prioritised replay draw the last slot that has been filled, which Baselines left out.
    bootstrap_time_limits, compile_updates: as in `ppo2.learn`.
    """
    if max_timesteps is not None and total_timesteps not in (_DEFAULT_STEPS, max_timesteps):
        raise UsageError("max_timesteps is the earlier name of total_timesteps. Give only one of them.")
    steps = int(check.number("total_timesteps", total_timesteps if max_timesteps is None else max_timesteps, 0))
    config = dqn.Config(
        buffer_size=buffer_size,
        batch_size=batch_size,
        learning_starts=learning_starts,
        train_freq=train_freq,
        target_network_update_freq=target_network_update_freq,
        prioritized_replay=prioritized_replay,
        prioritized_replay_alpha=prioritized_replay_alpha,
        prioritized_replay_beta0=prioritized_replay_beta0,
        prioritized_replay_beta_iters=steps if prioritized_replay_beta_iters is None else prioritized_replay_beta_iters,
        prioritized_replay_eps=prioritized_replay_eps,
        sample_last_slot=sample_last_slot,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    exploration = dqn.linear_epsilon(steps, exploration_fraction, exploration_final_eps)
    lr, gamma = check.schedule("lr", lr), check.number("gamma", gamma, 0, 1)
    print_freq, checkpoint_freq = (
        check.period("print_freq", print_freq),
        check.period("checkpoint_freq", checkpoint_freq),
    )
    q_function = _q_function(network, q_func, network_kwargs)
    venv = as_vec_env(env)
    check_env(venv, "deepq")

    session = begin_run(venv, seed, num_cpu)
    with building(session):
        scope, rate = free_scope("deepq"), tf.placeholder_with_default(value_at(lr, 1.0), [], "learning_rate")
        with tf.variable_scope(scope):
            make_input = lambda name: ObservationInput(venv.observation_space, name)  # noqa: E731
            actor = _build_actor(make_input, q_function, as_gymnasium(venv.action_space), param_noise, session=session)
        with tf.variable_scope(scope):
            limit = check.limit("grad_norm_clipping", grad_norm_clipping)
            adam = tf.train.AdamOptimizer(rate)
            learner = dqn.build_learner(actor, adam, gamma, check.switch("double_q", double_q), limit)
    actor.env_description, act = EnvDescription.of(venv), ActWrapper(actor)
    learner.initialize()
    checkpoint = None if checkpoint_path is None else Path(checkpoint_path).expanduser() / "model"
    if source := checkpoint if checkpoint and checkpoint.is_file() else load_path:
        learner.load(source)
        logger.info(f"Loaded {source}" + (f", in place of {load_path}" if load_path not in (None, source) else ""))
    if steps == 0:
        return act

    agent = dqn.Agent(config, venv, Memory(config.make_buffer()), learner, exploration, scalars={rate: lr})
    hooks: list[Hook] = []
    if callback is not None:
        hooks.append(CallBeforeSteps(callback, agent, act=act, env=env, total_timesteps=steps, max_timesteps=steps))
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


def _is_q_func(network: Any) -> bool:
    """In the earlier form, a whole Q-function stood where the network now does."""
    parameters = inspect.signature(network).parameters.values() if callable(network) else ()
    return any(each.name == "scope" for each in parameters) or [each.kind.name for each in parameters][:1] == [
        "VAR_POSITIONAL"
    ]


def _network_settings(network: Any) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    if _is_q_func(network):
        return {}
    own = models._settings_of(network)
    return None if own is None else own | {"hiddens": [256], "dueling": True, "layer_norm": False}
