"""Internal: the files that `learn_continuous_tasks` writes."""

import csv
import itertools
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.algorithms.dqn.agent import Agent
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper


def _begin(path: Path) -> Path:
    """Make an empty file. An earlier run's gets a number after its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file():
        path.rename(next(spare for n in itertools.count(1) if not (spare := Path(f"{path}.{n}")).exists()))
    path.touch()
    return path


class Returns(Hook):
    """Tab-separated episode, step and return: of training in `<stem>.csv`, and of evaluations in `<stem>_eval.csv`."""

    def __init__(self, agent: Agent, stem: Path) -> None:
        self._agent = agent
        self._training, self._evaluations = _begin(Path(f"{stem}.csv")), _begin(Path(f"{stem}_eval.csv"))

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self._agent.done:
            self._append(self._training, self._agent.t, self._agent.episode_rewards[-2])

    def report(self, score: float, is_best: bool) -> None:
        self._append(self._evaluations, self._agent.steps, score)

    def _append(self, path: Path, step: int, score: float) -> None:
        with path.open("a", newline="") as file:
            csv.writer(file, delimiter="\t", lineterminator="\n").writerow([self._agent.episodes, step, score])


class QStatistics(Hook):
    """Each new best act function, each episode's mean Q-values as [N, bins], and the evaluations' scores."""

    def __init__(
        self, agent: Agent, act: ActWrapper, model_file: str | Path, log_index: int | str, log_prefix: str
    ) -> None:
        self._agent, self._act, self._model_file = agent, act, model_file
        self._records: dict[str, list] = {"stds": [], "scores": []}
        self._files = {name: _begin(Path(f"{log_index}q_stat_{name}99_{log_prefix}.pkl")) for name in self._records}
        self._sum: Any = 0.0
        self._steps = 0

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        self._sum, self._steps = self._sum + self._agent.q, self._steps + 1
        if self._agent.done:
            sizes = self._agent.actor.indices.sizes.ravel()
            means = np.split(self._sum[0] / self._steps, sizes.cumsum()[:-1])
            self._records["stds"].append(np.array(means) if len(set(sizes)) == 1 else means)
            self._sum, self._steps = 0.0, 0

    def report(self, score: float, is_best: bool) -> None:
        self._records["scores"].append(score)
        if is_best:
            self._act.save(f"{self._model_file}_{self._agent.episodes}_{np.round(score) + 0.0:.0f}")
        self._write()

    def on_end(self, loop: Loop) -> None:
        self._write()

    def _write(self) -> None:
        for name, record in self._records.items():
            self._files[name].write_bytes(pickle.dumps(record))
