import re
from pathlib import Path

import numpy as np
import pytest

from baselines_repro import UsageError
from baselines_repro.core.envs import catalogue
from gail import vae
from gail.vae import amc, humanoid
from tests.gail.motion import amc_text, write_clips, write_styles
from tests.support import Rows

suite = pytest.importorskip("dm_control.suite.humanoid_CMU")
CLEAN = amc_text(30)


@pytest.fixture(scope="module")
def env():
    return suite.stand()


def clip_of(env, text):
    Path("clip.amc").write_text(text)
    return vae.load_state_dataset("clip.amc", env, window=4).clips[0]


def frames_of(contents):
    (path := Path("clip.amc")).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return amc.read_frames(path)


def test_windows_stay_within_their_clips(env):
    write_clips("clips/more", [1, 3], frames=49)
    Path("clips/more/clip1.amc").rename("clips/RUN.AMC")
    before = env.physics.get_state()
    for timestep, states in ((0.02, 20), (0.05, 8)):
        dataset = vae.load_state_dataset("clips", env, timestep, window=6)
        assert [clip.name for clip in dataset.clips] == ["RUN.AMC", "more/clip0.amc"]
        assert [clip.speed for clip in dataset.clips] == pytest.approx([3, 1], rel=0.01)
        expected = [clip.states[first : first + 6] for clip in dataset.clips for first in range(states - 5)]
        np.testing.assert_array_equal(dataset, expected)
        assert dataset.shape == (len(expected), 6, 122)
        drawn = dataset.draw(200, np.random.default_rng(0))
        np.testing.assert_array_equal(np.unique(dataset.states[drawn], axis=0), np.unique(expected, axis=0))
    np.testing.assert_array_equal(env.physics.get_state(), before)


def test_the_poses_are_the_converters_as_the_body_can_take_them(env):
    from dm_control.suite.utils import parse_amc

    poses = clip_of(env, CLEAN.replace("rtoes 0.0", "rtoes 170.0")).motion[:, :63]
    converted, model = parse_amc.convert("clip.amc", env.physics, 0.02).qpos.T[1:], env.physics.model
    assert (abs(converted[:, 7:] - poses[:, 7:]) > 1).any()
    np.testing.assert_allclose(poses[:, 7:], converted[:, 7:].clip(*model.jnt_range[1:].T), atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(poses[:, 3:7], axis=1), 1)
    data = env.physics.copy().data.ptr
    assert np.quantile([humanoid._clearance(model.ptr, data, pose) for pose in poses], 0.25) == pytest.approx(
        0, abs=0.01
    )


def test_a_state_has_no_place_or_heading_and_gives_nothing_away(env):
    clip, turned = clip_of(env, CLEAN), clip_of(env, amc_text(30, heading=130))
    assert abs(clip.motion - turned.motion).max() > 0.5
    np.testing.assert_allclose(turned.states, clip.states, atol=1e-3)
    # Its velocities are those that led to its pose.
    np.testing.assert_allclose(clip.states[1:, 66:], np.diff(clip.states[:, 4:60], axis=0) / 0.02, atol=1e-4)


def test_turning_round_and_an_opening_jerk_leave_no_spike(env):
    spins = np.linalg.norm(clip_of(env, amc_text(30, heading=170, turning=90)).states[:, 63:66], axis=1)
    np.testing.assert_allclose(spins, np.pi / 2, rtol=0.01)
    assert abs(clip_of(env, re.sub("lhumerus .*", "lhumerus 0 0 0", CLEAN, count=2)).states).max() < 5


def in_radians(line):
    name, *words = line.split()
    lengths = 3 * (name == "root")
    return " ".join([name, *words[:lengths], *(str(np.radians(float(word))) for word in words[lengths:])])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.partition(":DEGREES\n")[2].rstrip(),
        lambda text: "My walk\n\n" + text.replace("\n", " \n\n").replace(" ", "\t").upper(),
        lambda text: re.sub(r"(?m)^\d+$", lambda found: f"{int(found[0]) + 99} # cut from a longer one", text),
        lambda text: re.sub(r"(root .*\n)(lowerback .*\n)", r"\2\1", text),
        lambda text: ":RADIANS\n" + "\n".join(map(in_radians, text.splitlines()[3:])),
    ],
)
def test_a_file_as_it_is_really_saved(change):
    np.testing.assert_allclose(frames_of(change(CLEAN)), frames_of(CLEAN), atol=1e-9)


def test_each_clip_that_is_left_out_is_named_with_the_cause(env):
    files = {
        "empty": ("", "no numbered frames"),
        "prose": ("not a clip\n" * 9, "no numbered frames"),
        "glimpse": (amc_text(3), "too short, with 3 frames"),
        "short": (amc_text(12), "too short, with 4 states for a window of 8"),
        "cut": (CLEAN[:-50], "frame 30 has"),
        "gap": (CLEAN.replace("\n7\n", "\n9\n"), "frame 9 on line 184 follows frame 6"),
        "nan": (CLEAN.replace("rwrist 0.00000", "rwrist nan"), "line 15 has 'nan'"),
        "commas": (CLEAN.replace(".", ","), "line 5 has '0,00000'"),
        "other": (CLEAN.replace("head ", "tail 1 "), "63 numbers, and CMU's skeleton has 62"),
    }
    Path("clips").mkdir()
    for name, (text, _) in files.items():
        Path(f"clips/{name}.amc").write_text(text)
    Path("clips/lost.amc").symlink_to("nowhere")
    with Path("clips/huge.amc").open("wb") as file:
        file.truncate(101 * 2**20)
    causes = {name: cause for name, (_, cause) in files.items()} | {"lost": "No such file", "huge": "limit of 100 MB"}
    with pytest.raises(UsageError, match="has no clip that can be used") as refusal:
        vae.load_state_dataset("clips", env, window=8)
    Path("clips/good.amc").write_text(CLEAN)
    log = Rows()
    assert [clip.name for clip in vae.load_state_dataset("clips", env, window=8).clips] == ["good.amc"]
    for name, cause in causes.items():
        assert all(re.search(f"{name}.amc.*{cause}", text) for text in (log.text, str(refusal.value))), name


def test_what_is_not_motion_capture(env):
    for arguments, message in [
        (["nowhere"], "is not there"),
        (["."], "has no .amc files"),
        ([".", env, 0], "control_timestep"),
    ]:
        with pytest.raises(UsageError, match=message):
            vae.load_state_dataset(*arguments)
    write_clips("clips", [1], frames=4)
    with pytest.raises(UsageError, match="converted for humanoid_CMU"):
        vae.load_state_dataset("clips", catalogue.make("CartPole-v1"))


def test_demonstrations_are_clips_too():
    write_styles("styles.npz", 1)
    dataset = vae.load_demonstrations("styles.npz")
    assert (dataset.shape, dataset.actions.shape) == ((4 * 9, 32, 1), (160, 1))
    with pytest.raises(UsageError, match=r"smaller --window(.|\n)*episode 3: it is too short, with 40 states"):
        vae.load_demonstrations("styles.npz", window=41)


def test_the_humanoid_starts_from_a_pose_and_ends_on_a_fall():
    task = catalogue.make("HumanoidCMU-v0")
    clip = clip_of(task, CLEAN)
    task.reset(seed=0)
    np.testing.assert_allclose(task.unwrapped.start_from(clip.motion[5])[1:], clip.states[5, 1:])
    heights, fell = [], False
    while not fell:
        _, reward, fell, truncated, _ = task.step(np.zeros(56))
        heights.append(float(task.unwrapped.physics.named.data.xpos["head", "z"]))
        assert (reward, truncated) == (0.02, False)
    assert heights[-1] < 0.9 < min(heights[:-1]) and task.unwrapped.physics.time() == pytest.approx(0.02 * len(heights))


@pytest.mark.parametrize("make", [lambda: None, lambda: catalogue.make("dm_control/humanoid_CMU-stand-v0")])
def test_real_clips(shared, make):
    dataset = vae.load_state_dataset(shared / "public/mocap", make(), 0.02)
    speeds = {clip.name: clip.speed for clip in dataset.clips}
    assert len(speeds) == 12 and (speeds["16_32.amc"], speeds["09_01.amc"]) == pytest.approx((0.94, 3.56), abs=0.03)
    assert abs(dataset.clips[4].states).max() < 30  # 16_15 opens with a jerk of 72 radians a second.
