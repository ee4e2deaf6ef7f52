"""Each way of training PPO2, A2C and ACKTR, and a look at what their updates are given."""

from typing import Any, NamedTuple

import numpy as np

import baselines_repro
from baselines_repro.core.algorithms import a2c, ppo
from baselines_repro.run import get_learn_function
from tests.support import new_default_graph

WAYS = ("ppo2", "a2c", "acktr", "PPO2", "A2C", "ACKTR")  # The functions, and the classes.
STEPS = 8


def train(way, env, rollouts, recurrent=False, **settings):
    steps = rollouts * STEPS * env.num_envs
    settings = ({"nminibatches": 1, "noptepochs": 1} if way.lower() == "ppo2" else {}) | settings
    if way.isupper():
        policy, sizes = ("MlpLstmPolicy", {"n_lstm": 4}) if recurrent else ("MlpPolicy", {"net_arch": [8]})
        model = getattr(baselines_repro, way)(policy, env, n_steps=STEPS, seed=0, policy_kwargs=sizes, **settings)
        return model.learn(steps)
    new_default_graph()
    network = {"network": "lstm", "nlstm": 4} if recurrent else {"network": "mlp", "num_hidden": 8, "num_layers": 1}
    return get_learn_function(way)(env=env, total_timesteps=steps, nsteps=STEPS, seed=0, **network, **settings)


def actor_critic_of(model):
    return getattr(model, "actor_critic", None) or model._core


def weights_of(model):
    return actor_critic_of(model).weights.get()


class Seen(NamedTuple):
    rollout: Any
    returns: np.ndarray
    used: Any
    weights: dict  # the learner's, before the update


def watch(monkeypatch, change=lambda batch: batch):
    """A list that fills as updates are made. They learn from the batch after the `change`, unless that is None."""
    seen = []
    for agent in (ppo.Agent, a2c.Agent):

        def learn_from(self, batch, remaining, stock=agent.learn_from):
            seen.append(Seen(*batch, self.actor_critic.weights.get()))
            return stock(self, change(batch), remaining) if change else {}

        monkeypatch.setattr(agent, "learn_from", learn_from)
    return seen
