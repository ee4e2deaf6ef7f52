"""her.learn acts over the task's own bounds, and a saved policy over those it was trained for."""

import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.her.her import learn
from tests.her.tasks import limited_line
from tests.her.test_learn import SMALL
from tests.support import batch_of


def test_actions_span_the_bounds_and_files_keep_their_range():
    env, taken = limited_line(), []
    task, step = env.unwrapped, env.unwrapped.step
    task.action_space = spaces.Box(np.float32([-5, 10, 2]), np.float32([5, 30, 2]))
    task.step = lambda action: taken.append(action) or step(action)
    venv = batch_of(lambda: env)
    model = learn(env=venv, total_timesteps=100, **SMALL)
    assert all(action in task.action_space for action in taken)
    assert np.all(np.ptp(taken, axis=0) >= [8, 16, 0])

    model.save("own")
    observation = venv.reset()
    actions = model.step(observation)[0]
    np.testing.assert_allclose(baselines_repro.load("own").predict(observation)[0], actions, atol=1e-5)
    np.testing.assert_array_equal(
        learn(env=venv, total_timesteps=0, load_path="own", **SMALL).step(observation)[0], actions
    )
    with pytest.raises(UsageError, match="leave max_u out"):
        learn(env=venv, total_timesteps=0, load_path="own", max_u=2, **SMALL)

    contents = read_archive("own")
    del contents["variables"]["action_range"], contents["acting"]
    write_archive("unrecorded", contents)
    model.load("unrecorded")
    assert model.step(observation)[0][0, 0] == pytest.approx(actions[0, 0] / 5)
