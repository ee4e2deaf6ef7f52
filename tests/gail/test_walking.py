"""The humanoid with servos, and how GAIL is started on it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from baselines_repro import UsageError
from baselines_repro.core.envs import catalogue
from gail import ppo_mpi, trpo_mpi, vae
from gail.vae import walking
from gail.vae.__main__ import main
from tests.gail.motion import SMALL, write_clips

pytest.importorskip("dm_control")
WALKS = ("02_01", "16_15", "16_21", "16_32")


@pytest.fixture
def task():
    return catalogue.make("HumanoidCMU-v1").unwrapped


@pytest.fixture
def clips():
    write_clips("clips", [1, 3], frames=60)
    return vae.load_state_dataset("clips", window=8)


def test_it_is_the_stock_body_with_some_joints_locked(task, clips):
    stock, clip = vae.HumanoidCMU(), clips.clips[0]
    observed = task.start_from(clip.motion[5])
    np.testing.assert_allclose(observed[1:], task.as_observed(clip.states)[5, 1:], atol=1e-6)
    assert 10 < (observed != task.reset(seed=0)[0]).sum() <= 10 + 2 * 19

    task.start_from(clip.motion[5])
    stock.start_from(np.concatenate([task.physics.data.qpos[:7], observed[4:60], np.zeros(62)]))
    ours, theirs = (own.physics.data.xpos[1:] - own.physics.data.xpos[1] for own in (task, stock))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert task.physics.model.body_mass == pytest.approx(stock.physics.model.body_mass)


def test_its_servos_follow_a_clip_when_nothing_loads_them(task, clips):
    def error(act):
        task.start_from(clip.motion[0] + 5 * (np.arange(125) == 2))
        angles = [task.step(action)[0][4:60] for action in act(task.actions_towards(clip.motion[2::2]))]
        return abs(angles - task.as_observed(clip.states[2::2])[:, 4:60]).max()

    task.physics.model.opt.gravity[:], clip = 0, clips.clips[0]
    assert error(lambda actions: actions) < error(np.zeros_like) / 4


@pytest.mark.parametrize(("settings", "fell"), [({}, [False, True]), ({"most_tilt": 30}, [False, False])])
def test_leaning_far_is_a_fall(settings, fell):
    task, found = catalogue.make("HumanoidCMU-v1", env_kwargs=settings).unwrapped, []
    for degrees in (15, 25):
        half = np.radians(90 + degrees) / 2
        task.start_from(np.concatenate([[0, 0, 2, np.cos(half), np.sin(half), 0, 0], np.zeros(118)]))
        found.append(task.has_fallen())
    assert found == fell


def test_poses_that_count_as_falls_are_named(clips, capsys):
    walking.warn_of_fallen_poses(catalogue.make("HumanoidCMU-v1"), clips)
    assert not capsys.readouterr().out
    clips.clips[1].motion[10:14, 3:7] = np.cos(1), np.sin(1), 0, 0
    walking.warn_of_fallen_poses(catalogue.make("HumanoidCMU-v1"), clips)
    assert "some poses of clip1.amc for a fall" in capsys.readouterr().out


def test_the_steps_to_clone_aim_at_the_next_pose_of_the_clips_in_use(task, clips):
    model = vae.learn(clips, 0, **SMALL)
    env, steps = walking.for_cloning(task, model, clips, clips.for_gail(traj_limitation=1), 0)
    assert (steps.obs.shape[1:], steps.acs.shape[1:]) == (env.observation_space.shape, env.action_space.shape)
    clip = clips.clips[0]
    wanted = task.actions_towards(clip.motion)
    aimed_at = np.array([abs(wanted - action).sum(axis=1).argmin() for action in steps.acs[:500]])
    assert (wanted[aimed_at] == steps.acs[:500]).all() and aimed_at.min() == 2
    starts = steps.obs[:500][aimed_at == 10, :122].mean(axis=0)
    assert abs(task.as_observed(clip.states) - starts).sum(axis=1).argmin() == 8


def test_given_settings_prevail_and_defaults_fit_them():
    assert walking.with_defaults({"gamma": 0.5}, trpo_mpi, 1).keys() & {"gamma", "optim_epochs"} == {"gamma"}
    found = walking.with_defaults({"timesteps_per_batch": 64, "gamma": 0.5}, ppo_mpi, 1)
    assert (found["gamma"], found["optim_batchsize"], found["lam"]) == (0.5, 8, 0.8)


@pytest.mark.parametrize(("ranks", "sizes"), [(1, (4096, 512)), (8, (512, 64)), (64, (256, 32))])
def test_ranks_share_out_a_batch(ranks, sizes):
    found = walking.with_defaults({}, ppo_mpi, ranks)
    assert (found["timesteps_per_batch"], found["optim_batchsize"]) == sizes


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ([], {"--generator=ppo", "--pretrained=True"}),
        (["--generator", "trpo"], {"--pretrained=True"}),
        (["--load_path=earlier"], {"--generator=ppo"}),
        (["--config", "earlier"], set()),
    ],
)
def test_imitate_overrules_no_choice_of_the_users(typed, added, monkeypatch):
    flags = []
    monkeypatch.setattr("gail.vae.model.read", lambda _: {"units": {"control_timestep": 0.02}})
    monkeypatch.setattr("baselines_repro.run.main", flags.extend)
    main(["imitate", "vae", "--mocap=.", *typed])
    assert set(flags) & {"--generator=ppo", "--pretrained=True"} == added


def test_a_bad_limit_is_refused():
    with pytest.raises(UsageError, match="most_tilt"):
        catalogue.make("HumanoidCMU-v1", env_kwargs={"most_tilt": -1})


@pytest.mark.slow
def test_it_learns_to_walk_for_ten_seconds(shared):
    Path("clips").mkdir()
    for name in WALKS:
        shutil.copy(shared / f"public/mocap/{name}.amc", "clips")
    main(["train", "--mocap=clips", "--seed=0", "--save_path=vae"])
    main(["imitate", "vae", "--mocap=clips", "--seed=0", "--num_timesteps=3e6", "--log_path=log"])
    played = main(["play", "vae", "log", "--mocap=clips", "--episodes=25"])
    assert played["fall_rate"] < 0.5 and played["speed"] > 0.5 * played["clip_speed"]
