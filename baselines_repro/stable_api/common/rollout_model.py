"""Internal: what the classes PPO2, A2C, ACKTR and ACER share. Each trains in one process, on a batch."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents import on_policy
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.agents.extras import NAMES, Extras
from baselines_repro.core.agents.on_policy import Overrides
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.value_scale import ValueScale, is_statistic
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.actor_critic_model import ActorCriticRLModel
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.hooks import CountSteps, DriveCallback, EarlierCallback
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.policies import ActorCriticPolicy
from baselines_repro.stable_api.common.runners import by_runner
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter, WriteEpisodeRewards, Writer, WriteSummaries


class RolloutRLModel(ActorCriticRLModel):
    tensorboard_log: str | None
    full_tensorboard_log: bool
    summary: Any = None
    bootstrap_time_limits = False
    compile_updates: bool | None = None
    n_steps: int
    _updates_between_summaries = 100
    _built_for: tuple | None = None

    @abstractmethod
    def _structure(self) -> tuple:
        """The settings that the graph is built for, such as a recurrent policy's sizes."""

    @abstractmethod
    def _config(self, total_timesteps: float) -> on_policy.Config: ...

    @abstractmethod
    def _make_agent(self, config: Any, overrides: Overrides, writer: Writer) -> Any:
        """The agent for one `learn`. The class adds its own way of training to the overrides."""

    def _log_hook(self, agent: Any, interval: int) -> Hook:
        return Every(interval, self._log)

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        """A subclass logs its own keys first."""
        if (env_runner := loop.env_runner).episodes:
            logger.logkvs({"ep_reward_mean": env_runner.recent_mean("r"), "ep_len_mean": env_runner.recent_mean("l")})
        logger.dumpkvs()

    def _take_extras(self, keywords: dict[str, Any]) -> None:
        """Make each an attribute, like any other setting."""
        check.refuse_unknown(keywords, NAMES, type(self).__name__, self._saved_settings)
        vars(self).update(dataclasses.asdict(Extras(**keywords)))

    def _extras(self) -> Extras:
        return Extras(
            **{name: vars(self)[name] for name in NAMES if name in self._saved_settings and name in vars(self)}
        )

    def _graph_settings(self) -> tuple:
        extras = self._extras()
        return *self._structure(), extras.normalize_values, extras.num_virtual_goals

    def _check_policy(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, ActorCriticPolicy)):
            name = type(self).__name__
            raise UsageError(f"{name}'s policy is a subclass of ActorCriticPolicy or its name, not {self.policy!r}.")

    def _make_policy(self, envs: int, steps: int, reuse: bool) -> Any:
        return self._new_policy(envs, steps, envs * steps if self.policy.recurrent else None, reuse)

    def _build(self, envs: int, steps: int, add_training: Callable[[PolicyGraph], Mapping[str, tf.Variable]]) -> None:
        """A new graph, whose training copy of the policy takes so many steps of so many environments.

        `add_training` builds the loss, and returns the variables that it has added.
        """
        self._built_for = self._graph_settings()
        self._open_session()
        with building(self.sess):
            self.set_random_seed(self.seed)
            self.act_model = self.step_model = self._make_policy(self.n_envs, 1, reuse=False)
            with tf.variable_scope(tf.get_variable_scope(), reuse=True), tf.name_scope("train_model"):
                self.train_model = self._make_policy(envs, steps, reuse=True)
            with tf.variable_scope("model", auxiliary_name_scope=False):
                scale = ValueScale(self.sess) if self._extras().normalize_values else None
            self.params = tf.trainable_variables()
            variables = {variable.name: variable for variable in tf.global_variables()}
            graph = PolicyGraph(self.sess, self.train_model._network(), self.action_space, variables)
            added = add_training(graph)
        self._core = ActorCritic(graph, self.act_model._network(), getattr(self.act_model, "_acting", None), scale)
        self._core.weights.initialize()
        self._core.add_variables(added)
        self._act_by(self.act_model, scale.get if scale else None)
        self.initial_state = self.act_model.initial_state

    def _set_parameters(self, variables: Mapping[str, Any], source: Location) -> None:
        fresh = {name: value for name, value in self.get_parameters().items() if is_statistic(name)}
        super()._set_parameters({**fresh, **variables}, source)

    def _summarize(self, inputs: Mapping[str, Any], losses: Mapping[str, Any]) -> None:
        # A policy's own summaries exist twice, and only the training copy's inputs are fed with a batch.
        summaries = tf.get_collection_ref(tf.GraphKeys.SUMMARIES)
        summaries[:] = [summary for summary in summaries if summary.name.startswith("train_model/")]
        for name, tensor in inputs.items():
            tf.summary.scalar(f"input_info/{name}", tf.reduce_mean(tensor))
        for name, tensor in losses.items():
            tf.summary.scalar(f"loss/{name}", tensor)
        if self.full_tensorboard_log:
            for name, tensor in {**inputs, **{variable.op.name: variable for variable in self.params}}.items():
                tf.summary.histogram(f"histograms/{name}", tensor)
        self.summary = tf.summary.merge_all()

    def _learn(
        self, total_timesteps: float, callback: Callback, log_interval: int, tb_log_name: str, reset_num_timesteps: bool
    ) -> Self:
        """The environments and a recurrent state go on from where the last `learn` left them."""
        config = self._config(check.number("total_timesteps", total_timesteps, 0))
        log_interval, previous = check.interval("log_interval", log_interval), self._env_runner
        env_runner = self._begin_learning(reset_num_timesteps)
        if self._built_for not in (None, self._graph_settings()):
            self._rebuild()
        self.n_batch, updates = self.n_envs * config.nsteps, config.updates(total_timesteps, self.n_envs)
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        with SetVerbosity(self.verbose), tensorboard as writer:
            own_callback = self._init_callback(EarlierCallback.if_asked_for(callback))
            agent = self._make_agent(config, self._overrides()._replace(runner=by_runner(self, own_callback)), writer)
            logger.info(f"Updates are {agent.prepare(updates, self.num_timesteps)}.")
            if env_runner is not previous:
                self._recurrent_state = None
            if self._recurrent_state is not None:
                agent.collector.state = self._recurrent_state
            hooks = [CountSteps(self), *([self._log_hook(agent, log_interval)] if self.verbose >= 1 else [])]
            if writer is not None:
                summaries = WriteSummaries(writer, self, lambda: agent.last_feed(), self._updates_between_summaries)
                hooks += [summaries, WriteEpisodeRewards(writer, self)]
            if callback is not None:
                seen = {"total_timesteps": total_timesteps, "writer": writer, "log_interval": log_interval}
                hooks.append(DriveCallback(own_callback, self, agent.collector, **seen))
            try:
                Loop(env_runner, agent, updates, hooks, self.save).run()
            finally:
                self._recurrent_state = agent.collector.state
        return self

    def _rebuild(self) -> None:
        state, seed, self.seed = self._core.state_dict(), self.seed, None
        self.setup_model()
        self._core.load_state_dict(state | {"variables": self._core.everything.get() | state["variables"]})
        self.seed = seed
