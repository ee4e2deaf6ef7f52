import csv
import json
from pathlib import Path

import imageio.v3 as imageio
import pytest

from baselines_repro import UsageError, evaluate
from baselines_repro.core.checkpoints.archive import read_archive
from gail.vae.__main__ import main
from tests.gail.motion import SMALL, write_clips, write_styles
from tests.support import assert_all_equal, warm_python

pytest.importorskip("dm_control")
TRAIN = ["train", "--window=8", "--seed=0", "--log_interval=2", *(f"--{name}={own}" for name, own in SMALL.items())]
IMITATE = ["--timesteps_per_batch=64", "--g_step=1", "--hid_size=8", "--seed=0"]


def test_from_clips_to_a_policy(capsys):
    write_clips("clips", [1, 3], frames=40)
    Path("clips/clip1.amc").rename("clips/=$x_{$.amc")
    Path("clips/empty.amc").touch()
    main([*TRAIN, "--mocap=clips", "--control_timestep=0.03", "--iterations=2", "--save_path=vae"])
    assert "empty.amc is left out" in capsys.readouterr().out

    main(["evaluate", "vae", "--mocap=clips", "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert scores["steps"] == 2 * 9 and list(scores["skipped"]) == ["empty.amc"]
    assert scores["next_state_mse"] == pytest.approx(scores["repeat_state_mse"], rel=0.2)

    main(["embed", "vae", "--mocap=clips", "--out=z.svg"])
    assert "=$x_{$" in Path("z.svg").read_text()
    main(["embed", "vae", "--mocap=clips", "--out=z.csv"])
    assert [row[0] for row in csv.reader(Path("z.csv").read_text().splitlines())][1:] == ["'=$x_{$.amc", "clip0.amc"]

    for folder, flag, step in (("log", "--bc_iters=5", 0.04), ("torques", "--env=HumanoidCMU-v0", 0.03)):
        main(["imitate", "vae", "--mocap=clips", "--num_timesteps=64", f"--log_path={folder}", flag, *IMITATE])
        played = main(["play", "vae", folder, "--mocap=clips", "--episodes=1", "--clip=CLIP0"])
        assert played["fall_rate"] == 1 and played["seconds_to_fall"] == pytest.approx(step * played["mean_length"])
        assert played["clip_speed"] == pytest.approx(1, abs=0.02) and 0.3 < played["speed"] < 1.7
    settings = json.loads(Path("log/config.json").read_text())["settings"]
    assert (settings["generator"], settings["pretrained"]) == ("ppo", True)

    with pytest.raises(UsageError, match=r"gail\.vae play"):
        evaluate.main(["log"])

    write_styles("styles.npz", 1)
    for words, message in {
        "evaluate vae --expert_path=styles.npz": "states of 122 numbers",
        "imitate vae --mocap=clips --env=HumanoidCMU-v0 --pretrained": "no action decoder",
        "imitate vae --mocap=clips --env=HumanoidCMU-v0 --env_kwargs={'control_timestep':0.02}": "a state every 0.03 s",
        "play vae log --mocap=clips --clip=clip7": "clip0.amc",
        "train --mocap=clips --save_path=vae": "there already",
        "train --mocap=clips --save_path=vae --resume --lr=0.5": "lr was 0.001",
    }.items():
        with pytest.raises(UsageError, match=message):
            main(words.split())


def test_training_resumes_exactly():
    write_styles("styles.npz", 1)
    train = [*TRAIN, "--expert_path=styles.npz", "--resume"]
    for name, iterations in (("whole", 6), ("parts", 2), ("parts", 6)):
        main([*train, f"--save_path={name}.zip", f"--log_path={name}", f"--iterations={iterations}"])
    assert_all_equal(*(read_archive(f"{name}.zip")["variables"] for name in ("whole", "parts")))
    assert Path("whole/progress.csv").read_text() == Path("parts/progress.csv").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "must be a command"),
        ("trian", "Did you mean train"),
        ("train --save_path=vae", "--mocap --expert_path is required"),
        ("train --mocap=. --save_path=vae --iteration=3", "Did you mean --iterations"),
        ("train --mocap=. --save_path=vae", "has no .amc files"),
        ("evaluate nowhere --mocap=.", "nowhere"),
        ("play vae log --mocap=. --video=walk.avi", ".mp4 or .gif"),
    ],
)
def test_mistakes(words, message):
    with pytest.raises(UsageError, match=message):
        main(words.split())
    assert not Path("vae").exists()


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["trpo", "ppo"])
def test_two_ranks_resume_exactly_and_the_policy_is_filmed(generator):
    def command(*words, ranks=None):
        job = warm_python("-m", "gail.vae", *words, "--mocap=clips", ranks=ranks)
        assert job.returncode == 0, job.stderr

    write_clips("clips", [1, 3], frames=40)
    command(*TRAIN, "--iterations=2", "--save_path=vae", ranks=2)
    imitate = ["imitate", "vae", f"--generator={generator}", "--count_every_step", "--resume", *IMITATE]
    imitate += ["--num_timesteps=256", "--bc_iters=5"]
    stopped = warm_python(
        "-m", "tests.stopped_run", "1", "gail.vae", *imitate, "--log_path=parts", "--mocap=clips", ranks=2
    )
    assert "Stopped after 128 steps" in stopped.stdout
    for name in ("whole", "parts"):
        command(*imitate, f"--log_path={name}", ranks=2)
    assert_all_equal(*(read_archive(f"{name}/policy.zip")["variables"] for name in ("whole", "parts")))

    command("play", "vae", "whole", "--episodes=1", "--video=walk.gif")
    frames = imageio.imread("walk.gif")
    assert frames.shape[1:3] == (360, 640) and (frames[0, 40:, :320] == frames[0, 40:, 320:]).all()
    assert (frames[-1, 40:, :320] != frames[-1, 40:, 320:]).any()
