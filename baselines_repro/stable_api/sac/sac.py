"""Stable Baselines' SAC: its arguments and attributes, translated for the core."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.noise import check_noises
from baselines_repro.core.algorithms import sac
from baselines_repro.core.algorithms.sac_graph import SacGraph
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves, named_leaves
from baselines_repro.core.runtime.session import building
from baselines_repro.core.saved.graphs import describe_graph
from baselines_repro.core.schedules import Schedule, value_at
from baselines_repro.stable_api.common.continuous_model import ContinuousModel
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.off_policy_model import ModelMemory
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter
from baselines_repro.stable_api.sac.policies import FeedForwardPolicy, SACPolicy
from baselines_repro.stable_api.sac.training import Training

__all__ = ["SAC"]

_SETTINGS = tuple(field.name for field in dataclasses.fields(sac.Config))


@functools.lru_cache
def _parse_ent_coef(text: str) -> tuple[float, bool]:
    """The coefficient, and whether it is learnt from there."""
    match = re.fullmatch(r"(auto_?)?(\d*\.?\d+(?:e[-+]?\d+)?)?", text.lower())
    if not (text and match and (match[2] is None or float(match[2]) > 0 or not match[1])):
        raise UsageError(f"ent_coef must be a number of at least 0, 'auto', or such as 'auto_0.1', not {text!r}.")
    return float(match[2] or 1), bool(match[1])


class SAC(ContinuousModel):
    """Soft actor-critic with a value network, in a graph of its own.

    policy: a class from `stable_api.sac.policies` or its name; `policy_kwargs` are its arguments.
    env: an environment, its id, or a batch of one.
    learning_rate: a number, or a function of the share of the run that remains.
    learning_starts: steps with uniformly random actions, which later have the chance `random_exploration`.
    train_freq, gradient_steps: after every so many steps, so many of training.
    tau, target_update_interval: how far the target moves towards its source, and after how many steps.
    ent_coef: the entropy coefficient; "auto" to learn it from 1, or "auto_0.1" to learn it from 0.1.
    target_entropy: what a learnt coefficient aims for; "auto" for minus the number of actions.
    action_noise: from `stable_api.common.noise`, added to actions from -1 to 1.
    rowwise_value_loss: pull each state's value towards its own action's entropy, as the paper does, not the batch's.
    use_value_network: False for the later variant, in which the Q-networks have the targets.
    verbose, tensorboard_log, n_cpu_tf_sess, device, bootstrap_time_limits, compile_updates: as for PPO2.
    """

    _algorithm, _policy_base, _stock_policies = "sac", SACPolicy, (FeedForwardPolicy,)
    _takes_own_graph = True
    _no_probability = "policy_tf.proba_step gives the mean and deviation before tanh."
    _saved_settings = (
        *(name for name in _SETTINGS if name != "compile_updates"),
        *("ent_coef", "target_entropy", "action_noise", "rowwise_value_loss", "use_value_network"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    @originals.switches
    def __init__(
        self,
        policy: Any,
        env: Any,
        gamma: float = 0.99,
        learning_rate: Schedule = 3e-4,
        buffer_size: int = 50_000,
        learning_starts: int = 100,
        train_freq: int = 1,
        batch_size: int = 64,
        tau: float = 0.005,
        ent_coef: float | str = "auto",
        target_update_interval: int = 1,
        gradient_steps: int = 1,
        target_entropy: float | str = "auto",
        action_noise: Any = None,
        random_exploration: float = 0.0,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
        *,
        rowwise_value_loss: bool = True,
        use_value_network: bool = True,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        device: str = "auto",
    ) -> None:
        self.gamma, self.learning_rate, self.tau = gamma, learning_rate, tau
        self.buffer_size, self.batch_size, self.learning_starts = buffer_size, batch_size, learning_starts
        self.train_freq, self.gradient_steps = train_freq, gradient_steps
        self.target_update_interval, self.target_entropy = target_update_interval, target_entropy
        self.ent_coef: Any = ent_coef
        self.action_noise, self.random_exploration = action_noise, random_exploration
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.rowwise_value_loss, self.use_value_network = rowwise_value_loss, use_value_network
        self.bootstrap_time_limits, self.compile_updates, self.device = bootstrap_time_limits, compile_updates, device
        super().__init__(
            policy, env, verbose, _init_setup_model, policy_kwargs=policy_kwargs, seed=seed, n_cpu_tf_sess=n_cpu_tf_sess
        )

    def _config(self) -> sac.Config:
        check.schedule("learning_rate", self.learning_rate)
        check_noises(self.action_noise)
        rate: dict[str, Any] = {
            "learning_rate": lambda remaining: value_at(self.learning_rate, remaining)
        }  # Callbacks adapt it.
        return sac.Config(**{name: rate.get(name, getattr(self, name)) for name in _SETTINGS})

    def _setting(self, name: str) -> Any:
        """As in the original, a coefficient that is learnt becomes its tensor when the model is built."""
        is_tensor = name == "ent_coef" and isinstance(self.ent_coef, tf.Tensor)
        return getattr(self, "_auto_ent_coef", "auto") if is_tensor else getattr(self, name)

    def _structure(self) -> tuple:
        return _parse_ent_coef(str(self._setting("ent_coef")))[1], self.use_value_network

    def _scalars(self) -> dict[str, float]:
        """The loss's settings as they are now."""
        if self.target_entropy == "auto":
            self.target_entropy = -float(self.action_space.low.size)
        return {
            "gamma": self.gamma,
            "tau": self.tau,
            "ent_coef": _parse_ent_coef(str(self._setting("ent_coef")))[0],
            "target_entropy": float(self.target_entropy),
            "rowwise_value_loss": self.rowwise_value_loss,
        }

    def setup_model(self) -> None:
        self._check_policy()
        config, (first_ent_coef, learns) = self._config(), _parse_ent_coef(str(self._setting("ent_coef")))
        if self.target_entropy != "auto":
            check.number("target_entropy, unless it is 'auto',", self.target_entropy)
        check.switch("rowwise_value_loss", self.rowwise_value_loss)
        self._open_session()
        with building(self.sess):
            self.set_random_seed(self.seed)
            common = (self.sess, self.observation_space, self.action_space)
            self.policy_tf, self.target_policy = (self.policy(*common, **self.policy_kwargs) for _ in range(2))
            self.policy_tf.generator = self._generator
            settings = self._scalars() | {"ent_coef": first_ent_coef}
            with_v = check.switch("use_value_network", self.use_value_network)
            self._graph = SacGraph(self.policy_tf, self.target_policy, settings, learns, with_v)
            self._built_for = self._structure()
            self._name_the_parts(self._graph)
        self._everything().initialize()
        self.sess.run(self._graph.copy_to_target)
        self._new_replay(config.buffer_size)

    def _name_the_parts(self, graph: SacGraph) -> None:
        """The attributes that code which reaches inside feeds and fetches."""
        self.observations_ph, self.processed_obs_ph = self.policy_tf.obs_ph, self.policy_tf.processed_obs
        self.next_observations_ph = self.target_policy.obs_ph
        self.processed_next_obs_ph = self.target_policy.processed_obs
        self.actions_ph, self.rewards_ph, self.terminals_ph = graph.actions, graph.rewards, graph.dones
        self.learning_rate_ph, self.target_update_op = graph.scalars["learning_rate"], graph.move_target
        self.deterministic_action, self.value_target = graph.deterministic_action, graph.next_values
        self.params, self.target_params, self.log_ent_coef = graph.params, graph.target_params, graph.log_ent_coef
        stats, self.infos_names, self.entropy = list(graph.stats.values()), list(graph.stats), graph.stats["entropy"]
        values = tf.minimum(graph.q1, graph.q2) if graph.values is None else graph.values
        self.step_ops = [*stats[:4], graph.q1, graph.q2, values, graph.logp, stats[4], *graph.train_ops, *stats[5:]]
        self._built_ops = list(self.step_ops)
        if graph.log_ent_coef is not None:
            self._auto_ent_coef, self.ent_coef = self._setting("ent_coef"), graph.ent_coef
        self._summarize(graph.stats | {"learning_rate": self.learning_rate_ph})

    def _train_step(self, step: int, writer: Any, learning_rate: float) -> tuple[float, ...]:
        """One step on a batch from the buffer, which leaves the target. Returns the statistics in `infos_names`."""
        before, actions, rewards, after, dones = batch = ModelMemory(self).sample(self.batch_size)
        feed = self._graph.feed(batch, self._scalars(), self._generator) if self._graph else {}
        placeholders = leaves((self.observations_ph, self.next_observations_ph))
        feed |= dict(zip(placeholders, leaves((before, after)), strict=True))
        feed |= {self.rewards_ph: np.reshape(rewards, (-1, 1)), self.terminals_ph: np.reshape(dones, (-1, 1))}
        feed |= {self.actions_ph: actions, self.learning_rate_ph: learning_rate}
        if writer is not None and self.summary is not None:
            writer.add_summary(self.sess.run(self.summary, feed), step)
        results = self.sess.run(self.step_ops, feed)
        return *results[:4], results[8], *(results[-2:] if getattr(self, "log_ent_coef", None) is not None else ())

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int | None = 4,
        tb_log_name: str = "SAC",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train for so many more steps, going on with the same replay buffer. `log_interval` is in episodes."""
        config, steps = self._config(), int(check.number("total_timesteps", total_timesteps, 0))
        log_interval = check.period("log_interval", log_interval)
        self._prepare(config.buffer_size, reset_num_timesteps, replay_wrapper)
        tensorboard = TensorboardWriter(self.graph, self.tensorboard_log, tb_log_name, reset_num_timesteps)
        with SetVerbosity(self.verbose), tensorboard as writer:
            training = Training(self, config, steps, writer)
            log = self._log_by_episodes(training.agent, log_interval)
            self._run(
                training.agent, steps, log, callback, lambda: training.feed, writer=writer, log_interval=log_interval
            )
        return self

    def _act(self, observations: Nest, deterministic: bool) -> np.ndarray:
        return self.policy_tf.step(observations, deterministic=deterministic)

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        policy = self.policy_tf
        gaussian = getattr(policy, "is_gaussian", False)
        outputs = {"head": policy.act_mu, "logstd": policy.log_std} if gaussian else {"head": self.deterministic_action}
        acting = describe_graph(named_leaves(policy.obs_ph, "observations"), outputs, self._weights())
        stock = policy._stock_description() if isinstance(policy, FeedForwardPolicy) else None
        return acting | {"choice": Squashed(self.action_space, gaussian).describe()}, stock
