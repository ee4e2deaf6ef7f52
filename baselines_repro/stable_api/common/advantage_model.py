"""Internal: what the classes A2C and ACKTR share, which is all but their optimisers."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.agents.on_policy import ROLLOUT_STATS, Overrides
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Scheduler
from baselines_repro.core.training.loop import Loop
from baselines_repro.stable_api.common.rollout_model import RolloutRLModel
from baselines_repro.stable_api.common.runners import A2CRunner, AbstractEnvRunner, Runner
from baselines_repro.stable_api.common.tensorboard import Writer


class _UsersModel:
    """Feeds and runs what a user's `setup_model` built under the original's names."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def configure(self, config: a2c.Config) -> None:
        self.config, self.scheduler = config, config.scheduler()

    def plan(self, updates: int) -> str:
        return "stepwise, on the model's own graph"

    def train(self, obs: Nest, states: np.ndarray | None, *arrays: np.ndarray) -> dict[str, float]:
        model, policy, (returns, masks, actions, values, *_) = self._owner, self._owner.train_model, arrays
        feed = {policy.obs_ph: obs, model.actions_ph: actions, model.advs_ph: returns - values}
        feed |= {model.rewards_ph: returns, model.learning_rate_ph: self.scheduler.value(len(returns))}
        self.last_feed = feed | ({} if states is None else {policy.states_ph: states, policy.dones_ph: masks})
        stats = dict(zip(AdvantageRLModel.loss_names, (model.pg_loss, model.vf_loss, model.entropy), strict=True))
        return model.sess.run([stats, model.apply_backprop], self.last_feed)[0]


class SingleStepRLModel(RolloutRLModel):
    """A2C, ACKTR or ACER."""

    _renamed: ClassVar[dict[str, str]] = {"n_steps": "nsteps", "learning_rate": "lr", "lr_schedule": "lrschedule"}

    @functools.cached_property
    def _model(self) -> Any:
        """Our own `setup_model` sets another."""
        return _UsersModel(self)

    @property
    def learning_rate_schedule(self) -> Scheduler:
        """Callbacks replace it."""
        return self._model.scheduler

    @learning_rate_schedule.setter
    def learning_rate_schedule(self, scheduler: Scheduler) -> None:
        self._model.scheduler = scheduler


class AdvantageRLModel(SingleStepRLModel):
    _kind: ClassVar[type[a2c.Model]]
    _logged: ClassVar[tuple[str, ...]] = ("policy_entropy", "value_loss", *ROLLOUT_STATS)
    loss_names = ("policy_loss", "value_loss", "policy_entropy")
    gamma: float

    @abstractmethod
    def _config(self, total_timesteps: float) -> a2c.Config: ...

    def _make_runner(self) -> AbstractEnvRunner:
        if (lam := getattr(self, "gae_lambda", None)) is None:
            return A2CRunner(self.env, self, self.n_steps, self.gamma)
        return Runner(env=self.env, model=self, n_steps=self.n_steps, gamma=self.gamma, lam=lam)

    def _structure(self) -> tuple:
        return (self.n_envs, self.n_steps) if self.policy.recurrent else ()

    def setup_model(self) -> None:
        self._check_policy()
        config = self._config(total_timesteps=0)
        self.n_batch = self.n_envs * config.nsteps
        envs = self.n_envs + config.extras.num_virtual_goals
        self._build(envs, config.nsteps, lambda graph: self._setup_training(config, graph))

    def _setup_training(self, config: a2c.Config, graph: PolicyGraph) -> Mapping[str, tf.Variable]:
        """The loss and optimiser, under the names that users' own `_train_step` feeds and fetches."""
        with tf.name_scope("objective"):
            model = self._model = self._kind(graph, config)
        self.actions_ph, self.advs_ph, self.rewards_ph = model.actions, model.advantages, model.returns
        self.learning_rate_ph, self.apply_backprop, self.train_op = model.scalars["lr"], model.train_op, model.train_op
        self.pg_loss, self.vf_loss, self.entropy = model.stats.values()
        inputs = {
            "discounted_rewards": model.returns,
            "learning_rate": self.learning_rate_ph,
            "advantage": self.advs_ph,
        }
        losses = {"entropy_loss": self.entropy, "policy_gradient_loss": self.pg_loss, "loss": model.loss}
        self._summarize(inputs, losses | {"value_function_loss": self.vf_loss})
        return model.slots

    def _train_step(
        self,
        obs: Nest,
        states: np.ndarray | None,
        rewards: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        update: int,
        writer: Writer = None,
    ) -> tuple[float, ...]:
        """One step towards the returns in `rewards`. Gives the statistics in `loss_names`, from before the step."""
        return tuple(self._model.train(obs, states, rewards, masks, actions, values).values())

    def _make_agent(self, config: a2c.Config, overrides: Overrides, writer: Writer) -> a2c.Agent:
        def train(*batch: object) -> dict[str, float]:
            arguments: Any = (*batch, self.num_timesteps // self.n_batch, writer)
            return dict(zip(self.loss_names, map(float, self._train_step(*arguments) or ()), strict=False))

        self._model.configure(config)
        overrides = overrides._replace(train=Override(train, lambda: is_replaced(self, "_train_step")))
        return a2c.Agent(self._core if self._acts_as_built() else None, self._model, self.env, overrides)

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        logger.logkvs({"nupdates": loop.updates, "total_timesteps": self.num_timesteps})
        logger.logkvs({"fps": int(loop.updates * loop.batch_size / loop.elapsed)})
        logger.logkvs({name: stats[name] for name in self._logged if name in stats})
        super()._log(loop, stats)
