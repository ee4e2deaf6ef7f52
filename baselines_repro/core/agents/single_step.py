"""What the actor-critics share that take one gradient step on a whole batch: A2C, ACKTR, ACER and REINFORCE."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.agents import on_policy
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.runtime.descent import Assignments, Slots, rmsprop
from baselines_repro.core.runtime.optimizer import clip_by_global_norm
from baselines_repro.core.runtime.step import TrainingStep
from baselines_repro.core.schedules import Schedule, Scheduler
from baselines_repro.core.settings import setting

Batch = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Config(on_policy.Config):
    lr: Schedule = setting(check.schedule, "The learning rate, which `lrschedule` shapes; or a schedule by itself.")
    lrschedule: str | Callable[[float], float] = setting(
        lambda _, shape: shape,  # The Scheduler checks it.
        "linear, constant, middle_drop, double_linear_con or double_middle_drop; or a function from the share of the "
        "run that is done to a factor.",
    )
    total_timesteps: float = setting(check.nonnegative, "The length of the run, in steps of all environments.")
    ent_coef: float = setting(check.number, "The weight of the entropy bonus.")
    max_grad_norm: float | None = setting(check.limit, "The longest that the gradient may be, or None for no limit.")
    rms_decay: float = setting(check.share, "RMSProp's decay.", 0.99)
    rms_epsilon: float = setting(check.nonnegative, "What RMSProp adds under its square root.", 1e-5)
    momentum: float = setting(check.share, "RMSProp's momentum.", 0.0)

    fed: ClassVar[tuple[str, ...]] = ("ent_coef", "rms_decay", "rms_epsilon", "momentum")  # As scalars, to the graph.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.scheduler()

    def scheduler(self) -> Scheduler:
        return Scheduler(self.lr, self.total_timesteps, self.lrschedule)

    def scalars(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in self.fed} | {
            "max_grad_norm": self.max_grad_norm or math.inf
        }


class Model:
    """A loss and its optimiser. A subclass adds its placeholders to `rows`, builds the loss, and calls `_finish`.

    Settings are fed, not built in, so that another `configure` takes effect.
    """

    def __init__(self, graph: PolicyGraph, config: Config) -> None:
        self._session, self._variables, self.slots = graph.session, graph.variables, Slots()
        self.actions, self._taken = action_placeholder(graph.action_space)
        self.rows = graph.network.inputs | {"actions": self.actions}
        self.configure(config)
        self.scalars = {name: tf.placeholder_with_default(float(value), [], name) for name, value in self._now.items()}
        self.scalars["lr"] = tf.placeholder(tf.float32, [], "learning_rate")
        self.last_feed: dict[Tensor, Any] = {}

    def configure(self, config: Config) -> None:
        """Start the schedule again, with these settings."""
        self.config, self.scheduler, self._now = config, config.scheduler(), config.scalars()

    def _clipped(self, gradients: Mapping[str, Tensor]) -> dict[str, Tensor]:
        clipped = clip_by_global_norm(list(gradients.values()), self.scalars["max_grad_norm"])
        return dict(zip(gradients, clipped, strict=True))

    def _descend(self, gradients: Mapping[str, Tensor]) -> Assignments:
        return rmsprop(self._clipped(gradients), self._variables, self.slots, self.scalars)

    def _finish(self, stats: Mapping[str, Tensor], train_op: tf.Operation) -> None:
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
        return dict(zip(self.stats, self._step.run(self._session, self.last_feed)[0].tolist(), strict=True))
