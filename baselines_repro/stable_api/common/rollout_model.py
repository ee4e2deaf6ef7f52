"""Internal: what the classes PPO2, A2C, ACKTR and ACER share. Each trains in one process, on a batch."""

import contextlib
import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.agents.actor_critic import ActorCritic
from baselines_repro.core.agents.extras import NAMES, Extras
from baselines_repro.core.agents.rollout_scorer import RolloutScorer
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.overrides import is_replaced
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.value_scale import is_statistic
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.actor_critic_model import ActorCriticRLModel
from baselines_repro.stable_api.common.hooks import CountSteps, DriveCallback
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.policies import ActorCriticPolicy
from baselines_repro.stable_api.common.runners import A2CRunner, ByOwnRunner, Runner
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter, WriteEpisodeRewards


class RolloutRLModel(ActorCriticRLModel):
    tensorboard_log: str | None
    full_tensorboard_log: bool
    summary: Any = None
    bootstrap_time_limits = False
    compile_updates: bool | None = None
    _recurrent_state: Any = None
    _built_for: tuple | None = None
    _scorer: Any = None

    @abstractmethod
    def _structure(self) -> tuple:
        """The settings that the graph is built for, such as a recurrent policy's sizes."""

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

    def _named(self, *same: str, **renamed: str) -> dict[str, Any]:
        """Attributes as a Config's fields: some under the `same` names, and some `renamed`."""
        return {field: getattr(self, name) for field, name in ({name: name for name in same} | renamed).items()}

    def _single_step_settings(self, total_timesteps: float) -> dict[str, Any]:
        same = ("gamma", "ent_coef", "max_grad_norm", "bootstrap_time_limits")
        own = self._named(*same, nsteps="n_steps", lr="learning_rate", lrschedule="lr_schedule")
        return own | {"total_timesteps": total_timesteps, "clip_actions": True}

    def _check_policy(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, ActorCriticPolicy)):
            name = type(self).__name__
            raise UsageError(f"{name}'s policy is a subclass of ActorCriticPolicy or its name, not {self.policy!r}.")

    def _make_policy(self, envs: int, steps: int, reuse: bool) -> Any:
        return self._new_policy(envs, steps, envs * steps if self.policy.recurrent else None, reuse)

    def _build(self, envs: int, steps: int, add_training: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
        """A new graph, whose training copy of the policy takes so many steps of so many environments.

        `add_training` takes the policy's variables, and returns the optimiser's.
        """
        self._built_for = self._graph_settings()
        self._open_session()
        with building(self.sess):
            self.set_random_seed(self.seed)
            self.act_model = self.step_model = self._make_policy(self.n_envs, 1, reuse=False)
            with tf.variable_scope(tf.get_variable_scope(), reuse=True), tf.name_scope("train_model"):
                self.train_model = self._make_policy(envs, steps, reuse=True)
            with tf.variable_scope("model", auxiliary_name_scope=False):
                self._scorer = RolloutScorer(self.sess, self.train_model._network(), self.action_space, self._extras())
            self.params = tf.trainable_variables()
            variables = {variable.name: variable for variable in tf.global_variables()}
            of_optimizer = add_training(variables)
        acting = getattr(self.act_model, "_acting", None)
        self._core = ActorCritic(self.sess, self.act_model._network(), acting, variables, of_optimizer)
        self._core.everything.initialize()
        self._act_by(self.act_model, self._scorer.read_scale)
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

    @contextlib.contextmanager
    def _learning(self, tb_log_name: str, reset_num_timesteps: bool) -> Iterator[tuple[Collector, Any]]:
        """Gives a collector that goes on from where the last `learn` ended, and the TensorBoard writer."""
        previous_env_runner = self._env_runner
        env_runner = self._begin_learning(reset_num_timesteps)
        if self._built_for not in (None, self._graph_settings()):
            self._rebuild()
        if not self._acts_as_built():
            self._extras().refuse("a setup_model of your own")
        if self._has_own_runner:
            self._extras().refuse("a runner of your own, or the model's `runner`")
        collector = self._make_collector()
        if env_runner is previous_env_runner and self._recurrent_state is not None:
            collector.state = self._recurrent_state
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        try:
            with SetVerbosity(self.verbose), tensorboard as writer:
                yield collector, writer
        finally:
            self._recurrent_state = collector.state

    def _rebuild(self) -> None:
        state, seed, self.seed = self._core.state_dict(), self.seed, None
        self.setup_model()
        self._core.load_state_dict(state | {"variables": self._core.everything.get() | state["variables"]})
        self.seed = seed

    @property
    def _has_own_runner(self) -> bool:
        patched = any(is_replaced(kind, "__init__", "run", "_run") for kind in (Runner, A2CRunner))
        return self._runner is not None or is_replaced(self, "_make_runner") or (patched and self._algorithm != "acer")

    def _run(self, agent: Any, updates: int, log: Sequence[Hook], callback: Any, **seen: Any) -> None:
        """`seen` is for the callback, and has the TensorBoard `writer`."""
        assert self._env_runner is not None
        if self._has_own_runner:
            own: Any = ByOwnRunner(agent, self.runner, self._init_callback(callback), {"self": self, **seen})
            Loop(self._env_runner, own, updates, [own, *log], self.save).run()
            return
        hooks: list[Hook] = [CountSteps(self), *log]
        if seen["writer"] is not None:
            hooks.append(WriteEpisodeRewards(seen["writer"], self))
        if callback is not None:
            hooks.append(DriveCallback(self._init_callback(callback), self, agent.collector, **seen))
        Loop(self._env_runner, agent, updates, hooks, self.save).run()
