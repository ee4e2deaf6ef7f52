"""Actor-critic with experience replay (Wang et al. 2017), for discrete actions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium.spaces import Discrete
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.agents import single_step
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.agents.on_policy import Overrides, RolloutAgent
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.episode_stats import EpisodeStats
from baselines_repro.core.experience.rollout import Collector, StepCollector
from baselines_repro.core.experience.rollout_replay import RolloutBuffer, Trajectories
from baselines_repro.core.nests import Nest, map_nest, named_leaves
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.acting import GraphForward
from baselines_repro.core.runtime.descent import assign_all, gradients_of
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.settings import setting
from baselines_repro.core.training.loop import Hook, Loop

_EPSILON = 1e-6


@dataclass(frozen=True, kw_only=True)
class Config(single_step.Config):
    q_coef: float = setting(check.nonnegative, "The weight of the Q-values' loss.")
    c: float = setting(check.nonnegative, "Where importance weights are truncated.")
    trust_region: bool = setting(check.switch, "Keep each step within `delta` of an average policy.")
    delta: float = setting(check.nonnegative, "How far a step may take the policy from that average.")
    average_decay: float = setting(check.share, "The share of the average policy that an update keeps.")
    buffer_size: int = setting(check.at_least(0), "Steps of each environment that are kept for replay.", 50_000)
    replay_start: int = setting(check.at_least(0), "Steps of each environment before any is replayed.", 10_000)
    replay_ratio: float = setting(check.nonnegative, "Replayed rollouts for each new one, on average.", 4)
    true_states: bool = setting(
        check.switch, "Train a recurrent policy from the state that each rollout began in, not from zero.", True
    )

    fed = (*single_step.Config.fed, "gamma", "q_coef", "c", "delta", "average_decay")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay_ratio and self.buffer_size < self.nsteps:
            raise UsageError(f"buffer_size={self.buffer_size} holds no rollout of {self.nsteps} steps. Raise it.")

    def updates(self, total_timesteps: float, num_envs: int) -> int:
        """Unlike A2C's, the budget is rounded up."""
        return math.ceil(total_timesteps / (num_envs * self.nsteps))


def retrace(rewards: Tensor, dones: Tensor, q: Tensor, values: Tensor, ratios: Tensor, gamma: Tensor) -> Tensor:
    """The targets for the Q-values of the actions taken (eq. 5). All are [N, T], but `values` is [N, T + 1]."""
    steps = zip(*(tf.unstack(each, axis=1) for each in (rewards, dones, q, values[:, :-1], ratios)), strict=True)
    later, targets = values[:, -1], []
    for reward, done, estimate, value, ratio in reversed(list(steps)):
        targets.append(reward + gamma * (1.0 - done) * later)
        later = tf.minimum(1.0, ratio) * (targets[-1] - estimate) + value
    return tf.stack(targets[::-1], axis=1)


def trust_region(ascent: Tensor, kl_gradient: Tensor, delta: Tensor) -> tuple[Tensor, Tensor]:
    """Subtract just enough of the KL's gradient from each row's direction to keep their product within `delta`.

    Returns the new directions, and the multiples that were subtracted (eq. 12).
    [..., A], [..., A], [] -> [..., A], [...].
    """
    excess = tf.reduce_sum(kl_gradient * ascent, axis=-1) - delta
    amount = tf.maximum(0.0, excess / (tf.reduce_sum(tf.square(kl_gradient), axis=-1) + _EPSILON))
    return ascent - amount[..., None] * kl_gradient, amount


def _mean_norm(rows: Tensor) -> Tensor:
    return tf.reduce_mean(tf.sqrt(tf.reduce_sum(tf.square(rows), axis=-1)))


class Model(single_step.Model):
    """The graph's network and its Q-values `q` take T + 1 steps of each environment.

    `rebuild(getter)` builds that network again, with variables from a custom getter, on placeholders of its own.
    """

    config: Config

    def __init__(
        self, graph: PolicyGraph, q: Tensor, config: Config, rebuild: Callable[[Callable[..., Any]], Network]
    ) -> None:
        super().__init__(graph, config)
        network, action_space, variables = graph.network, graph.action_space, graph.variables
        assert isinstance(action_space, Discrete)
        self._shape = (-1, config.nsteps + 1, int(action_space.n))
        self.rows |= {name: tf.placeholder(tf.float32, [None], name) for name in ("rewards", "dones")}
        self.rows["probabilities"] = tf.placeholder(tf.float32, [None, action_space.n], "probabilities")
        trainable = {name: variable for name, variable in variables.items() if variable.trainable}
        averages = {
            name: self.slots.beside(name, "ExponentialMovingAverage", tf.zeros(variable.shape))
            for name, variable in trainable.items()
        }
        self._start_averages = tf.group([averages[name].assign(variable) for name, variable in trainable.items()])

        self._inputs, self._probabilities = network.inputs, tf.nn.softmax(network.distribution.flatparam())
        policy, stats = self._losses(self._by_step(self._probabilities), self._by_step(q))
        if config.trust_region:
            by_own_name = {variable.name: averages[name] for name, variable in trainable.items()}
            average = rebuild(lambda getter, **kwargs: by_own_name.get((own := getter(**kwargs)).name, own))
            self.rows |= {f"average/{name}": placeholder for name, placeholder in average.inputs.items()}
            average_policy = self._by_step(tf.nn.softmax(average.distribution.flatparam()))[:, :-1]
            gradients, more = self._trusted_gradients(policy, average_policy, stats)
        else:
            gradients, more = gradients_of(stats["loss"], variables), {}
        # The originals left the order open. Their averages mostly took in the weights from before the step.
        keep = self.scalars["average_decay"]
        averaging = [(mean, keep * mean + (1 - keep) * trainable[name]) for name, mean in averages.items()]
        stats |= {"norm_grads": tf.global_norm(list(gradients.values())), **more}
        self._finish(stats, assign_all(self._descend(gradients) + averaging))

    def start_averages(self) -> None:
        """Call it when the weights have been initialised, or loaded without their averages."""
        self._session.run(self._start_averages)

    def probabilities_of(self, observations: Nest, state: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        """The policy at the T steps that were taken, from the T + 1 observations of each environment."""
        given: dict[str, Any] = named_leaves(observations, "observations") | {"state": state, "episode_starts": starts}
        feed = {placeholder: given[name] for name, placeholder in self._inputs.items()}
        found = calls_of(self._session).run(feed, [self._probabilities])[0]
        return found.reshape(self._shape)[:, :-1].reshape(-1, self._shape[2])

    def train(
        self,
        observations: Nest,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        mus: np.ndarray,
        state: np.ndarray | None,
        starts: np.ndarray,
        steps: int,
    ) -> dict[str, float]:
        """One step on a batch, whose arrays come in the order in which both originals pass them."""
        inputs = named_leaves(observations, "observations") | {"state": state, "episode_starts": starts}
        batch = {"actions": actions, "rewards": rewards, "dones": dones, "probabilities": mus, **inputs}
        batch |= {f"average/{name}": value for name, value in inputs.items()}
        return self.run(batch, self.scheduler.value_steps(steps))

    def _by_step(self, rows: Tensor) -> Tensor:
        return tf.reshape(rows, self._shape)

    def _losses(self, all_policies: Tensor, all_q: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """[N, T + 1, A] twice -> the policy at the T steps that were taken, and the statistics."""
        steps, limit = self._shape[1] - 1, self.scalars["c"]
        policy, q, all_values = all_policies[:, :-1], all_q[:, :-1], tf.reduce_sum(all_policies * all_q, axis=-1)
        rewards, dones, taken = (
            tf.reshape(each, [-1, steps]) for each in (self.rows["rewards"], self.rows["dones"], self._taken)
        )
        ratios = policy / (tf.reshape(self.rows["probabilities"], [-1, steps, self._shape[2]]) + _EPSILON)
        log_policy, values, chosen = tf.log(policy + _EPSILON), all_values[:, :-1], tf.one_hot(taken, self._shape[2])
        log_taken, q_taken, ratio_taken = (tf.reduce_sum(each * chosen, axis=-1) for each in (log_policy, q, ratios))
        targets = tf.stop_gradient(retrace(rewards, dones, q_taken, all_values, ratio_taken, self.scalars["gamma"]))

        # Eq. 9: the importance weight is truncated, and the expectation over all actions makes up for what that cuts.
        truncated = -tf.reduce_mean(log_taken * tf.stop_gradient((targets - values) * tf.minimum(limit, ratio_taken)))
        cut = (q - values[..., None]) * policy * tf.nn.relu(1.0 - limit / (ratios + _EPSILON))
        correction = -tf.reduce_mean(tf.reduce_sum(log_policy * tf.stop_gradient(cut), axis=-1))
        entropy = -tf.reduce_mean(tf.reduce_sum(policy * log_policy, axis=-1))
        q_loss = 0.5 * tf.reduce_mean(tf.square(targets - q_taken))
        return policy, {
            "loss": truncated + correction + self.scalars["q_coef"] * q_loss - self.scalars["ent_coef"] * entropy,
            "loss_q": q_loss,
            "entropy": entropy,
            "loss_policy": truncated + correction,
            "loss_f": truncated,
            "loss_bc": correction,
            "explained_variance": 1 - tf.math.reduce_variance(targets - q_taken) / tf.math.reduce_variance(targets),
        }

    def _trusted_gradients(
        self, policy: Tensor, average_policy: Tensor, stats: Mapping[str, Tensor]
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The trust region acts on each sample's gradient by the probabilities, which is then backpropagated."""
        samples = tf.cast(tf.size(self.rows["rewards"]), tf.float32)
        (ascent,) = tf.gradients(samples * (self.scalars["ent_coef"] * stats["entropy"] - stats["loss_policy"]), policy)
        kl_gradient = -average_policy / (policy + _EPSILON)
        trusted, amount = trust_region(ascent, kl_gradient, self.scalars["delta"])
        of_policy = gradients_of(-tf.reduce_sum(policy * tf.stop_gradient(trusted)) / samples, self._variables)
        of_q = gradients_of(self.scalars["q_coef"] * stats["loss_q"], self._variables)
        both = {name: [part[name] for part in (of_policy, of_q) if name in part] for name in self._variables}
        return {name: tf.add_n(parts) for name, parts in both.items() if parts}, {
            "norm_grads_q": tf.global_norm(list(of_q.values())),
            "norm_grads_policy": tf.global_norm(list(of_policy.values())),
            "avg_norm_grads_f": _mean_norm(trusted),
            "avg_norm_k": _mean_norm(kl_gradient),
            "avg_norm_g": _mean_norm(ascent),
            "avg_norm_k_dot_g": tf.reduce_mean(tf.abs(tf.reduce_sum(kl_gradient * ascent, axis=-1))),
            "avg_norm_adj": tf.reduce_mean(amount),
        }


def _collector_for(session: tf.Session, network: Network, q: Tensor, step: Callable[..., Any]) -> Collector:
    """Acts through `step`. A state's value is the policy's mean of `q`, since no other is trained."""
    with session.graph.as_default():
        values = tf.reduce_sum(tf.nn.softmax(network.distribution.flatparam()) * q, axis=1)
    forward = GraphForward.live(session, network.inputs, {"head": values}, network.initial_state)

    def act(*inputs: object) -> tuple:
        actions, _, state, neglogp = step(*inputs)
        return actions, 0.0, state, neglogp

    return StepCollector(act, lambda *inputs: forward(*inputs).head, network.initial_state)


class Agent(RolloutAgent):
    """`q` is the acting network's. `overrides.train` takes what `Model.train` does."""

    config: Config

    def __init__(self, actor_critic: ActorCritic, q: Tensor, model: Model, env: VecEnv, overrides: Overrides) -> None:
        collector = _collector_for(actor_critic.graph.session, actor_critic.network, q, overrides.step)
        super().__init__(config := model.config, env, collector)
        self.actor_critic, self.model, self._train = actor_critic, model, overrides.train
        self.steps = 0  # before the latest rollout
        self.episodes = EpisodeStats(config.nsteps, self.env.num_envs)
        self._buffer = RolloutBuffer(max(config.buffer_size, config.nsteps), self.env.num_envs, config.nsteps)

    def plan(self, updates: int) -> str:
        return self.model.plan(updates * (1 + self.config.replay_ratio))

    def last_feed(self) -> dict[Tensor, Any]:
        return self.model.last_feed

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config, rollout = self.config, self._finish(observations, starts)
        self.episodes.feed(self.collector.scores, rollout.dones)
        stats = self._learn_from(rollout)
        if config.replay_ratio:
            self._buffer.add_rollout(rollout if config.true_states else rollout._replace(state=None))
            if self.steps // rollout.rewards.size + 1 >= config.replay_start // config.nsteps:
                for _ in range(np.random.poisson(config.replay_ratio)):
                    self._learn_from(self._buffer.sample_rollout())
        self.steps += rollout.rewards.size
        self.actor_critic.count_observations(map_nest(lambda table: table[:, :-1], rollout.observations), self.ranks)
        return stats

    def _finish(self, observations: Nest, starts: np.ndarray) -> Trajectories:
        rows, shape = self.collector.finish(observations, starts), (len(starts), self.config.nsteps)

        def with_last(earlier: np.ndarray, last: np.ndarray) -> np.ndarray:
            table = earlier.reshape(*shape, *earlier.shape[1:])
            return np.concatenate([table, np.asarray(last, table.dtype)[:, None]], axis=1)

        seen, all_starts = map_nest(with_last, rows.observations, observations), with_last(rows.episode_starts, starts)
        flat = map_nest(lambda part: part.reshape(-1, *part.shape[2:]), seen)
        probabilities = self.model.probabilities_of(flat, rows.initial_state, all_starts.ravel()).reshape(*shape, -1)
        actions, rewards = rows.actions.reshape(shape), rows.rewards.reshape(shape)
        return Trajectories(seen, actions, rewards, all_starts[:, 1:], probabilities, rows.initial_state, all_starts)

    def _learn_from(self, rollout: Trajectories) -> dict[str, float]:
        if self.collector.state is not None and not self.config.true_states:
            rollout = rollout._replace(state=np.zeros_like(self.collector.state))
        train: Callable[..., dict[str, float]] = self._train or self.model.train
        return train(*rollout.flattened(), self.steps)

    def abandon_episodes(self) -> None:
        self.episodes.abandon()

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": self.actor_critic.state_dict(),
            "replay": self._buffer.state_dict(),
            "episodes": self.episodes.state_dict(),
            "recurrent_state": self.collector.state,
            "steps": self.steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.actor_critic.load_state_dict(state["model"])
        self._buffer.load_state_dict(state["replay"])
        self.episodes.load_state_dict(state["episodes"])
        self.collector.state, self.steps = state["recurrent_state"], state["steps"]


class Log(Hook):
    """The row that both originals write, after the first rollout and every `interval`-th from there."""

    def __init__(self, agent: Agent, interval: int) -> None:
        self._agent, self._interval = agent, interval

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if (loop.updates - 1) % self._interval == 0:
            steps, episodes = (loop.updates - 1) * loop.batch_size, self._agent.episodes
            logger.logkvs({"total_timesteps": steps, "fps": int(steps / loop.elapsed), **stats})
            logger.logkv("mean_episode_length", episodes.mean_length())
            logger.logkv("mean_episode_reward", episodes.mean_reward())
            logger.dumpkvs()
