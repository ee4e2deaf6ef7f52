"""Worker processes under interrupts, and with tasks that draw from the global generators."""

import contextlib
import os
import random
import signal
from multiprocessing.connection import Connection

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.common.vec_env import ShmemVecEnv, SubprocVecEnv, VecMonitor
from baselines_repro.core.envs.vector.dummy import seed_if_unseeded
from baselines_repro.core.seeding import set_global_seeds

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


class Echo(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 9, (100_000,)), spaces.Discrete(9)

    def reset(self, seed=None, options=None):
        return np.zeros(100_000, np.float32), {}

    def step(self, action):
        return np.full(100_000, action, np.float32), float(action), False, False, {}


class Dice(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (2,), float), spaces.Discrete(2)
    saved_attributes = ()

    def reset(self, seed=None, options=None):
        return np.array([np.random.rand(), random.random()]), {}


def workers(make, kind=SubprocVecEnv):
    return contextlib.closing(kind([make] * 2, context="fork"))


def once_before(monkeypatch, method, event):
    original = getattr(Connection, method)

    def patched(*arguments):
        monkeypatch.setattr(Connection, method, original)
        event()
        return original(*arguments)

    monkeypatch.setattr(Connection, method, patched)


@pytest.mark.parametrize("kind", [SubprocVecEnv, ShmemVecEnv])
def test_replies_stay_in_step_wherever_ctrl_c_comes(kind, monkeypatch, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with workers(Echo, kind) as batch:
        venv = VecMonitor(batch)
        for call in (venv.reset, lambda: venv.step([1, 1]), lambda: venv.get_attr("action_space")):
            for moment in ("send_bytes", "poll", "_recv"):
                once_before(monkeypatch, moment, lambda: os.kill(os.getpid(), signal.SIGINT))
                with pytest.raises(KeyboardInterrupt):
                    call()
                observations, rewards, *_ = venv.step([2, 3])
                assert observations[:, -1].tolist() == rewards.tolist() == [2, 3]


def test_a_message_that_another_exception_tears_ends_the_batch(monkeypatch):
    with workers(Echo) as venv:
        once_before(monkeypatch, "_recv", lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            venv.reset()
        with pytest.raises(UsageError, match="Make a new vector environment"):
            venv.reset()


def first_draws(before=lambda: None, after=lambda venv: None, make=Dice):
    before()
    with workers(make) as venv:
        after(venv)
        return venv.reset()


@pytest.mark.parametrize(
    "seeding",
    [
        {"before": lambda: set_global_seeds(3)},
        {"after": lambda venv: venv.seed(3)},
        {"after": lambda venv: seed_if_unseeded(venv, 3)},
    ],
)
def test_each_way_of_seeding_gives_distinct_and_repeatable_draws(seeding):
    draws = first_draws(**seeding)
    assert np.unique(draws).size == 4
    np.testing.assert_array_equal(first_draws(**seeding), draws)


def test_unseeded_workers_never_repeat_each_other():
    assert np.unique([first_draws(), first_draws()]).size == 8


def test_learn_keeps_a_seed_that_the_worker_was_given():
    draws = first_draws(make=lambda: np.random.seed(7) or Dice(), after=lambda venv: seed_if_unseeded(venv, 3))
    assert draws[0, 0] == np.random.RandomState(7).rand()


def test_a_state_has_the_workers_generators():
    with workers(Dice) as venv, workers(Dice) as resumed:
        assert resumed.load_state_dict(venv.state_dict())
        np.testing.assert_array_equal(resumed.reset(), venv.reset())
