"""Checks of shared statistics and of evaluation, for mpi_checks.py to run on two ranks."""

from pathlib import Path

import numpy as np
from mpi4py import MPI

from baselines_repro import A2C, Evaluation
from baselines_repro.common.vec_env import VecEnvWrapper, VecNormalize
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from baselines_repro.ppo2.ppo2 import learn
from tests.support import batch_of, new_default_graph

WORLD = MPI.COMM_WORLD


class Remember(VecEnvWrapper):
    def reset(self):
        self.seen = [self.venv.reset()]
        return self.seen[0]

    def step_wait(self):
        step = self.venv.step_wait()
        self.seen.append(step[0])
        return step


class StopRankOne(Hook):
    def on_step(self, loop, actions, step):
        if WORLD.rank and loop.env_runner.steps == 40:
            loop.stop()


def shared_statistics_count_everything_once_whenever_ranks_stop():
    def together(env):
        new_default_graph()
        with attached(StopRankOne()):
            learn(network="mlp", env=env, total_timesteps=10**6, nsteps=16, compile_updates=False)

    def apart(env):
        A2C("MlpPolicy", env, n_steps=50).learn(100 + 300 * WORLD.rank)

    for train, rows in ((together, 49 + 41), (apart, 101 + 401)):
        train(env := VecNormalize(Remember(batch_of("CartPole-v1", seed=WORLD.rank)), shared=True))
        everything = np.concatenate([np.concatenate(own) for own in WORLD.allgather(env.venv.seen)])
        assert round(env.ob_rms.count) == len(everything) == rows
        np.testing.assert_allclose(
            [env.ob_rms.mean, env.ob_rms.var], [everything.mean(0), everything.var(0)], atol=1e-5
        )
        np.testing.assert_equal(*WORLD.allgather(env.describe()))


def an_evaluation_stops_every_rank():
    new_default_graph()
    with Evaluation("CartPole-v1", 64, 1, folder="scores", callback=lambda score: score.steps < 128) as evaluation:
        learn(network="mlp", env=batch_of("CartPole-v1"), total_timesteps=10**6, nsteps=16, compile_updates=False)
    assert [score.steps for score in evaluation.scores] == [64, 128]
    assert evaluation.best_path == Path("scores/best_policy.zip") and evaluation.best_path.is_file()
