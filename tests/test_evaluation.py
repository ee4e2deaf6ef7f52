"""Evaluation during training, from Python and from `run`."""

import contextlib
import json
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import DQN, HER, PPO2, Evaluation, UsageError, evaluate
from baselines_repro.common.cmd_util import make_env
from baselines_repro.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from baselines_repro.core import registry
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.core.envs import catalogue
from baselines_repro.core.log_formats import TensorBoardOutputFormat
from baselines_repro.core.training import playing
from baselines_repro.run import get_learn_function
from gail import ExpertDataset, save_demonstrations
from run_scripts.soak import result_of
from tests.commands import test_resume
from tests.commands.test_resume import Killed, train  # noqa: F401
from tests.support import Rows, assert_all_equal, batch_of, new_default_graph, variables, warm_python
from tests.test_reproduction import ALGORITHMS, learn_with

SMALL = {"n_steps": 16, "nminibatches": 1, "noptepochs": 1, "policy_kwargs": {"layers": [8]}, "seed": 0}


class Superstitious(gymnasium.Wrapper):
    """It draws from both global generators."""

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + np.random.random() + random.random(), *rest


def noisy(task):
    return Superstitious(catalogue.make(task, {"max_episode_steps": 12}))


class Endless(gymnasium.Env):
    """Its observations are far from zero, and each step pays 2."""

    observation_space = spaces.Dict(far=spaces.Box(90, 110, (2,)), kind=spaces.Discrete(2))
    action_space = spaces.Discrete(2)

    def __init__(self, length=None):
        self.length = length

    def observe(self):
        return {"far": np.float32(self.np_random.uniform(90, 110, 2)), "kind": 1}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), 2.0, self.steps == self.length, False, {}


def scalars_in(folder, tag):
    events = (
        event for path in sorted(Path(folder).rglob("events.*")) for event in tf.train.summary_iterator(str(path))
    )
    return {event.step: value.simple_value for event in events for value in event.summary.value if value.tag == tag}


@pytest.mark.parametrize(
    ("alg", "compiled"),
    [*((alg, False) for alg in registry.ALGORITHMS), *((alg, True) for alg in ("ppo2", "deepq", "sac", "ddpg"))],
)
def test_it_changes_no_bit_of_the_training(alg, compiled):
    task = "BitFlippingContinuous-v0" if alg == "her" else ALGORITHMS[alg].task

    def trained():
        session, env = new_default_graph(), batch_of(lambda: noisy(task))
        if alg == "her":
            settings = {name: value for name, value in test_resume.HER.items() if name != "num_env"}
            get_learn_function(alg)(network="mlp", env=env, total_timesteps=96, seed=0, **settings)
        else:
            env = env if alg in ("gail", "moac") else VecNormalize(env)
            learn_with(alg, env=env, total_timesteps=96, **({"compile_updates": True} if compiled else {}))
        return variables(session, trainable=False), np.random.random(), random.random()

    Rows()
    plain, *draws = trained()
    with Evaluation(noisy(task), interval=32, episodes=2, folder="log") as evaluation:
        watched, *later_draws = trained()
    assert_all_equal(watched, plain)
    assert later_draws == draws and len(evaluation.scores) >= 3
    assert baselines_repro.load(evaluation.best_path).algorithm == alg


@pytest.mark.parametrize("name", registry.CLASSES.values())
def test_every_class_is_evaluated(name):
    kind, settings = getattr(baselines_repro, name), {}
    task = {"HER": "BitFlipping-v0"}.get(name, "Pendulum-v1" if name in ("SAC", "TD3", "DDPG") else "CartPole-v1")
    if name == "GAIL":
        save_demonstrations("expert.npz", [np.random.default_rng(0).random((80, 4))], [np.arange(80) % 2])
        settings = {"expert_dataset": ExpertDataset("expert.npz"), "timesteps_per_batch": 64}
    model = HER("MlpPolicy", task, DQN) if name == "HER" else kind("MlpPolicy", task, **settings)
    with Evaluation(task, interval=100, episodes=1, folder="log") as evaluation:
        model.learn(128)
    assert evaluation.scores[-1].steps == model.num_timesteps
    assert (evaluation.best.success_rate is not None) == (name == "HER")
    assert type(kind.load(evaluation.best_path)) is kind


def test_the_callback_sees_each_score_and_stops_the_run_and_the_best_policy_is_kept():
    seen, weights = [], []

    def callback(score):
        seen.append(score)
        weights.append(model.get_parameters())
        return len(seen) < 5

    venv = VecNormalize(VecFrameStack(batch_of("CartPole-v1"), 2))
    model = PPO2("MlpPolicy", venv, learning_rate=0.03, tensorboard_log="tb", **SMALL)
    with Evaluation(gymnasium.make("CartPole-v1"), 24, 3, folder="log", callback=callback) as evaluation:
        model.learn(64).learn(10**6, reset_num_timesteps=False)
    means = [score.mean_return for score in seen]
    assert [score.steps for score in seen] == [32, 48, 64, 80, 96] and model.num_timesteps == 96
    assert evaluation.scores == seen and evaluation.best is seen[np.argmax(means)] and len(set(means)) > 1
    assert_all_equal(PPO2.load(evaluation.best_path).get_parameters(), weights[np.argmax(means)])
    assert evaluate.main([str(evaluation.best_path), "--episodes=3"])["returns"] == evaluation.best.returns
    assert np.genfromtxt("log/evaluation.csv", delimiter=",", names=True)["mean_return"].tolist() == means
    assert scalars_in("tb", "evaluation/mean_return") == pytest.approx({own.steps: own.mean_return for own in seen})

    own = VecNormalize(VecFrameStack(batch_of("CartPole-v1", 2), 2))
    with Evaluation(own, 99, 3, folder="log") as evaluation:
        model.learn(16)
    assert evaluation.best.returns == evaluation.best.lengths and own.ob_rms.count == venv.ob_rms.count
    for env, message in (
        (venv, "Make a second one"),
        ("Pendulum-v1", "of shape"),
        (VecFrameStack(batch_of("CartPole-v1"), 2), "Wrap both alike"),
    ):
        with pytest.raises(UsageError, match=message), Evaluation(env):
            model.learn(16)


def test_each_environment_plays_its_share_and_none_for_ever():
    venv = DummyVecEnv([lambda length=length: Endless(length) for length in (2, 5, None)])
    played = playing.play(lambda *_: (np.zeros(3, int), None), venv, 5, 7, None)
    assert sorted((own.score, own.length, own.was_cut_short) for own in played) == [
        *[(4, 2, False)] * 2,
        *[(10, 5, False)] * 2,
        (14, 7, True),
    ]


@pytest.mark.parametrize("settings", [{"interval": 0}, {"episodes": 1.5}, {"callback": 3}, {"env": gymnasium.make}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError, match=f"{next(iter(settings))}"):
        Evaluation(**{"env": "CartPole-v1", **settings})


def test_tensorboard_logs_that_are_opened_in_one_second_are_all_kept():
    for step in range(3):
        with contextlib.closing(TensorBoardOutputFormat("tb")) as output:
            output.write_scalars({"score": 1}, step)
    assert list(scalars_in("tb", "score")) == [0, 1, 2]


def test_a_resumed_run_keeps_its_scores_and_its_best_policy(train):  # noqa: F811
    flags = [*test_resume.PPO2, "--seed=1", "--lr=0.03", "--eval_interval=16", "--eval_episodes=2", "--tensorboard"]
    flags += ["--normalize_rewards=standardize", "--normalize_freeze_after=100"]
    train(*flags, folder="unbroken")
    with pytest.raises(Killed):
        train(*flags, SIGUSR1=0.5, SIGKILL=0.8)
    Path("log/best_policy.zip").write_text("from after the checkpoint")
    train("--config=log", "--resume", "--tensorboard")
    assert result_of(Path("log")) == result_of(Path("unbroken"))
    assert len(result_of(Path("log"))["evaluation.csv"]) == len(scalars_in("log", "evaluation/mean_return")) == 8
    assert Path("log/best_policy.zip").read_bytes() == Path("unbroken/best_policy.zip").read_bytes()
    assert Path("log/log.txt").read_text().count("Evaluation after") == 8
    assert json.loads(Path("log/result.json").read_text())["evaluation"]["best_timesteps"] <= 64
    with pytest.raises(UsageError, match="--eval_interval N"):
        train("--eval_video")


def test_run_normalises_an_endless_dict_task_by_key_and_evaluates_it(train):  # noqa: F811
    gymnasium.register("EndlessDict-v0", Endless)
    flags = ["--env=EndlessDict-v0", "--flatten_dict_observations=False", "--normalize", "--seed=0"]
    model = train(*test_resume.PPO2, *flags, "--eval_interval=1e3", "--eval_max_steps=9")
    assert Path("log/evaluation.csv").read_text().splitlines()[1:] == ["128,18.0,0.0,9.0,"]
    ((key, statistics),) = read_archive("log/best_policy.zip")["normalizer"]["observations"]["parts"].items()
    assert key == "far" and statistics["mean"] == pytest.approx(100, abs=2)
    raw = {"far": np.random.default_rng(0).uniform(90, 110, (50, 2)), "kind": np.ones(50, int)}
    seen = raw | {"far": (raw["far"] - statistics["mean"]) / np.sqrt(statistics["var"])}
    expected = model.act_model._policy.predict(seen)[0]
    assert 0 < expected.sum() < 50 and (baselines_repro.load("log/policy.zip").predict(raw)[0] == expected).all()


def test_a_task_given_by_id_is_flattened_as_in_training():
    gymnasium.register("ShortDict-v0", Endless, kwargs={"length": 3})
    model = PPO2("MlpPolicy", make_env("ShortDict-v0", None, reward_scale=5), **SMALL)
    with Evaluation("ShortDict-v0", episodes=1, folder="log") as evaluation:
        model.learn(16)
    assert evaluation.best.returns == [6]


def test_two_ranks_resume_with_shared_statistics_and_videos():
    flags = ["-m", "baselines_repro.run", "--env=gymnasium.envs.classic_control:CartPoleEnv", "--num_timesteps=96"]
    flags += ["--nsteps=16", "--seed=0", "--normalize_shared", "--eval_interval=64", "--eval_episodes=2"]
    job = warm_python(*flags, "--eval_video", "--log_path=unbroken", ranks=2)
    assert (job.returncode, job.stderr) == (0, "")
    assert [path.name[-7:] for path in sorted(Path("unbroken/videos").iterdir())] == ["064.mp4", "128.mp4", "192.mp4"]
    assert round(read_archive("unbroken/policy.zip")["normalizer"]["returns"]["count"]) == 192

    stopped = warm_python("-m", "tests.stopped_run", "2", *flags[1:], "--log_path=log", ranks=2)
    assert "Stopped after 64 steps" in stopped.stdout
    assert warm_python(*flags, "--log_path=log", "--resume", ranks=2).returncode == 0
    assert result_of(Path("log")) == result_of(Path("unbroken"))


def test_the_optuna_example_prunes(monkeypatch):
    from run_scripts.examples import tune_with_optuna as example

    monkeypatch.setattr(example, "STEPS", 512)
    monkeypatch.setattr(example, "EVALUATIONS", 2)
    study = example.main(4)
    pruned = [trial for trial in study.trials if trial.state.name == "PRUNED"]
    assert any(list(trial.intermediate_values) == [256] for trial in pruned)
    assert evaluate.main([study.best_trial.user_attrs["policy"], "--episodes=5"])["mean_return"] == study.best_value
