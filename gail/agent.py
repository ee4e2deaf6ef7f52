"""Internal: GAIL's agent, which is TRPO's or PPO's with the discriminator's rewards in place of the task's."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents import segments
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.settings import BaseConfig, setting
from baselines_repro.core.spaces import check_spaces_fit
from gail.adversary import TransitionClassifier
from gail.conditioning import VecConditioned
from gail.dataset import Batch, Mujoco_Dset
from gail.expert import ExpertDataset

D_STEPSIZE = 3e-4


@dataclasses.dataclass(frozen=True)
class Config(BaseConfig):
    g_step: int = setting(check.count, "Updates of the policy in each iteration.")
    d_step: int = setting(check.count, "Updates of the discriminator that follow them.")
    d_stepsize: float | None = setting(
        check.optional(check.nonnegative), "The discriminator's learning rate. None is its `lr_rate`, or else 3e-4."
    )


def check_task(env: VecEnv, dataset: Mujoco_Dset, needs_actions: bool) -> None:
    if (normalizer := find_normalizer(env)) and normalizer.norm_obs:
        raise UsageError("Demonstrations hold raw observations, so imitation runs without VecNormalize. Take it off.")
    if hasattr(dataset, "fit"):
        dataset.fit(env, needs_actions)
        dataset.log_info()
    elif not hasattr(dataset, "get_next_batch"):
        raise UsageError(f"Imitation needs a data set, such as Mujoco_Dset(path), not {dataset!r}.")


def sampler_of(dataset: Mujoco_Dset) -> Callable[..., tuple]:
    """A function of a batch's size and split. ExpertDataset's own `get_next_batch` takes no size."""
    return dataset.get_next_batch_of if isinstance(dataset, ExpertDataset) else dataset.get_next_batch


class Agent(segments.Agent):
    """An iteration is `g_step` updates of the policy, and then `d_step` of the discriminator on the last batch."""

    return_keys = ("EpRewMean", "EpTrueRewMean")
    is_rewarded = False

    def __init__(
        self, *of_segments: Any, discriminator: TransitionClassifier, dataset: Mujoco_Dset, config: Config
    ) -> None:
        super().__init__(*of_segments)
        self.discriminator, self.dataset, self._updates = discriminator, dataset, 0
        self.updates_per_iteration, self.d_step = config.g_step, config.d_step
        check.number("d_step", config.d_step, 1, self.config.nsteps)
        self._rate = next(rate for rate in (config.d_stepsize, discriminator.lr_rate, D_STEPSIZE) if rate is not None)
        check_spaces_fit(self.discriminator, self.env, "the task")
        self._check_demonstrations()
        # Actions that were recorded after clipping could be told from the policy's by that alone.
        recorded = getattr(self.dataset, "acs", None) if not self.discriminator.state_only else None
        is_box = isinstance(self._action_space, spaces.Box)
        self._clips = is_box and recorded is not None and np.allclose(for_env(recorded, self._action_space), recorded)

    def _check_demonstrations(self) -> None:
        check_task(self.env, self.dataset, needs_actions=not self.discriminator.state_only)

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        rollout = self.collector.finish(observations, starts)
        actions = for_env(rollout.actions, self._action_space) if self._clips else rollout.actions
        seen = np.asarray(rollout.observations)
        rewards = self.discriminator.get_reward(seen, actions)[:, 0]
        stats = self.learn_from(dataclasses.replace(rollout, rewards=rewards + self.collector.added))
        self.record(rollout, [rewards, self.collector.scores])
        self._updates += 1
        if self._updates % self.updates_per_iteration:
            return stats
        self.progress.iterations += 1
        return stats | self._train_discriminator(seen, actions)

    def _train_discriminator(self, observations: np.ndarray, actions: np.ndarray) -> dict[str, float]:
        size = len(actions) // self.d_step
        losses = [
            self.discriminator._train(
                (observations[rows], actions[rows]), self._expert_steps(observations, rows), self._rate
            )
            for rows in np.random.permutation(len(actions))[: size * self.d_step].reshape(-1, size)
        ]
        means = self.ranks.average(np.mean(losses, axis=0)).tolist()
        names = ("discriminator_entropy" if name == "entropy" else name for name in self.discriminator.loss_name)
        return dict(zip(names, means, strict=True))

    def _expert_steps(self, observations: np.ndarray, rows: np.ndarray) -> Batch:
        """The demonstrated steps that the discriminator sees beside those rows of the policy's last batch."""
        return sampler_of(self.dataset)(len(rows))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"updates": self._updates, "dataset": self.dataset.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._updates = state["updates"]
        self.dataset.load_state_dict(state["dataset"])


class ConditionalAgent(Agent):
    """Pairs each of the policy's steps with a step of the demonstration that it imitated (Wang et al. 2017)."""

    env: VecConditioned

    def _check_demonstrations(self) -> None:
        """They were checked against the task before it was given embeddings."""

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        self._shown = self.env.take_history()
        return super().update(observations, starts, remaining)

    def _expert_steps(self, observations: np.ndarray, rows: np.ndarray) -> Batch:
        return self.env.expert_steps(self._shown[rows], observations[rows])
