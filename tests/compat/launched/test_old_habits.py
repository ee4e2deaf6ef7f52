"""What old scripts and their tests count on, beyond the documented arguments."""

import os
import subprocess
import sys
import types
import warnings
from collections import OrderedDict
from pathlib import Path

import gym
import numpy as np
import pytest
from baselines.deepq import replay_buffer
from stable_baselines import A2C, DDPG, DQN, GAIL, logger
from stable_baselines.common import buffers
from stable_baselines.common.evaluation import evaluate_policy
from stable_baselines.common.identity_env import IdentityEnv
from stable_baselines.common.segment_tree import SumSegmentTree
from stable_baselines.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize
from stable_baselines.gail import ExpertDataset

from baselines_repro.legacy.workers import start_method


class Corridor(gym.Env):
    """Its last state is past its space."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def reset(self):
        self.place = 0
        return self.place

    def step(self, action):
        self.place += 1
        return self.place, action, self.place == 2, {"place": self.place}


class AlwaysOne:
    def predict(self, observation, state, deterministic):
        return np.ones(len(observation), int), None


def seen_while_evaluating(env, read):
    seen = []
    assert evaluate_policy(AlwaysOne(), env, 2, callback=lambda inside, _: seen.append(read(inside))) == (2, 0)
    return seen


def test_evaluating_a_single_environment_shows_its_own_values_and_its_last_state():
    def read(inside):
        assert {np.shape(inside[name]) for name in ("action", "obs", "reward", "done")} == {()}
        return inside["obs"], inside["done"], inside["_info"]["place"], inside["env"].place

    assert seen_while_evaluating(Corridor(), read) == [(1, False, 1, 1), (2, True, 2, 2)] * 2


def test_evaluating_a_batch_shows_batches():
    seen = seen_while_evaluating(DummyVecEnv([Corridor]), lambda inside: (*inside["obs"], *inside["done"]))
    assert seen == [(1, False), (0, True)] * 2


def test_the_environment_made_from_an_id_steps_past_its_end_and_records_one_episode():
    env = DQN("MlpPolicy", "CartPole-v1", _init_setup_model=False).get_env()
    env.reset()
    dones = [env.step(0)[2] for _ in range(20)]
    assert env.get_episode_lengths() == [dones.index(True) + 1]


@pytest.mark.parametrize(
    ("source", "method"),
    [
        ("if __name__ == '__main__':\n    start()", "spawn"),
        ('def main():\n    start()\nif "__main__" == __name__:\n    main()', "spawn"),
        ("if __name__ in ('__main__', 'builtins'): start()", "spawn"),
        ("if __name__ != '__main__':\n    raise SystemExit\nstart()", "spawn"),
        ("is_main = __name__.endswith('main__')\nif is_main: start()", "spawn"),
        ("# if __name__ == '__main__':\nstart()", "fork"),
        ("'''if __name__ == \"__main__\":'''\nimport __main__\nprint(__name__, '__main__')\nstart()", "fork"),
        ("start()\nif __name__ == '__main__':\n    pass", "fork"),
    ],
)
def test_workers_are_spawned_only_behind_a_guard(source, method, tmp_path, monkeypatch):
    script, program, chosen = tmp_path / "train.py", types.ModuleType("__main__"), []
    script.write_text(source)
    vars(program).update(__file__=str(script), start=lambda: chosen.append(start_method("spawn")))
    monkeypatch.setitem(sys.modules, "__main__", program)
    exec(source, vars(program))
    assert chosen == [method]


def test_a_sum_tree_searches_a_list_of_sums():
    tree = SumSegmentTree(4)
    tree[[0, 1, 2]] = [1, 2, 3]
    assert tree.find_prefixsum_idx([0.5, 5.0, 1.5]).tolist() == [0, 2, 1]


@pytest.mark.parametrize("module", [replay_buffer, buffers])
def test_a_subclass_reads_and_writes_the_priorities_and_chooses_the_slots(module):
    buffer = module.PrioritizedReplayBuffer(4, alpha=1)
    for step in range(4):
        buffer.add(step, 0, 0.0, step, False)
    buffer.update_priorities([0, 1], [0.5, 3])
    assert (buffer._it_sum.sum(), buffer._it_min.min()) == (5.5, 0.5)
    buffer._it_sum[0] = buffer._it_sum[2] = 0
    assert buffer.sample(8, beta=1)[-1].tolist() == [1] * 8
    buffer._sample_proportional = lambda size: [3] * size
    assert buffer.sample(2, beta=1)[0].tolist() == [3, 3]


def test_actions_beyond_the_batch_are_dropped_with_a_warning():
    env = DummyVecEnv([Corridor])
    env.reset()
    with pytest.warns(UserWarning, match="only the first 1"):
        assert env.step(np.array([2, 0, 0]))[1].tolist() == [2]


def test_spare_actions_may_be_wider_than_the_space_but_not_single_numbers():
    task = Corridor()
    task.action_space, task.step = gym.spaces.Box(-9, 9, (1,)), lambda action: (0, sum(action), False, {})
    env = DummyVecEnv([lambda: task])
    env.reset()
    with pytest.warns(UserWarning, match="only the first 1"):
        assert env.step(np.array([[1, 2], [3, 4]]))[1].tolist() == [3]
    with pytest.raises(ValueError, match="need as many actions"):
        env.step(np.array([1, 2]))


class Parts(gym.Env):
    observation_space, action_space = gym.spaces.Dict({"place": gym.spaces.Discrete(2)}), gym.spaces.Discrete(2)

    def reset(self):
        return {"place": 1}


@pytest.mark.parametrize("make", [DummyVecEnv, lambda makers: SubprocVecEnv(makers, "fork")])
def test_dictionaries_of_observations_are_ordered(make):
    env = make([Parts])
    assert type(env.reset()) is OrderedDict
    env.close()


def test_ddpg_names_the_variables_of_its_statistics():
    model = DDPG("MlpPolicy", "Pendulum-v0", normalize_observations=True)
    assert [np.shape(value) for value in model.sess.run(model.obs_rms_params)] == [(3,), (3,), ()]
    assert model.ret_rms_params == []


def test_the_runner_goes_on_from_where_learn_left_off():
    env = IdentityEnv(50, ep_length=1000)
    model = A2C("MlpPolicy", DummyVecEnv([lambda: env])).learn(5)
    assert model.runner.obs.tolist() == [env.state]
    model.learn(5)
    assert (env.num_resets, env.current_step) == (1, 10)


def test_gail_goes_on_training_from_its_file(tmp_path):
    table = {"obs": np.arange(16.0).reshape(4, 4), "actions": np.arange(4) % 2, "episode_starts": np.arange(4) == 0}
    model = GAIL("MlpPolicy", "CartPole-v1", ExpertDataset(traj_data=table), timesteps_per_batch=4, g_step=1)
    model.save(tmp_path / "gail")
    loaded = GAIL.load(tmp_path / "gail", "CartPole-v1").learn(4)
    np.testing.assert_array_equal(loaded.expert_dataset.observations, table["obs"])
    assert loaded.num_timesteps == 4


def test_normalised_rewards_stay_float32():
    env = VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")]))
    env.reset()
    assert env.step([0])[1].dtype == np.float32


def test_mpirun_takes_open_mpis_options(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "echo", "rank"]
    assert subprocess.check_output(command, text=True).count("rank") == 2


def test_the_logger_shows_itself(capsys):
    logger._demo()
    assert "| score | 1.5 " in capsys.readouterr().out


def test_pytest_records_warnings_without_asking_for_any():
    with pytest.warns(None) as none:
        pass
    with pytest.warns(None) as one:
        warnings.warn("careful", stacklevel=1)
    assert (len(none), len(one)) == (0, 1)
