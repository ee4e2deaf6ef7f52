"""Baselines' small utilities, under their old paths."""

import argparse
import os
import pickle
import subprocess
import sys
from pathlib import Path

import gym
import numpy as np
import pytest
from baselines import bench, logger
from baselines.common import math_util, misc_util, mpi_moments
from baselines.common.dataset import Dataset, iterbatches
from baselines.common.segment_tree import MinSegmentTree, SumSegmentTree
from baselines.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize, util
from baselines.deepq.replay_buffer import PrioritizedReplayBuffer

from baselines_repro import UsageError

# It has no guard, as scripts did when workers were forked.
TORCH_STYLE_SCRIPT = """
import sys
import gym
from baselines import bench, logger
from baselines.common import set_global_seeds, explained_variance, mpi_moments, schedules, segment_tree
from baselines.common.atari_wrappers import make_atari, wrap_deepmind, FrameStack
from baselines.common.cmd_util import make_vec_env
from baselines.common.running_mean_std import RunningMeanStd
from baselines.common.vec_env import VecEnvWrapper, VecExtractDictObs, VecMonitor, VecNormalize
from baselines.common.vec_env.shmem_vec_env import ShmemVecEnv
from baselines.ddpg.noise import NormalActionNoise
from baselines.deepq.replay_buffer import ReplayBuffer

logger.configure("log", [])
set_global_seeds(0)
envs = ShmemVecEnv([lambda i=i: bench.Monitor(gym.make("CartPole-v0"), f"log/{i}") for i in range(2)])
envs.reset()
for _ in range(30):
    envs.step([0, 0])
envs.close()
print(len(bench.get_monitor_files("log")), sorted({"tensorflow", "mpi4py", "pandas"} & set(sys.modules)))
"""


def test_a_script_of_environments_and_logs_loads_nothing_heavy():
    Path("script.py").write_text(TORCH_STYLE_SCRIPT)
    assert subprocess.check_output([sys.executable, "script.py"], text=True, timeout=120).strip() == "2 []"


def test_discounted_sums_stop_at_boundaries():
    rewards = np.array([1.0, 2.0, 3.0, 4.0], np.float32)
    assert math_util.discount(rewards, 0.5).tolist() == [3.25, 4.5, 5, 4]
    assert math_util.discount_with_boundaries(rewards, [1, 0, 0, 1], 0.5).tolist() == [2.75, 3.5, 3, 4]
    parts = math_util.unflatten_vector(math_util.flatten_arrays([np.eye(2), np.ones(3)]), [(2, 2), (3,)])
    assert [part.tolist() for part in parts] == [[[1, 0], [0, 1]], [1, 1, 1]]


def test_segment_trees_agree_with_plain_lists():
    values, sums, minima = np.random.default_rng(0).random(8), SumSegmentTree(8), MinSegmentTree(8)
    for index, value in enumerate(values):
        sums[index] = minima[index] = value
    for start, end in [(0, None), (2, 3), (1, -1), (3, 8)]:
        assert sums.sum(start, end) == pytest.approx(values[start:end].sum())
        assert minima.min(start, end) == values[start:end].min()
    masses = np.linspace(0, values.sum() - 0.01, 20)
    assert sums.find_prefixsum_idx(masses).tolist() == np.searchsorted(values.cumsum(), masses, "right").tolist()


def test_a_pass_over_a_dataset_keeps_rows_together():
    batches = list(Dataset({"x": np.arange(7), "y": -np.arange(7)}).iterate_once(3))
    assert len({int(x) for batch in batches for x in batch["x"]}) == 6
    assert all((batch["x"] == -batch["y"]).all() for batch in batches)
    assert [len(x) for (x,) in iterbatches([range(7)], batch_size=3)] == [3, 3, 1]


def test_odds_and_ends():
    etas = [misc_util.pretty_eta(seconds) for seconds in (5, 60, 7260, 86460)]
    assert etas == ["less than a minute", "1 minute", "2 hours and 1 minute", "1 day"]
    misc_util.boolean_flag(parser := argparse.ArgumentParser(), "layer-norm", default=True)
    assert parser.parse_args(["--no-layer-norm"]).layer_norm is False
    mean, std, count = mpi_moments.mpi_moments([[1, 2], [3, 6]])
    assert (mean.tolist(), std.tolist(), count) == ([2, 4], [1, 2], 2)
    assert util.obs_space_info(gym.spaces.Discrete(3))[:2] == ([None], {None: ()})
    assert bench.get_task(bench.get_benchmark("Atari10M"), "PongNoFrameskip-v4")["num_timesteps"] == 10e6


@pytest.mark.parametrize("compression", [False, True])
def test_pickle_load_gives_data_and_runs_nothing(compression):
    misc_util.relatively_safe_pickle_dump({"steps": (1, np.float32(2)), "x": np.eye(2)}, "state", compression)
    state = misc_util.pickle_load("state", compression)
    assert (state["steps"], state["x"].tolist()) == ((1, 2), [[1, 0], [0, 1]])

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("marker",)

    misc_util.relatively_safe_pickle_dump([MakesAFolder()], "state", compression)
    with pytest.raises(UsageError, match="mkdir"):
        misc_util.pickle_load("state", compression)
    assert not Path("marker").exists()


def test_a_prioritized_buffer_can_be_read_as_a_list():
    buffer = PrioritizedReplayBuffer(3, alpha=0.6)
    for step in range(4):
        buffer.add(np.full(2, step), step, 1.0, np.full(2, step + 1), False)
    assert ([step[1] for step in buffer._storage], buffer._next_idx, buffer._maxsize) == ([3, 1, 2], 1, 3)


def test_users_subclasses_of_vector_environments():
    class Frozen(VecNormalize):
        def _obfilt(self, obs, update=True):
            return np.clip(
                (obs - self.ob_rms.mean) / np.sqrt(self.ob_rms.var + self.epsilon), -self.clipob, self.clipob
            )

    class Doubled(VecEnvWrapper):
        def reset(self):
            return self.venv.reset()

        def step(self, actions):
            obs, rewards, dones, infos = self.venv.step(actions)
            return obs, 2 * rewards, dones, infos

    env = VecNormalize(Doubled(Frozen(DummyVecEnv([lambda: gym.make("CartPole-v0")]), ret=False)), ob=False, ret=False)
    env.reset()
    reward = env.step([0])[1]
    assert (float(reward), f"{float(reward + 1):.0f}", type(pickle.loads(pickle.dumps(reward)))) == (2, "3", np.ndarray)
    assert isinstance(env, VecEnv) and env.venv.ob_rms.count < 1


def write_run(folder, scores):
    with logger.scoped_configure(folder, ["csv", "json"]):
        logger.logkv("score", scores[0])
        logger.dumpkvs()
    for rank in range(2):
        writer = bench.monitor.ResultsWriter(f"{folder}/{rank}", {"t_start": 100 + rank})
        for index, score in enumerate(scores[rank::2]):
            writer.write_row({"r": score, "l": 10, "t": 2 * index})
        writer.close()


def test_logs_come_back_as_frames():
    write_run("run", range(5, 11))
    bench.monitor.ResultsWriter("run/idle", {"t_start": 100}).close()
    episodes = bench.load_results("run")
    assert (episodes.r.tolist(), episodes.t.tolist(), len(episodes.headers)) == ([*range(5, 11)], [*range(6)], 3)
    assert logger.read_csv("run/progress.csv").equals(logger.read_json("run/progress.json"))
    with pytest.raises(bench.monitor.LoadMonitorResultsError, match="no file"):
        bench.load_results("elsewhere")


def test_plots_have_a_panel_for_each_split_and_average_groups():
    from baselines import results_plotter
    from baselines.common import plot_util

    for name, level in {"a-0": 1, "a-1": 3, "b-0": 7}.items():
        write_run(f"runs/{name}", [level] * 30)
    results = plot_util.load_results("runs")
    figure, axes = plot_util.plot_results(results, average_group=True, tiling="horizontal")
    assert axes.shape == (1, 2) and axes[0, 0].figure is figure
    assert [panel.get_legend().get_texts()[0].get_text() for panel in axes.flat] == ["a (2)", "b (1)"]
    np.testing.assert_allclose(axes[0, 0].lines[0].get_ydata(), 2)
    assert results_plotter.ts2xy(results[0].monitor, "timesteps")[0][-1] == 300
    assert plot_util.smooth(np.arange(5.0), 1).tolist() == [0.5, 1, 2, 3, 3.5]
    _, means, counts = plot_util.one_sided_ema([0, 1, 2], [0, 0, 1], n=3)
    assert (means[-1], counts[-1]) == pytest.approx((1 / (weight := np.exp([-2, -1, 0]).sum()), weight))
