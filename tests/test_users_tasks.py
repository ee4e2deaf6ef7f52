"""Tasks as users write them: with any dtype, with reused objects, and without a Monitor."""

import inspect

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError
from baselines_repro.bench import Monitor
from baselines_repro.common.vec_env import DummyVecEnv, VecEnvObservationWrapper, VecNormalize
from baselines_repro.core import originals, registry
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.experience.columns import Column
from baselines_repro.core.spaces import describe_space, space_from_description
from tests.support import Rows

VECTOR, TWO = spaces.Box(0, 1, (2,)), spaces.Discrete(2)


class Strict(gymnasium.Env):
    """Episodes of 2 and 6 steps in turn, with 5 for each step. It gives the same `info` every time."""

    def __init__(self, observation_space=VECTOR, action_space=TWO, later=None):
        self.observation_space, self.action_space, self.later = observation_space, action_space, later
        self.info, self.length, self.strays = {}, 6, []

    def reset(self, *, seed=None, options=None):
        self.length = self.left = 8 - self.length
        return self.observation_space.sample(), {}

    def step(self, action):
        is_typed = type(action) is int or action.dtype == self.action_space.dtype
        if not (is_typed and action in self.action_space):
            self.strays.append(action)
        self.left -= 1
        seen = self.observation_space.sample() if self.later is None else self.later
        return seen, 5.0, self.left == 0, False, self.info


class OwnMonitor(gymnasium.Wrapper):
    def step(self, action):
        *_, done, _, info = result = super().step(action)
        if done:
            info["episode"] = {"r": 5.0 * self.env.length, "l": self.env.length}
        return result


SETTINGS = {
    "ppo2": {"nsteps": 16, "nminibatches": 1, "log_interval": 1},
    "a2c": {"nsteps": 16, "log_interval": 1},
    "acktr": {"nsteps": 16},
    "acer": {"nsteps": 16, "replay_start": 16, "buffer_size": 64},
    "reinforce": {},
    "trpo_mpi": {"timesteps_per_batch": 16},
    "ppo1": {"timesteps_per_actorbatch": 16, "optim_batchsize": 16},
    "deepq": {"learning_starts": 8, "batch_size": 4},
    "sac": {"learning_starts": 8, "batch_size": 4},
    "td3": {"learning_starts": 8, "batch_size": 4, "train_freq": 8, "gradient_steps": 1},
    "ddpg": {"nb_epoch_cycles": 1, "nb_rollout_steps": 16, "nb_train_steps": 1, "batch_size": 4},
    "bdq": {"learning_starts": 8, "batch_size": 4},
}


def learn(name, env):
    return registry.algorithm_module(name).learn(network="mlp", env=env, total_timesteps=32, seed=0, **SETTINGS[name])


SPACES = {
    "narrow": spaces.Box(0.1, 0.3, (2,)),
    "halves": spaces.Box(0.1, 0.3, (2, 2), np.float16),
    "doubles": spaces.Box(0.1, 0.3, (2,), np.float64),
    "scalar": spaces.Box(0.1, 0.3, ()),
    "bytes": spaces.Box(1, 4, (2,), np.uint8),
    "flags": spaces.Box(0, 1, (2,), bool),
    "offset": spaces.Discrete(
        3, start=-5, **{"dtype": np.int8} if "dtype" in inspect.signature(spaces.Discrete).parameters else {}
    ),
    "choices": spaces.MultiDiscrete([2, 3], np.uint8, start=[4, 1]),
    "bits": spaces.MultiBinary([2, 2]),
}
PAIRS = [(name, kind) for name in SETTINGS for kind, space in SPACES.items() if registry.takes(name, space)]


@pytest.mark.parametrize(("name", "kind"), PAIRS)
def test_actions_lie_in_their_space_in_training_and_from_a_file(name, kind):
    task = Strict(VECTOR if kind == "narrow" else SPACES[kind], SPACES[kind])
    learn(name, task).save("policy")
    policy = baselines_repro.load("policy")
    task.step(policy.predict(task.reset()[0], deterministic=False)[0])
    assert task.strays == []
    assert (policy.observation_space, policy.action_space) == (task.observation_space, task.action_space)


def test_with_the_originals_values_baselines_does_not_clip():
    with originals.applied():
        learn("ppo2", task := Strict(action_space=SPACES["narrow"]))
    assert task.strays


def test_spaces_of_any_dtype_are_saved_whole():
    dtypes = (bool, np.int8, np.uint16, np.uint64, np.int64, np.float16, np.longdouble)
    parts = [spaces.Box(0, 1, shape, dtype) for dtype in dtypes for shape in [(), (2,)]]
    parts += [spaces.Box(-np.inf, np.inf, (2,), np.int32), *SPACES.values()]
    write_archive("file", {"space": describe_space(spaces.Tuple(parts))})
    found = space_from_description(read_archive("file")["space"])
    assert [(part, part.dtype) for part in found] == [(part, part.dtype) for part in parts]


@pytest.mark.parametrize("name", ["ppo2", "a2c"])
@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: Monitor(env, None), OwnMonitor])
def test_each_episode_is_logged_once_with_its_true_return(name, wrap):
    log = Rows()
    learn(name, VecNormalize(DummyVecEnv([lambda: wrap(Strict())] * (1 if name == "ppo2" else 2))))
    assert set(log.column("eprewmean")) == {20} and set(log.column("eplenmean")) == {4}


@pytest.mark.parametrize(
    ("space", "value"),
    [
        (spaces.Box(0, 255, (2,), np.uint8), np.array([0.5, 1])),
        (spaces.Box(0, 255, (2,), np.uint8), [300, 1]),
        (spaces.MultiDiscrete([3, 3]), np.array([1, np.nan])),
        (spaces.Dict(bits=spaces.MultiBinary(2)), {"bits": [0.2, 1]}),
    ],
)
def test_what_integers_cannot_hold_is_refused(space, value):
    venv = DummyVecEnv([lambda: Strict(space, later=value)])
    venv.reset()
    with pytest.raises(UsageError, match="cannot hold"):
        venv.step([0])


def test_whole_floats_are_taken_but_not_a_vector_wrappers_fractions():
    class Dim(VecEnvObservationWrapper):
        def process(self, obs):
            return obs / 255

    venv = DummyVecEnv([lambda: Strict(SPACES["bytes"], later=[2.0, 3.0])])
    venv.reset()
    assert venv.step([0])[0].tolist() == [[2, 3]]
    with pytest.raises(UsageError, match="cannot hold"):
        learn("ppo2", Dim(venv))


def test_a_restored_column_keeps_the_fractions_that_followed_a_whole_number():
    column = Column(np.array(0), 2)
    column.allocate()
    column.load_state_dict({"rows": np.array([0, 0.5])})
    assert column.read(np.arange(2)).tolist() == [0, 0.5]
