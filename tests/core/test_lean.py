import time

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.hopper_v4 import HopperEnv

from baselines_repro import run
from baselines_repro.bench import Monitor
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core import launch
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.mujoco import batch, physics, stepping
from baselines_repro.core.envs.mujoco.tasks import TASKS
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.training import fast_rollout
from baselines_repro.ppo2 import ppo2
from tests.support import Rows, assert_all_close, new_default_graph, variables
from tests.tasks import DoubleReward

NAMES = ["HalfCheetah", "Swimmer", "Hopper", "Walker2d", "InvertedPendulum", "InvertedDoublePendulum", "Reacher"]
NAMES += ["Ant", "Humanoid", "HumanoidStandup"]
IDS = [*(f"{name}-v{version}" for name in NAMES for version in (4, 5)), "Pusher-v5"]
SEES_X = {"exclude_current_positions_from_observation": False}
CHANGED = [
    ("HalfCheetah-v5", {"forward_reward_weight": 2, "ctrl_cost_weight": 0.3, "frame_skip": 2, **SEES_X}),
    ("Swimmer-v4", {"ctrl_cost_weight": 0, "max_episode_steps": 50, **SEES_X}),
    ("Hopper-v4", {"terminate_when_unhealthy": False, "healthy_reward": 3.0, "healthy_state_range": (-2, 2)}),
    ("Hopper-v5", {"healthy_state_range": [-1.5, 1.5], "healthy_angle_range": (-1, 1)}),
    ("Walker2d-v5", {"terminate_when_unhealthy": False, "healthy_z_range": (1.1, 2.0)}),
    ("Ant-v4", {"use_contact_forces": True, "contact_force_range": (-3, 2), "contact_cost_weight": 0.1}),
    ("Ant-v5", {"main_body": "aux_1", "include_cfrc_ext_in_observation": False, "forward_reward_weight": 0.5}),
    ("Humanoid-v5", {"include_cinert_in_observation": False, "contact_cost_range": (0.01, 0.02), **SEES_X}),
    ("HumanoidStandup-v5", {"include_cfrc_ext_in_observation": False, "impact_cost_weight": 1e-4}),
    ("InvertedDoublePendulum-v5", {"healthy_reward": 2.5}),
    ("Reacher-v5", {"reward_dist_weight": 3, "reward_control_weight": 0.2}),
    ("Pusher-v5", {"reward_near_weight": 2, "reward_dist_weight": 0.1, "reward_control_weight": 1}),
    ("HalfCheetah-v5", {"xml_file": "walker2d_v5.xml"}),
    ("Ant-v5", {"xml_file": "humanoid.xml", "healthy_z_range": (1.0, 2.0)}),  # It has 17 motors.
    ("Swimmer-v5", {"xml_file": "pusher_v5.xml"}),  # It has three trees of bodies.
]


def assert_steps_alike(theirs, ours, steps):
    step, space, endings = stepping.as_lean(ours).step, ours.action_space, 0
    for env in (theirs, ours):
        env.reset(seed=0)
    for action in np.random.default_rng(1).normal(size=(steps, *space.shape)).clip(space.low, space.high):
        expected, found = theirs.step(action.astype(np.float32)), step(action.astype(np.float32))
        assert found[0].tobytes() == expected[0].tobytes() and found[2:4] == expected[2:4]
        assert abs(found[1] - expected[1]) <= 1e-6
        if any(found[2:4]):
            endings += 1
            np.testing.assert_array_equal(ours.reset()[0], theirs.reset()[0])
    assert endings


@pytest.mark.parametrize(("env_id", "kwargs"), [*((own, {}) for own in IDS), *CHANGED])
def test_the_steps_are_gymnasiums(env_id, kwargs):
    assert len(IDS) == len(TASKS)
    theirs, ours = gymnasium.make(env_id, disable_env_checker=True, **kwargs), catalogue.make(env_id, kwargs)
    # The other cases share these tasks' kernels, so one whole episode is enough for them.
    assert_steps_alike(
        theirs, ours, 10_000 if env_id.endswith("v4") and not kwargs and "Standup" not in env_id else 1000
    )


def test_a_setting_that_is_changed_later_is_read_again():
    theirs, ours = (catalogue.make("Hopper-v5", {"healthy_z_range": [0.7, 9]}) for _ in range(2))
    changes = [
        lambda task: None,
        lambda task: setattr(task, "_ctrl_cost_weight", 0.5),
        lambda task: setattr(task, "frame_skip", 7),
        lambda task: setattr(task.model.opt, "timestep", 0.003),
        lambda task: task._healthy_z_range.__setitem__(0, 1.2),
    ]
    for change in changes:
        change(theirs.unwrapped), change(ours.unwrapped)
        assert_steps_alike(theirs, ours, 100)


def wrapped_hopper():
    return DoubleReward(gymnasium.make("Hopper-v4"))


def test_only_an_unmodified_task_of_ours_is_stepped_lean():
    def changed(**attributes):
        vars((env := catalogue.make("Hopper-v4")).unwrapped).update(attributes)
        return env

    assert stepping.as_lean(Monitor(changed(), None))
    others = [
        gymnasium.make("Hopper-v4"),
        catalogue.make("Hopper-v4", {"ctrl_cost_weight": np.float64(1e-3)}),
        catalogue.make("Reacher-v5", {"xml_file": "hopper.xml"}),
        catalogue.make("Hopper-v4", wrappers=["tests.tasks:DoubleReward"]),
        catalogue.make(f"{__name__}:wrapped_hopper"),
        DoubleReward(changed()),
        Monitor(Monitor(ClipActionsWrapper(changed()), None), None),
        Monitor(changed(), None, info_keywords=["x_position"]),
        changed(_healthy_z_range=None),
        changed(_get_obs=lambda: np.zeros(11)),
    ]
    assert [stepping.as_lean(env) for env in others] == [None] * len(others)


def test_another_gymnasium_gets_its_own_steps(monkeypatch):
    code = HopperEnv.control_cost.__code__  # It is changed in place, as if Gymnasium had written it so.
    names = tuple("prod" if name == "sum" else name for name in code.co_names)
    monkeypatch.setattr(HopperEnv.control_cost, "__code__", code.replace(co_names=names))
    monkeypatch.setattr(physics, "is_as_described", physics.functools.cache(physics.is_as_described.__wrapped__))
    rows, venv = Rows(), make_vec_env("Hopper-v4", "mujoco", 2, seed=0, force_dummy=True)
    assert venv.map_envs(lambda env: stepping.choose(env, lean=True)) == [False, False]
    assert rows.lines == ["This Gymnasium's HopperEnv has another reward than lean stepping, so that is off."]


@pytest.mark.parametrize(
    ("env_id", "num_env"),
    [
        ("Hopper-v4", 2),
        *((f"{own}-v5", 1) for own in ("HalfCheetah", "Ant", "InvertedDoublePendulum", "Reacher", "Pusher")),
        ("Humanoid-v4", 1),
    ],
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


@pytest.mark.parametrize(("num_env", "threads"), [(9, 1), (3, 2), (9, 4)])
def test_a_batch_gives_the_same_bits_on_any_number_of_threads(num_env, threads, monkeypatch):
    def trained():
        session, venv = new_default_graph(), VecNormalize(make_vec_env("Hopper-v4", None, num_env, 0, force_dummy=True))
        ppo2.learn(network="mlp", env=venv, seed=0, total_timesteps=128 * num_env, nsteps=64, noptepochs=1)
        episodes = {f"returns {index}": own for index, own in enumerate(venv.get_attr("episode_rewards"))}
        return variables(session) | episodes | {"mean": venv.ob_rms.mean, "var": venv.ret_rms.var}

    plans = []
    monkeypatch.setattr(launch, "cores_per_rank", lambda: threads)
    monkeypatch.setattr(batch._Pace, "plan", lambda pace: plans.append(pace.most_threads) or (pace.most_threads, 9))
    together = trained()
    assert set(plans) == {threads}
    monkeypatch.setattr(fast_rollout, "collect_fast", lambda *_: 0)
    assert_all_close(together, trained(), atol=0)


@pytest.mark.parametrize(("seconds", "threads"), [(0.6e-3, 2), (5e-3, 1)])
def test_threads_are_given_up_if_they_are_slower(seconds, threads):
    pace = batch._Pace(2)
    for _ in range(4):
        chosen, steps = pace.plan()
        pace.note(chosen, steps, steps * (seconds if chosen > 1 else 1e-3))
    assert pace.plan()[0] == threads


def test_the_profiling_clock_is_off_until_it_is_asked_for():
    task = catalogue.make("Hopper-v4").unwrapped
    timer = task.data.timer[mujoco.mjtTimer.mjTIMER_STEP]
    physics.Simulation(HopperEnv, task)
    mujoco.mj_step(task.model, task.data)
    assert timer.duration == 0
    mujoco.set_mjcb_time(time.perf_counter)
    try:
        physics.Simulation(HopperEnv, task)
        mujoco.mj_step(task.model, task.data)
    finally:
        mujoco.set_mjcb_time(None)
    assert timer.duration > 0
