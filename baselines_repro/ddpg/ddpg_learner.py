"""Baselines' DDPG object, for scripts with a loop of their own."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import check_noises, with_noise
from baselines_repro.core.acting.sampling import noise_generator
from baselines_repro.core.algorithms.ddpg.epochs import reference_stats
from baselines_repro.core.algorithms.ddpg.explorer import Explorer, PerturbedActor
from baselines_repro.core.algorithms.ddpg.model import DdpgGraph, Loss, Networks, blend
from baselines_repro.core.algorithms.ddpg.return_scale import (
    UNBOUNDED,
    Range,
    check_pop_art,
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
from baselines_repro.ddpg.memory import _as_batch

__all__ = [
    "DDPG",
    "denormalize",
    "get_perturbed_actor_updates",
    "get_target_updates",
    "normalize",
    "reduce_std",
    "reduce_var",
]


def reduce_var(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_variance(x, axis, keepdims)


def reduce_std(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_std(x, axis, keepdims)


def get_target_updates(vars: Sequence[Any], target_vars: Sequence[Any], tau: float) -> tuple[Any, Any]:
    """An operation that copies the variables to their targets, and one that moves the targets by `tau`."""
    return blend(target_vars, vars, 1.0), blend(target_vars, vars, tau)


def get_perturbed_actor_updates(actor: Any, perturbed_actor: Any, param_noise_stddev: Any) -> Any:
    """An operation that sets the second actor's weights to the first one's, plus noise."""
    noisy = {own.name: tf.random.normal(own.shape, stddev=param_noise_stddev) for own in actor.perturbable_vars}
    pairs = zip(perturbed_actor.vars, actor.vars, strict=True)
    return tf.group([other.assign(own + noisy.get(own.name, 0)) for other, own in pairs])


def _renamed(model: Any, name: str) -> Any:
    other = copy.copy(model)
    other.name = name
    return other


class DDPG:
    """Built in the default graph, and ready after `initialize`. The settings are those of `ddpg.learn`.

    Under MPI, every rank must call `initialize`, `store_transition`, `train` and `adapt_param_noise` together.
    """

    _decaying_names: tuple[str, ...] = ("/w:0",)  # of the critic's weights that `critic_l2_reg` applies to

    def __init__(
        self,
        actor: Any,
        critic: Any,
        memory: Any,
        observation_shape: Sequence[int],
        action_shape: Sequence[int],
        param_noise: Any = None,
        action_noise: Any = None,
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
        check_pop_art(normalize_returns, enable_popart, "popart")
        self.actor, self.critic, self.memory = actor, critic, memory
        self.target_actor, self.target_critic = _renamed(actor, "target_actor"), _renamed(critic, "target_critic")
        self.param_noise, self.action_noise = param_noise, action_noise
        self.gamma, self.tau, self.actor_lr, self.critic_lr = gamma, tau, actor_lr, critic_lr
        self.batch_size, self.reward_scale = (
            check.count("batch_size", batch_size),
            check.number("reward_scale", reward_scale),
        )
        self.observation_range = checked_range("observation_range", observation_range)
        self.action_range = checked_range("action_range", action_range)
        self.sess: Any = None
        self.stats_sample: Any = None
        self._shape, self._action_shape = tuple(observation_shape), tuple(action_shape)
        settings = {"critic_l2_reg": critic_l2_reg, "clip_norm": clip_norm, "return_range": return_range}
        loss = Loss(gamma=gamma, tau=tau, popart=enable_popart, **settings)  # type: ignore[arg-type]
        with in_graph_mode():
            self._build(loss, check.switch("normalize_observations", normalize_observations), normalize_returns)

    def _decays(self, variable: Any) -> bool:
        return variable.name.endswith(self._decaying_names) and "output" not in variable.name

    def _build(self, loss: Loss, normalize_observations: bool, normalize_returns: bool) -> None:
        self.obs0, self.obs1 = (tf.placeholder(tf.float32, (None, *self._shape), name) for name in ("obs0", "obs1"))
        with tf.variable_scope("obs_rms"):
            self.obs_rms = RunningMeanStd(shape=self._shape) if normalize_observations else None
        with tf.variable_scope("ret_rms"):
            self.ret_rms = RunningMeanStd() if normalize_returns else None
        before, after = (within(normalize(x, self.obs_rms), self.observation_range) for x in (self.obs0, self.obs1))

        def side(placeholder: Tensor, inputs: Tensor, actor: Any, critic: Any) -> Networks:
            def critics(_: Tensor, actions: Tensor) -> list[Tensor]:
                return [critic(inputs, actions, **({"reuse": True} if variables_under(critic.name) else {}))]

            return Networks(placeholder, lambda _: actor(inputs), critics, actor.name, critic.name)

        online = side(self.obs0, before, self.actor, self.critic)
        target = side(self.obs1, after, self.target_actor, self.target_critic)
        graph = self._graph = DdpgGraph(
            online, target, loss, returns=self.ret_rms, decays=self._decays, ranks=Ranks.join()
        )
        if (width := graph.policy.shape[1]) != np.prod(self._action_shape):
            raise UsageError(f"The actor gives {width} actions, but action_shape is {self._action_shape}.")
        names = () if self.param_noise is None else ("param_noise_actor", "adaptive_param_noise_actor")
        perturbable = {own.name for own in self.actor.perturbable_vars}
        self._perturbed = [
            PerturbedActor(
                graph, _renamed(self.actor, name)(before), variables_under(name), lambda own: own.name in perturbable
            )
            for name in names
        ]
        self.actions, self.rewards, self.terminals1, self.target_Q = (
            graph.actions,
            graph.rewards,
            graph.dones,
            graph.targets,
        )
        self.actor_tf, self.critic_tf, self.critic_with_actor_tf = graph.policy, graph.q, graph.q_of_policy
        self.actor_loss, self.critic_loss = graph.actor_loss, graph.critic_loss

        holders = [part for part in (self.obs_rms, self.ret_rms, *self._perturbed) if part]
        every = (*graph.sources, *graph.copies, *(own for part in holders for own in part.variables))
        scope = f"{tf.get_variable_scope().name}/"
        self._variables = {own.name.removeprefix(scope): own for own in every} | graph.optimizer_variables
        self._generator = noise_generator(graph.ranks.rank)

    def initialize(self, sess: Any) -> None:
        """Start this model's variables, and no others, with rank 0's weights."""
        self.sess, self._weights = sess, Weights(sess, self._variables)
        for statistics in filter(None, (self.obs_rms, self.ret_rms)):
            statistics.pin(sess)
        self._weights.initialize()
        self._graph.initialize(sess)
        self._explorer.perturb()

    @property
    def _explorer(self) -> Explorer:
        if self.sess is None:
            raise UsageError("This DDPG has no session yet. Call its initialize(sess) first.")
        noises = self.action_noise, self.param_noise, () if self.param_noise is None else self._perturbed
        return Explorer(self.sess, self._graph, self._generator, *noises, self.obs_rms)

    def step(self, obs: Any, apply_noise: bool = True, compute_Q: bool = True) -> tuple[np.ndarray, Any, None, None]:
        """A batch of actions within `action_range`, and Q of the actor's own, for one observation or a batch."""
        explorer, batch = self._explorer, np.reshape(obs, (-1, *self._shape))
        noise = self.action_noise if apply_noise else None
        actions = with_noise(explorer.draw(batch, apply_noise), noise, self.action_range)
        values = explorer.evaluate(batch, self.critic_with_actor_tf)[0] if compute_Q else None
        return actions.clip(*self.action_range).reshape(-1, *self._action_shape), values, None, None

    def store_transition(self, obs0: Any, action: Any, reward: Any, obs1: Any, terminal1: Any) -> None:
        """A step of each environment in a batch."""
        for step in zip(obs0, action, np.multiply(reward, self.reward_scale), obs1, terminal1, strict=True):
            self.memory.append(*step)
        self._explorer.count(obs0)

    def _sample(self) -> tuple:
        return _as_batch(self.memory.sample(batch_size=self.batch_size))

    def train(self) -> tuple[float, float]:
        """One step, which leaves the targets. Returns the critic's and the actor's loss."""
        feed = self._graph.feed(self._sample())
        stats = self._graph.train(self._explorer.session, feed, self.actor_lr, self.critic_lr, tau=0.0)
        return stats["critic_loss"], stats["actor_loss"]

    def update_target_net(self) -> None:
        self._graph.move_targets(self._explorer.session, self.tau)

    def get_stats(self) -> dict[str, float]:
        """Of the statistics, the noise, and a batch that is drawn once."""
        self.stats_sample = self.stats_sample or self._graph.feed(self._sample())
        return reference_stats(self._explorer, self.stats_sample)

    def adapt_param_noise(self) -> float:
        """Returns how far the noise moved a batch's actions."""
        return 0.0 if self.param_noise is None else self._explorer.adapt(self._sample()[0])

    def reset(self) -> None:
        """Draw new noise, for a new episode."""
        if self.action_noise is not None:
            self.action_noise.reset()
        self._explorer.perturb()
