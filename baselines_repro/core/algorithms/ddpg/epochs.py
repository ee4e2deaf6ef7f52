"""What happens around DDPG in both originals: evaluating after each bout, rendering, and the log of an epoch."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.algorithms.ddpg.agent import Agent
from baselines_repro.core.algorithms.ddpg.explorer import Explorer
from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.evaluation import EvaluationEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.spaces import as_gymnasium, check_spaces_fit
from baselines_repro.core.training.loop import RECENT_EPISODES, EnvRunner, Hook, Loop


def _mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else math.nan


def _deviation(values: Any) -> float:
    return float(np.std(values)) if len(values) else math.nan


def reference_stats(explorer: Explorer, feed: Mapping[Any, Any]) -> dict[str, float]:
    """How the networks see one batch, which stays the same through a run."""
    graph = explorer.graph
    tensors = {"Q": graph.q, "actor_Q": graph.q_of_policy, "action": graph.policy}
    if explorer.perturbed:
        tensors["perturbed_action"] = explorer.perturbed[0].actions
    calls, stats = calls_of(explorer.session), dict[str, float]()
    for name, values in zip(tensors, calls.run(feed, list(tensors.values())), strict=True):
        stats |= {f"reference_{name}_mean": _mean(values), f"reference_{name}_std": _deviation(values)}
    for name, running in (("obs_rms", explorer.observations), ("ret_rms", graph.returns)):
        if running:
            mean, std = (float(np.mean(values)) for values in calls.run({}, [running.mean, running.std]))
            stats |= {f"{name}_mean": mean, f"{name}_std": std}
    return stats | (explorer.param_noise.get_stats() if explorer.perturbed else {})


class _Episodes:
    """The returns and lengths of a batch's episodes, by the rewards that the agent sees."""

    def __init__(self, num_envs: int) -> None:
        self.under_way = np.zeros((num_envs, 2))
        self.ended: list[list[float]] = []

    def add(self, step: VecStep) -> None:
        self.under_way[:, 0] += step[1]
        self.under_way[:, 1] += 1
        for index in np.flatnonzero(step[2]):
            self.ended.append(self.under_way[index].tolist())
            self.under_way[index] = 0

    @property
    def returns(self) -> list[float]:
        return [score for score, _ in self.ended]


class _Evaluation:
    """Acts without noise, each time going on from where it stopped."""

    def __init__(self, explorer: Explorer, env: EvaluationEnv, steps: int, render: bool) -> None:
        self._explorer, self._env, self._steps, self._render = explorer, env, steps, render
        with env as batch:
            self.env_runner, self.episodes = EnvRunner(batch), _Episodes(batch.num_envs)
        self._squashed = Squashed(as_gymnasium(batch.action_space))
        self.stats: dict[str, float] = {}

    def begin(self, steps: int, num_envs: int) -> None:
        self._values: list[np.ndarray] = []

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        graph = self._explorer.graph
        actions, values = self._explorer.evaluate(observations, graph.policy, graph.q_of_policy)
        self._values.append(values)
        return self._squashed.stretch(actions)

    def observe(self, step: VecStep) -> None:
        self.episodes.add(step)
        if self._render:
            self.env_runner.env.render()

    def run(self) -> None:
        earlier = len(self.episodes.ended)
        with self._env:
            self.env_runner.run(self, self._steps)
        returns = self.episodes.returns
        self.stats = {
            "eval/return": _mean(returns[earlier:]),
            "eval/return_history": _mean(returns[-RECENT_EPISODES:]),
            "eval/Q": _mean(self._values),
            "eval/episodes": len(returns) - earlier,
        }


class Epochs(Hook):
    """Logs the means over ranks after every so many `rounds`. As in the originals, "rollout/" is of the whole run."""

    def __init__(
        self,
        agent: Agent,
        env: Any,
        rounds: int | None,
        *,
        eval_env: Any,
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
        self._episodes = _Episodes(env.num_envs)
        self._steps: deque[tuple[Nest, np.ndarray]] = deque()  # since the last bout
        self._sums = np.zeros(4)  # the steps, and their mean actions, squared actions and Q-values
        self._reference: list[Any] = []  # the first batch that was logged

    def on_step(self, loop: Loop, actions: np.ndarray, step: VecStep) -> None:
        agent = self._agent
        self._episodes.add(step)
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
            logger.logkvs({name: _mean(values) for name, values in known.items()})
            logger.logkvs({"total/epochs": self._rounds // self._interval, "total/steps": self._agent.steps})
            logger.dumpkvs()

    def on_episodes_abandoned(self, loop: Loop) -> None:
        self._episodes.under_way[:] = 0

    def _row(self, loop: Loop) -> dict[str, float]:
        agent, returns = self._agent, self._episodes.returns
        actions, squares, values = self._sums[1:] / self._sums[0]
        self._reference = self._reference or list((agent.feed or {}).values())
        row = {
            "rollout/return": _mean(returns),
            "rollout/return_std": _deviation(returns),
            "rollout/return_history": _mean(returns[-RECENT_EPISODES:]),
            "rollout/return_history_std": _deviation(returns[-RECENT_EPISODES:]),
            "rollout/episode_steps": _mean([length for _, length in self._episodes.ended]),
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
            row["success rate"] = _mean(agent.episode_successes[-RECENT_EPISODES:])
        row |= self._evaluation.stats if self._evaluation else {}
        if self._reference:
            row |= reference_stats(agent.explorer, dict(zip(agent.feed, self._reference, strict=True)))
        return row

    def _tallies(self) -> list[_Episodes]:
        return [self._episodes, *([self._evaluation.episodes] if self._evaluation else [])]

    def state_dict(self) -> dict[str, Any]:
        return {
            "bouts": self._rounds,
            "sums": self._sums.copy(),
            "reference": self._reference,
            "episodes": [(tally.under_way.copy(), np.array(tally.ended)) for tally in self._tallies()],
            "evaluation": self._evaluation and self._evaluation.env_runner.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rounds, self._sums, self._reference = state["bouts"], state["sums"].copy(), state["reference"]
        for tally, (under_way, ended) in zip(self._tallies(), state["episodes"], strict=True):
            tally.under_way, tally.ended = under_way.copy(), ended.tolist()
        if self._evaluation:
            self._evaluation.env_runner.load_state_dict(state["evaluation"])
