"""A task's time: how many frames a step is, and how long a video of it lasts."""

from pathlib import Path

import numpy as np
import pytest

from baselines_repro.core.envs import catalogue, video
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.wrappers.atari import make_atari


@pytest.mark.parametrize("rate", [30, 125])
def test_two_seconds_of_a_task_are_two_of_video(rate):
    imageio, image = pytest.importorskip("imageio.v2"), pytest.importorskip("PIL.Image")
    for name in ("a.mp4", "a.gif"):
        writer = video.VideoWriter(Path(name), rate)
        for step in range(2 * rate):
            writer.add(np.full((16, 16, 3), step, np.uint8))
        writer.close()
    with imageio.get_reader("a.mp4") as mp4, image.open("a.gif") as gif:
        assert mp4.get_meta_data()["duration"] == pytest.approx(2, abs=0.02)
        assert gif.n_frames * gif.info["duration"] == 2000


def test_the_rate_is_the_tasks_own():
    pytest.importorskip("ale_py")
    assert video.frame_rate(DummyVecEnv([lambda: catalogue.make("Hopper-v4")])) == 125
    assert video.frame_rate(DummyVecEnv([lambda: make_atari("PongNoFrameskip-v4")])) == 15


@pytest.mark.parametrize(("env_id", "skip"), [("PongDeterministic-v0", 4), ("SpaceInvadersDeterministic-v4", 3)])
def test_a_deterministic_id_keeps_its_frame_skip(env_id, skip):
    pytest.importorskip("ale_py")
    (env := catalogue.make(env_id)).reset()
    assert env.step(0)[4]["episode_frame_number"] == skip
