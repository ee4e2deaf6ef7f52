"""Internal: what the classes A2C and ACKTR share, which is all but their optimisers."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents.actor_learner import ROLLOUT_STATS
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Scheduler
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Loop
from baselines_repro.stable_api.common.rollout_model import RolloutRLModel
from baselines_repro.stable_api.common.runners import A2CRunner, AbstractEnvRunner, Runner
from baselines_repro.stable_api.common.tensorboard import WriteSummaries


class _UsersUpdate:
    """Feeds and runs what a user's `setup_model` built under the original's names."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def configure(self, config: a2c.Config) -> None:
        self.config, self.scheduler = config, Scheduler(config.lr, config.total_timesteps, config.lrschedule)

    def plan(self, updates: int) -> str:
        return "stepwise, on the model's own graph"

    def train(
        self, obs: Nest, states: Any, returns: Any, masks: Any, actions: Any, values: Any, used: None = None
    ) -> dict[str, float]:
        model, policy = self._model, self._model.train_model
        feed = {policy.obs_ph: obs, model.actions_ph: actions, model.advs_ph: returns - values}
        feed |= {model.rewards_ph: returns, model.learning_rate_ph: self.scheduler.value(len(returns))}
        self.last_feed = feed | ({} if states is None else {policy.states_ph: states, policy.dones_ph: masks})
        stats = dict(zip(AdvantageRLModel.loss_names, (model.pg_loss, model.vf_loss, model.entropy), strict=True))
        return model.sess.run([stats, model.apply_backprop], self.last_feed)[0]


class AdvantageRLModel(RolloutRLModel):
    _kind: ClassVar[type[a2c.Update]]
    _logged: ClassVar[tuple[str, ...]] = ("policy_entropy", "value_loss", *ROLLOUT_STATS)
    loss_names = ("policy_loss", "value_loss", "policy_entropy")
    n_steps: int
    gamma: float

    @abstractmethod
    def _config(self, total_timesteps: float) -> a2c.Config: ...

    def _make_runner(self) -> AbstractEnvRunner:
        if (lam := getattr(self, "gae_lambda", None)) is None:
            return A2CRunner(self.env, self, self.n_steps, self.gamma)
        return Runner(env=self.env, model=self, n_steps=self.n_steps, gamma=self.gamma, lam=lam)

    @functools.cached_property
    def _update(self) -> Any:
        """Our own `setup_model` sets another."""
        return _UsersUpdate(self)

    @property
    def learning_rate_schedule(self) -> Scheduler:
        """Callbacks replace it."""
        return self._update.scheduler

    @learning_rate_schedule.setter
    def learning_rate_schedule(self, scheduler: Scheduler) -> None:
        self._update.scheduler = scheduler

    def _structure(self) -> tuple:
        return (self.n_envs, self.n_steps) if self.policy.recurrent else ()

    def setup_model(self) -> None:
        self._check_policy()
        config = self._config(total_timesteps=0)
        self.n_batch = self.n_envs * config.nsteps
        envs = self.n_envs + config.extras.num_virtual_goals
        self._build(envs, config.nsteps, lambda variables: self._setup_training(config, variables))

    def _setup_training(self, config: a2c.Config, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        """The loss and optimiser, under the names that users' own `_train_step` feeds and fetches."""
        with tf.name_scope("objective"):
            update = self._kind(self.sess, self.train_model._network(), self.action_space, variables, config)
        self._update = update
        self.actions_ph, self.advs_ph, self.rewards_ph = update.actions, update.advantages, update.returns
        self.learning_rate_ph = update.scalars["lr"]
        self.pg_loss, self.vf_loss, self.entropy = update.stats.values()
        self.apply_backprop = self.train_op = update.train_op
        inputs = {
            "discounted_rewards": self.rewards_ph,
            "learning_rate": self.learning_rate_ph,
            "advantage": self.advs_ph,
        }
        losses = {
            "entropy_loss": self.entropy,
            "policy_gradient_loss": self.pg_loss,
            "value_function_loss": self.vf_loss,
        }
        self._summarize(inputs, losses | {"loss": update.loss})
        return update.slots

    def _train_step(
        self,
        obs: Nest,
        states: Any,
        rewards: np.ndarray,
        masks: np.ndarray,
        actions: np.ndarray,
        values: np.ndarray,
        update: int,
        writer: Any = None,
    ) -> tuple[float, ...]:
        """One step towards the returns in `rewards`. Gives the statistics in `loss_names`, from before the step."""
        return tuple(self._update.train(obs, states, rewards, masks, actions, values).values())

    def _learn(
        self, total_timesteps: float, callback: Any, log_interval: int, tb_log_name: str, reset_num_timesteps: bool
    ) -> Self:
        config, log = self._config(total_timesteps), Every(check.count("log_interval", log_interval), self._log)
        with self._learning(tb_log_name, reset_num_timesteps) as (collector, writer):
            update, self.n_batch = self._update, self.n_envs * config.nsteps
            update.configure(config)
            updates = int(total_timesteps) // self.n_batch
            logger.info(f"Updates are {update.plan(updates)}.")

            def train(*batch: Any) -> dict[str, float]:
                config.extras.refuse("a _train_step of your own", only="num_virtual_goals")
                arguments: Any = (*batch, self.num_timesteps // self.n_batch, writer)
                return dict(zip(self.loss_names, map(float, self._train_step(*arguments) or ()), strict=False))

            hooks = [log, *([WriteSummaries(writer, self, lambda: update.last_feed)] if writer else [])]
            agent = a2c.Agent(
                self.env,
                collector,
                update,
                self._core,
                self._scorer,
                Override(train, lambda: is_replaced(self, "_train_step")),
            )
            agent.prepare(updates, self.num_timesteps)
            self._run(
                agent,
                updates,
                hooks,
                callback,
                total_timesteps=total_timesteps,
                writer=writer,
                log_interval=log_interval,
            )
        return self

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self.verbose < 1:
            return
        logger.logkvs({"nupdates": loop.updates, "total_timesteps": self.num_timesteps})
        logger.logkvs({"fps": int(loop.updates * loop.batch_size / loop.elapsed)})
        logger.logkvs({name: stats[name] for name in self._logged if name in stats})
        if loop.env_runner.episodes:
            logger.logkvs(
                {"ep_reward_mean": loop.env_runner.recent_mean("r"), "ep_len_mean": loop.env_runner.recent_mean("l")}
            )
        logger.dumpkvs()
