"""Baselines' DDPG object, for scripts with a loop of their own."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import ArrayLike
from tensorflow import Operation, Tensor, Variable

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import ActionNoise, AdaptiveParamNoiseSpec, check_noises, with_noise
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.epochs import reference_stats
from baselines_repro.core.algorithms.ddpg.explorer import Explorer, PerturbedActor
from baselines_repro.core.algorithms.ddpg.model import Networks, blend
from baselines_repro.core.algorithms.ddpg.return_scale import (
    UNBOUNDED,
    Range,
    checked_range,
    denormalize,
    normalize,
    within,
)
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import in_graph_mode
from baselines_repro.core.runtime.weights import Weights, variables_under
from baselines_repro.core.settings import described_by
from baselines_repro.ddpg.memory import Memory, _as_batch
from baselines_repro.ddpg.models import Actor, Critic

__all__ = [
    "DDPG",
    "denormalize",
    "get_perturbed_actor_updates",
    "get_target_updates",
    "normalize",
    "reduce_std",
    "reduce_var",
]

_Network = TypeVar("_Network", Actor, Critic)


def reduce_var(x: Tensor, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_variance(x, axis, keepdims)


def reduce_std(x: Tensor, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_std(x, axis, keepdims)


def get_target_updates(
    vars: Sequence[Variable], target_vars: Sequence[Variable], tau: float
) -> tuple[Operation, Operation]:
    """An operation that copies the variables to their targets, and one that moves the targets by `tau`."""
    return blend(target_vars, vars, 1.0), blend(target_vars, vars, tau)


def get_perturbed_actor_updates(actor: Actor, perturbed_actor: Actor, param_noise_stddev: Tensor | float) -> Operation:
    """An operation that sets the second actor's weights to the first one's, plus noise."""
    noisy = {own.name: tf.random.normal(own.shape, stddev=param_noise_stddev) for own in actor.perturbable_vars}
    pairs = zip(perturbed_actor.vars, actor.vars, strict=True)
    return tf.group([other.assign(own + noisy.get(own.name, 0)) for other, own in pairs])


def _renamed(network: _Network, name: str) -> _Network:
    other = copy.copy(network)
    other.name = name
    return other


@described_by(ddpg.Config, ddpg.ModelConfig, enable_popart="popart")
class DDPG:
    """Built in the default graph, and ready after `initialize`.

    Under MPI, every rank must call `initialize`, `store_transition`, `train` and `adapt_param_noise` together.
    """

    _decaying_names: tuple[str, ...] = ("/w:0",)  # of the critic's weights that `critic_l2_reg` applies to

    def __init__(
        self,
        actor: Actor,
        critic: Critic,
        memory: Memory,
        observation_shape: Sequence[int],
        action_shape: Sequence[int],
        param_noise: AdaptiveParamNoiseSpec | None = None,
        action_noise: ActionNoise | None = None,
        gamma: float = 0.99,
        tau: float = 0.001,
        normalize_returns: bool = False,
        enable_popart: bool = False,
        normalize_observations: bool = True,
        batch_size: int = 128,
        observation_range: Range = (-5.0, 5.0),
        action_range: Range = (-1.0, 1.0),
        return_range: Range = UNBOUNDED,
        critic_l2_reg: float = 0.0,
        actor_lr: float = 1e-4,
        critic_lr: float = 1e-3,
        clip_norm: float | None = None,
        reward_scale: float = 1.0,
    ) -> None:
        check_noises(action_noise, param_noise)
        config = ddpg.ModelConfig(
            gamma=gamma,
            tau=tau,
            critic_l2_reg=critic_l2_reg,
            clip_norm=clip_norm,
            normalize_observations=normalize_observations,
            observation_range=observation_range,
            normalize_returns=normalize_returns,
            return_range=return_range,
            popart=enable_popart,
        )
        config.check_pop_art("popart")
        self.actor, self.critic, self.memory = actor, critic, memory
        self.target_actor, self.target_critic = _renamed(actor, "target_actor"), _renamed(critic, "target_critic")
        self.param_noise, self.action_noise = param_noise, action_noise
        self.gamma, self.tau, self.actor_lr, self.critic_lr = gamma, tau, actor_lr, critic_lr
        self.batch_size = check.count("batch_size", batch_size)
        self.reward_scale = check.number("reward_scale", reward_scale)
        self.observation_range, self.action_range = (
            config.observation_range,
            checked_range("action_range", action_range),
        )
        self.sess: tf.Session = None
        self.stats_sample: dict[Tensor, Any] | None = None
        self._shape, self._action_shape = tuple(observation_shape), tuple(action_shape)
        with in_graph_mode():
            self._build(config)

    def _decays(self, variable: Variable) -> bool:
        return variable.name.endswith(self._decaying_names) and "output" not in variable.name

    def _build(self, config: ddpg.ModelConfig) -> None:
        self.obs0, self.obs1 = (tf.placeholder(tf.float32, (None, *self._shape), name) for name in ("obs0", "obs1"))
        with tf.variable_scope("obs_rms"):
            self.obs_rms = RunningMeanStd(shape=self._shape) if config.normalize_observations else None
        with tf.variable_scope("ret_rms"):
            self.ret_rms = RunningMeanStd() if config.normalize_returns else None
        before, after = (within(normalize(x, self.obs_rms), self.observation_range) for x in (self.obs0, self.obs1))

        def side(placeholder: Tensor, inputs: Tensor, actor: Actor, critic: Critic) -> Networks:
            def critics(_: object, actions: Tensor) -> list[Tensor]:
                return [critic(inputs, actions, **({"reuse": True} if variables_under(critic.name) else {}))]

            return Networks(placeholder, lambda _: actor(inputs), critics, actor.name, critic.name)

        online = side(self.obs0, before, self.actor, self.critic)
        target = side(self.obs1, after, self.target_actor, self.target_critic)
        model = ddpg.Model(online, target, config, returns=self.ret_rms, decays=self._decays, ranks=Ranks.join())
        if (width := model.policy.shape[1]) != np.prod(self._action_shape):
            raise UsageError(f"The actor gives {width} actions, but action_shape is {self._action_shape}.")
        names = () if self.param_noise is None else ("param_noise_actor", "adaptive_param_noise_actor")
        perturbable = {own.name for own in self.actor.perturbable_vars}
        self._perturbed = [
            PerturbedActor(
                model, _renamed(self.actor, name)(before), variables_under(name), lambda own: own.name in perturbable
            )
            for name in names
        ]
        self._model, self.target_Q = model, model.targets
        self.actions, self.rewards, self.terminals1 = model.actions, model.rewards, model.dones
        self.actor_tf, self.critic_tf, self.critic_with_actor_tf = model.policy, model.q, model.q_of_policy
        self.actor_loss, self.critic_loss = model.actor_loss, model.critic_loss

        holders = [part for part in (self.obs_rms, self.ret_rms, *self._perturbed) if part]
        every = (*model.sources, *model.copies, *(own for part in holders for own in part.variables))
        scope = f"{tf.get_variable_scope().name}/"
        self._variables = {own.name.removeprefix(scope): own for own in every} | model.optimizer_variables
        self._generator = noise_generator(model.ranks.rank)

    def initialize(self, sess: tf.Session) -> None:
        """Start this model's variables, and no others, with rank 0's weights."""
        self.sess, self._weights = sess, Weights(sess, self._variables)
        for statistics in filter(None, (self.obs_rms, self.ret_rms)):
            statistics.pin(sess)
        self._weights.initialize()
        self._model.initialize(sess)
        self._explorer.perturb()

    @property
    def _explorer(self) -> Explorer:
        if self.sess is None:
            raise UsageError("This DDPG has no session yet. Call its initialize(sess) first.")
        noises = self.action_noise, self.param_noise, () if self.param_noise is None else self._perturbed
        return Explorer(self.sess, self._model, self._generator, *noises, self.obs_rms)

    def step(
        self, obs: ArrayLike, apply_noise: bool = True, compute_Q: bool = True
    ) -> tuple[np.ndarray, Any, None, None]:
        """A batch of actions within `action_range`, and Q of the actor's own, for one observation or a batch."""
        explorer, batch = self._explorer, np.reshape(obs, (-1, *self._shape))
        noise = self.action_noise if apply_noise else None
        actions = with_noise(explorer.draw(batch, apply_noise), noise, self.action_range)
        values = explorer.evaluate(batch, self.critic_with_actor_tf)[0] if compute_Q else None
        return actions.clip(*self.action_range).reshape(-1, *self._action_shape), values, None, None

    def store_transition(
        self, obs0: np.ndarray, action: np.ndarray, reward: np.ndarray, obs1: np.ndarray, terminal1: np.ndarray
    ) -> None:
        """A step of each environment in a batch."""
        for step in zip(obs0, action, np.multiply(reward, self.reward_scale), obs1, terminal1, strict=True):
            self.memory.append(*step)
        self._explorer.count(obs0)

    def _sample(self) -> tuple:
        return _as_batch(self.memory.sample(batch_size=self.batch_size))

    def train(self) -> tuple[float, float]:
        """One step, which leaves the targets. Returns the critic's and the actor's loss."""
        feed = self._model.feed(self._sample())
        stats = self._model.train(self._explorer.session, feed, self.actor_lr, self.critic_lr, tau=0.0)
        return stats["critic_loss"], stats["actor_loss"]

    def update_target_net(self) -> None:
        self._model.move_targets(self._explorer.session, self.tau)

    def get_stats(self) -> dict[str, float]:
        """Of the statistics, the noise, and a batch that is drawn once."""
        self.stats_sample = self.stats_sample or self._model.feed(self._sample())
        return reference_stats(self._explorer, self.stats_sample)

    def adapt_param_noise(self) -> float:
        """Returns how far the noise moved a batch's actions."""
        return 0.0 if self.param_noise is None else self._explorer.adapt(self._sample()[0])

    def reset(self) -> None:
        """Draw new noise, for a new episode."""
        if self.action_noise is not None:
            self.action_noise.reset()
        self._explorer.perturb()
