"""Internal: after each epoch, test the policy, write a row of the log, and save."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.algorithms.her import Agent, Config, was_success
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.wrappers.monitor import monitors_paused
from baselines_repro.core.experience.episode_stats import mean_or_nan
from baselines_repro.core.nests import Nest
from baselines_repro.core.training import playing
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.her.model import Model


class Epochs(Hook):
    """Without an `eval_env`, it tests on the environments that train, and their monitors leave those episodes out."""

    def __init__(
        self, config: Config, agent: Agent, model: Model, eval_env: VecEnv | None, folder: Path | None
    ) -> None:
        self._config, self._agent, self._model, self._folder = config, agent, model, folder
        self._own_env_runner = None if eval_env is None else EnvRunner(eval_env)
        self._tested, self._best = 0, -1.0

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if loop.updates % self._config.n_cycles and loop.updates < loop.total_updates:
            return
        agent, epoch = self._agent, (loop.updates - 1) // self._config.n_cycles
        row = self._test(loop.env_runner) if self._config.n_test_rollouts else {}
        row |= {"train/success_rate": mean_or_nan(agent.successes), "train/episode": agent.episodes}
        for name, statistics in agent.learner.statistics.items():
            moments = agent.learner.session.run({part: statistics.variables[part] for part in ("mean", "std")})
            row |= {f"stats_{name[0]}/{part}": mean_or_nan(values) for part, values in moments.items()}
        row = dict(zip(row, np.mean(agent.ranks.gather(list(row.values())), axis=0).tolist(), strict=True))
        agent.successes.clear()
        if agent.ranks.rank == 0:
            logger.logkvs({"epoch": epoch, **row})
            logger.dumpkvs()
            self._save(epoch, row.get("test/success_rate", math.nan))

    def _test(self, training: EnvRunner) -> dict[str, float]:
        env_runner = self._own_env_runner or training
        with monitors_paused(env_runner.env):  # Or one might refuse an early reset.
            env_runner.restart()
        if env_runner is not training:
            return self._play(env_runner)
        self._agent.end_episodes()
        with monitors_paused(env_runner.env):
            row = self._play(env_runner)
            env_runner.restart()
        return row

    def _play(self, env_runner: EnvRunner) -> dict[str, float]:
        """The first so many episodes of each environment, since the first to end of them all would be the shortest."""
        config, learner = self._config, self._agent.learner
        left, successes, values = np.full(env_runner.env.num_envs, config.n_test_rollouts), [], list[float]()

        def predict(observations: Nest, *_: object) -> tuple[np.ndarray, None]:
            actions, q = learner.actions_and_values(observations, config.test_with_polyak)
            values.extend(q[left > 0, 0].tolist())
            return learner.for_task(actions), None

        steps = playing.steps(predict, env_runner.env.step, env_runner.observations)
        for *_, step in itertools.islice(steps, config.n_test_rollouts * self._agent.config.horizon):
            env_runner.observations, _, dones, infos = step
            successes += [was_success(infos[index]) for index in np.flatnonzero(dones * (left > 0)).tolist()]
            left -= np.asarray(dones, bool)
            if left.max() <= 0:
                break
        self._tested += len(successes)
        return {
            "test/success_rate": mean_or_nan(successes),
            "test/mean_Q": mean_or_nan(values),
            "test/episode": self._tested,
        }

    def _save(self, epoch: int, success_rate: float) -> None:
        names, interval = ["latest"], self._config.policy_save_interval
        if success_rate >= self._best:
            self._best, names = success_rate, [*names, "best"]
        if interval and epoch % interval == 0:
            names.append(str(epoch))
        if self._folder:
            for name in names:
                self._model.save(self._folder / f"policy_{name}.pkl")

    def state_dict(self) -> dict[str, Any]:
        env_runner = self._own_env_runner and self._own_env_runner.state_dict()
        return {"tested": self._tested, "best": self._best, "stream": env_runner}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._tested, self._best = state["tested"], state["best"]
        if self._own_env_runner:
            self._own_env_runner.load_state_dict(state["stream"])
