"""Internal: what happens around the steps of `deepq.learn` and of branching DQN."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gymnasium import Env

from baselines_repro import logger
from baselines_repro.core.algorithms.dqn.agent import Agent
from baselines_repro.core.checkpoints.archive import write_archive
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES
from baselines_repro.core.nests import map_nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.training.hooks import CALLBACK_GLOBALS
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper

Callback = Callable[[dict[str, Any], dict[str, Any]], object]


class CallBeforeSteps(Hook):
    """Gives a callback the names that scripts read from the original's `locals()`. A true answer ends the run."""

    def __init__(self, callback: Callback, agent: Agent, act: ActWrapper, env: Env | VecEnv, steps: int) -> None:
        if not callable(callback):
            raise UsageError(f"The callback is one function of (locals, globals), not {callback!r}.")
        self._callback, self._agent, learner = callback, agent, agent.learner
        self._globals = dict(CALLBACK_GLOBALS)
        self._locals: dict[str, Any] = {"act": act, "env": env, "total_timesteps": steps, "max_timesteps": steps}
        self._locals |= {
            "sess": learner.actor.find_session(),
            "train": learner.train,
            "update_target": learner.update_target,
            "debug": {"q_values": learner.actor.q_values},
            "replay_buffer": agent.memory.buffer,
            "exploration": agent.exploration,
            "episode_rewards": agent.episode_rewards,
            "mean_100ep_reward": agent.recent_return,
        }

    def on_rollout_start(self, loop: Loop) -> None:
        agent, names = self._agent, self._locals
        names.update(t=agent.steps, obs=map_nest(lambda part: part[0], loop.env_runner.observations))
        names.update(action=agent.action, rew=agent.reward, new_obs=agent.after, done=agent.done, info=agent.info)
        names.update(num_episodes=len(agent.episode_rewards), td_errors=agent.td_errors)
        if agent.done:
            names["mean_100ep_reward"] = agent.recent_return
        with building(names["sess"]):
            if self._callback(names, self._globals):
                loop.stop()


class KeepBest(Hook):
    """Remembers the variables that went with the best score that it is offered, and restores them at the end."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._score = -math.inf
        self._best: dict[str, Any] = {}

    def offer(self, score: float) -> bool:
        """Whether it is the best so far."""
        if self._best and not score > self._score:
            return False
        actor = self._agent.actor
        normalizer = actor.env_description.normalizer
        variables = {name: value.copy() for name, value in actor.weights.get().items()}
        self._score, self._best = score, {"variables": variables, "normalizer": normalizer and normalizer.describe()}
        return True

    def on_end(self, loop: Loop) -> None:
        if self._best:
            actor = self._agent.actor
            actor.weights.set(self._best["variables"])
            if actor.env_description.normalizer:
                actor.env_description.normalizer.load_statistics(self._best["normalizer"])
            logger.info(f"Restored the weights that scored best: {self._score:g}.")

    def state_dict(self) -> dict[str, Any]:
        return {"score": self._score, "best": self._best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._score, self._best = state["score"], state["best"]


class KeepBestInTraining(KeepBest):
    """Offers the latest episodes' mean return every so many steps and at the end. The best also goes to any file."""

    def __init__(self, agent: Agent, interval: int | None, file: Path | None) -> None:
        super().__init__(agent)
        self._interval, self._file = interval, file

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        agent = self._agent
        due = self._interval and agent.t % self._interval == 0 and agent.t > agent.config.learning_starts
        if due and agent.episodes >= RECENT_EPISODES and self.offer(agent.recent_return):
            self._write()

    def on_end(self, loop: Loop) -> None:
        """The last weights are scored too. They win a tie, since they have learnt from more steps."""
        if not self._best or self._agent.recent_return >= self._score:
            self._write()
        else:
            super().on_end(loop)

    def _write(self) -> None:
        if self._file:
            write_archive(self._file, self._agent.actor.contents())
