"""What the actor-critics share that take one gradient step on a whole batch: A2C, ACKTR, ACER and REINFORCE."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.descent import Assignments, Slots, rmsprop
from baselines_repro.core.runtime.optimizer import clip_by_global_norm
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.schedules import Schedule, Scheduler

Batch = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Config:
    nsteps: int  # steps of each environment per update
    gamma: float  # discount
    lr: Schedule
    lrschedule: str | Callable[[float], float]  # the shape that a constant `lr` is given over the run
    total_timesteps: float  # the length of that run
    ent_coef: float
    max_grad_norm: float | None
    rms_decay: float = 0.99
    rms_epsilon: float = 1e-5
    momentum: float = 0.0  # RMSProp's
    clip_actions: bool = False  # whether the environment gets actions within its bounds; the loss sees them unclipped
    bootstrap_time_limits: bool = False  # whether an episode that is cut short is worth its last value, or nothing
    compile_updates: bool | None = None  # None to compile when that pays

    fed: ClassVar[tuple[str, ...]] = ("ent_coef", "rms_decay", "rms_epsilon", "momentum")  # as scalars, to the graph

    def __post_init__(self) -> None:
        object.__setattr__(self, "nsteps", check.count("The number of steps per update", self.nsteps))
        check.number("gamma", self.gamma, 0, 1)
        check.number("total_timesteps", self.total_timesteps, 0)
        check.number("ent_coef", self.ent_coef)
        check.number("RMSProp's alpha", self.rms_decay, 0, 1)
        check.number("RMSProp's epsilon", self.rms_epsilon, 0)
        check.number("momentum", self.momentum, 0, 1)
        check.limit("max_grad_norm", self.max_grad_norm)
        check.switch("bootstrap_time_limits", self.bootstrap_time_limits)
        if self.compile_updates is not None:
            check.switch("compile_updates", self.compile_updates)
        self.scheduler()

    def scheduler(self) -> Scheduler:
        return Scheduler(check.schedule("The learning rate", self.lr), self.total_timesteps, self.lrschedule)

    def scalars(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in self.fed} | {
            "max_grad_norm": self.max_grad_norm or math.inf
        }


class Update:
    """A loss and its optimiser. A subclass adds its placeholders to `rows`, builds the loss, and calls `_finish`.

    Settings are fed, not built in, so that another `configure` takes effect.
    """

    def __init__(self, session: Any, network: Network, action_space: Any, variables: Mapping[str, Any], config: Any):
        self._session, self._variables, self.slots = session, variables, Slots()
        self.actions, self._taken = action_placeholder(action_space)
        self.rows = network.inputs | {"actions": self.actions}
        self.configure(config)
        self.scalars = {name: tf.placeholder_with_default(float(value), [], name) for name, value in self._now.items()}
        self.scalars["lr"] = tf.placeholder(tf.float32, [], "learning_rate")
        self.last_feed: dict[Tensor, Any] = {}

    def configure(self, config: Any) -> None:
        """Start the schedule again, with these settings."""
        self.config, self.scheduler, self._now = config, config.scheduler(), config.scalars()

    def _clipped(self, gradients: Mapping[str, Tensor]) -> dict[str, Tensor]:
        clipped = clip_by_global_norm(list(gradients.values()), self.scalars["max_grad_norm"])
        return dict(zip(gradients, clipped, strict=True))

    def _descend(self, gradients: Mapping[str, Tensor]) -> Assignments:
        return rmsprop(self._clipped(gradients), self._variables, self.slots, self.scalars)

    def _finish(self, stats: Mapping[str, Tensor], train_op: Any) -> None:
        self.stats, self.train_op = dict(stats), train_op
        self._step = TrainingStep([tf.stack(list(stats.values()))], [train_op])

    def plan(self, steps: float) -> str:
        """Choose the faster way for so many steps, and say which."""
        feeds = [*self.rows.values(), *self.scalars.values()]
        return self._step.plan(self._session, feeds, steps, self.config.compile_updates)

    def run(self, batch: Batch, learning_rate: float) -> dict[str, float]:
        """One step. Returns the statistics from before it."""
        scalars = self._now | {"lr": learning_rate}
        self.last_feed = {placeholder: batch[name] for name, placeholder in self.rows.items()}
        self.last_feed |= {placeholder: scalars[name] for name, placeholder in self.scalars.items()}
        return dict(zip(self.stats, self._step.run(self._session, self.last_feed, ())[0].tolist(), strict=True))
