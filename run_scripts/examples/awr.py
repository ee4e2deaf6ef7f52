"""A whole algorithm in one file: advantage-weighted regression (Peng et al. 2019), without its replay.

docs/contributing.md has the line that adds it to `run`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.common.policies import build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, overrides_of, prepare, train
from baselines_repro.common.vec_env import VecEnv
from baselines_repro.core import settings as check
from baselines_repro.core.agents import on_policy
from baselines_repro.core.agents.actor_critic import PolicyGraph
from baselines_repro.core.experience.rollout import standardized
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.runtime.learner import Learner, shuffled_epochs
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.settings import described_by, setting
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Loop

EPOCHS, MINIBATCH, LARGEST_WEIGHT = 4, 64, 20.0


@dataclass(frozen=True, kw_only=True)
class Config(on_policy.Config):
    lr: float = setting(check.nonnegative, "Adam's learning rate.")
    temperature: float = setting(check.nonnegative, "The advantage that makes a step count e times as much.")


def build_learner(graph: PolicyGraph) -> Learner:
    """The loss, with a placeholder for each array of a minibatch."""
    with graph.session.graph.as_default():
        actions, taken = action_placeholder(graph.action_space)
        returns, weights = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
        policy_loss = tf.reduce_mean(weights * graph.network.distribution.neglogp(taken))
        loss = policy_loss + tf.reduce_mean(tf.square(graph.network.values - returns))
        rows = graph.network.inputs | {"actions": actions, "returns": returns, "weights": weights}
        return Learner(graph.session, graph.variables, loss, [loss], rows, {}, Adam(1e-5), Ranks(), None)


class Agent(on_policy.ActorCriticAgent):
    """What to do with a rollout. Collecting one, and resuming, are inherited."""

    config: Config

    def __init__(self, config: Config, model: PolicyModel, learner: Learner, env: VecEnv) -> None:
        super().__init__(config, model.actor_critic, env, overrides_of(model))
        self.learner = learner

    def plan(self, updates: int) -> str:
        minibatches = updates * EPOCHS * self.config.nsteps // MINIBATCH
        self.train_epochs, method = self.learner.plan(MINIBATCH, minibatches, self.config.compile_updates)
        return method

    def learn_from(self, batch: on_policy.TrainingBatch, remaining: float) -> dict[str, float]:
        advantages, steps = standardized(batch.returns - batch.rollout.values), len(batch.returns)
        arrays = batch.arrays() | {"weights": np.minimum(np.exp(advantages / self.config.temperature), LARGEST_WEIGHT)}
        order = np.concatenate(shuffled_epochs(steps, EPOCHS, MINIBATCH))
        settings = {"lr": self.config.lr, "max_grad_norm": np.inf}
        return {"loss": self.train_epochs(arrays, steps, order, settings).mean()}


@described_by(Config)
def learn(
    *,
    network: str | Callable[..., Any],
    env: VecEnv,
    total_timesteps: float,
    seed: int | None = None,
    nsteps: int = 1024,
    lr: float = 1e-3,
    temperature: float = 1.0,
    load_path: str | None = None,
    **network_kwargs: Any,
) -> PolicyModel:
    """Every argument after `seed` is also a flag of `run`."""
    config = Config(nsteps=check.count("nsteps", nsteps, least=MINIBATCH), lam=0.95, lr=lr, temperature=temperature)
    env = prepare("awr", learn, network, network_kwargs, env, seed)
    policy = build_policy(env, network, **network_kwargs)
    model = PolicyModel("awr", policy, env.observation_space, env.action_space, env.num_envs)
    learner = build_learner(model.actor_critic.graph)
    model.actor_critic.add_variables(learner.optimizer.variables)
    attach(model, env, load_path)
    updates = whole_updates(total_timesteps, env.num_envs * config.nsteps)
    train(model, Agent(config, model, learner, env), updates, [Every(1, log)])
    return model


def log(loop: Loop, stats: Mapping[str, float]) -> None:
    logger.logkvs({**stats, "total_timesteps": loop.env_runner.steps, "eprewmean": loop.env_runner.recent_mean("r")})
    logger.dumpkvs()
