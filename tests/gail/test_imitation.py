import functools
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
import gail
import gail.gail
from baselines_repro import DQN, GAIL, PPO2, SAC, UsageError, evaluate, run
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core import originals
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.gail import adversary, behavior_clone, mlp_policy, trpo_mpi
from baselines_repro.gail.dataset.mujoco_dset import Mujoco_Dset
from baselines_repro.ppo1.mlp_policy import MlpPolicy
from baselines_repro.stable_api.gail import ExpertDataset, generate_expert_traj
from gail.__main__ import main
from tests.support import Rows, assert_all_equal, batch_of, mean_return, new_default_graph, python, variables
from tests.tasks import Echo, FindTheSquare

policy_fn = functools.partial(MlpPolicy, hid_size=[16])
BOX = functools.partial(spaces.Box, -1, 1, (1,))


def echo_expert(space):
    generate_expert_traj(lambda observation: observation, "expert", batch_of(lambda: Echo(space)), n_episodes=40)
    return gail.Mujoco_Dset("expert.npz")


def imitate(generator, env, dataset, steps, state_only=False, **settings):
    session = new_default_graph()
    classifier = gail.TransitionClassifier(env, 16, lr_rate=1e-2, state_only=state_only)
    common = {"max_timesteps": steps, "timesteps_per_batch": 200, "g_step": 1, "d_step": 2, "seed": 0}
    return generator.learn(env, policy_fn, classifier, dataset, **common | settings), session


@pytest.mark.parametrize(
    ("generator", "space", "settings"),
    [
        (gail.trpo_mpi, BOX(), {"max_kl": 0.02}),
        (gail.ppo_mpi, spaces.Discrete(3), {"optim_stepsize": 3e-3, "optim_epochs": 4}),
    ],
)
def test_it_imitates(generator, space, settings):
    dataset, log = echo_expert(space), Rows()
    for steps, learnt in ((0, False), (10_000, True)):
        imitate(generator, Echo(space), dataset, steps, gamma=0, **settings)[0].save("policy")
        assert (generator.evaluate(Echo(space), policy_fn, "policy", 100, 20, False)[1] > 8) == learnt
    assert {"EpRewMean", "EpTrueRewMean", "generator_acc", "expert_acc"} <= log.rows[0].keys()
    assert log.rows[-1]["EpTrueRewMean"] > log.rows[0]["EpTrueRewMean"] + 2


@pytest.mark.parametrize("generator", [gail.trpo_mpi, gail.ppo_mpi])
def test_the_tasks_reward_never_reaches_the_learner(generator):
    echo_expert(BOX())
    weights, true_returns = [], []
    for change in (lambda reward: reward, lambda reward: np.nan):
        log, env = Rows(), gymnasium.wrappers.TransformReward(Echo(BOX()), change)
        weights.append(variables(imitate(generator, env, gail.Mujoco_Dset("expert.npz"), 600)[1], trainable=False))
        true_returns.append(log.rows[-1]["EpTrueRewMean"])
    assert_all_equal(*weights)
    assert np.isnan(true_returns).tolist() == [False, True]


class Walk(gymnasium.Env):
    """A point on a line, which its actions move."""

    observation_space, action_space = spaces.Box(-10, 10, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place, self.steps = 0, 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place, self.steps = self.place + 2 * action - 1, self.steps + 1
        return np.float32([self.place]), -float(2 * action - 1), self.steps == 5, False, {}


def test_from_states_alone():
    gail.save_demonstrations("states", [-np.arange(5.0)] * 10)
    imitate(gail.trpo_mpi, Walk(), gail.Mujoco_Dset("states"), 4000, state_only=True)[0].save("policy")
    assert gail.trpo_mpi.evaluate(Walk(), policy_fn, "policy", 5, 50, True)[1] > 2
    with pytest.raises(UsageError, match="state_only=True"):
        imitate(gail.trpo_mpi, Walk(), gail.Mujoco_Dset("states"), 200)


@pytest.mark.parametrize("space", [BOX(), spaces.MultiDiscrete([2, 3])])
def test_cloning_alone_and_as_a_warm_start(space):
    dataset = echo_expert(space)
    paths = [
        gail.behavior_clone.learn(
            Echo(space), policy_fn, dataset, steps, True, "ckpt", "log", f"t{steps}", optim_stepsize=1e-2
        )
        for steps in (0, 400)
    ]
    untrained, cloned = (gail.behavior_clone.evaluate(Echo(space), policy_fn, path, False)[1] for path in paths)
    assert untrained < 7 < 9.3 < cloned
    files = {"ckpt_dir": "ckpt", "log_dir": "log", "task_name": "t400", "save_per_iter": 1}
    imitate(gail.trpo_mpi, Echo(space), dataset, 400, pretrained=True, pretrained_weight=paths[1], **files)
    assert sorted(path.name for path in Path("ckpt").glob("t400*")) == ["t400", "t400-1", "t400-2", "t400.pretrained"]
    with pytest.raises(UsageError, match="Cannot write"):
        imitate(gail.trpo_mpi, Echo(space), dataset, 10**9, ckpt_dir="expert.npz")
    assert Path("log/t400/progress.csv").read_text().count("\n") == 3
    assert mean_return(baselines_repro.load("ckpt/t400").predict, Echo(space), 10) > 9
    sampled = gail.ppo_mpi.learn(Echo(space), policy_fn, None, None, task="sample_trajectory", load_model_path=paths[1])
    assert gail.Mujoco_Dset(sampled).avg_ret > 9


def weights_after(**settings):
    session = new_default_graph()
    common = {"expert_path": "expert.npz", "total_timesteps": 64, "timesteps_per_batch": 32, "g_step": 1, "seed": 0}
    gail.gail.learn(env=Echo(BOX()), hid_size=4, **common | settings)
    return variables(session, trainable=False)


@pytest.mark.parametrize(
    ("is_original", "settings"),
    [
        (False, {"d_step": 16, "gamma": 0.99, "lam": 0.9, "bootstrap_time_limits": True}),
        (True, {"d_step": 1, "gamma": 0.995, "lam": 0.97, "bootstrap_time_limits": False}),
    ],
)
def test_runs_defaults_are_gail_tfs_only_with_the_originals_values(is_original, settings):
    echo_expert(BOX())
    with originals.applied(is_original):
        assert_all_equal(weights_after(), weights_after(**settings))


def test_a_small_batch_lowers_the_default_of_d_step():
    echo_expert(BOX())
    assert_all_equal(weights_after(timesteps_per_batch=8), weights_after(timesteps_per_batch=8, d_step=8))


@pytest.mark.parametrize("is_original", [False, True])
def test_a_cloned_start_keeps_its_spread_to_explore_with(is_original):
    echo_expert(BOX())
    with originals.applied(is_original):
        weights = weights_after(pretrained=True, bc_iters=1000, total_timesteps=32, max_kl=1e-6)
    (logstd,) = (own for name, own in weights.items() if re.fullmatch(r"pi/.*logstd(:0)?", name))
    assert logstd.max() < -0.2 if is_original else abs(logstd).max() < 0.01


@pytest.mark.parametrize("generator", ["trpo", "ppo"])
@pytest.mark.parametrize(
    ("is_original", "settings", "are_kept"),
    [(False, {}, True), (False, {"freeze_statistics": False}, False), (True, {}, False)],
)
def test_a_cloned_start_keeps_the_statistics_that_it_was_fitted_with(generator, is_original, settings, are_kept):
    echo_expert(BOX())
    clone = weights_after(generator="bc", bc_iters=5, timesteps_per_batch=None, g_step=None)
    with originals.applied(is_original):
        trained = weights_after(generator=generator, pretrained=True, bc_iters=5, timesteps_per_batch=64, **settings)
    names = [name for name in clone if name.startswith("pi/obfilter/")]
    assert [np.array_equal(clone[name], trained[name]) for name in names] == [are_kept] * 3


def test_statistics_that_cloning_never_fitted_are_not_frozen():
    echo_expert(BOX())
    assert weights_after(pretrained=True, bc_iters=0)["pi/obfilter/count:0"] >= 64


def test_there_are_no_statistics_to_freeze_without_a_starting_policy():
    echo_expert(BOX())
    with pytest.raises(UsageError, match="cloned or a saved"):
        weights_after(freeze_statistics=True)


def test_baselines_own_signatures():
    def old_policy_fn(name, ob_space, ac_space, reuse=False):
        return mlp_policy.MlpPolicy(
            name=name, ob_space=ob_space, ac_space=ac_space, reuse=reuse, hid_size=8, num_hid_layers=1
        )

    echo_expert(BOX())
    env, dataset = Echo(BOX()), Mujoco_Dset("expert.npz", 0.5, 3)
    start = behavior_clone.learn(env, old_policy_fn, dataset, max_iters=5)
    settings = {"g_step": 2, "timesteps_per_batch": 50, "max_iters": 1, "ckpt_dir": "ckpt", "task_name": "old"}
    pi = trpo_mpi.learn(env, old_policy_fn, adversary.TransitionClassifier(env, 8), dataset, 0, True, start, **settings)
    assert old_policy_fn("pi", env.observation_space, env.action_space, reuse=True).act(False, [1]) == pi.act(
        False, [1]
    )
    saved = read_archive("ckpt/old")["variables"]
    assert {"pi/polfinal/w:0", "pi/logstd:0", "adversary/fully_connected_2/weights:0"} <= saved.keys()
    assert saved["adversary/obfilter/count:0"] == pytest.approx(50 + 30, abs=0.1)


def test_three_commands_from_nothing():
    short, batch = ["--num_timesteps=128", "--seed=0"], ["--num_timesteps=1024", "--seed=0"]
    run.main(["--env=Pendulum-v1", "--nsteps=128", "--normalize", "--log_path=expert", *short])
    main(["--task=sample", "--load_model_path=expert", "--expert_path=demos", "--episodes=2", "--stochastic_policy"])
    dataset = gail.Mujoco_Dset("demos")
    np.testing.assert_allclose(np.hypot(*dataset.obs[:, :2].T), np.ones(400), rtol=1e-5, err_msg="They must be raw.")
    with pytest.raises(UsageError, match="there already"):
        main(["--task=sample", "--load_model_path=expert", "--expert_path=demos"])
    for algo, more in (("bc", []), ("ppo", ["--pretrained", "true", "--g_step=1"]), ("ppo", ["--g_step=1"])):
        main(["--algo", algo, "--env_id=Pendulum-v0", "--expert_path=demos", "--BC_max_iter=10", *batch, *more])
    saved = sorted(path.name for path in Path("checkpoint").iterdir())
    assert saved == [f"{name}.Pendulum-v0.seed_0{end}" for name, end in (("bc", ""), ("ppo", ""), ("ppo", ".1"))]
    assert all(evaluate.main([f"checkpoint/{name}", "--episodes=1"])["lengths"] == [200] for name in saved)
    main(["--task=evaluate", f"--load_model_path=log/{saved[0]}", "--episodes=1"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--env=CartPole-v1", "--expert_path=expert.npz"], r"shape \(1,\), but the task's have shape \(4,\)"),
        (["--env=Pendulum-v1"], "needs --expert_path"),
        (["--env=Pendulum-v1", "--expert_path=expert.npz", "--normalize"], "without VecNormalize"),
        (["--expert_path=expert.npz", "--max_lk=0.1"], "Did you mean max_kl"),
    ],
)
def test_bad_commands(flags, message):
    echo_expert(BOX())
    with pytest.raises(UsageError, match=message):
        run.main(["--alg=gail", "--log_path=log", *flags])
    assert not Path("log").exists()


def test_the_class():
    echo_expert(spaces.Discrete(3))
    settings = {"gamma": 0, "timesteps_per_batch": 200, "g_step": 1, "d_stepsize": 1e-2, "seed": 0}
    model = GAIL("MlpPolicy", Echo(), ExpertDataset("expert.npz"), hidden_size_adversary=16, **settings)
    assert mean_return(model.predict, Echo(), 10) < 7 < 9 < mean_return(model.learn(5000).predict, Echo(), 10)
    model.save("gail")
    loaded = GAIL.load("gail", env=Echo())
    assert_all_equal(loaded.get_parameters(), model.get_parameters())
    with pytest.raises(UsageError, match="expert_dataset="):
        loaded.learn(200)
    assert GAIL.load("gail", env=Echo(), expert_dataset=model.expert_dataset).learn(200).num_timesteps == 200


@pytest.mark.parametrize(
    ("kind", "space", "wrap"),
    [
        (PPO2, spaces.Box(5, 7, (1,)), VecNormalize),
        (DQN, spaces.Discrete(3), None),
        (SAC, spaces.Box(0, 2, (1,)), None),
    ],
)
def test_pretrain(kind, space, wrap):
    table = generate_expert_traj(lambda observation: observation, env=batch_of(lambda: Echo(space)), n_episodes=30)
    env = batch_of(lambda: Echo(space))
    model = kind("MlpPolicy", wrap(env) if wrap else env, seed=0)
    scores = []
    for _ in range(2):
        model.save("model")
        scores.append(mean_return(baselines_repro.load("model").predict, Echo(space), 10))
        model.pretrain(ExpertDataset(traj_data=table, batch_size=32), n_epochs=40, learning_rate=5e-3)
    assert scores[0] < 7 < 9 < scores[1]


def test_images_can_be_files():
    env = batch_of(FindTheSquare)
    model = PPO2("CnnPolicy", env, seed=0)
    inline = generate_expert_traj(model, n_episodes=1)
    env.seed(0)
    generate_expert_traj(model, "folder/expert", n_episodes=1, image_folder="images")
    np.testing.assert_array_equal(ExpertDataset("folder/expert.npz").obs, inline["obs"], strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "flags", "least"),
    [
        ("cartpole", "--env=CartPole-v1 --traj_limitation=3", 450),
        ("cartpole", "--env=CartPole-v1 --traj_limitation=3 --generator=ppo", 450),
        ("pendulum", "--env=Pendulum-v1", -250),
        ("pendulum", "--env=Pendulum-v1 --pretrained", -250),
    ],
)
def test_other_peoples_experts(shared, task, flags, least):
    scores, expert = [], shared / f"public/experts/expert_{task}.npz"
    for steps in (0, 300_000):
        more = (f"--expert_path={expert}", f"--num_timesteps={steps}", f"--log_path={steps}", "--seed=0")
        python("-m", "baselines_repro.run", "--alg=gail", *flags.split(), *more, ranks=2)
        scores.append(evaluate.main([str(steps), "--episodes=50"])["mean_return"])
    assert scores[0] < least < scores[1]
