"""The discriminator, which tells the demonstrator's steps from the policy's, and so rewards the policy."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from numpy.typing import ArrayLike
from tensorflow import Tensor

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import refuse_mask
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.inputs import as_vector, encode_observation, observation_placeholder
from baselines_repro.core.networks.q_values import stream
from baselines_repro.core.runtime.learner import Learner
from baselines_repro.core.runtime.optimizer import Adam, flat
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import SessionFinder, building, calls_of, in_graph_mode
from baselines_repro.core.runtime.weights import Weights, model_scope
from baselines_repro.core.spaces import HasSpaces, as_gymnasium, short_name
from gail.conditioning import with_embedding
from gail.dataset import Batch

__all__ = ["TransitionClassifier", "logit_bernoulli_entropy", "logsigmoid"]

_MOST_CONDITIONAL_REWARD = 10.0


def logsigmoid(a: Tensor) -> Tensor:
    return -tf.nn.softplus(-a)


def logit_bernoulli_entropy(logits: Tensor) -> Tensor:
    return (1.0 - tf.sigmoid(logits)) * logits - logsigmoid(logits)


class TransitionClassifier:
    """Tanh layers on standardised observations and actions, which are one-hot if they are discrete.

    hidden_size: one width for `hidden_layers` layers, or a list of widths.
    entcoeff: the weight of a bonus for being unsure.
    lr_rate: its step size, unless `learn` is given a `d_stepsize`.
    state_only: see only observations, so that demonstrations need no actions.
    embedding_shape: for conditional GAIL, the size of the embedding that it also sees. Rewards are then capped at 10.
    entries: see only these entries of a vector of observations, and any embedding.
    noise: in training, add noise of so many deviations to both sides' observations, so that small differences do not
        tell them apart (Sønderby et al. 2017).
    """

    loss_name = ("generator_loss", "expert_loss", "entropy", "entropy_loss", "generator_acc", "expert_acc")

    def __init__(
        self,
        env: HasSpaces,
        hidden_size: int | Sequence[int] = 100,
        entcoeff: float = 0.001,
        hidden_layers: int = 2,
        lr_rate: float | None = None,
        scope: str = "adversary",
        *,
        state_only: bool = False,
        embedding_shape: int | Sequence[int] | None = None,
        entries: Sequence[int] | None = None,
        noise: float = 0.0,
    ) -> None:
        self.observation_space, self.action_space = map(as_gymnasium, (env.observation_space, env.action_space))
        refuse_mask(self.observation_space, "gail")
        if self.observation_space.shape is None:
            raise UsageError(
                f"GAIL takes one array as its observation, not {short_name(self.observation_space)}. "
                "Flatten it, as with --wrapper gymnasium.wrappers:FlattenObservation."
            )
        self._entries, self._noise = _checked(entries, self.observation_space), check.nonnegative("The noise", noise)
        if self._noise and not isinstance(self.observation_space, spaces.Box):
            raise UsageError(f"Noise is added to a Box, not to {short_name(self.observation_space)}. Leave it out.")
        self.embedding_size = 0
        if embedding_shape is not None:
            self.embedding_size = check.count("embedding_shape", np.squeeze(embedding_shape).tolist())
            self.observation_space = with_embedding(self.observation_space, self.embedding_size)
        widths = hidden_size if np.ndim(hidden_size) else [hidden_size] * check.count("hidden_layers", hidden_layers, 0)
        self._widths, self.state_only = check.widths("hidden_size", widths), check.switch("state_only", state_only)
        self.lr_rate = None if lr_rate is None else check.number("lr_rate", lr_rate, 0)
        with in_graph_mode():
            self._find_session = SessionFinder()
            with model_scope(scope) as self.variables:
                self._build(check.number("entcoeff", entcoeff))
            self._gradient = flat(tf.gradients(self.total_loss, self.get_trainable_variables()))
        self._learner: Any = None

    def _build(self, entcoeff: float) -> None:
        if isinstance(self.observation_space, spaces.Box):
            with tf.variable_scope("obfilter"):
                self.obs_rms = RunningMeanStd(shape=self.observation_space.shape)
        both = (self.observation_space, self.action_space) * 2
        self._inputs = [cast(Tensor, observation_placeholder(space)) for space in both]
        self.generator_obs_ph, self.generator_acs_ph, self.expert_obs_ph, self.expert_acs_ph = self._inputs
        generator, expert = self._logits(*self._inputs[:2]), self._logits(*self._inputs[2:])
        entropy = tf.reduce_mean(logit_bernoulli_entropy(tf.concat([generator, expert], axis=0)))
        parts = [-logsigmoid(-generator), -logsigmoid(expert), entropy, -entcoeff * entropy, generator < 0, expert > 0]
        self.losses = [tf.reduce_mean(tf.cast(part, tf.float32)) for part in parts]
        self.total_loss = self.losses[0] + self.losses[1] + self.losses[3]
        # Without the relu, TensorFlow adds the two constants first, which loses the small one and can give infinity.
        self.reward_op = -tf.log(tf.nn.relu(1 - tf.sigmoid(generator)) + 1e-8)
        if self.embedding_size:
            self.reward_op = tf.minimum(self.reward_op, _MOST_CONDITIONAL_REWARD)

    def _logits(self, observations: Tensor, actions: Tensor) -> Tensor:
        x = encode_observation(self.observation_space, observations)
        x = (x - self.obs_rms.mean) / self.obs_rms.std if hasattr(self, "obs_rms") else x
        if self._entries is not None:
            (size,) = self.observation_space.shape or ()
            x = tf.gather(x, [*self._entries, *range(size - self.embedding_size, size)], axis=1)
        seen = x if self.state_only else (x, encode_observation(self.action_space, actions))
        return stream(as_vector(seen), self._widths, 1, activation=tf.tanh)

    def get_trainable_variables(self) -> list[tf.Variable]:
        return [variable for variable in self.variables.values() if variable.trainable]

    def _feed(self, *values: ArrayLike | None) -> dict[Tensor, np.ndarray]:
        """Observations and actions, of the generator and then perhaps of the expert."""
        pairs = list(zip(self._inputs, values, strict=False))[:: 2 if self.state_only else 1]
        return {placeholder: np.reshape(np.asarray(own), (-1, *placeholder.shape[1:])) for placeholder, own in pairs}

    def get_reward(
        self, obs: ArrayLike, acs: ArrayLike | None = None, embedding_z: ArrayLike | None = None
    ) -> np.ndarray:
        """A column of rewards, for one step or a batch. They are higher the more it is like the demonstrator's.

        With an `embedding_shape`, either each observation ends with its embedding, or that is `embedding_z`.
        """
        if embedding_z is not None:
            obs, z = np.atleast_2d(obs, embedding_z)
            obs = np.hstack([obs, np.broadcast_to(z, (len(obs), z.shape[1]))])
        if (self.embedding_size or embedding_z is not None) and np.shape(obs)[-1:] != self.observation_space.shape:
            raise UsageError(f"Give an observation and an embedding of the embedding_shape, {self.embedding_size}.")
        return calls_of(self._find_session()).run(self._feed(obs, acs), [self.reward_op])[0]

    def lossandgrad(
        self, generator_obs: ArrayLike, generator_acs: ArrayLike, expert_obs: ArrayLike, expert_acs: ArrayLike
    ) -> list[np.ndarray]:
        """The values of `loss_name`, and then the flat gradient."""
        feed = self._feed(generator_obs, generator_acs, expert_obs, expert_acs)
        return calls_of(self._find_session()).run(feed, [*self.losses, self._gradient])

    def _prepare(self, session: tf.Session, ranks: Ranks, seed: int | None = None) -> dict[str, tf.Variable]:
        """Make it ready to train, keeping any weights that it has. Returns all its variables."""
        with building(session):
            if self._learner is None:
                self._learner = Learner(
                    session, self.variables, self.total_loss, self.losses, {}, {}, Adam(1e-8), ranks, None
                )
            own = {
                f"adversary/{name.removeprefix('adversary/')}": v
                for name, v in self._learner.optimizer.variables.items()
            }
            variables = self.variables | own
            ready = session.run([tf.is_variable_initialized(variable) for variable in variables.values()])
            fresh = Weights(
                session, {name: own for (name, own), done in zip(variables.items(), ready, strict=True) if not done}
            )
            fresh.initialize()
            if seed is not None:  # Its initialisers were built before there was one.
                generator = np.random.default_rng(seed)
                for name, variable in fresh.variables.items():
                    if name.endswith("/weights:0"):
                        shape = cast(list[int], variable.shape.as_list())
                        fresh.set({name: generator.uniform(-1, 1, shape) * (6 / sum(shape)) ** 0.5})
            self._find_session()
        return variables

    def _train(self, generator: Batch, expert: Batch, learning_rate: float) -> np.ndarray:
        """One step, on all ranks together. Returns the losses from before it."""
        if hasattr(self, "obs_rms"):
            self.obs_rms.update(np.concatenate([generator[0], np.reshape(expert[0], (-1, *generator[0].shape[1:]))]))
        feed, calls = self._feed(*generator, *expert), calls_of(self._find_session())
        if self._noise:
            spread = self._noise * calls.run({}, [self.obs_rms.std])[0]
            if self.embedding_size:
                spread[-self.embedding_size :] = 0
            for own in (self.generator_obs_ph, self.expert_obs_ph):
                feed[own] = feed[own] + spread * np.random.standard_normal(feed[own].shape)
        feed[self._learner.settings["lr"]] = np.array(learning_rate)
        return calls.run(feed, [self._learner.stats], [self._learner.train_op])[0]


def _checked(entries: Sequence[int] | None, space: spaces.Space) -> list[int] | None:
    if entries is None:
        return None
    if not (isinstance(space, spaces.Box) and len(space.shape) == 1 and len(entries)):
        raise UsageError(f"entries must list places in a vector of observations. The task has {short_name(space)}.")
    return [check.count("Each of entries", entry, 0, space.shape[0] - 1) for entry in entries]
