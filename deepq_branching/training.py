"""Internal: one run of branching DQN, which `learn` and `learn_continuous_tasks` both translate their arguments for."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro import logger
from baselines_repro.common.tf_inputs import ObservationInput
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Bins, EpsilonGreedy
from baselines_repro.core.agents.off_policy import EveryEpisodes, Memory
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.replay import PrioritizedReplayBuffer
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope
from baselines_repro.core.saved.policy import EnvDescription
from baselines_repro.core.schedules import ConstantSchedule, LinearSchedule, PiecewiseSchedule, value_at
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.hooks import CallBeforeSteps
from baselines_repro.deepq.models import QFunc
from deepq_branching import evaluation, losses
from deepq_branching.build_graph import _build_actor

_PAPERS_EPSILON = PiecewiseSchedule([(0, 1.0), (10_000, 0.1), (100_000, 0.01)], outside_value=0.01)


class _UnstratifiedBuffer(PrioritizedReplayBuffer):
    """The original forked Baselines before that drew from equal parts of the mass."""

    def _shares(self, batch_size: int) -> Any:
        return np.array([random.random() for _ in range(batch_size)])


def _picked(config: Any, settings: Mapping[str, Any]) -> Any:
    """A dataclass from those of the settings that it has."""
    return config(**{name: settings[name] for name in config.__dataclass_fields__ if name in settings})


class Training:
    """`settings` are `learn`'s, by name. `horizon` is the number of steps over which schedules run by default."""

    def __init__(self, env: Any, q_func: QFunc, settings: Mapping[str, Any], horizon: float) -> None:
        self._given_env, self._settings, self.venv = env, settings, as_vec_env(env)
        check_env(self.venv, "bdq")
        beta_iters = settings["prioritized_replay_beta_iters"]
        config = _picked(dqn.Config, {**settings, "prioritized_replay_beta_iters": beta_iters or horizon})
        loss_config, lr = _picked(losses.Config, settings), check.schedule("lr", settings["lr"])
        self._evaluation = None if settings["eval_freq"] is None else _picked(evaluation.Config, settings)
        self._print_freq = check.period("print_freq", settings["print_freq"])
        chooser = _chooser(as_gymnasium(self.venv.action_space), settings["num_actions_pad"])
        epsilon, std = _exploration(chooser, settings, horizon)

        session = begin_run(self.venv, settings["seed"], settings["num_cpu"])
        with building(session):
            scope, rate = free_scope("deepq"), tf.placeholder_with_default(value_at(lr, 1.0), [], "learning_rate")
            with tf.variable_scope(scope):
                space = self.venv.observation_space
                actor = _build_actor(lambda name: ObservationInput(space, name), q_func, chooser, session)
            with tf.variable_scope(scope):
                learner = losses.build_learner(actor, lambda: tf.train.AdamOptimizer(rate), loss_config)
        actor.env_description, self.act = EnvDescription.of(self.venv), ActWrapper(actor)
        learner.initialize()
        if settings["load_path"] is not None:
            learner.load(settings["load_path"])
        memory = Memory(config.make_buffer(prioritized=_UnstratifiedBuffer))
        self.agent = dqn.Agent(config, self.venv, memory, learner, epsilon, std=std, scalars={rate: lr})

    def run(
        self,
        steps: int,
        likely_steps: float,
        hooks: Sequence[Hook] = (),
        report: Callable[[float, bool], object] | None = None,
    ) -> ActWrapper:
        """`report` is given each evaluation's score, and whether that is the best so far."""
        agent, own = self.agent, list[Hook]()
        if (callback := self._settings["callback"]) is not None:
            own.append(
                CallBeforeSteps(
                    callback, agent, act=self.act, env=self._given_env, total_timesteps=steps, max_timesteps=steps
                )
            )
        if self._print_freq:
            own.append(EveryEpisodes(agent, self._print_freq, lambda _: agent.log(agent.episodes)))
        if self._evaluation:
            own.append(evaluation.Evaluation(agent, self._evaluation, report))
        agent.plan(likely_steps)
        Loop(EnvRunner(self.venv), agent, steps, [*own, *hooks], self.act.save).run()
        return self.act


def _chooser(space: Any, bins: int) -> EpsilonGreedy | Bins:
    if isinstance(space, spaces.Box):
        return Bins(space, check.count("num_actions_pad", bins, least=2))
    return EpsilonGreedy(space)


def _exploration(chooser: EpsilonGreedy | Bins, settings: Mapping[str, Any], horizon: float) -> tuple[Any, Any]:
    """The schedules of epsilon, and of the Gaussian noise if there is any."""
    fraction, final = settings["exploration_fraction"], settings["exploration_final_eps"]
    if (fraction is None) != (final is None):
        raise UsageError("exploration_fraction and exploration_final_eps make one schedule. Give both, or neither.")
    if not isinstance(chooser, Bins):
        logger.info("The actions are MultiDiscrete, so they are explored epsilon-greedily, with no bins or noise.")
    elif not check.switch("epsilon_greedy", settings["epsilon_greedy"]):
        if fraction is not None:
            raise UsageError(
                "exploration_fraction and exploration_final_eps are epsilon's schedule, but the exploration is "
                "Gaussian. Add epsilon_greedy=True, or leave them out."
            )
        steps, last, first = (
            check.number(name, settings[name], 0) for name in ("timesteps_std", "final_std", "initial_std")
        )
        if 0 < first < chooser.widths.max() / 2:
            logger.warn(
                f"initial_std={first:g} is in the task's units, and less than half a bin of {chooser.widths.max():g}, "
                "so little will be explored. Raise it and final_std, or set epsilon_greedy=True."
            )
        return ConstantSchedule(0.0), LinearSchedule(steps, last, first)
    return _PAPERS_EPSILON if fraction is None else dqn.linear_epsilon(horizon, fraction, final), None
