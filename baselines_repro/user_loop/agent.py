"""PPO without an environment: the user's loop asks for actions and reports rewards."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike

from baselines_repro.common.policies import _refuse_unknown_settings
from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import Policy, for_env
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.checkpoints.archive import Location, write_archive
from baselines_repro.core.envs.outputs import check_whole
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import (
    ILLEGAL_LOGIT,
    check_mask_fits,
    choice_sizes,
    has_mask,
    legal_actions,
    mask_of,
    with_given_mask,
    without_mask,
)
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.spaces import as_batch, as_gymnasium
from baselines_repro.core.training.finite import check_step
from baselines_repro.user_loop.steps import Step
from baselines_repro.user_loop.trainer import Trainer

__all__ = ["Agent"]


class _Frozen(NamedTuple):
    variables: dict[str, np.ndarray]
    policy: Policy


class Agent:
    """A player that learns with PPO while your loop calls `act` and `observe` in turn. See docs/self-play.md.

    network: a name from `common.models`, or a function from observations to features; not a recurrent one.
        `network_kwargs` are its settings, and those of `common.policies.build_policy`.
    seed: for the weights and all that it and its clones draw. It leaves the global generators alone.
    nsteps: steps per update, counted over this agent and its learning clones.
    load_path: a file of an Agent or of `ppo2.learn`, with the same network, to start from.
    The other settings are those of `ppo2.learn`, as numbers.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        network: str | Callable[..., Any] = "mlp",
        *,
        seed: int | None = None,
        nsteps: int = 512,
        nminibatches: int = 4,
        noptepochs: int = 4,
        lr: float = 1e-3,
        gamma: float = 0.99,
        lam: float = 0.95,
        cliprange: float = 0.2,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        value_network: str | Callable[..., Any] = "copy",
        load_path: Location | None = None,
        **network_kwargs: Any,
    ) -> None:
        self.observation_space, self.action_space = as_gymnasium(observation_space), as_gymnasium(action_space)
        if not (isinstance(self.observation_space, Space) and isinstance(self.action_space, Space)):
            raise UsageError("An Agent takes two spaces, as in Agent(env.observation_space, env.action_space).")
        check_mask_fits(self.observation_space, self.action_space)
        _refuse_unknown_settings(network, network_kwargs, inspect.signature(Agent).parameters)
        config = ppo.Config(
            nsteps=nsteps,
            nminibatches=nminibatches,
            noptepochs=noptepochs,
            lr=check.number("lr", lr, 0),
            gamma=gamma,
            lam=lam,
            cliprange=check.number("cliprange", cliprange, 0),
            cliprange_vf=-1.0,  # Rewards are not normalised, so a value may have far to go.
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
        )
        self._generator = np.random.default_rng(None if seed is None else check_seed(seed))
        network_kwargs["value_network"] = value_network
        self._trainer = Trainer(
            self.observation_space, self.action_space, config, network, network_kwargs, self._generator.spawn(1)[0]
        )
        if load_path is not None:
            self._trainer.load(load_path)
        self._frozen: _Frozen | None = None
        self._open: Step | None = None

    @property
    def frozen(self) -> bool:
        return self._frozen is not None

    @property
    def steps(self) -> int:
        """How many steps it and its learning clones have completed."""
        return self._trainer.steps

    @property
    def stats(self) -> dict[str, float]:
        """The losses, entropy and divergence of the last update, under PPO2's names. Empty before the first."""
        return dict(self._trainer.stats)

    def act(self, observation: Nest, mask: ArrayLike | None = None, deterministic: bool = False) -> Any:
        """An action for one observation, within its bounds. `mask` is true for each legal action.

        A `deterministic` action is the likeliest one. It is not learnt from, and needs no `observe`.
        """
        learns = not (check.switch("deterministic", deterministic) or self.frozen)
        if learns and self._open and self._open.reward is None:
            raise UsageError(
                "act was called twice with no observe between. Report each action's reward, even if it is 0, with "
                "observe(reward, terminal). To play without learning, pass deterministic=True or use a frozen clone."
            )
        seen = self._batch_of_one(observation, mask)
        policy = self._frozen.policy if self._frozen else self._trainer.policy
        head, logstd, value, _ = policy.forward(without_mask(seen), None, None)
        if has_mask(seen):
            head = np.where(legal_actions(mask_of(seen), self.action_space), head, ILLEGAL_LOGIT)
        action = policy.sampler.choose(head) if deterministic else policy.sampler.sample(self._generator, head, logstd)
        if learns:
            step = Step(self, seen, action.copy(), value, policy.sampler.neglogp(head, logstd, action))
            last, self._open = self._open, step
            if last:
                last.next_value = float(value[0])
                self._trainer.add(last)
        return for_env(action, self.action_space, single=True)

    def observe(self, reward: float, terminal: bool = False) -> None:
        """Credit a reward to the last action, and say whether the episode is over. Rewards before the next add up."""
        if np.ndim(reward) or np.ndim(terminal) or np.asarray(reward).dtype.kind not in "biuf":
            raise UsageError(
                f"observe takes one number and one flag, not {reward!r} and {terminal!r}. "
                "Give each environment or player its own clone."
            )
        reward, terminal = float(reward), check.switch("terminal", terminal)
        check_step(self.steps, 0.0, reward)
        if self._open:
            step, self._open = self._open, None if terminal else self._open
            step.reward = (step.reward or 0.0) + reward
            if terminal:
                self._trainer.add(step)
        elif reward and not self.frozen:
            raise UsageError(
                f"There is no action to credit the reward {reward:g} to: this agent has taken none since its last "
                "episode ended, unless deterministic ones. Call act first, and pass terminal=True only once."
            )

    def clone(self, frozen: bool = False) -> "Agent":
        """Another player, at the start of an episode. It shares these weights, and its steps train them too.

        A `frozen` one has a copy of the weights as they are now, and never learns. Nor do its own clones.
        """
        twin = copy.copy(self)
        twin._open, twin._generator = None, self._generator.spawn(1)[0]
        if check.switch("frozen", frozen) and not self.frozen:
            variables = self._trainer.variables()
            twin._frozen = _Frozen(variables, SavedPolicy(self._trainer.describe(variables, masked=False))._policy)
        return twin

    def save(self, path: Location) -> None:
        """Write a file for `load`, `evaluate` or `load_path`. If it was ever given a mask, that policy needs one."""
        variables = self._frozen.variables if self._frozen else self._trainer.variables()
        write_archive(path, self._trainer.describe(variables, self._trainer.was_given_masks))

    def _batch_of_one(self, observation: Nest, mask: ArrayLike | None) -> Nest:
        """A copy, since games change their boards in place. With discrete actions it always has a mask."""
        trainer, given = self._trainer, mask is not None or has_mask(observation)
        if mask is not None:
            choice_sizes(self.action_space)  # It refuses actions that cannot be masked.
        if has_mask(trainer.training_space):
            everything = np.ones(mask_of(trainer.training_space).shape)
            needs_none = not (given or has_mask(self.observation_space))
            observation = with_given_mask(trainer.training_space, observation, everything if needs_none else mask)
        batch, single = as_batch(trainer.training_space, observation)
        if not single:
            raise UsageError("act takes one observation, not a batch. Give each environment or player its own clone.")
        check_step(self.steps, batch)
        check_whole(trainer.training_space, batch)
        trainer.was_given_masks |= given
        return map_nest(np.array, batch)
