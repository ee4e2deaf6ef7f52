"""A whole algorithm in one file: advantage-weighted regression (Peng et al. 2019), without its replay.

docs/contributing.md has the line that adds it to `run`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.common.policies import _network_of, build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, fastest_collector, prepare
from baselines_repro.core import settings as check
from baselines_repro.core.agents.on_policy import RolloutAgent
from baselines_repro.core.algorithms.ppo import shuffled_epochs, standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.runtime.learner import Learner, TrainEpochs
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import AnnouncePlan, Every
from baselines_repro.core.training.loop import EnvRunner, Loop

_EPOCHS, _MINIBATCH, _LARGEST_WEIGHT = 4, 64, 20.0


@dataclass(frozen=True)
class Config:
    nsteps: int
    lr: float
    temperature: float
    gamma: float = 0.99
    lam: float = 0.95
    clip_actions: bool = True
    bootstrap_time_limits: bool = False


class Model(PolicyModel):
    """The networks and the loss. Acting, saving and loading are inherited."""

    _algorithm = "awr"

    def __init__(self, policy: Any, env: Any) -> None:
        with self._building(env.observation_space, env.action_space):
            variables = self._build_policies(policy, env.num_envs, _MINIBATCH, 1)
            network = _network_of(self.train_model)
            actions, taken = action_placeholder(env.action_space)
            returns, weights = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
            policy_loss = tf.reduce_mean(weights * network.distribution.neglogp(taken))
            loss = policy_loss + tf.reduce_mean(tf.square(network.values - returns))
            rows = network.inputs | {"actions": actions, "returns": returns, "weights": weights}
            self.learner = Learner(self.sess, variables, loss, [loss], rows, {}, Adam(1e-5), Ranks(), None)
        self._initialize(variables, self.learner.optimizer.variables)


class Agent(RolloutAgent):
    """What to do with a rollout. Collecting one is inherited."""

    def __init__(self, config: Config, env: Any, model: Model, train_epochs: TrainEpochs) -> None:
        self.config, self.env, self.collector, self.ranks = config, env, fastest_collector(model), Ranks()
        self.state_dict, self.load_state_dict = model._core.state_dict, model._core.load_state_dict
        self._train_epochs = train_epochs
        self.__post_init__()

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        rollout = self.collector.finish(observations, starts)
        returns = rollout.returns(self.config.gamma, self.config.lam)
        weights = np.minimum(np.exp(standardized(returns - rollout.values) / self.config.temperature), _LARGEST_WEIGHT)
        batch = named_leaves(rollout.observations, "observations")
        batch |= {"actions": rollout.actions, "returns": returns, "weights": weights}
        order = np.concatenate(shuffled_epochs(len(returns), _EPOCHS, _MINIBATCH))
        return {"loss": self._train_epochs(batch, len(returns), order, {"lr": self.config.lr}).mean()}


def learn(
    *,
    network: Any,
    env: Any,
    total_timesteps: float,
    seed: int | None = None,
    nsteps: int = 1024,
    lr: float = 1e-3,
    temperature: float = 1.0,
    load_path: str | None = None,
    **network_kwargs: Any,
) -> Model:
    """Every argument after `seed` is also a flag of `run`."""
    config = Config(check.count("nsteps", nsteps, least=_MINIBATCH), check.number("lr", lr, 0), temperature)
    env = prepare("awr", learn, network, network_kwargs, env, seed)
    model = Model(build_policy(env, network, **network_kwargs), env)
    attach(model, env, load_path)
    updates = whole_updates(total_timesteps, nsteps)
    train_epochs, method = model.learner.plan(_MINIBATCH, updates * _EPOCHS * nsteps // _MINIBATCH, None)
    hooks = [AnnouncePlan(f"Updates are {method}."), Every(1, _log)]
    Loop(EnvRunner(env), Agent(config, env, model, train_epochs), updates, hooks, model.save).run()
    return model


def _log(loop: Loop, stats: Any) -> None:
    logger.logkvs({**stats, "total_timesteps": loop.env_runner.steps, "eprewmean": loop.env_runner.recent_mean("r")})
    logger.dumpkvs()
