"""ACKTR for continuous actions before September 2018: a policy and a value function, each with its own K-FAC."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.common import tf_util
from baselines_repro.common.math_util import explained_variance
from baselines_repro.core.networks.distributions import DiagGaussianPd
from baselines_repro.legacy.openai.a2c_utils import dense, kl_div
from baselines_repro.legacy.openai.filters import ZFilter
from baselines_repro.legacy.openai.kfac import KfacOptimizer
from baselines_repro.legacy.openai.math_util import discount

_Path = dict[str, Any]
_VALUE_STEPS, _RATE_FACTOR, _RATE_RANGE = 25, 1.5, (1e-8, 1.0)


def _network(x: Tensor, activation: Callable, head: str, size: int, gain: float, decays: dict) -> Tensor:
    for name in ("h1", "h2"):
        x = activation(dense(x, 64, name, tf_util.normc_initializer(), weight_loss_dict=decays))
    return dense(x, size, head, tf_util.normc_initializer(gain), weight_loss_dict=decays)


class GaussianMlpPolicy:
    """It sees each observation together with the one before."""

    def __init__(self, ob_dim: int, ac_dim: int) -> None:
        shapes = {"ob": [ob_dim * 2], "ac": [ac_dim], "oldac_dist": [ac_dim * 2], "adv": []}
        seen, taken, old, advantages = (tf.placeholder(tf.float32, [None, *own], name) for name, own in shapes.items())
        self.wd_dict: dict[Any, float] = {}
        mean = _network(seen, tf.tanh, "mean", ac_dim, 0.1, self.wd_dict)
        self.logstd_1a = tf.get_variable("logstd", [ac_dim], initializer=tf.zeros_initializer())
        std = tf.exp(self.logstd_1a) + tf.zeros_like(mean)
        distribution, parameters = DiagGaussianPd(tf.concat([mean, tf.log(std)], 1)), tf.concat([mean, std], 1)
        sample, neglogp = distribution.sample(), distribution.neglogp(taken)
        self._act = tf_util.function([seen], [sample, parameters, distribution.logp(sample)])
        self.compute_kl = tf_util.function([seen, old], tf.reduce_mean(kl_div(old, parameters, ac_dim)))
        self.update_info = (seen, taken, advantages), tf.reduce_mean(advantages * neglogp), tf.reduce_mean(neglogp)
        tf_util.initialize()

    def act(self, ob: np.ndarray) -> tuple[np.ndarray, ...]:
        """The action, its means and deviations, and its log-probability."""
        return tuple(part[0] for part in self._act(ob[None]))


class NeuralNetValueFunction:
    """It sees what the policy sees and gives, and the time."""

    def __init__(self, ob_dim: int, ac_dim: int) -> None:
        inputs = tf.placeholder(tf.float32, [None, 2 * (ob_dim + ac_dim + 1)])
        targets, decays = tf.placeholder(tf.float32, [None], "vtarg"), dict[Any, float]()
        values = _network(inputs, tf.nn.elu, "hfinal", 1, 1.0, decays)[:, 0]
        loss = tf.reduce_mean(tf.square(values - targets)) + sum(rate * tf.nn.l2_loss(w) for w, rate in decays.items())
        sampled = tf.reduce_mean(tf.square(values - tf.stop_gradient(values + tf.random_normal(tf.shape(values)))))
        optimizer = KfacOptimizer(
            1e-3,
            clip_kl=0.3,
            cold_iter=50,
            cold_lr=1e-4,
            is_async=True,
            epsilon=0.1,
            weight_decay_dict=decays,
            max_grad_norm=None,
        )
        step, self.q_runner = optimizer.minimize(loss, sampled, list(decays))
        self._predict, self.do_update = tf_util.function([inputs], values), tf_util.function([inputs, targets], step)
        tf_util.initialize()

    def _preproc(self, path: _Path) -> np.ndarray:
        steps = np.arange(pathlength(path))
        return np.column_stack([path["observation"], path["action_dist"], steps / 10, np.ones_like(steps)])

    def predict(self, path: _Path) -> np.ndarray:
        return self._predict(self._preproc(path))

    def fit(self, paths: Sequence[_Path], targvals: Sequence[np.ndarray]) -> None:
        inputs, targets = np.concatenate(list(map(self._preproc, paths))), np.concatenate(targvals)
        logger.logkv("EVBefore", explained_variance(self._predict(inputs), targets))
        for _ in range(_VALUE_STEPS):
            self.do_update(inputs, targets)
        logger.logkv("EVAfter", explained_variance(self._predict(inputs), targets))


def pathlength(path: _Path) -> int:
    return len(path["reward"])


def rollout(env: Any, policy: Any, max_pathlength: float, animate: bool = False, obfilter: Any = None) -> _Path:
    """One episode. Its actions are from -1 to 1, and are stretched over the task's bounds."""
    filtered, low, high = obfilter or np.array, env.action_space.low, env.action_space.high
    observation, steps, done = filtered(env.reset()), list[tuple](), False
    previous = np.zeros_like(observation)
    while not done and len(steps) < max_pathlength:
        if animate:
            env.render()
        seen, previous = np.concatenate([observation, previous], -1), observation
        action, parameters, logp = policy.act(seen)
        raw, reward, done, _ = env.step(np.clip(low + (action + 1) / 2 * (high - low), low, high))
        observation = filtered(raw)
        steps.append((seen, action, parameters, logp, reward))
    columns = zip(("observation", "action", "action_dist", "logp", "reward"), zip(*steps, strict=True), strict=True)
    return {name: np.array(column) for name, column in columns} | {"terminated": bool(done)}


def _advantages(path: _Path, values: np.ndarray, gamma: float, lam: float) -> np.ndarray:
    after = np.append(values[1:], 0.0 if path["terminated"] else values[-1])
    return discount(path["reward"] + gamma * after - values, gamma * lam)


def learn(
    env: Any,
    policy: Any,
    vf: Any,
    gamma: float,
    lam: float,
    timesteps_per_batch: int,
    num_timesteps: int,
    animate: bool = False,
    callback: Callable[[], object] | None = None,
    desired_kl: float = 0.002,
) -> None:
    """Train the variables that have "pi" in their names. The learning rate adapts, to keep near `desired_kl`."""
    obfilter, rate = ZFilter(env.observation_space.shape), tf.Variable(0.03, trainable=False, name="stepsize")
    inputs, loss, sampled = policy.update_info
    optimizer = KfacOptimizer(
        rate, cold_iter=1, cold_lr=0.1 * rate, stats_decay=0.99, weight_decay_dict=policy.wd_dict, max_grad_norm=None
    )
    step, _ = optimizer.minimize(loss, sampled, [own for own in tf.trainable_variables() if "pi" in own.name])
    update, session, steps = tf_util.function(inputs, step), tf_util.get_session(), 0
    tf_util.initialize()
    for iteration in itertools.count():
        if steps > num_timesteps:
            return
        paths: list[_Path] = []
        while sum(map(pathlength, paths)) <= timesteps_per_batch:
            shows = animate and not paths and iteration % 10 == 0
            paths.append(rollout(env, policy, env.spec.max_episode_steps or np.inf, shows, obfilter))
        steps += sum(map(pathlength, paths))
        advantages = np.concatenate([_advantages(path, vf.predict(path), gamma, lam) for path in paths])
        vf.fit(paths, [discount(path["reward"], gamma) for path in paths])
        seen, taken, old = (
            np.concatenate([path[key] for path in paths]) for key in ("observation", "action", "action_dist")
        )
        update(seen, taken, (advantages - advantages.mean()) / (advantages.std() + 1e-8))
        kl, returns = policy.compute_kl(seen, old), [path["reward"].sum() for path in paths]
        change = _RATE_FACTOR ** (int(kl < desired_kl / 2) - int(kl > desired_kl * 2))
        session.run(rate.initializer, {rate.initializer.inputs[1]: np.clip(session.run(rate) * change, *_RATE_RANGE)})
        logger.logkvs({"EpRewMean": np.mean(returns), "EpRewSEM": np.std(returns) / np.sqrt(len(paths))})
        logger.logkvs({"EpLenMean": np.mean(list(map(pathlength, paths))), "KL": kl})
        if callback:
            callback()
        logger.dumpkvs()
