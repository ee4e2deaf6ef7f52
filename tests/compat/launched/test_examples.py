"""The originals' example scripts, and the files that pass between their steps."""

import pickle
import runpy
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import gym
import joblib
import numpy as np
import pytest
import tensorflow as tf
from baselines import deepq, logger
from baselines.common import tf_util as U
from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines.ppo2 import policies, ppo2
from gailtf.dataset.mujoco import Mujoco_Dset

from baselines_repro.legacy.examples import deepq_atari, shared

gym.register("ShortPendulum-v0", entry_point="gym.envs.classic_control:PendulumEnv", max_episode_steps=2)


@pytest.fixture
def run(monkeypatch):
    """`python -m`, in a graph of its own."""

    def run(command):
        monkeypatch.setattr(sys, "argv", command.split())
        with tf.Graph().as_default():
            runpy.run_module(sys.argv[0], run_name="__main__")

    monkeypatch.setenv("OPENAI_LOGDIR", "log")
    return run


def test_flags_take_either_spelling_and_reach_the_learner(run):
    cycles = "--nb-epochs 2 --nb_epoch_cycles 1 --nb-rollout-steps 4 --nb-train-steps 1 --batch-size 2"
    run(f"baselines.ddpg.main --env-id ShortPendulum-v0 --no-layer-norm --noise-type ou_0.1 {cycles}")
    assert list(logger.read_csv("log/progress.csv")["total/steps"]) == [4, 8]


@pytest.mark.parametrize("script", ["ppo1.run_mujoco", "deepq.experiments.enjoy_cartpole"])
def test_a_flag_that_a_script_would_not_use_is_refused(run, capsys, script):
    with pytest.raises(SystemExit):
        run(f"baselines.{script} --save_path model")
    assert "--save_path" in capsys.readouterr().err


def test_an_atari_model_with_normalised_layers_is_played_with_them():
    env = Namespace(observation_space=gym.spaces.Box(0, 255, (8, 8, 1)), action_space=gym.spaces.Discrete(18))
    frames = np.random.RandomState(0).randint(256, size=(8, 8, 8, 1), dtype=np.uint8)
    with tf.Graph().as_default(), tf.Session():
        act = deepq.build_act(*deepq_atari._graph(env, layer_norm=True))
        U.initialize()
        for shift in tf.trainable_variables(".*LayerNorm/beta"):
            shift.load(np.linspace(-9, 9, 512))
        U.save_state("model/saved")
        actions = act(frames, stochastic=False).tolist()
    with tf.Graph().as_default(), tf.Session():
        act = deepq_atari._saved_act(env, Namespace(model_dir="model", dueling=False))
        assert act(frames, stochastic=False).tolist() == actions


def test_gail_tfs_expert_is_sampled_into_a_pickle_that_cloning_learns_from(run, monkeypatch, capsys):
    monkeypatch.setitem(shared.TRPO_MUJOCO, "timesteps_per_batch", 4)
    monkeypatch.setitem(shared.TRPO_MUJOCO, "max_sample_traj", 3)
    expert = "gailtf.baselines.trpo_mpi.run_mujoco --env_id ShortPendulum-v0"
    run(f"{expert} --num_timesteps 4")
    name = "trpo.ShortPendulum.0.00"
    run(f"{expert} --task sample_trajectory --load_model_path checkpoint/{name}/{name}-0")
    path = Path(f"deterministic.{name}.pkl")
    first = pickle.loads(path.read_bytes())[0]
    assert (first["ob"].shape, first["ac"].shape, first["ep_ret"]) == ((2, 3), (2, 1), first["rew"].sum())
    dataset = Mujoco_Dset(expert_path=str(path.with_suffix(".npz")), ret_threshold=0, traj_limitation=np.inf)
    assert (dataset.num_traj, dataset.avg_len) == (3, 2)

    run(f"baselines.gail.behavior_clone --env_id ShortPendulum-v0 --expert_path {path} --BC_max_iter 2 --save_sample")
    assert "Average length: 2.0" in capsys.readouterr().out
    assert np.load("BC.ShortPendulum.traj_limitation_-1.seed_0.ShortPendulum-v0.npz")["obs"].shape == (10, 2, 3)


def test_joblib_gives_saved_variables_by_name_and_an_earlier_models_as_a_list():
    with tf.Graph().as_default(), tf.Session() as session:
        env = DummyVecEnv([lambda: gym.make("CartPole-v0")])
        ppo2.learn(policy=policies.MlpPolicy, env=env, nsteps=4, total_timesteps=0, ent_coef=0, lr=0.1).save("model")
        U.save_variables("variables")
        weights, by_name = session.run([tf.trainable_variables(), {own.name: own for own in tf.global_variables()}])
    np.testing.assert_equal(joblib.load("model"), weights)
    np.testing.assert_equal(joblib.load("variables"), by_name)
    joblib.dump([1], "own")
    assert joblib.load("own") == [1]


def test_a_child_python_can_run_a_module():
    assert subprocess.check_output([sys.executable, "-m", "json.tool"], input=b"1").strip() == b"1"
