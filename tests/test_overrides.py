"""A user's code is called wherever it is put, and whenever: on our class, on an instance, before a run or during it."""

import functools

import numpy as np
import pytest

from baselines_repro import A2C, ACER, ACKTR, DDPG, DQN, PPO1, PPO2, SAC, TD3, TRPO
from baselines_repro.a2c import a2c
from baselines_repro.acer import acer
from baselines_repro.acktr import acktr
from baselines_repro.common.distributions import CategoricalPd
from baselines_repro.common.policies import PolicyWithValue
from baselines_repro.core.overrides import is_replaced, is_stock
from baselines_repro.ddpg import ddpg, ddpg_learner
from baselines_repro.ppo1 import mlp_policy, ppo1
from baselines_repro.ppo2 import ppo2
from baselines_repro.reinforce import reinforce
from baselines_repro.stable_api.common import policies, runners
from baselines_repro.stable_api.sac import policies as sac_policies
from baselines_repro.stable_api.td3 import policies as td3_policies
from baselines_repro.trpo_mpi import trpo_mpi
from tests.support import batch_of, variables
from tests.tasks import Echo

REPLAYING = {"learning_starts": 4, "batch_size": 4, "train_freq": 4}
SMALL = {
    PPO2: {"n_steps": 8, "noptepochs": 1},
    A2C: {"n_steps": 8},
    ACKTR: {"n_steps": 8},
    ACER: {"n_steps": 8},
    TRPO: {"timesteps_per_batch": 8},
    PPO1: {"timesteps_per_actorbatch": 8, "optim_batchsize": 8},
    DQN: REPLAYING,
    SAC: REPLAYING,
    TD3: {**REPLAYING, "gradient_steps": 1},
    DDPG: {"batch_size": 4, "nb_rollout_steps": 4, "nb_train_steps": 1},
}
LEARN = {
    "ppo2": functools.partial(ppo2.learn, nsteps=8, noptepochs=1),
    "a2c": a2c.learn,
    "acktr": functools.partial(acktr.learn, nsteps=8),
    "acer": functools.partial(acer.learn, nsteps=8),
    "reinforce": functools.partial(reinforce.learn, episodes_per_update=1),
    "trpo": functools.partial(trpo_mpi.learn, timesteps_per_batch=8),
    "ppo1": functools.partial(ppo1.learn, timesteps_per_actorbatch=8, optim_batchsize=8),
    "ddpg": functools.partial(ddpg.learn, nb_epoch_cycles=2, nb_rollout_steps=4, nb_train_steps=1, batch_size=4),
}


@pytest.fixture
def spy(monkeypatch):
    """Replaces a method by one that counts its calls, and that `functools.wraps` makes look like the first."""
    calls = []

    def replace(owner, name):
        method = getattr(owner, name)

        @functools.wraps(method)
        def counted(*args, **kwargs):
            calls.append(name)
            return method(*args, **kwargs)

        monkeypatch.setattr(owner, name, counted)
        return calls

    return replace


def small(kind):
    return kind("MlpPolicy", "Pendulum-v1" if kind in (SAC, TD3, DDPG) else "CartPole-v1", seed=0, **SMALL[kind])


@pytest.mark.parametrize(
    ("kind", "owner", "method"),
    [
        *((kind, kind, "_train_step") for kind in (PPO2, A2C, ACKTR, ACER, DQN, SAC, TD3, DDPG)),
        *((kind, policies.MlpPolicy, "step") for kind in (PPO2, A2C, ACER, TRPO, PPO1)),
        (PPO2, policies.MlpPolicy, "value"),
        (SAC, sac_policies.MlpPolicy, "step"),
        (TD3, td3_policies.MlpPolicy, "step"),
        (DDPG, DDPG, "_policy"),
        (DDPG, DDPG, "_update_target_net"),
        (PPO2, runners.Runner, "_run"),
        (A2C, runners.A2CRunner, "run"),
    ],
)
def test_a_method_that_a_callback_replaces_on_the_class_is_called_from_then_on(kind, owner, method, spy):
    model, calls = small(kind), []

    def replace(names, _):
        if model.num_timesteps == 10:
            calls.append(spy(owner, method))

    model.learn(32, replace)
    assert calls[0]
    assert model.num_timesteps == 32


def test_a_step_that_is_replaced_in_mid_rollout_takes_the_very_next_action():
    model, taken = small(PPO2), []

    def replace(names, _):
        taken.append(int(names["actions"][0]))
        if len(taken) == 3:
            model.step = lambda *inputs: (np.ones(1, int), *model.act_model.step(*inputs)[1:])

    model.learn(16, replace)
    assert taken[3:] == [1] * 13


@pytest.mark.parametrize(
    ("algorithm", "owner", "method"),
    [
        *((name, module.Model, "train") for name, module in {"ppo2": ppo2, "a2c": a2c, "acktr": acktr}.items()),
        *((name, module.Model, "train") for name, module in {"acer": acer, "reinforce": reinforce}.items()),
        *((name, PolicyWithValue, "step") for name in ("ppo2", "a2c", "acer", "reinforce", "trpo")),
        ("ppo2", ppo2.Model, "step"),
        ("ppo2", ppo2.Runner, "run"),
        ("a2c", a2c.Runner, "run"),
        ("acktr", a2c.Runner, "run"),
        ("ppo1", mlp_policy.MlpPolicy, "act"),
        *(("ddpg", ddpg_learner.DDPG, name) for name in ("train", "step", "store_transition", "update_target_net")),
        *(("ddpg", ddpg_learner.DDPG, name) for name in ("adapt_param_noise", "reset")),
    ],
)
def test_learn_calls_a_method_that_is_replaced_on_the_class(algorithm, owner, method, spy):
    calls = spy(owner, method)
    LEARN[algorithm](network="mlp", env=batch_of("Pendulum-v1" if algorithm == "ddpg" else Echo), total_timesteps=32)
    assert calls


def test_a_train_that_is_replaced_after_the_first_update_makes_the_others(spy):
    calls = []
    replace = lambda update: update == 1 and calls.append(spy(ppo2.Model, "train"))  # noqa: E731
    LEARN["ppo2"](network="mlp", env=batch_of(Echo), total_timesteps=24, update_fn=replace, nminibatches=1)
    assert calls == [["train", "train"]]


@pytest.mark.parametrize("algorithm", ["ppo2", "trpo", "ppo1"])
def test_a_distribution_whose_draw_is_replaced_chooses_the_actions(algorithm, monkeypatch):
    taken = []

    class Recorded(Echo):
        def step(self, action):
            taken.append(int(action))
            return super().step(action)

    monkeypatch.setattr(CategoricalPd, "sample", lambda self: 0 * self.mode() + 2)
    LEARN[algorithm](network="mlp", env=batch_of(Recorded), total_timesteps=16)
    assert taken == [2] * 16


def test_the_class_clips_values_by_the_range_that_its_own_train_step_is_given():
    class Narrow(PPO2):
        def _train_step(self, learning_rate, cliprange, *batch, **named):
            return super()._train_step(learning_rate, 0.01, *batch, **named)

    def trained(cliprange):
        model = Narrow("MlpPolicy", "CartPole-v1", n_steps=32, learning_rate=0.01, cliprange=cliprange, seed=0)
        return np.concatenate(list(variables(model.learn(64).sess).values()), axis=None)

    np.testing.assert_array_equal(trained(0.01), trained(0.2))


def test_ours_and_only_ours_counts_as_stock(spy):
    model = small(PPO2)
    assert is_stock(model, PPO2, "_train_step")
    assert not any(is_replaced(owner, "learn", "_train_step", "__init__") for owner in (model, TRPO, DDPG))
    spy(PPO2, "_train_step")
    assert is_replaced(model, "_train_step")
    assert not is_stock(model, PPO2, "_train_step")
