"""Every shortcut through an environment gives way to a change, wherever and whenever that is made."""

import functools
from unittest import mock

import gymnasium
import mujoco
import numpy as np
import pytest
from ale_py.env import AtariEnv
from gymnasium.envs.mujoco import humanoid_v4
from gymnasium.envs.mujoco.hopper_v4 import HopperEnv
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv
from gymnasium.envs.mujoco.walker2d_v4 import Walker2dEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.core.envs import adapter, catalogue, running_stats
from baselines_repro.core.envs.adapter import Adapter, layers
from baselines_repro.core.envs.mujoco import physics, stepping
from baselines_repro.core.envs.running_stats import RunningMeanStd
from baselines_repro.core.envs.vector import normalize
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.wrappers.atari import MaxAndSkipEnv, NoopResetEnv
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.training import fast_rollout
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from baselines_repro.ppo2 import ppo2
from tests.support import new_default_graph

STEPS = 64


def watch(patch, owner, name):
    """Replace a function by one that passes for it, and return the list of its calls."""
    calls, stock = [], getattr(owner, name)

    @functools.wraps(stock)
    def watched(*arguments, **keywords):
        calls.append(arguments)
        return stock(*arguments, **keywords)

    patch.setattr(owner, name, watched)
    return calls


def hoppers(count=1, is_chosen=False):
    venv = make_vec_env("Hopper-v4", "mujoco", count, seed=0, force_dummy=True)
    if is_chosen:
        assert all(venv.map_envs(functools.partial(stepping.choose, lean=True)))
    return VecNormalize(venv)


def layer_of(venv, kind):
    return next(layer for layer in venv.map_envs(lambda env: list(layers(env)))[0] if isinstance(layer, kind))


def train(venv, rollouts, before_rollout):
    class Changing(Hook):
        def on_rollout_start(self, loop):
            before_rollout(loop.updates)

    new_default_graph()
    with attached(Changing()):
        steps = rollouts * STEPS * venv.num_envs
        ppo2.learn(network="mlp", env=venv, total_timesteps=steps, nsteps=STEPS, noptepochs=1, nminibatches=1, seed=0)


@pytest.mark.parametrize("is_chosen", [False, True])
def test_a_patch_in_the_middle_of_a_run_is_called_at_every_step(is_chosen, monkeypatch):
    venv = hoppers(is_chosen=is_chosen)
    places = [
        *((HopperEnv, name) for name in ("step", "control_cost", "_get_obs")),
        *((kind, "step") for kind in (TimeLimit, OrderEnforcing, ClipActionsWrapper, Monitor, Adapter)),
        *((DummyVecEnv, name) for name in ("step_async", "step_wait", "_batch")),
        *((VecNormalize, name) for name in ("step_wait", "normalize_obs", "_standardized", "_count_down")),
        *((MujocoEnv, "do_simulation"), (mujoco, "mj_step"), (mujoco, "mj_rnePostConstraint")),
        *((ClipActionsWrapper, "_step"), (adapter.Wrapper, "step"), (Monitor, "update"), (RunningMeanStd, "update")),
        *((normalize, "standardize"), (running_stats, "update_mean_var_count_from_moments")),
        *((layer_of(venv, kind), "step") for kind in (Adapter, ClipActionsWrapper, Monitor, TimeLimit, HopperEnv)),
        *((venv.ob_rms, "update"), (venv.ret_rms, "update_from_moments"), (venv, "_standardized")),
    ]
    kernel_runs, calls, patch = watch(monkeypatch, fast_rollout, "_step_in_kernel"), [], pytest.MonkeyPatch()

    def patch_the_next(rollout):
        patch.undo()
        if 0 < rollout <= len(places):
            calls.append(watch(patch, *places[rollout - 1]))

    try:
        train(venv, len(places) + 2, patch_the_next)
    finally:
        patch.undo()
    assert [place for place, own in zip(places, calls, strict=True) if len(own) < STEPS] == []
    assert len(kernel_runs) == 2  # Before the first patch, and after the last is undone.


def test_a_batch_that_was_chosen_gives_way_at_the_next_rollout_or_reset(monkeypatch):
    venv, calls = hoppers(2, is_chosen=True), []
    with monkeypatch.context() as patch:
        train(venv, 2, lambda rollout: rollout and calls.append(watch(patch, HopperEnv, "control_cost")))
    assert len(calls[0]) == 2 * STEPS

    def sees_info():
        venv.reset()
        return ["x_position" in info for info in venv.step(np.zeros((2, 3), np.float32))[3]]

    assert sees_info() == [False, False]
    layer_of(venv, HopperEnv).control_cost = lambda action: 0.0
    assert sees_info() == [True, False]
    venv.map_envs(stepping.hand_over)
    assert sees_info() == [True, True]


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (HopperEnv, "healthy_reward", 0.0),
        (HopperEnv, "terminated", property(lambda self: False)),
        (HopperEnv, "dt", 0.008),
        (HopperEnv, "_get_obs", Walker2dEnv._get_obs),
        (HopperEnv, "control_cost", mock.Mock(return_value=0.0)),
        (HopperEnv, "control_cost", staticmethod(np.sum)),
        (HopperEnv, "reset_model", lambda self: self._get_obs()),
        (HopperEnv, "__init__", functools.partialmethod(HopperEnv.__init__, healthy_z_range=(0.1, 9))),
        (humanoid_v4, "mass_center", lambda model, data: np.zeros(2)),
        (ClipActionsWrapper, "_step", adapter.Wrapper._step),
    ],
)
def test_a_patch_from_before_the_first_look_is_seen_and_not_remembered(owner, name, value, monkeypatch):
    def is_lean():
        return bool(stepping.as_lean(ClipActionsWrapper(catalogue.make(env_id))))

    env_id = "Humanoid-v4" if owner is humanoid_v4 else "Hopper-v4"
    physics.is_as_described.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert not is_lean()
    assert is_lean()


def test_another_model_or_a_callback_is_stepped_by_gymnasium(request):
    first, second = (catalogue.make("Hopper-v4") for _ in range(2))
    first.unwrapped.model = second.unwrapped.model
    assert not stepping.as_lean(first) and stepping.as_lean(second)
    request.addfinalizer(lambda: mujoco.set_mjcb_control(None))
    mujoco.set_mjcb_control(lambda model, data: None)
    assert not stepping.as_lean(second)


def test_the_lane_clips_to_the_wrappers_own_bounds():
    venv = hoppers()
    layer_of(venv, ClipActionsWrapper)._high = np.full(3, -1, np.float32)
    layer_of(venv, TimeLimit)._max_episode_steps = 5
    slow = hoppers()
    layer_of(slow, TimeLimit)._max_episode_steps = 5
    slow.reset()
    for _ in range(STEPS):
        slow.step(np.full((1, 3), -1, np.float32))
    train(venv, 1, lambda rollout: None)
    np.testing.assert_array_equal(venv.ob_rms.mean, slow.ob_rms.mean)


def test_an_error_inside_mujoco_is_its_exception_and_training_can_go_on(monkeypatch):
    venv, kernel_runs = hoppers(), watch(monkeypatch, fast_rollout, "_step_in_kernel")
    options = layer_of(venv, HopperEnv).model.opt
    integrator = options.integrator
    with pytest.raises(mujoco.FatalError, match="integrator"):
        train(venv, 2, lambda rollout: setattr(options, "integrator", 99 if rollout else integrator))
    assert (len(kernel_runs), layer_of(venv, Monitor).total_steps) == (2, STEPS)
    options.integrator, layer_of(venv, Monitor).allow_early_resets = integrator, True
    train(venv, 1, lambda rollout: None)
    assert layer_of(venv, Monitor).total_steps == 2 * STEPS


def test_a_patch_in_the_middle_of_a_game_sees_every_frame(monkeypatch):
    env = MaxAndSkipEnv(NoopResetEnv(gymnasium.make(catalogue.current_id("PongNoFrameskip-v4"))))
    env.reset(seed=0)
    owners = [AtariEnv, OrderEnforcing, PassiveEnvChecker, NoopResetEnv, *layers(env.env)]
    for owner, name in [(AtariEnv, "_get_obs"), *((owner, "step") for owner in owners)]:
        assert env._bare_game()[0] is env.unwrapped
        with monkeypatch.context() as patch:
            calls = watch(patch, owner, name)
            env.step(0)
        assert len(calls) == 4, (owner, name)
