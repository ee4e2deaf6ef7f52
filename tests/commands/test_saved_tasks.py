"""`evaluate` and `--load_path` make the task as it was in training."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward

import baselines_repro
from baselines_repro import PPO2, Evaluation, UsageError, evaluate, run
from baselines_repro.commands import episodes
from baselines_repro.common.vec_env import SubprocVecEnv
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.envs import model_files, wrapper_statistics
from tests.support import new_default_graph

NORMALIZED = f"--wrapper={__name__}:normalized"


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def normalized(env):
    return TransformReward(NormalizeReward(NormalizeObservation(env)), lambda reward: min(reward, 0.5))


def train(folder, *flags):
    new_default_graph()
    run.main(["--env=CartPole-v1", "--num_timesteps=0", "--nsteps=32", f"--log_path={folder}", *flags])


def count_in(path):
    return read_archive(path)["task"]["statistics"]["obs_rms"][0]["count"]


def test_a_renamed_folder_has_its_own_policy():
    train("exp", "--save_path=exp/models/last.zip")
    Path("exp").rename("old")
    train("exp", "--save_path=exp/models/last.zip", "--env=Acrobot-v1")
    assert evaluate.main(["old", "--episodes=1"])["env"] == "CartPole-v1"


@pytest.mark.parametrize("flags", [[], [f"--wrapper={__name__}:Doubled"]])
def test_a_wrapper_that_the_id_brings_is_applied_once(flags, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Twice-v0", lambda: Doubled(CartPoleEnv()), max_episode_steps=50)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    PPO2("MlpPolicy", gymnasium.make(spec.id)).save("agent.zip")
    result = evaluate.main(["agent.zip", f"--env={__name__}:Twice-v0", "--episodes=1", *flags])
    assert result["returns"] == [2 * result["lengths"][0]]


def test_gymnasiums_normalisers_keep_their_statistics_and_leave_the_scores_alone():
    train("first", NORMALIZED, "--num_timesteps=64", "--eval_interval=64", "--eval_episodes=1")
    saved = read_archive("first/policy.zip")
    assert count_in("first/policy.zip") > 64
    result = evaluate.main(["first", NORMALIZED, "--episodes=2"])
    assert result["returns"] == result["lengths"]

    choices = {"env_id": None, "wrappers": [f"{__name__}:normalized"]}
    venv, _ = episodes.make_env(baselines_repro.load("first/policy.zip"), 0, **choices)
    venv.reset()
    np.testing.assert_equal(wrapper_statistics.of_batch(venv)[0]["obs_rms"], saved["task"]["statistics"]["obs_rms"])

    train("second", NORMALIZED, "--load_path=first/policy.zip")
    assert count_in("second/policy.zip") == count_in("first/policy.zip")
    with pytest.raises(UsageError, match=f"Add: --wrapper {__name__}:normalized"):
        train("third", "--load_path=first/policy.zip")

    del saved["task"]["statistics"]
    write_archive("without.zip", saved)
    with pytest.raises(UsageError, match="lacks the statistics of NormalizeObservation"):
        evaluate.main(["without.zip", NORMALIZED])


def test_their_statistics_outlive_the_workers_and_reach_an_evaluation():
    env = SubprocVecEnv([lambda: NormalizeObservation(gymnasium.make("CartPole-v1"))])
    model, second = PPO2("MlpPolicy", env, n_steps=32), NormalizeObservation(gymnasium.make("CartPole-v1"))
    with pytest.raises(UsageError, match="no NormalizeObservation"), Evaluation("CartPole-v1", folder="scores"):
        model.learn(32)
    with Evaluation(second, episodes=1, folder="scores"):
        model.learn(32)
    model.learn(32)
    env.close()
    model.save("agent.zip")
    assert 32 < second.obs_rms.count < 64 < count_in("agent.zip")


def test_the_xml_file_is_kept():
    stock = Path(gymnasium.__file__).parent / "envs/mujoco/assets/hopper.xml"
    Path("robot/parts").mkdir(parents=True)
    Path("robot/parts/body.xml").write_text(stock.read_text())
    Path("robot/model.xml").write_text('<mujoco><include file="parts/body.xml"/></mujoco>')
    train("first", "--env=Hopper-v5", "--env_kwargs={'xml_file': './robot/model.xml'}")
    before = evaluate.main(["first", "--episodes=1"])
    shutil.rmtree("robot")
    assert evaluate.main(["first", "--episodes=1"]) == before
    train("second", "--env=Hopper-v5", "--load_path=first/policy.zip")
    assert evaluate.main(["second", "--episodes=1"]) == before


def test_a_kept_file_stays_in_its_folder():
    with pytest.raises(UsageError, match="outside"):
        model_files.unpacked({"../model.xml": np.zeros(1, np.uint8)})
    assert not Path("model.xml").exists()
