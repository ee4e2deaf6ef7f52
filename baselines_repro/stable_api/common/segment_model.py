"""Internal: what the classes TRPO, PPO1 and GAIL share. Under mpirun, all ranks train one model together."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.agents import segments
from baselines_repro.core.agents.actor_critic import ActorCritic
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import variables_under
from baselines_repro.core.seeding import RANK_STRIDE
from baselines_repro.core.training.budget import Budget
from baselines_repro.core.training.hooks import SaveWith
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.actor_critic_model import ActorCriticRLModel
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.hooks import CountSteps, DriveCallback, EarlierCallback
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.policies import ActorCriticPolicy
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter, WriteEpisodeRewards


class SegmentRLModel(ActorCriticRLModel):
    _renamed_in_log: ClassVar[Mapping[str, str]] = {}
    loss_names: tuple[str, ...] = ()
    tensorboard_log: str | None
    full_tensorboard_log: bool
    _policy_update_kind: ClassVar[Callable[..., segments.PolicyUpdate]]

    @abstractmethod
    def _config(self) -> segments.Config: ...

    def _make_agent(self, budget: Budget) -> segments.Agent:
        return segments.Agent(self._policy_update, self._core, self._venv, self._make_collector(), self._ranks, budget)

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        if seed is not None and launched_rank() and self.env is not None:
            self._venv.seed(seed + RANK_STRIDE * launched_rank())

    def setup_model(self) -> None:
        if not (isinstance(self.policy, type) and issubclass(self.policy, ActorCriticPolicy)) or self.policy.recurrent:
            raise UsageError(
                f"The policy is an ActorCriticPolicy that is not recurrent, or its name, not {self.policy!r}."
            )
        self._config()
        self._open_session()
        self._policy_update: Any = None
        with building(self.sess):
            self.set_random_seed(self.seed)
            self.act_model = self.policy_pi = self._new_policy(1, 1, None, reuse=False)
            variables = {variable.name: variable for variable in tf.global_variables()}
            with tf.variable_scope("oldpi"):
                self._new_policy(1, 1, None, reuse=False)
            network, old = self.act_model._network(), variables_under("oldpi")
            self._policy_graph = segments.PolicyPair(self.sess, network, self.action_space, variables, old)
            self._setup_more()
            self.params = tf.trainable_variables()
            others = {variable.name: variable for variable in tf.global_variables() if variable.name not in variables}
        self._core = ActorCritic(self._policy_graph, network, getattr(self.act_model, "_acting", None))
        self._core.weights.initialize()
        self._core.add_variables(others)
        self._act_by(self.act_model)

    def _setup_more(self) -> None:
        """Build whatever else has parameters."""

    def _join_ranks(self) -> None:
        """Not before training, so that one rank can load a model by itself."""
        if self._policy_update is None:
            self._ranks = Ranks.join()
            with building(self.sess):
                self._policy_update = type(self)._policy_update_kind(self._policy_graph, self._ranks, self._config())
            self.sess.run([variable.initializer for variable in self._policy_update.variables.values()])
        self._policy_update.config = self._config()
        if self._ranks.size > 1:
            self._weights().set(self._ranks.broadcast(self._weights().get()))

    @abort_on_exit()
    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 100,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for at least so many more steps, over all ranks. As in the original, every iteration is logged."""
        budget = Budget(check.number("total_timesteps", total_timesteps, 0), count_every_step=True)
        self._env_runner = None  # Each run counts its episodes from their start.
        env_runner, name = self._begin_learning(reset_num_timesteps), tb_log_name or type(self).__name__
        self._join_ranks()
        agent, folder = self._make_agent(budget), self.tensorboard_log if self._ranks.rank == 0 else None
        ranks = self._ranks.size
        with SetVerbosity(self.verbose), TensorboardWriter(self.graph, folder, name, reset_num_timesteps) as writer:
            hooks: list[Hook] = [CountSteps(self, ranks), SaveWith(self.save)]
            if writer is not None:
                hooks += [WriteEpisodeRewards(writer, self, ranks), _WriteStats(writer, self)]
            if callback is not None:
                seen = {"total_timesteps": total_timesteps, "writer": writer, "log_interval": log_interval}
                own_callback = self._init_callback(EarlierCallback.if_asked_for(callback))
                hooks.append(DriveCallback(own_callback, self, agent.collector, ranks, **seen))
            hooks.append(_StopTogether())
            if budget:
                segments.train(agent, env_runner, hooks, self._renamed_in_log)
        return self


class _StopTogether(Hook):
    """A callback may stop one rank only, for which the others would then wait."""

    def on_rollout_end(self, loop: Loop) -> None:
        if any(loop.agent.ranks.gather(loop.stopped)):
            loop.stop()


class _WriteStats(Hook):
    def __init__(self, writer: tf.summary.FileWriter, model: SegmentRLModel) -> None:
        self._writer, self._model = writer, model

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        values = {f"loss/{name}": value for name, value in stats.items()}
        if self._model.full_tensorboard_log:
            values |= {f"norms/{name}": (own**2).sum() ** 0.5 for name, own in self._model.get_parameters().items()}
        summary = tf.Summary(value=[{"tag": tag, "simple_value": value} for tag, value in values.items()])
        self._writer.add_summary(summary, self._model.num_timesteps)
