"""Internal: what the classes DDPG and TD3 share."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.agents.off_policy import announce
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.algorithms.ddpg.model import Loss
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.training.loop import Hook
from baselines_repro.stable_api.common.continuous_model import ContinuousModel
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.off_policy_model import ModelMemory
from baselines_repro.stable_api.common.policies import BasePolicy
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter


class DeterministicModel(ContinuousModel):
    batch_size: int
    buffer_size: int
    tensorboard_log: str | None
    _no_probability = "Its policy is deterministic, so use predict."

    @abstractmethod
    def _config(self) -> ddpg.Config:
        """The constructor and `learn` check the settings by this. A file's are not checked, as it may only act."""

    @abstractmethod
    def _loss(self) -> Loss: ...

    @abstractmethod
    def _build(self, loss: Loss) -> None:
        """Make the policies and `_graph`, and name their parts."""

    @abstractmethod
    def _explorer(self) -> Explorer:
        """With the noise as it is now."""

    @abstractmethod
    def _overrides(self, writer: Any) -> ddpg.Overrides:
        """How to go through the methods that a user can replace."""

    @abstractmethod
    def _hooks(self, agent: ddpg.Agent, log_interval: int | None) -> list[Hook]: ...

    def _structure(self) -> tuple:
        """`gamma` and `tau` are fed, so a change to them keeps the optimisers."""
        return (dataclasses.replace(self._loss(), gamma=0, tau=0),)

    def _new_policy(self) -> BasePolicy:
        return self.policy(self.sess, self.observation_space, self.action_space, 1, 1, None, **self.policy_kwargs)

    def setup_model(self) -> None:
        self._check_policy()
        loss = self._loss()
        self._open_session()
        with building(self.sess):
            self.set_random_seed(self.seed)
            self._build(loss)
            graph = self._graph
            self.observations_ph, self.next_observations_ph, self.actions_ph = graph.before, graph.after, graph.actions
            self.rewards_ph, self.terminals_ph, self.deterministic_action = graph.rewards, graph.dones, graph.policy
            self.target_params = [variable for variable in graph.copies if variable.trainable]
            self._summarize(graph.stats)
        self._everything().initialize()
        self.sess.run(graph.copy_to_target)
        self._explorer().perturb()
        self._built_for = self._structure()
        self._new_replay(check.count("buffer_size", self.buffer_size))

    def _train_once(
        self, step: int, writer: Any, actor_lr: float, critic_lr: float, **choices: Any
    ) -> dict[str, float]:
        feed = self._graph.feed(ModelMemory(self).sample(self.batch_size), self._generator)
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), step)
        return self._graph.train(self.sess, feed, actor_lr, critic_lr, **choices)

    def _learn(
        self,
        total_timesteps: float,
        callback: Any,
        log_interval: int | None,
        tb_log_name: str,
        reset_num_timesteps: bool,
        replay_wrapper: Callable[[Any], Any] | None,
    ) -> Self:
        config, steps = self._config(), int(check.number("total_timesteps", total_timesteps, 0))
        log_interval, loss = check.period("log_interval", log_interval), self._loss()
        self._prepare(config.buffer_size, reset_num_timesteps, replay_wrapper)
        self._graph.loss = loss
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        with SetVerbosity(self.verbose), tensorboard as writer:
            parts = (config, self._venv, ModelMemory(self), self._explorer(), self._everything())
            agent = ddpg.Agent(*parts, overrides=self._overrides(writer), steps_before=self.num_timesteps)
            hooks = self._hooks(agent, log_interval)
            announce(agent.plan(steps), agent.ranks)
            self._run(agent, steps, hooks, callback, lambda: agent.feed, writer=writer, log_interval=log_interval)
        return self

    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        return self._explorer().act(observations, noisy=not deterministic)

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        stock = self.policy_tf._stock_description() if isinstance(self.policy_tf, self._stock_policies) else None  # type: ignore[attr-defined]
        return self._explorer().describe(self._weights(), self.action_space), stock
