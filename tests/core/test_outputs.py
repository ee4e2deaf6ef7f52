"""An environment whose output does not match its spaces is named as the cause, on every path that steps one."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from baselines_repro.bench import Monitor
from baselines_repro.common.vec_env import DummyVecEnv, ShmemVecEnv
from baselines_repro.ppo2 import ppo2
from tests.support import new_default_graph

VECTOR, STATES = spaces.Box(-1, 1, (3,)), spaces.Discrete(4)
PARTS = spaces.Dict(position=VECTOR, state=STATES)
GOOD = np.zeros(3, np.float32)


class Slipping(gymnasium.Env):
    """Its third step returns what it was given."""

    action_space = VECTOR

    def __init__(self, space, result):
        self.observation_space, self.result, self.steps = space, result, 0

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.result if self.steps == 3 else (self.observation_space.sample(), 0.0, False, False, {})


def seeing(observation):
    return observation, 0.0, False, False, {}


def three_steps(venv):
    venv.reset()
    return [venv.step(np.zeros((venv.num_envs, 3))) for _ in range(3)][-1]


OF_A_VECTOR = [
    (seeing(np.zeros(2)), r"step gave an observation of shape \(2,\)"),
    (seeing(None), "the observation None"),
    (seeing("abc"), "the observation 'abc'"),
    (seeing({"a": 1}), "the observation {'a': 1}"),
    ((GOOD, np.zeros(2), False, False, {}), "reward array"),
]


@pytest.mark.parametrize(
    ("space", "result", "message"),
    [
        *((VECTOR, *case) for case in OF_A_VECTOR),
        (VECTOR, (GOOD, "1", False, {}), "reward '1'"),
        (VECTOR, (GOOD, None, False, False, {}), "reward None"),
        (VECTOR, (GOOD, 0.0, False), "returned 3 values"),
        (VECTOR, None, "returned None"),
        (VECTOR, (GOOD, 0.0, False, False), "info last"),
        (VECTOR, (GOOD, 0.0, np.zeros(2, bool), False, {}), "True or False"),
        (VECTOR, (None, 0.0, True, False, {}), "the observation None"),
        (spaces.Box(0, 1, (2, 3)), seeing(np.zeros((3, 2))), r"shape \(3, 2\)"),
        *((STATES, seeing(state), rf"observation {state}, .* Discrete\(4\)") for state in (4, -1, 1.5)),
        (PARTS, seeing({"position": GOOD}), "its observation_space is Dict"),
        (PARTS, seeing({"position": GOOD, "state": 9}), "as 'state' the observation 9"),
    ],
)
def test_a_later_step_is_checked(space, result, message):
    with pytest.raises(UsageError, match=message):
        three_steps(DummyVecEnv([lambda: Monitor(Slipping(space, result), None)]))


def test_what_the_originals_took_still_passes():
    loose = ([[0.5, 0.5, 0.5]], np.array([2.0]), 0, None)
    observations, rewards, *_ = three_steps(
        DummyVecEnv([lambda: Slipping(VECTOR, loose), lambda: Slipping(VECTOR, seeing(GOOD))])
    )
    assert (observations.tolist(), rewards.tolist()) == ([[0.5] * 3, [0] * 3], [2, 0])
    assert three_steps(DummyVecEnv([lambda: Slipping(STATES, (4, 0.0, True, {}))]))[2].all()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_reports_it():
    venv = ShmemVecEnv([functools.partial(Slipping, STATES, seeing(4))], context="fork")
    with pytest.raises(UsageError, match="observation 4"):
        three_steps(venv)
    venv.close()


@pytest.mark.parametrize(("result", "message"), [OF_A_VECTOR[0], OF_A_VECTOR[2]])
def test_the_fast_lane_reports_it(result, message):
    new_default_graph()
    with pytest.raises(UsageError, match=message):
        ppo2.learn(network="mlp", env=Slipping(VECTOR, result), total_timesteps=16, nsteps=16, num_layers=1)
