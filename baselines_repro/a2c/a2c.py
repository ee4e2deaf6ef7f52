"""Baselines' `a2c.learn` and its Model: their arguments and log keys, translated for the core."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.a2c.runner import Runner
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import _network_of, build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, fastest_collector, prepare
from baselines_repro.core import settings as check
from baselines_repro.core.agents.actor_learner import ROLLOUT_STATS
from baselines_repro.core.agents.extras import Extras, with_extras
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import AnnouncePlan, Every
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop

__all__ = ["Model", "Runner", "learn"]

_Shape = str | Callable[[float], float]


class _AdvantageModel(PolicyModel):
    """A2C's model, whatever its optimiser."""

    _logged: Sequence[str] = ("policy_entropy", "value_loss", *ROLLOUT_STATS)

    def _build(self, kind: type[a2c.Update], policy: Any, spaces: tuple, envs: int, config: Any) -> None:
        self._extras, rows = config.extras, (envs + config.extras.num_virtual_goals) * config.nsteps
        with self._building(*spaces):
            variables = self._build_policies(policy, envs, rows, config.nsteps)
            self._update = kind(self.sess, _network_of(self.train_model), as_gymnasium(spaces[1]), variables, config)
        self._initialize(variables, self._update.slots)

    def train(
        self, obs: Nest, states: Any, rewards: np.ndarray, masks: np.ndarray, actions: np.ndarray, values: np.ndarray
    ) -> tuple[float, ...]:
        """One step towards the returns in `rewards`. Gives the policy loss, value loss and entropy from before it."""
        return tuple(self._update.train(obs, states, rewards, masks, actions, values).values())

    def _own_train(self) -> Override:
        def train(*batch: Any) -> dict[str, float]:
            self._extras.refuse("a train method of your own", only="num_virtual_goals")
            return dict(zip(self._update.stats, map(float, self.train(*batch) or ()), strict=False))

        return Override(train, lambda: is_replaced(self, "train"))

    def _learn(self, env: Any, log_interval: int, hooks: Sequence[Hook] = ()) -> None:
        update, log = self._update, Every(check.count("log_interval", log_interval), self._log)
        if updates := whole_updates(update.config.total_timesteps, env.num_envs * update.config.nsteps):
            agent = a2c.Agent(env, fastest_collector(self), update, self._core, self._scorer, self._own_train())
            agent.prepare(updates)
            plan = AnnouncePlan(f"Updates are {update.plan(updates)}.")
            Loop(EnvRunner(env), agent, updates, [plan, log, *hooks], self.save).run()

    def _log(self, loop: Loop, stats: Mapping[str, float]) -> None:
        self._log_row(loop, loop.updates, stats)

    def _log_row(self, loop: Loop, updates: int, stats: Mapping[str, float]) -> None:
        env_runner = loop.env_runner
        logger.logkvs(
            {"nupdates": updates, "total_timesteps": env_runner.steps, "fps": int(env_runner.steps / loop.elapsed)}
        )
        logger.logkvs({name: stats[name] for name in self._logged if name in stats})
        logger.logkvs({"eprewmean": env_runner.recent_mean("r"), "eplenmean": env_runner.recent_mean("l")})
        logger.dumpkvs()


class Model(_AdvantageModel):
    _algorithm = "a2c"

    def __init__(
        self,
        policy: Callable[..., Any],
        env: Any,
        nsteps: int,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        lr: Schedule = 7e-4,
        alpha: float = 0.99,
        epsilon: float = 1e-5,
        total_timesteps: float = 80_000_000,
        lrschedule: _Shape = "linear",
        *,
        gamma: float = 0.99,
        **more: Any,
    ) -> None:
        config = a2c.Config(
            nsteps=nsteps,
            gamma=gamma,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            lr=lr,
            lrschedule=lrschedule,
            total_timesteps=total_timesteps,
            rms_decay=alpha,
            rms_epsilon=epsilon,
            **more,
        )
        spaces = (env.observation_space, env.action_space)
        self._build(a2c.Update, policy, spaces, env.num_envs, config)


@with_saved_network
@with_extras
def learn(
    network: str | Callable[..., Any],
    env: Any,
    seed: int | None = None,
    nsteps: int = 5,
    total_timesteps: float = 80_000_000,
    vf_coef: float = 0.5,
    ent_coef: float = 0.01,
    max_grad_norm: float | None = 0.5,
    lr: Schedule = 7e-4,
    lrschedule: _Shape = "linear",
    epsilon: float = 1e-5,
    alpha: float = 0.99,
    gamma: float = 0.99,
    log_interval: int = 100,
    load_path: Location | None = None,
    *,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Model:
    """Train with A2C in the default graph and session, and return the Model. Ranks share nothing.

    nsteps: steps of each environment per update. `total_timesteps` is rounded down to whole updates.
    lr, lrschedule: a rate, and its shape over the run: linear, constant, middle_drop, double_linear_con,
        double_middle_drop, or a function from the share of the run that is done to a factor. Or `lr` alone, as a
        function of the share that remains.
    alpha, epsilon: RMSProp's decay, and what it adds under its square root.
    The others are as in `ppo2.learn`.
    """
    extras = Extras.take(network_kwargs)
    env = prepare("a2c", learn, network, network_kwargs, env, seed)
    model = Model(
        build_policy(env, network, **network_kwargs),
        env,
        *(nsteps, ent_coef, vf_coef, max_grad_norm, lr, alpha, epsilon, total_timesteps, lrschedule),
        gamma=gamma,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
        extras=extras,
    )
    attach(model, env, load_path)
    model._learn(env, log_interval)
    return model
