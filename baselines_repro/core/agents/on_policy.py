"""What the algorithms that learn from rollouts share: their settings, their stepping, and the way to an update."""

import contextlib
import dataclasses
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import logger, originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents.actor_critic import ActorCritic
from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.agents.virtual_goals import VirtualGoals
from baselines_repro.core.envs.vector.base import VecEnv, VecStep, vec_layers
from baselines_repro.core.envs.vector.normalize import Scores
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector, Rollout, StepCollector, explained_variance
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.overrides import Override
from baselines_repro.core.runtime.acting_copy import ActingCopy
from baselines_repro.core.settings import BaseConfig, setting
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training import fast_rollout
from baselines_repro.core.training.loop import Agent, EnvRunner, Loop

ROLLOUT_STATS = ("explained_variance", "virtual_goals", "virtual_steps")  # All that a warm-up's updates give.


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    nsteps: int = setting(check.count, "Steps of each environment in a rollout.")
    gamma: float = setting(check.share, "The discount.", 0.99)
    lam: float = setting(check.share, "GAE's lambda. At 1, the returns are the plain n-step ones.", 1.0)
    bootstrap_time_limits: bool = setting(
        check.switch, "Value an episode that a time limit cuts short by its last observation, not at zero.", False
    )
    compile_updates: bool | None = setting(
        check.optional(check.switch), "Compile the updates. None compiles them if that saves time.", None
    )
    clip_actions: bool = False  # Even with the originals' values. The loss always sees the actions unclipped.
    extras: Extras = dataclasses.field(default_factory=Extras)

    def updates(self, total_timesteps: float, num_envs: int) -> int:
        return int(total_timesteps) // (num_envs * self.nsteps)


class Overrides(NamedTuple):
    """The ways through an interface's methods, which the agent takes while a user has replaced them."""

    step: Override  # (observations, state, episode starts) -> (actions, values, next state, neglogp)
    value: Callable[..., np.ndarray]  # The same arguments -> values. It is used whenever `step` is.
    initial_state: np.ndarray | None
    train: Override | None = None  # Each algorithm says what it takes.
    runner: Override[[Loop], Rollout] | None = None

    def collector(self, actor_critic: ActorCritic | None) -> Collector:
        """The fastest that is right. `actor_critic` is None if the user built the whole model."""
        if actor_critic:
            return actor_critic.collector(self.step, self.value)
        return StepCollector(self.step, self.value, self.initial_state)


class TrainingBatch(NamedTuple):
    rollout: Rollout
    returns: np.ndarray
    used: np.ndarray | None = None  # Which steps count, if not all do.

    def arrays(self) -> dict[str, np.ndarray]:
        """Under the names by which a loss's placeholders are fed."""
        rollout = self.rollout
        arrays = {"actions": rollout.actions, "values": rollout.values, "neglogp": rollout.neglogp}
        arrays |= {"returns": self.returns, "episode_starts": rollout.episode_starts}
        optional = {"state": rollout.initial_state, "used": self.used}
        arrays |= {name: array for name, array in optional.items() if array is not None}
        return named_leaves(rollout.observations, "observations") | arrays


class StepMean:
    """A loss's mean over its steps. If it is `masked`, `rows` has the placeholder for a TrainingBatch's `used`."""

    def __init__(self, like: Tensor, masked: bool) -> None:
        self.rows = {"used": tf.placeholder_with_default(tf.ones_like(like), [None], "used")} if masked else {}

    def __call__(self, terms: Tensor) -> Tensor:
        if (used := self.rows.get("used")) is None:
            return tf.reduce_mean(terms)
        return tf.reduce_sum(terms * used) / tf.maximum(tf.reduce_sum(used), 1.0)


def check_keeps_final_observations(env: VecEnv) -> None:
    """A wrapper passes unknown attributes on, so one that changes observations would give the final ones unchanged."""
    for layer in vec_layers(env):
        if "final_observations" not in dir(layer) and not isinstance(layer, VecObserver):
            raise UsageError(
                f"bootstrap_time_limits needs the final observations, which {type(layer).__name__} does not keep. Use "
                "DummyVecEnv or SubprocVecEnv, and give any vector wrapper of your own a property final_observations "
                "that turns those of its venv into its own."
            )


class RolloutAgent(Agent):
    """Fills a collector with each rollout's steps. A subclass learns from them in `update`."""

    is_rewarded = True

    def __init__(self, config: Config, env: VecEnv, collector: Collector, ranks: Ranks | None = None) -> None:
        if config.bootstrap_time_limits:
            check_keeps_final_observations(env)
        self.config, self.env, self.collector, self.ranks = config, env, collector, ranks or Ranks()
        self.steps_per_update, self._action_space = config.nsteps, as_gymnasium(env.action_space)
        self._scores = Scores(env)

    def prepare(self, updates: int, steps_before: int = 0) -> str:
        """Get ready for a run of so many updates, and say how they will be made. Every rank must call this."""
        return self.plan(updates)

    def plan(self, updates: int) -> str:
        """Choose whether to compile so many updates, and say which way was chosen."""
        return "on the plain graph"

    def begin(self, steps: int, num_envs: int) -> None:
        self.collector.begin(steps, num_envs)

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        clips = self.config.clip_actions or not originals.in_force()  # As `EnvRunner.advance` does.
        gamma = self.config.gamma if self.config.bootstrap_time_limits else None
        return fast_rollout.collect_fast(env_runner, self.collector, steps, clips, self.is_rewarded, gamma)

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        actions = self.collector.act(observations, starts)
        is_ours_to_clip = self.config.clip_actions and originals.in_force()  # Otherwise `EnvRunner.advance` clips.
        return for_env(actions, self._action_space) if is_ours_to_clip else actions

    def observe(self, step: VecStep) -> None:
        self.collector.observe(step, self._scores(step[1]))
        if self.config.bootstrap_time_limits and self.env.truncated.any():
            finals = self.env.final_observations
            cut_short = {index: final for index, final in finals.items() if self.env.truncated[index]}
            self.collector.bootstrap(step[0], cut_short, self.config.gamma)


class ActorCriticAgent(RolloutAgent):
    """Turns each rollout into a TrainingBatch, on which the `Extras` take effect. A subclass writes `learn_from`."""

    def __init__(
        self,
        config: Config,
        actor_critic: ActorCritic | None,
        env: VecEnv,
        overrides: Overrides,
        ranks: Ranks | None = None,
    ) -> None:
        super().__init__(config, env, overrides.collector(actor_critic), ranks)
        self.overrides, extras = overrides, config.extras
        self._given: Rollout | None = None  # The latest rollout, if a runner took it.
        if actor_critic:
            self.actor_critic = actor_critic
        else:
            extras.refuse("a model that you build yourself")
        self._has_statistics = bool(actor_critic and actor_critic.network.statistics)
        self._copy = ActingCopy(self.actor_critic.weights, extras.update_period) if extras.update_period > 1 else None
        if self._copy:
            self.collector.reach_network_through(self._copy.in_place())
        self._goals = VirtualGoals(env, extras, config.nsteps) if extras.num_virtual_goals else None
        # In rollouts of this run: how many there have been, and when the warm-up and the value statistics end.
        self._rollouts, self._warm_after, self._frozen_after = 0, 0, math.inf

    def learn_from(self, batch: TrainingBatch, remaining: float) -> dict[str, float]:
        """Update the weights, with a share of the run `remaining`. Returns statistics for the log."""
        raise NotImplementedError

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config, rollout = self.config, self._given or self.collector.finish(observations, starts)
        batch = TrainingBatch(rollout, rollout.returns(config.gamma, config.lam))
        stats = {"explained_variance": explained_variance(rollout.values, batch.returns)}
        if self._goals:
            virtual, used = self._goals.relabelled(rollout, observations)
            batch = self._with_hindsight(batch, virtual, used.ravel())
            stats |= {"virtual_goals": int(used.any(axis=1).sum()), "virtual_steps": int(used.sum())}
        self._rollouts += 1
        is_warm = self._rollouts > self._warm_after
        if self._copy and is_warm:
            self._copy.before_update()
        if config.extras.normalize_values:
            batch = self._normalize(batch)
        if is_warm:
            stats = self.learn_from(batch, remaining) | stats
        else:
            self.skip_update(len(rollout.actions))
        if self._has_statistics and not self._given:  # A runner counts its own observations.
            self.actor_critic.count_observations(rollout.observations, self.ranks)
        return stats

    def skip_update(self, steps: int) -> None:
        """So many steps have gone by in the warm-up, without an update."""

    def prepare(self, updates: int, steps_before: int = 0) -> str:
        extras, batch = self.config.extras, self.config.nsteps * self.env.num_envs
        self._warm_after = max(0, math.ceil((extras.warm_up_steps - steps_before) / batch))
        if extras.freeze_values_after is not None:
            self._frozen_after = max(0, math.ceil((extras.freeze_values_after - steps_before) / batch))
        if len(set(self.ranks.gather((self._warm_after, self._frozen_after, extras.normalize_values)))) > 1:
            raise UsageError("All ranks must have the same warm-up and value normaliser, or some would wait.")
        if 0 < updates <= self._warm_after:
            logger.warn(
                f"warm_up_steps={extras.warm_up_steps} takes up this whole run, so the policy is not trained. "
                "Give more steps, or lower it."
            )
        if self._trains_by_override():
            return "stepwise, through the model's own training method"
        method = self.plan(updates)
        if actor_critic := getattr(self, "actor_critic", None):
            actor_critic.plan_acting(self.collector, updates * self.config.nsteps, self.config.compile_updates)
        return method

    def _trains_by_override(self) -> bool:
        if self.overrides.train:
            self.config.extras.refuse("a training method of your own", only="num_virtual_goals")
        return bool(self.overrides.train)

    def collect_by_runner(self, loop: Loop) -> bool:
        if runner := self.overrides.runner:
            self.config.extras.refuse("a runner of your own, or the model's `runner`")
        self._given = runner(loop) if runner else None
        return self._given is not None

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        taken = 0 if self._goals else super().collect_fast(env_runner, steps)
        if not self._copy:
            return taken
        with self._copy.in_place():  # No hook sees these steps, so the weights need not be exchanged for each.
            deque(env_runner.advance(self, steps - taken), maxlen=0)
        return steps

    def begin(self, steps: int, num_envs: int) -> None:
        super().begin(steps, num_envs)
        if self._goals:
            self._goals.begin()

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        if self._goals:
            self._goals.see(observations)
        return super().act(observations, starts)

    def observe(self, step: VecStep) -> None:
        super().observe(step)
        if self._goals:
            self._goals.hear(step[3])

    def _with_hindsight(self, real: TrainingBatch, virtual: Rollout, used: np.ndarray) -> TrainingBatch:
        """The weights that acted score the virtual steps afresh, since those steps have other goals."""
        with self._copy.in_place() if self._copy else contextlib.nullcontext():
            values, neglogp = self.actor_critic.scorer.score(virtual)
        neglogp = virtual.neglogp if self.config.extras.keep_log_probabilities else neglogp
        virtual = dataclasses.replace(virtual, values=values, neglogp=neglogp)
        returns = np.append(real.returns, virtual.returns(self.config.gamma, self.config.lam))
        return TrainingBatch(real.rollout.beside(virtual), returns, np.append(np.ones(len(real.returns), bool), used))

    def _normalize(self, batch: TrainingBatch) -> TrainingBatch:
        """In the critic's own units, so that no weight or limit in the loss depends on the size of the rewards."""
        scale, (rollout, returns, used) = self.actor_critic.value_scale, batch
        assert scale is not None
        if self._rollouts <= self._frozen_after:
            scale.absorb(returns if used is None else returns[used], self.ranks)
        if (deviations := self.config.extras.clip_value_targets) is not None:
            returns = scale.clip(returns, deviations)
        deviation = scale.get()
        return TrainingBatch(dataclasses.replace(rollout, values=rollout.values / deviation), returns / deviation, used)

    def state_dict(self) -> dict[str, Any]:
        own = {"rollouts": self._rollouts, "acting_copy": self._copy and self._copy.state_dict()}
        return {"model": self.actor_critic.state_dict(), "recurrent_state": self.collector.state, **own}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.actor_critic.load_state_dict(state["model"])
        self.collector.state, self._rollouts = state["recurrent_state"], state.get("rollouts", 0)
        if self._copy:
            self._copy.load_state_dict(state["acting_copy"])
