"""DDPG with hindsight, as Plappert et al. (2018) ran it. One update is a cycle: play, then train on many batches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents.continuous import action_box, means
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.return_scale import within
from baselines_repro.core.checkpoints.her_pickles import ACTION_RANGE
from baselines_repro.core.envs.goals import KEYS, BatchedRewards
from baselines_repro.core.envs.outputs import kept_info
from baselines_repro.core.envs.vector.base import VecEnv, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.hindsight import STRATEGIES, HindsightBuffer, Step
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, map_nest, named_leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.networks.layers import LAYERS_NAMES, glorot_dense
from baselines_repro.core.runtime.session import building, calls_of
from baselines_repro.core.runtime.weights import Weights, model_scope
from baselines_repro.core.saved.graphs import describe_graph
from baselines_repro.core.settings import BaseConfig, setting
from baselines_repro.core.training import loop

_NO_NOISE = 1e-30  # A deviation that still has a logarithm.


def _positive(name: str, value: object) -> float:
    if (number := check.nonnegative(name, value)) == 0:
        raise UsageError(f"{name} must be above 0.")
    return number


@dataclass(frozen=True, kw_only=True)
class Config(BaseConfig):
    horizon: int  # the task's time limit, which is also each environment's steps in a cycle

    scope: str = setting(lambda name, value: str(value), "The variables' names begin with this.")
    layers: int = setting(check.at_least(0), "The actor and the critic each have this many hidden layers.")
    hidden: int = setting(check.count, "Each hidden layer has this many units.")
    max_u: float | None = setting(
        check.optional(_positive), "Actions are from minus this to this, or with None between the task's bounds."
    )
    relative_goals: bool = setting(check.switch, "Show the networks the desired goal minus the achieved one.")
    clip_obs: float = setting(_positive, "Inputs are clipped to this size before they are normalised.")
    norm_eps: float = setting(_positive, "Inputs are normalised by a deviation of at least this.")
    norm_clip: float = setting(_positive, "Inputs are clipped to this size after they are normalised.")

    Q_lr: float = setting(check.nonnegative, "Adam has this learning rate for the critic.")
    pi_lr: float = setting(check.nonnegative, "Adam has this learning rate for the actor.")
    gamma: float = setting(check.share, "This is the discount. None is 1 - 1/T, for a time limit of T steps.")
    clip_return: bool = setting(check.switch, "Keep Q's targets above -1 / (1 - gamma). They are never above 0.")
    polyak: float = setting(check.share, "Each cycle keeps this share of the target networks.")
    action_l2: float = setting(check.nonnegative, "The mean square of the actions has this weight in the actor's loss.")
    buffer_size: int = setting(check.count, "The replay buffer keeps this many of the latest steps.")
    replay_strategy: str = setting(
        check.choice(*STRATEGIES, "none"), 'New goals are chosen by "future", "final", "episode", "random" or "none".'
    )
    replay_k: float = setting(check.nonnegative, "This many steps are relabelled for each that is not.")
    batch_size: int = setting(check.count, "Each training step draws this many steps on each rank.")
    n_batches: int = setting(check.at_least(0), "Each cycle has this many training steps.")
    compile_updates: bool | None = setting(
        check.optional(check.switch), "Compile the updates. None compiles them if that saves time."
    )

    random_eps: float = setting(check.share, "This is the chance that an action is uniformly random.")
    noise_eps: float = setting(check.nonnegative, "Other actions, from -1 to 1, get noise of this deviation.")
    n_cycles: int = setting(check.count, "An epoch has this many cycles. None is 50, or 10 on FetchReach.")
    n_test_rollouts: int = setting(check.at_least(0), "Each environment plays this many test episodes after an epoch.")
    test_with_polyak: bool = setting(check.switch, "Have the target actor play the test episodes.")
    policy_save_interval: int = setting(
        check.at_least(0), "A numbered policy is saved every so many epochs, 0 for none."
    )

    bc_loss: bool = setting(check.switch, "Replay and imitate the demonstrations in `demo_file`.")
    q_filter: bool = setting(check.switch, "Imitate an action only where the critic prefers it to the actor's.")
    num_demo: int = setting(check.at_least(0), "This many episodes are read from `demo_file`.")
    demo_batch_size: int = setting(check.at_least(0), "This many of a batch's steps are demonstrations.")
    prm_loss_weight: float = setting(check.nonnegative, "With `bc_loss`, the actor's usual loss has this weight.")
    aux_loss_weight: float = setting(check.nonnegative, "With `bc_loss`, the cloning loss has this weight.")

    def check_demonstrations(self, are_given: bool) -> None:
        if are_given and not self.bc_loss:
            raise UsageError("demo_file is used only by the cloning loss. Add bc_loss=1.")
        if self.q_filter and not self.bc_loss:
            raise UsageError("q_filter is part of the cloning loss. Add bc_loss=1 and a demo_file.")
        if self.bc_loss and not are_given:
            raise UsageError("bc_loss=1 imitates demonstrations. Give them as demo_file.")
        if self.bc_loss:
            check.count("num_demo", self.num_demo)
            if check.count("demo_batch_size", self.demo_batch_size) >= self.batch_size:
                raise UsageError(
                    f"demo_batch_size={self.demo_batch_size} is part of batch_size, so it must be smaller."
                )

    def for_ddpg(self) -> ddpg.ModelConfig:
        least = -1 / (1 - self.gamma) if self.clip_return and self.gamma < 1 else -math.inf
        return ddpg.ModelConfig(
            gamma=self.gamma,
            tau=1 - self.polyak,
            action_l2=self.action_l2,
            target_range=(least, 0.0),
            sum_gradients=True,
        )


def cloning_loss(actions: Tensor, shown: Tensor, counts: Tensor | None, rows: int, scale: float) -> Tensor:
    """The squared distance from the demonstrations, which are the last `rows` (Nair et al. 2018, eqs. 6 and 8).

    `counts` is the Q-filter, which tells the rows that count. [B, D], [B, D], [B, 1] -> [].
    """
    squares = tf.square(scale * (actions - shown))
    return tf.reduce_sum((squares if counts is None else squares * tf.cast(counts, tf.float32))[-rows:])


class _Losses(ddpg.Model):
    """DDPG's, with the cloning loss added to the actor's if there are demonstrations."""

    def __init__(self, config: Config, online: ddpg.Networks, target: ddpg.Networks, ranks: Ranks) -> None:
        self._her = config
        super().__init__(online, target, config.for_ddpg(), ranks=ranks)

    def actor_objective(self) -> Tensor:
        if not (config := self._her).bc_loss:
            return self.actor_loss
        counts = self.q > self.q_of_policy if config.q_filter else None
        cloning = cloning_loss(self.policy, self.actions, counts, config.demo_batch_size, config.max_u or 1.0)
        return config.prm_loss_weight * self.actor_loss + config.aux_loss_weight * cloning


class RunningStatistics:
    """A running mean and deviation. It starts with one sample of 0, and counts the ranks' mean batch as one batch."""

    def __init__(self, scope: str | tf.VariableScope, size: int, least_std: float) -> None:
        self._least_std = least_std
        firsts = {"sum": 0.0, "sumsq": 0.0, "count": 1.0, "mean": 0.0, "std": 1.0}
        with tf.variable_scope(scope):
            self.variables = {
                name: tf.get_variable(
                    name, [1 if name == "count" else size], initializer=tf.constant_initializer(first), trainable=False
                )
                for name, first in firsts.items()
            }

    def normalize(self, x: Tensor, limit: float) -> Tensor:
        return within((x - self.variables["mean"]) / self.variables["std"], (-limit, limit))

    def add(self, rows: np.ndarray, ranks: Ranks, session: tf.Session) -> None:
        own = np.concatenate([rows.sum(axis=0), np.square(rows).sum(axis=0), [len(rows)]], dtype=np.float32)
        more = np.split(ranks.average(own), [rows.shape[1], 2 * rows.shape[1]])
        variables = list(self.variables.values())
        total, squares, count = map(np.add, session.run(variables[:3]), more)
        mean = total / count
        std = np.sqrt(np.maximum(self._least_std**2, squares / count - mean**2))
        setters, values = [variable.initializer for variable in variables], (total, squares, count, mean, std)
        session.run(setters, {setter.inputs[1]: value for setter, value in zip(setters, values, strict=True)})


class Model:
    """The networks and losses in their session, started alike on every rank. Actions here are from -1 to 1."""

    def __init__(self, config: Config, session: tf.Session, env: VecEnv, ranks: Ranks) -> None:
        self.session, self.config, self._action_space = session, config, action_box(env)
        space: Any = env.observation_space  # A Dict of Boxes, from either Gym or Gymnasium.
        bounds = (-config.max_u, config.max_u) if config.max_u else (self._action_space.low, self._action_space.high)
        self._range = self._range_between(*bounds)
        self._shapes = {key: space[key].shape for key in KEYS}
        sizes = {"o_stats": math.prod(self._shapes["observation"]), "g_stats": math.prod(self._shapes["desired_goal"])}
        with building(session), model_scope(config.scope) as variables:
            self.statistics = {name: RunningStatistics(name, size, config.norm_eps) for name, size in sizes.items()}
            sides = self._networks("main"), self._networks("target")
            self.losses = _Losses(config, *sides, ranks)
            self._clipped = self._inputs(self.losses.before)
            policy = sides[1].actor(self.losses.after)
            self._of_target = [policy, *sides[1].critics(self.losses.after, policy)]
        optimizers = self.losses.optimizer_variables
        skipped = {variable.name for variable in optimizers.values()}
        self.parameters = {name: variable for name, variable in variables.items() if variable.name not in skipped}
        self.weights = Weights(session, self.parameters | optimizers)
        self.weights.initialize()
        self.losses.initialize(session)

    def _range_between(self, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        """The middle of each action, and how far it reaches to either side. [2, A]."""
        low, high = (np.broadcast_to(bound, self._action_space.shape).astype(float).ravel() for bound in (low, high))
        return np.array([(high + low) / 2, (high - low) / 2], np.float32)

    def saved_variables(self) -> dict[str, np.ndarray]:
        return self.weights.get() | {ACTION_RANGE: self._range}

    def take_range(self, variables: dict[str, np.ndarray], source: object) -> None:
        """Act over the range that saved variables were trained for, and take it out of them.

        Those that do not record one were trained for `max_u`, which was 1 unless it was given.
        """
        max_u = self.config.max_u or 1.0
        saved = variables.pop(ACTION_RANGE, self._range_between(-max_u, max_u))
        span = f"from {saved[0] - saved[1]} to {saved[0] + saved[1]}"
        if saved.shape != self._range.shape or (self.config.max_u and not np.array_equal(saved, self._range)):
            raise UsageError(
                f"{source} was trained for actions {span}. Use the task that it was trained on, and leave max_u out."
            )
        if not np.array_equal(saved, self._range):
            logger.info(f"{source} was trained for actions {span}, so those are the ones that are taken.")
        self._range = saved

    def _inputs(self, observations: TensorNest) -> list[Tensor]:
        """The observation and the goal, before they are normalised."""
        assert isinstance(observations, dict)
        seen, achieved, goal = (tf.reshape(observations[key], [-1, math.prod(self._shapes[key])]) for key in KEYS)
        goal, limit = goal - achieved if self.config.relative_goals else goal, self.config.clip_obs
        return [within(part, (-limit, limit)) for part in (seen, goal)]

    def _networks(self, side: str) -> ddpg.Networks:
        def dense(scope: str, observations: TensorNest, more: list[Tensor], outputs: int) -> Tensor:
            both = zip(self.statistics.values(), self._inputs(observations), strict=True)
            x = tf.concat(
                [*(statistics.normalize(part, self.config.norm_clip) for statistics, part in both), *more], axis=1
            )
            for index in range(self.config.layers):
                x = tf.nn.relu(glorot_dense(x, f"{side}/{scope}/_{index}", self.config.hidden, LAYERS_NAMES))
            return glorot_dense(x, f"{side}/{scope}/_{self.config.layers}", outputs, LAYERS_NAMES)

        return ddpg.Networks(
            {key: tf.placeholder(tf.float32, [None, *shape], key) for key, shape in self._shapes.items()},
            lambda observations: tf.tanh(dense("pi", observations, [], self._action_space.low.size)),
            lambda observations, actions: [dense("Q", observations, [actions], 1)],
            f"{side}/pi",
            f"{side}/Q",
        )

    def _run(self, placeholders: Any, observations: Any, fetches: Sequence[Tensor]) -> list[np.ndarray]:
        return calls_of(self.session).run({placeholders[key]: observations[key] for key in KEYS}, fetches)

    def actions(self, observations: Nest) -> np.ndarray:
        return self._run(self.losses.before, observations, [self.losses.policy])[0]

    def actions_and_values(self, observations: Nest, of_target: bool = False) -> list[np.ndarray]:
        if of_target:
            return self._run(self.losses.after, observations, self._of_target)
        return self._run(self.losses.before, observations, [self.losses.policy, self.losses.q_of_policy])

    def for_task(self, actions: np.ndarray) -> np.ndarray:
        """A batch in the task's units and bounds."""
        middle, reach = self._range
        return for_env((middle + reach * actions).reshape(-1, *self._action_space.shape), self._action_space)

    def from_task(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `for_task`, for flat rows."""
        middle, reach = self._range
        return (actions - middle) / np.where(reach, reach, 1)

    def count(self, observations: Nest) -> None:
        """Add a batch from each rank to the statistics."""
        inputs = self._run(self.losses.before, observations, self._clipped)
        for statistics, rows in zip(self.statistics.values(), inputs, strict=True):
            statistics.add(rows, self.losses.ranks, self.session)

    def describe_acting(self, noise: float) -> dict[str, Any]:
        """For a saved policy, whose stochastic actions have Gaussian `noise`."""
        with building(self.session):
            middle, reach = self._range
            head = self.losses.policy * reach + middle
            logstd = 0.0 * head + np.log(np.maximum(reach * np.float32(noise), _NO_NOISE))
        inputs = named_leaves(self.losses.before, "observations")
        return describe_graph(inputs, {"head": head, "logstd": logstd}, self.weights)


def _row(observations: Any, index: int | slice = slice(None)) -> dict[str, np.ndarray]:
    """A copy. Whole numbers stay so, for `compute_reward`."""
    parts = {key: np.asarray(observations[key])[index] for key in KEYS}
    return {key: np.array(part, np.float32 if part.dtype == float else None) for key, part in parts.items()}


def explored(actions: np.ndarray, noise_eps: float, random_eps: float) -> np.ndarray:
    """A batch of actions from -1 to 1, each with Gaussian noise, or with the chance `random_eps` uniformly random."""
    actions = np.clip(actions + noise_eps * np.random.randn(*actions.shape), -1, 1)
    explores = np.random.random((len(actions), 1)) < random_eps
    return np.where(explores, np.random.uniform(-1, 1, actions.shape), actions).astype(np.float32)


def was_success(info: Mapping[str, Any]) -> float:
    """Of an episode, by its last info. NaN if the task does not say."""
    return float(np.all(info["is_success"])) if "is_success" in info else np.nan


class Agent(loop.Agent):
    """Its own actions are stored from -1 to 1. Their noise comes from NumPy's global generator, as in the original."""

    def __init__(self, config: Config, learner: Model, env: VecEnv) -> None:
        self.config, self.learner, self.ranks = config, learner, learner.losses.ranks
        self.steps_per_update, self._env = config.horizon, env
        strategy, replay_k = (
            ("future", 0.0) if config.replay_strategy == "none" else (config.replay_strategy, config.replay_k)
        )
        sizes = config.buffer_size, config.num_demo * config.horizon if config.bc_loss else 1
        self.replay, self._demos = (HindsightBuffer(size, strategy, replay_k, BatchedRewards(env)) for size in sizes)
        self._under_way: list[list[Step]] = [[] for _ in range(env.num_envs)]
        self._uncounted = 0  # steps that have been stored since the statistics last moved
        self.episodes = 0
        self.successes: list[float] = []  # Whoever logs them clears this.

    def add_demonstrations(self, episodes: Sequence[Sequence[Step]]) -> None:
        """Their actions are in the task's units. Every rank must call this."""
        for steps in episodes:
            self._demos.add_episode([self._stored(step) for step in steps])
            self.learner.count(self._demos.sample(len(steps), latest=len(steps))[0])

    def _stored(self, step: Step) -> Step:
        action = np.ravel(step.action).astype(np.float32)
        return step._replace(before=_row(step.before), action=action, after=_row(step.after))

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        config, self._before = self.config, _row(observations)
        self._actions = explored(self.learner.actions(self._before), config.noise_eps, config.random_eps)
        return self.learner.for_task(self._actions)

    def observe(self, step: VecStep) -> None:
        observations, rewards, dones, infos = step
        for index, steps in enumerate(self._under_way):
            after = _row(self._env.final_observations[index]) if dones[index] else _row(observations, index)
            info = kept_info(infos[index])
            # As in the original, no step is done: every target counts the value of what comes after.
            steps.append(Step(_row(self._before, index), self._actions[index], float(rewards[index]), after, 0.0, info))
            if dones[index]:
                self.episodes += 1
                self.successes.append(was_success(info))
            if dones[index] or len(steps) == self.config.horizon:
                self._store(steps)

    def _store(self, steps: list[Step]) -> None:
        self.replay.add_episode(steps)
        self._uncounted += len(steps)
        steps.clear()

    def end_episodes(self) -> None:
        """Store those under way as they are, before the environments are reset."""
        for steps in self._under_way:
            self._store(steps)

    abandon_episodes = end_episodes

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        config, learner = self.config, self.learner
        learner.count(self.replay.sample(self._uncounted, latest=self._uncounted)[0])
        self._uncounted = 0
        feeds = (learner.losses.feed(self._batch()) for _ in range(config.n_batches))
        losses = [learner.losses.train(learner.session, feed, config.pi_lr, config.Q_lr, tau=0.0) for feed in feeds]
        learner.losses.move_targets(learner.session)
        return means(losses)

    def _batch(self) -> tuple:
        shown = self.config.demo_batch_size if self.config.bc_loss else 0
        batch = self.replay.sample(self.config.batch_size - shown)
        if not shown:
            return batch
        before, actions, *rest = self._demos.sample(shown)
        return map_nest(lambda *both: np.concatenate(both), batch, (before, self.learner.from_task(actions), *rest))

    def state_dict(self) -> dict[str, Any]:
        return {
            "variables": self.learner.saved_variables(),
            "replay": self.replay.state_dict(),
            "under_way": [list(map(tuple, steps)) for steps in self._under_way],
            "counts": (self._uncounted, self.episodes),
            "successes": list(self.successes),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.learner.take_range(variables := dict(state["variables"]), "The checkpoint")
        self.learner.weights.set(variables, required=self.learner.weights.variables)
        self.replay.load_state_dict(state["replay"])
        self._under_way = [[Step(*step) for step in steps] for steps in state["under_way"]]
        (self._uncounted, self.episodes), self.successes = state["counts"], list(state["successes"])
