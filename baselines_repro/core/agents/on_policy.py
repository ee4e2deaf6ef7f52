"""What the agents that learn from rollouts share: how they step the environments."""

from typing import Any

import numpy as np

from baselines_repro.core import originals
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.envs.vector.base import VecStep, vec_layers
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training import fast_rollout
from baselines_repro.core.training.loop import EnvRunner


def check_keeps_final_observations(env: Any) -> None:
    """A wrapper passes unknown attributes on, so one that changes observations would give the final ones unchanged."""
    for layer in vec_layers(env):
        if "final_observations" not in dir(layer) and not isinstance(layer, VecObserver):
            raise UsageError(
                f"bootstrap_time_limits needs the final observations, which {type(layer).__name__} does not keep. Use "
                "DummyVecEnv or SubprocVecEnv, and give any vector wrapper of your own a property final_observations "
                "that turns those of its venv into its own."
            )


class RolloutAgent:
    """A subclass sets these three, and has `update`."""

    config: Any  # with nsteps, gamma, clip_actions and bootstrap_time_limits
    env: Any
    collector: Collector
    is_rewarded = True

    def __post_init__(self) -> None:
        if self.config.bootstrap_time_limits:
            check_keeps_final_observations(self.env)
        self._action_space = as_gymnasium(self.env.action_space)

    @property
    def steps_per_update(self) -> int:
        return self.config.nsteps

    def begin(self, steps: int, num_envs: int) -> None:
        self.collector.begin(steps, num_envs)

    def abandon_episodes(self) -> None:
        pass

    def collect_fast(self, env_runner: EnvRunner, steps: int) -> int:
        if self.config.bootstrap_time_limits:
            return 0
        clips = self.config.clip_actions or not originals.in_force()  # As `EnvRunner.advance` does.
        return fast_rollout.collect_fast(env_runner, self.collector, steps, clips, self.is_rewarded)

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        actions = self.collector.act(observations, starts)
        return for_env(actions, self._action_space) if self.config.clip_actions else actions

    def observe(self, step: VecStep) -> None:
        self.collector.observe(step)
        if self.config.bootstrap_time_limits and self.env.truncated.any():
            finals = self.env.final_observations
            cut_short = {index: final for index, final in finals.items() if self.env.truncated[index]}
            self.collector.bootstrap(step[0], cut_short, self.config.gamma)
