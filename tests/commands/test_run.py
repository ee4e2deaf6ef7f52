import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest

import baselines_repro
from baselines_repro import UsageError, evaluate, run
from baselines_repro.common.cmd_util import common_arg_parser
from baselines_repro.core.checkpoints.archive import read_archive
from tests.support import DATA, ROOT, assert_all_equal, python

SHORT = ["--num_timesteps", "64", "--nsteps=32", "--nminibatches=1", "--noptepochs=1", "--log_path", "log"]


def train(*flags):
    return run.main([*SHORT, *map(str, flags)])


def test_help_imports_nothing_heavy():
    code = "import sys, baselines_repro.run as run\ntry: run.main(sys.argv[1:])\nfinally: print(*sys.modules)"
    printed = python("-c", code, "--help").stdout
    assert "--num_timesteps" in printed
    assert not {"tensorflow", "gymnasium", "mpi4py", "numpy"} & set(printed.split())


def test_numpy_is_told_of_its_threads_before_it_is_imported():
    """Afterwards it is too late, and its idle threads spin on the cores of other ranks."""
    code = """if True:
        import os, sys, baselines_repro.run as run
        del os.environ["OPENBLAS_NUM_THREADS"]
        def stop(event, details):
            if event == "import" and details[0] == "numpy":
                sys.exit(os.getenv("OPENBLAS_NUM_THREADS"))
        sys.addaudithook(stop)
        run.main([])"""
    assert python("-c", code).stderr == "1\n"


def test_settings_are_literals_and_never_code():
    words = ["--a=1e-3", "--b", "-2", "--c=[64, true]", "--d=x=y", "--e=__import__('os').getpid()", "--f=None", "--g"]
    expected = {"a": 1e-3, "b": -2, "c": [64, True], "d": "x=y", "e": "__import__('os').getpid()", "f": None, "g": True}
    assert run.parse_cmdline_kwargs(words) == expected


def test_config_runs_it_again_to_the_bit(capsys):
    train(
        "--env",
        "Hopper-v2",
        "--lr=1e-3",
        "--cliprange=lin_0.2",
        "--activation=relu",
        "--env_kwargs",
        "{'healthy_reward': 3}",
    )
    assert "--lr=0.001 is a constant, in place of the schedule lin_0.0003" in capsys.readouterr().out
    config = json.loads(Path("log/config.json").read_text())
    assert (config["env"], config["settings"]["cliprange"], config["settings"]["vf_coef"]) == (
        "Hopper-v4",
        "lin_0.2",
        0.5,
    )
    assert "numpy" in config["versions"]
    run.main(["--config", "log/config.json", "--log_path", "again"])
    assert_all_equal(*(read_archive(f"{folder}/policy.zip")["variables"] for folder in ("log", "again")))
    result = evaluate.main(["again", "--episodes", "1"])
    assert result["mean_return"] > 2 * result["lengths"][0]


def test_where_things_go(monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_LOGDIR", "from_variable")
    run.main(["run.py", *SHORT[:-2], "--env", "CartPole-v1", "--save_path", "new/policy", "--tensorboard"])
    assert capsys.readouterr().out.endswith("Saved the policy to new/policy\n")
    assert list(Path("new").iterdir()) == [Path("new/policy")]
    assert list(Path("from_variable/tb").iterdir())
    with pytest.raises(UsageError, match="holds an earlier run"):
        run.main(["--env", "CartPole-v1"])


def test_users_code_must_be_named_again():
    own, wrapper = ["--env", "tests.tasks:Echo-v0"], ["--wrapper", "tests.tasks:DoubleReward"]
    train(*own, *wrapper, "--env_kwargs", '{"length": 3}', "--num_env", 2, "--seed", 0)
    for flags, missing in (([], "--env tests.tasks:Echo-v0"), (own, "--wrapper tests.tasks:DoubleReward")):
        with pytest.raises(UsageError, match=missing):
            evaluate.main(["log", *flags])
        with pytest.raises(UsageError, match=missing):
            run.main(["--config", "log", *flags])
    result = evaluate.main(["log", *own, *wrapper, "--episodes", "20", "--stochastic"])
    assert set(result["lengths"]) == {3}
    assert {2} <= set(result["returns"]) <= {0, 2, 4, 6}


def test_an_old_style_task_keeps_its_registered_time_limit():
    train("--env", "tests.tasks:OldStyle-v0")
    assert evaluate.main(["log", "--env", "tests.tasks:OldStyle-v0", "--episodes", "2"])["lengths"] == [4, 4]


def test_a_recurrent_policy_from_many_environments_plays_on_one(capsys):
    train("--env", "CartPole-v1", "--network", "lstm", "--nlstm=8", "--nsteps=8", "--num_env", 4, "--play_episodes", 2)
    assert capsys.readouterr().out.count("episode_rew=") == 2
    first, again, sampled = (evaluate.main(["log", *flags])["returns"] for flags in ([], [], ["--stochastic"]))
    assert first == again != sampled
    policy = baselines_repro.load("log/policy.zip")
    _, state = policy.predict(np.ones(4))
    assert not np.allclose(policy.predict(np.ones(4), state)[1], state)
    np.testing.assert_array_equal(policy.predict(np.ones(4), state, mask=[True])[1], state)


def test_an_old_checkpoint_becomes_a_policy_that_balances():
    checkpoint = DATA / "baselines/checkpoints/ppo2_cartpole.joblib"
    with pytest.raises(UsageError, match="--env ID"):
        evaluate.main([str(checkpoint)])
    train("--env", "CartPole-v0", "--num_timesteps", 0, "--load_path", checkpoint)
    assert evaluate.main(["log"])["mean_return"] > 190
    with pytest.raises(UsageError, match=r"Box\(4,\), but Acrobot-v1 has Box\(6,\)"):
        evaluate.main(["log", "--env", "Acrobot-v1"])


def test_atari_scores_are_whole_unclipped_games(capsys):
    train("--env", "SpaceInvadersNoFrameskip-v4", "--num_env", 2, "--nsteps=8", "--num_timesteps", 16)
    assert baselines_repro.load("log/policy.zip").observation_space.shape == (84, 84, 4)
    whole = evaluate.main(["log", "--episodes", "1", "--stochastic"])
    assert whole["mean_return"] >= 25
    assert whole["mean_return"] % 5 == 0
    assert whole["lengths"][0] > 250  # Three lives.
    assert evaluate.main(["log", "--episodes", "2", "--max_steps", "20"])["lengths"] == [20, 20]
    assert "2 of the episodes were cut short" in capsys.readouterr().err


@pytest.mark.parametrize("flatten", [True, False])
def test_dm_control(flatten):
    train("--env", "dm_control/cartpole-balance-v0", f"--flatten_dict_observations={flatten}")
    assert baselines_repro.load("log/policy.zip").observation_space.shape == ((5,) if flatten else None)
    assert evaluate.main(["log", "--episodes", "1"])["lengths"] == [1000]


def test_box2d():
    train("--env", "LunarLander-v2")
    assert evaluate.main(["log", "--episodes", "1"])["env"] == "LunarLander-v3"


def test_videos():
    train("--env", "CartPole-v1", "--save_video_interval", 40, "--save_video_length", 5)
    assert [len(imageio.mimread(video)) for video in Path("log/videos").iterdir()] == [6, 6]
    result = evaluate.main(["log", "--video", "out/first.mp4", "--episodes", "2"])
    frames = imageio.mimread("out/first.mp4", memtest=False)
    assert len(frames) == result["lengths"][0]
    assert np.abs(frames[0].astype(int) - frames[-1]).max() > 50


def test_train_from_a_scripts_own_parser():
    args = common_arg_parser().parse_args(["--env", "Reacher-v2", "--num_timesteps", "0"])
    model, env = run.train(args, {"num_hidden": 8})
    assert model.step(env.reset())[0].shape == (1, 2)
    assert run.get_env_type(args)[0] == "mujoco"


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_policy():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "baselines_repro.run", *SHORT, "--env", "CartPole-v1", "--num_timesteps", "1e9"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "OPENAI_LOG_FORMAT": "csv"}
    with subprocess.Popen([*command, "--compile_updates=False"], stdout=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"step/s" not in shown.replace(b"?step/s", b""):
            assert select.select([screen], [], [], 120)[0] or process.kill()
            shown += os.read(screen, 1024)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(screen)
    assert json.loads(Path("log/result.json").read_text())["finished"] is False
    assert baselines_repro.load("log/policy.zip").env_id == "CartPole-v1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--alg", "pp02"], "ppo2"),
        (["--env", "Hoper-v4"], "Did you mean Hopper-v4"),
        (["--env", "no_such_module:Task-v0"], "Cannot import no_such_module"),
        (["--env_kwargs", "{'gravity': 1}"], "unexpected keyword argument 'gravity'"),
        (["--env_kwargs", "gravity=1"], "not a dictionary"),
        (["--wrapper", "tests.tasks:DoubleRewards"], "Did you mean DoubleReward"),
        (["--wrapper", "gymnasium.wrappers:RescaleAction"], "from an environment alone"),
        (["--load_path=10000"], "10000 is not there"),
        (["--mpi_rank_weight=0"], "at least one rank"),
        (["--nstep=8"], "Did you mean nsteps"),
        (["--num_timestep=8"], "Did you mean num_timesteps"),
        (["--lr=lambda f: f"], "lin_3e-4"),
        (["--gamestate", "Level1"], "gym-retro"),
        (["--num_timesteps", "10"], "less than one update"),
        (["--num_env", "0"], "at least 1"),
        (["--seed", "one"], "invalid int value"),
        (["--save_path", "."], "is a folder"),
        (["--device", "gpu"], "finds no GPU"),
        (["--config", "nowhere.json"], "is not there"),
        (["stray"], "belongs to no flag"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(flags, message):
    with pytest.raises(UsageError, match=message):
        train("--env", "CartPole-v1", *flags)
    assert not Path("log").exists()
