"""Internal: a model's TensorBoard log. `base_class` is TensorboardWriter's public path."""

import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.envs.vector.base import VecStep
from baselines_repro.core.training.loop import Hook, Loop

Writer: TypeAlias = tf.summary.FileWriter | None


class TensorboardWriter:
    """Entering gives a FileWriter for `<tb_log_name>_<n>` under the log path, or None without a path."""

    def __init__(
        self,
        graph: tf.Graph,
        tensorboard_log_path: str | os.PathLike[str] | None,
        tb_log_name: str,
        new_tb_log: bool = True,
    ) -> None:
        self.graph, self.tensorboard_log_path = graph, tensorboard_log_path
        self.tb_log_name, self.new_tb_log = tb_log_name, new_tb_log
        self.writer: Any = None

    def __enter__(self) -> Any:
        if self.tensorboard_log_path is not None:
            stem = Path(self.tensorboard_log_path, self.tb_log_name)
            stem.parent.mkdir(parents=True, exist_ok=True)
            runs = (folder.name.rpartition("_") for folder in stem.parent.iterdir())
            latest = max((int(number) for name, _, number in runs if name == stem.name and number.isdigit()), default=0)
            # Files that are opened within one second would otherwise get the same name.
            suffix = f".{os.urandom(4).hex()}"
            with self.graph.as_default():
                folder = f"{stem}_{max(latest + self.new_tb_log, 1)}"
                self.writer = tf.summary.FileWriter(folder, self.graph, filename_suffix=suffix)
        return self.writer

    def __exit__(self, *exception: object) -> None:
        if self.writer is not None:
            self.writer.close()


class WriteEpisodeRewards(Hook):
    """TensorBoard's `episode_reward`: the sum of the rewards that the model saw, with or without a Monitor."""

    def __init__(self, writer: tf.summary.FileWriter, model: Any, ranks: int = 1) -> None:
        self._writer, self._model, self._ranks = writer, model, ranks

    def on_rollout_start(self, loop: Loop) -> None:
        self._offset = self._model.num_timesteps - self._ranks * loop.env_runner.steps

    def on_step(self, loop: Loop, actions: np.ndarray, step: VecStep) -> None:
        sums = self._model.episode_reward
        sums += step[1]
        for index in np.flatnonzero(step[2]):
            summary = tf.Summary(value=[{"tag": "episode_reward", "simple_value": sums[index]}])
            self._writer.add_summary(summary, self._offset + self._ranks * loop.env_runner.steps)
            sums[index] = 0.0

    def on_report(self, loop: Loop, scalars: Mapping[str, float]) -> None:
        summary = tf.Summary(value=[{"tag": tag, "simple_value": value} for tag, value in scalars.items()])
        self._writer.add_summary(summary, self._model.num_timesteps)


class WriteSummaries(Hook):
    """`model.summary` for the first update and every `interval`-th, since each costs more than a small update."""

    def __init__(self, writer: tf.summary.FileWriter, model: Any, feed: Callable[[], Any], interval: int = 100) -> None:
        self._interval = interval
        self._writer, self._model, self._feed, self._rounds = writer, model, feed, itertools.count()

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        model = self._model
        if stats and next(self._rounds) % self._interval == 0 and model.summary is not None and (feed := self._feed()):
            self._writer.add_summary(model.sess.run(model.summary, feed), model.num_timesteps)
