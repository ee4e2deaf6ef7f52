"""Internal: how the core's loop drives Stable Baselines' callbacks and counters."""

import sys
import time
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.nests import map_nest
from baselines_repro.core.runtime.session import building
from baselines_repro.core.training.hooks import CALLBACK_GLOBALS
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.stable_api.common.callbacks import BaseCallback, Callback, _goes_on


class CountSteps(Hook):
    """Keeps `model.num_timesteps` right between rollouts. It counts the steps of so many `ranks`."""

    def __init__(self, model: Any, ranks: int = 1) -> None:
        self._model, self._ranks = model, ranks

    def on_rollout_start(self, loop: Loop) -> None:
        self._offset = self._model.num_timesteps - self._ranks * loop.env_runner.steps

    def on_rollout_end(self, loop: Loop) -> None:
        self._model.num_timesteps = self._offset + self._ranks * loop.env_runner.steps


class _OnDemand(Mapping[str, Any]):
    """Values that cost something to compute, and that most callbacks never read."""

    def __init__(self, names: tuple[str, ...], compute: Callable[[], tuple]) -> None:
        self._names, self._compute = names, compute

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._compute()[self._names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class EarlierCallback(BaseCallback):
    """Before release 2.10, an algorithm that learns from rollouts called a function once for each update."""

    asked_for_by: ClassVar[Path | None] = None  # The launcher sets the file in which a project names such a release.
    _is_announced = False

    def __init__(self, function: Callable[[dict, dict], object]) -> None:
        super().__init__()
        self._function = function

    @classmethod
    def if_asked_for(cls, callback: Callback) -> Callback:
        if not (cls.asked_for_by and callable(callback)) or isinstance(callback, type | BaseCallback):
            return callback
        if not cls._is_announced:
            cls._is_announced = True
            print(
                f"{cls.asked_for_by} asks for Stable Baselines before 2.10, so the callback is called once for each "
                "update. For each step, give ConvertCallback(function).",
                file=sys.stderr,
            )
        return cls(callback)

    def goes_on(self) -> bool:
        return self._function(self.locals, self.globals) is not False


class DriveCallback(Hook):
    """The callback sees one mapping throughout, with the names that scripts read from the original's `locals()`."""

    def __init__(
        self, callback: BaseCallback, model: Any, collector: Collector, ranks: int = 1, **arguments: Any
    ) -> None:
        self._callback, self._model, self._collector, self._ranks = callback, model, collector, ranks
        self._values = {"self": model, "callback": callback, **arguments}
        self._locals: ChainMap[str, Any] = ChainMap(self._values)
        self._of_last_step: Any = _OnDemand(("actions", "values", "neglogpacs"), collector.latest)
        self._of_first_env: Any = _OnDemand(("observation", "reward", "done", "info", "action"), self._first_env)

    def _first_env(self) -> tuple:
        observations, rewards, dones, infos = self._step
        action = self._values["clipped_actions"][0]
        return map_nest(lambda rows: rows[0], observations), rewards[0], dones[0], infos[0], action

    def _call(self, event: Callable[..., Any], *arguments: Any) -> Any:
        """Any event but a step, which would be slowed, runs with the model's graph as the default."""
        with building(self._model.sess):
            return event(*arguments)

    def on_start(self, loop: Loop) -> None:
        self._values |= {"n_updates": loop.total_updates, "update": 0, "ep_info_buf": loop.env_runner.episodes}
        self._values |= {"nupdates": loop.total_updates, **dict.fromkeys(("t_start", "t_first_start"), time.time())}
        self._count(loop)
        self._call(self._callback.on_training_start, self._locals, dict(CALLBACK_GLOBALS))
        if "iters_so_far" in self._values:  # TRPO and PPO1 also called before their first iteration.
            self._call_earlier(loop)

    def _call_earlier(self, loop: Loop) -> None:
        if isinstance(self._callback, EarlierCallback):
            self._count(loop)
            if not self._call(self._callback.goes_on):
                loop.stop()

    def _count(self, loop: Loop) -> None:
        """What TRPO and PPO1 showed of their episodes."""
        if progress := getattr(loop.agent, "progress", None):
            lengths, returns = ([episode[column] for episode in progress.recent] for column in (0, 1))
            self._values.update(iters_so_far=progress.iterations, episodes_so_far=progress.episodes)
            self._values.update(timesteps_so_far=progress.steps, lenbuffer=lengths, len_buffer=lengths)
            self._values.update(rewbuffer=returns, reward_buffer=returns)

    def on_rollout_start(self, loop: Loop) -> None:
        self._values |= {"update": loop.updates + 1, "ep_infos": [], "mb_rewards": []}
        self._count(loop)
        self._call(self._callback.on_rollout_start)

    def on_step(self, loop: Loop, actions: np.ndarray, step: VecStep) -> None:
        values, rewards = self._values, np.array(step[1])
        values["obs"], values["rewards"], values["dones"], values["infos"] = self._step = step
        values["clipped_actions"] = values["clipped_action"] = actions
        values["ep_infos"] = loop.env_runner.new_episodes
        if len(self._locals.maps) < 3:
            self._locals.maps[1:] = self._of_last_step, self._of_first_env
        self._model.num_timesteps += self._ranks * len(actions)
        runs = getattr(self._model.sess, "runs", None)
        if not _goes_on(self._callback.on_step()):
            loop.stop()
        if np.asarray(step[1]).tobytes() != rewards.tobytes():  # Some callbacks shape the rewards in place.
            self._collector.add_to_rewards(step[1] - rewards)
        values["mb_rewards"].append(step[1])
        self._collector.notice_overrides()
        if runs is None or self._model.sess.runs != runs:
            self._collector.notice_new_weights()

    def on_rollout_end(self, loop: Loop) -> None:
        if not loop.stopped and self._values["mb_rewards"]:  # There are none if a runner took the steps.
            self._values.update(true_reward=self._collector.earned.copy(), masks=self._collector._starts.flatten())
        self._call(self._callback.on_rollout_end)
        del self._locals.maps[1:-1]  # The first environment's last step can still be read.

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        self._values["loss_vals"] = [stats[name] for name in self._model.loss_names if name in stats]
        self._values |= {**stats, "fps": int(loop.batch_size / loop.update_seconds)}
        self._call_earlier(loop)

    def on_end(self, loop: Loop) -> None:
        self._call(self._callback.on_training_end)


class FollowSteps(Hook):
    """`CountSteps` for an agent that learns from replay, and so counts for itself."""

    def __init__(self, model: Any, agent: Any) -> None:
        self._model, self._agent = model, agent

    def on_rollout_end(self, loop: Loop) -> None:
        self._model.num_timesteps = self._agent.steps


class DriveReplayCallback(Hook):
    """`DriveCallback` for an agent that learns from replay. Its rollouts are the steps between rounds of training."""

    def __init__(self, callback: BaseCallback, model: Any, agent: Any, **arguments: Any) -> None:
        self._callback, self._model, self._agent = callback, model, agent
        episodes = {"episode_rewards": agent.episode_rewards, "episode_successes": agent.episode_successes}
        self._locals = {"self": model, "callback": callback, **episodes, **arguments}

    def _call(self, event: Callable[..., Any], *arguments: Any) -> None:
        with building(self._model.sess):
            event(*arguments)

    def on_start(self, loop: Loop) -> None:
        self._locals |= {"ep_info_buf": loop.env_runner.episodes, "mean_reward": -np.inf, "mean_100ep_reward": -np.inf}
        self._locals |= {"start_time": time.time(), "episode_rewards_history": []}
        self._call(self._callback.on_training_start, self._locals, {})
        self._call(self._callback.on_rollout_start)

    def on_step(self, loop: Loop, actions: np.ndarray, step: VecStep) -> None:
        agent, names = self._agent, self._locals
        self._model.num_timesteps = agent.steps
        names.update(
            dict.fromkeys(("step", "t", "_"), loop.updates), num_episodes=agent.episodes, episodes=agent.episodes
        )
        names.update(total_steps=agent.steps, current_lr=getattr(agent, "learning_rate", None))
        names.update(obs=agent.before, action=agent.action, new_obs=agent.after, done=agent.done, info=agent.info)
        names.update(reward=agent.reward, rew=agent.reward, unscaled_action=actions[0], env_action=actions[0])
        if agent.done:
            names["mean_reward"] = names["mean_100ep_reward"] = agent.recent_return
            names["episode_rewards_history"] = agent.episode_rewards[: agent.episodes][-RECENT_EPISODES:]
        if not _goes_on(self._callback.on_step()):
            loop.stop()
        elif agent.is_due:
            self._callback.on_rollout_end()

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if stats:
            self._locals.update(n_updates=self._agent.training_steps, infos_values=list(stats.values()))
        if self._agent.is_due:
            self._callback.on_rollout_start()

    def on_end(self, loop: Loop) -> None:
        self._call(self._callback.on_training_end)
