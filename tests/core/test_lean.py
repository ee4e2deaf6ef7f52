import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.hopper_v4 import HopperEnv

from baselines_repro import run
from baselines_repro.bench import Monitor
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.mujoco import physics, stepping
from baselines_repro.core.envs.mujoco.tasks import TASKS
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from tests.support import Rows, assert_all_close, new_default_graph, variables
from tests.tasks import DoubleReward

IDS = ["HalfCheetah", "Swimmer", "Hopper", "Walker2d", "InvertedPendulum", "InvertedDoublePendulum", "Reacher"]
IDS = [f"{name}-v4" for name in (*IDS, "Ant", "Humanoid")]


@pytest.mark.parametrize("env_id", IDS)
def test_the_steps_are_gymnasiums(env_id):
    assert len(IDS) == len(TASKS)
    theirs, ours = gymnasium.make(env_id, disable_env_checker=True), catalogue.make(env_id)
    step, space, endings = stepping.as_lean(ours).step, ours.action_space, 0
    for env in (theirs, ours):
        env.reset(seed=0)
    for action in np.random.default_rng(1).normal(size=(10_000, *space.shape)).clip(space.low, space.high):
        expected, found = theirs.step(action.astype(np.float32)), step(action.astype(np.float32))
        assert found[0].tobytes() == expected[0].tobytes() and found[2:4] == expected[2:4]
        assert abs(found[1] - expected[1]) <= 1e-6
        if any(found[2:4]):
            endings += 1
            np.testing.assert_array_equal(ours.reset()[0], theirs.reset()[0])
    assert endings


def wrapped_hopper():
    return DoubleReward(gymnasium.make("Hopper-v4"))


def test_only_an_unmodified_task_of_ours_is_stepped_lean():
    def changed(**attributes):
        vars((env := catalogue.make("Hopper-v4")).unwrapped).update(attributes)
        return env

    assert stepping.as_lean(Monitor(changed(), None))
    others = [
        gymnasium.make("Hopper-v4"),
        catalogue.make("Hopper-v5"),
        catalogue.make("Hopper-v4", {"ctrl_cost_weight": 1e-3}),
        catalogue.make("Hopper-v4", wrappers=["tests.tasks:DoubleReward"]),
        catalogue.make(f"{__name__}:wrapped_hopper"),
        DoubleReward(changed()),
        Monitor(Monitor(ClipActionsWrapper(changed()), None), None),
        Monitor(changed(), None, info_keywords=["x_position"]),
        changed(fullpath="another_model.xml"),
        changed(_healthy_z_range=(0.5, 2)),
        changed(_get_obs=lambda: np.zeros(11)),
    ]
    assert [stepping.as_lean(env) for env in others] == [None] * len(others)


def test_another_gymnasium_gets_its_own_steps(monkeypatch):
    code = HopperEnv.control_cost.__code__  # It is changed in place, as if Gymnasium had written it so.
    names = tuple("prod" if name == "sum" else name for name in code.co_names)
    monkeypatch.setattr(HopperEnv.control_cost, "__code__", code.replace(co_names=names))
    monkeypatch.setattr(physics, "stock_settings", physics.functools.cache(physics.stock_settings.__wrapped__))
    rows, venv = Rows(), make_vec_env("Hopper-v4", "mujoco", 2, seed=0, force_dummy=True)
    assert venv.map_envs(lambda env: stepping.choose(env, lean=True)) == [False, False]
    assert rows.lines == ["This Gymnasium's HopperEnv has another reward than lean stepping, so that is off."]


@pytest.mark.parametrize(
    ("env_id", "num_env"),
    [("Hopper-v4", 2), *((own, 1) for own in IDS)],
)
def test_a_run_is_the_same_either_way(env_id, num_env, capsys, monkeypatch):
    def weights(lean):
        session = new_default_graph()
        flags = [f"--env={env_id}", "--num_timesteps=256", "--nsteps=64", "--noptepochs=1", "--nminibatches=2"]
        run.main([*flags, "--seed=0", f"--num_env={num_env}", f"--lean_step={lean}"])
        assert ("stepped lean" in capsys.readouterr().out) == lean
        return variables(session)

    lean = weights(True)
    monkeypatch.setattr(physics, "Simulation", None)
    # Humanoid's reward is summed in another order.
    assert_all_close(lean, weights(False), atol=1e-5 if env_id == "Humanoid-v4" else 0)


def test_the_profiling_clock_is_off_until_it_is_asked_for():
    task = catalogue.make("Hopper-v4").unwrapped
    timer = task.data.timer[mujoco.mjtTimer.mjTIMER_STEP]
    physics.Simulation(HopperEnv, task)
    mujoco.mj_step(task.model, task.data)
    assert timer.duration == 0
    mujoco.set_mjcb_time(None)
    mujoco.mj_step(task.model, task.data)
    assert timer.duration > 0
