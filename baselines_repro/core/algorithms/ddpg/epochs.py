"""What happens around DDPG in both originals: evaluation after each training round, rendering, and the log."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Box
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.algorithms.ddpg.agent import Agent
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.evaluation import EvaluationEnv
from baselines_repro.core.envs.vector.normalize import Scores
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES, EpisodeCounter, mean_or_nan
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.spaces import as_gymnasium, check_spaces_fit
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop


def _deviation(values: np.ndarray | list[float]) -> float:
    return float(np.std(values)) if len(values) else math.nan


def reference_stats(explorer: Explorer, feed: Mapping[Tensor, np.ndarray]) -> dict[str, float]:
    """How the networks see one batch, which stays the same through a run."""
    graph = explorer.graph
    tensors = {"Q": graph.q, "actor_Q": graph.q_of_policy, "action": graph.policy}
    if explorer.perturbed:
        tensors["perturbed_action"] = explorer.perturbed[0].actions
    calls, stats = calls_of(explorer.session), dict[str, float]()
    for name, values in zip(tensors, calls.run(feed, list(tensors.values())), strict=True):
        stats |= {f"reference_{name}_mean": mean_or_nan(values), f"reference_{name}_std": _deviation(values)}
    for name, running in (("obs_rms", explorer.observations), ("ret_rms", graph.returns)):
        if running:
            mean, std = (float(np.mean(values)) for values in calls.run({}, [running.mean, running.std]))
            stats |= {f"{name}_mean": mean, f"{name}_std": std}
    return stats | (explorer.param_noise.get_stats() if explorer.perturbed else {})


class _Episodes(EpisodeCounter):
    """All the episodes of a run."""

    def __init__(self, num_envs: int) -> None:
        super().__init__(num_envs)
        self.ended: list[list[float]] = []

    @property
    def returns(self) -> list[float]:
        return [score for _, score in self.ended]


class _Evaluation:
    """Acts without noise, each time going on from where it stopped."""

    def __init__(self, explorer: Explorer, env: EvaluationEnv, steps: int, render: bool) -> None:
        self._explorer, self._env, self._steps, self._render = explorer, env, steps, render
        with env as batch:
            self.env_runner, self.episodes = EnvRunner(batch), _Episodes(batch.num_envs)
        self._squashed = Squashed(cast(Box, as_gymnasium(batch.action_space)))
        self.stats: dict[str, float] = {}

    def begin(self, steps: int, num_envs: int) -> None:
        self._values: list[np.ndarray] = []

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        graph = self._explorer.graph
        actions, values = self._explorer.evaluate(observations, graph.policy, graph.q_of_policy)
        self._values.append(values)
        return self._squashed.stretch(actions)

    def observe(self, step: VecStep) -> None:
        self.episodes.ended += self.episodes.add_step(step[1], step[2])
        if self._render:
            self.env_runner.env.render()

    def run(self) -> None:
        earlier = len(self.episodes.ended)
        with self._env:
            self.env_runner.run(self, self._steps)
        returns = self.episodes.returns
        self.stats = {
            "eval/return": mean_or_nan(returns[earlier:]),
            "eval/return_history": mean_or_nan(returns[-RECENT_EPISODES:]),
            "eval/Q": mean_or_nan(self._values),
            "eval/episodes": len(returns) - earlier,
        }


class Epochs(Hook):
    """Logs the means over ranks after every so many `rounds`. As in the originals, "rollout/" is of the whole run."""

    def __init__(
        self,
        agent: Agent,
        env: VecEnv,
        rounds: int | None,
        *,
        eval_env: Env | VecEnv | None,
        nb_eval_steps: int,
        render: bool,
        render_eval: bool,
    ) -> None:
        self._agent, self._interval, self._rounds = agent, rounds, 0
        self._render, render_eval = check.switch("render", render), check.switch("render_eval", render_eval)
        steps, self._evaluation = check.count("nb_eval_steps", nb_eval_steps, least=0), None
        if eval_env is not None:
            check_spaces_fit(env, eval_env := as_vec_env(eval_env), "eval_env")
            self._evaluation = _Evaluation(agent.explorer, EvaluationEnv(eval_env, env), steps, render_eval)
        elif render_eval:
            raise UsageError("render_eval shows the episodes of eval_env. Give one, or use render=True.")
        self._episodes, self._scores = _Episodes(env.num_envs), Scores(env)
        self._steps: deque[tuple[Nest, np.ndarray]] = deque()  # since the last round
        self._sums = np.zeros(4)  # the steps, and their mean actions, squared actions and Q-values
        self._reference: list[np.ndarray] = []  # the first batch that was logged

    def on_step(self, loop: Loop, actions: np.ndarray, step: VecStep) -> None:
        agent = self._agent
        self._episodes.ended += self._episodes.add_step(self._scores(step[1]), step[2])
        self._steps.append((agent.seen, agent.actions))
        if self._render and agent.ranks.rank == 0:
            loop.env_runner.env.render()
        if agent.is_due:
            seen, taken = map_nest(lambda *parts: np.concatenate(parts), *self._steps)
            values = agent.explorer.evaluate(seen, agent.explorer.graph.q_of_policy)[0]
            self._sums += len(taken) * np.array([1, taken.mean(), np.square(taken).mean(), values.mean()])
            self._steps.clear()

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if not self._agent.is_due:
            return
        self._rounds += 1
        if self._evaluation:
            self._evaluation.run()
        if self._interval and self._rounds % self._interval == 0:
            rows = self._agent.ranks.gather(self._row(loop))
            known = {name: [row[name] for row in rows if not math.isnan(row.get(name, math.nan))] for name in rows[0]}
            logger.logkvs({name: mean_or_nan(values) for name, values in known.items()})
            logger.logkvs({"total/epochs": self._rounds // self._interval, "total/steps": self._agent.steps})
            logger.dumpkvs()

    def on_episodes_abandoned(self, loop: Loop) -> None:
        self._episodes.abandon()

    def _row(self, loop: Loop) -> dict[str, float]:
        agent, returns = self._agent, self._episodes.returns
        actions, squares, values = self._sums[1:] / self._sums[0]
        self._reference = self._reference or list((agent.feed or {}).values())
        row = {
            "rollout/return": mean_or_nan(returns),
            "rollout/return_std": _deviation(returns),
            "rollout/return_history": mean_or_nan(returns[-RECENT_EPISODES:]),
            "rollout/return_history_std": _deviation(returns[-RECENT_EPISODES:]),
            "rollout/episode_steps": mean_or_nan([length for length, _ in self._episodes.ended]),
            "rollout/episodes": len(returns),
            "rollout/actions_mean": actions,
            "rollout/actions_std": math.sqrt(max(0, squares - actions**2)),
            "rollout/Q_mean": values,
            "train/loss_actor": agent.stats.get("actor_loss", math.nan),
            "train/loss_critic": agent.stats.get("critic_loss", math.nan),
            "train/param_noise_distance": agent.stats.get("param_noise_distance", math.nan),
            "total/duration": loop.elapsed,
            "total/steps_per_second": (agent.step + 1) / loop.elapsed,
            "total/episodes": len(returns),
        }
        if agent.episode_successes:
            row["success rate"] = mean_or_nan(agent.episode_successes[-RECENT_EPISODES:])
        row |= self._evaluation.stats if self._evaluation else {}
        if self._reference:
            row |= reference_stats(agent.explorer, dict(zip(agent.feed, self._reference, strict=True)))
        return row

    def _counters(self) -> list[_Episodes]:
        return [self._episodes, *([self._evaluation.episodes] if self._evaluation else [])]

    def state_dict(self) -> dict[str, Any]:
        return {
            "bouts": self._rounds,
            "sums": self._sums.copy(),
            "reference": self._reference,
            # A checkpoint has each episode's return before its length.
            "episodes": [(np.flip(own.under_way, -1).copy(), np.flip(own.ended, -1)) for own in self._counters()],
            "evaluation": self._evaluation and self._evaluation.env_runner.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rounds, self._sums, self._reference = state["bouts"], state["sums"].copy(), state["reference"]
        for counter, (under_way, ended) in zip(self._counters(), state["episodes"], strict=True):
            counter.under_way, counter.ended = np.flip(under_way, -1).copy(), np.flip(ended, -1).tolist()
        if self._evaluation:
            self._evaluation.env_runner.load_state_dict(state["evaluation"])
