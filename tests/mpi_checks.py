"""Run under mpirun by test_mpi.py, all in one job because starting one takes a while. Each rank writes its results."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow.compat.v1 as tf
from mpi4py import MPI

from baselines_repro import PPO1, TRPO
from baselines_repro.common.mpi_adam import MpiAdam
from baselines_repro.common.mpi_running_mean_std import RunningMeanStd
from baselines_repro.common.tf_util import initialize
from baselines_repro.common.vec_env import DummyVecEnv
from baselines_repro.core import originals
from baselines_repro.core.runtime.learner import Learner
from baselines_repro.ppo2.ppo2 import learn
from baselines_repro.run import get_learn_function
from gail import save_demonstrations
from tests import mpi_sharing
from tests.parity.test_baselines_ppo2 import whole_run
from tests.support import Recording, Rows, assert_all_close, assert_all_equal, new_default_graph, variables
from tests.tasks import OldStyle, ReplayEnv

WORLD = MPI.COMM_WORLD
WAYS = {"stepwise (as asked)": (False, False), "fused on rank 0": (True, True), "stepwise, compiled": (True, False)}


def each_way(check):
    for method, (compiled, pooled) in WAYS.items():
        new_default_graph()
        with mock.patch.object(Learner, "_pooling_pays", return_value=pooled):
            assert f"Updates are {method}" in check(compiled)


@originals.applied()
def recording_of_two_ranks():
    each_way(lambda compiled: whole_run("ppo2_mpi2_one_action", f"rank{WORLD.rank}/", compile_updates=compiled))


def train_on_table(rank, **kwargs):
    recording, session = Recording("baselines/whole_run/ppo2_mpi2_one_action"), new_default_graph()
    env = ReplayEnv(recording.under(f"rank{rank}/env/"), *recording.spaces)
    # Adam hides the scale of a gradient unless that is small beside its epsilon, hence the tiny vf_coef.
    learn(
        network="mlp",
        env=env,
        total_timesteps=192,
        nsteps=16,
        seed=0,
        lr=0.01,
        vf_coef=1e-5,
        max_grad_norm=None,
        **kwargs,
    )
    return variables(session)


@originals.applied()  # So that the ranks shuffle alike.
def same_data_equals_one_rank():
    alone = train_on_table(0, comm=MPI.COMM_SELF)
    assert np.abs(alone["ppo2_model/vf/b:0"]).max() > 1e-3

    def check(compiled):
        log = Rows()
        assert_all_close(train_on_table(0, compile_updates=compiled), alone, atol=1e-5)
        return log.text

    each_way(check)


def a_rank_without_weight_adds_nothing():
    alone = train_on_table(0, comm=MPI.COMM_SELF)
    for compiled in (False, True):
        weighted = train_on_table(WORLD.rank, mpi_rank_weight=3 * (1 - WORLD.rank), compile_updates=compiled)
        assert_all_close(weighted, alone, atol=1e-5)


def ranks_stay_identical_and_explore_differently():
    def check(compiled):
        log, env = Rows(), DummyVecEnv([OldStyle])
        model = learn(network="mlp", env=env, total_timesteps=64, nsteps=32, compile_updates=compiled)
        assert_all_equal(*WORLD.allgather(variables(model.sess, trainable=False)))
        return log.text

    each_way(check)
    new_default_graph()
    model = learn(network="mlp", env=DummyVecEnv([OldStyle]), total_timesteps=0, seed=0)
    first, second = WORLD.allgather(model.step(np.zeros(2))[0])
    assert first != second


def trpo_takes_one_step_for_all_ranks():
    session, env = new_default_graph(), DummyVecEnv([OldStyle])
    get_learn_function("trpo_mpi")(network="mlp", env=env, total_timesteps=32, timesteps_per_batch=16, seed=0)
    assert_all_equal(*WORLD.allgather(weights := variables(session)))
    assert any(value.any() for name, value in weights.items() if "logstd" in name), "It starts at 0, and must move."


def segment_algorithms_end_with_equal_weights():
    demonstrations = f"expert{WORLD.rank}.npz"
    save_demonstrations(demonstrations, np.random.default_rng(0).random((1, 50, 2)), np.zeros((1, 50)))
    imitating = {"expert_path": demonstrations, "timesteps_per_batch": 64, "g_step": 1}
    for alg, settings in (
        ("trpo_mpi", {"timesteps_per_batch": 32}),
        ("ppo1", {"timesteps_per_actorbatch": 64, "compile_updates": True}),
        ("gail", {**imitating, "pretrained": True, "bc_iters": 5}),
        ("gail", {**imitating, "generator": "ppo"}),
    ):
        found = []
        for steps in (0, 200):
            session, env = new_default_graph(), DummyVecEnv([OldStyle])
            get_learn_function(alg)(network="mlp", env=env, total_timesteps=steps, seed=0, **settings)
            found.append(variables(session, trainable=False))
        assert_all_equal(*WORLD.allgather(found[1]))
        assert any(not np.array_equal(found[1][name], value) for name, value in found[0].items())
        assert len(set(WORLD.allgather(env.envs[0].generator.random()))) == 2
    for kind in (TRPO, PPO1):
        model = kind("MlpPolicy", OldStyle()).learn(10**9, lambda names, _: WORLD.rank or names["update"] < 2)
        assert_all_equal(*WORLD.allgather(model.get_parameters()))


def mpi_adam_averages_and_statistics_add_up():
    session = new_default_graph()
    statistics, adam = RunningMeanStd(), MpiAdam([tf.get_variable("weight", [1])])
    initialize()
    adam.sync()
    before = adam.getflat()
    adam.update(np.float32([4 * WORLD.rank - 1]), 0.5)
    statistics.update(np.full(100, WORLD.rank))
    np.testing.assert_allclose(
        [*(before - adam.getflat()), *session.run([statistics.mean, statistics.std])], 0.5, atol=1e-3
    )


CHECKS = [
    mpi_adam_averages_and_statistics_add_up,
    recording_of_two_ranks,
    same_data_equals_one_rank,
    trpo_takes_one_step_for_all_ranks,
    mpi_sharing.shared_statistics_count_everything_once_whenever_ranks_stop,
    segment_algorithms_end_with_equal_weights,
    mpi_sharing.an_evaluation_stops_every_rank,
    a_rank_without_weight_adds_nothing,
    ranks_stay_identical_and_explore_differently,
]

if __name__ == "__main__":
    for check in CHECKS:
        check()
    Path(f"passed{WORLD.rank}.json").write_text(json.dumps([check.__name__ for check in CHECKS]))
