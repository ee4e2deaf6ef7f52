"""The setting `distribution`, from every interface. The task raises on an action that is out of bounds."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import PPO2, UsageError, evaluate, logger, run
from baselines_repro.common.policies import build_policy
from baselines_repro.core import registry
from baselines_repro.core.acting.bounded import BOUNDED
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.stable_api.common.policies import MlpPolicy
from tests.actions.short_runs import CLASSES, SHORT, learn
from tests.actions.tasks import Doors, Levers
from tests.support import batch_of, new_default_graph

SEEN = np.float32([[-1], [1]])


def cases(algorithms):
    return [(own, name) for own in algorithms if own.lower() != "acer" for name in BOUNDED]


@pytest.mark.parametrize(("algorithm", "name"), cases(SHORT))
def test_every_learn_function(algorithm, name):
    model = learn(algorithm, Levers(), distribution=name)
    model.save("policy")
    assert read_any("policy")["acting"]["distribution"] == name
    policy = baselines_repro.load("policy", seed=0)
    likeliest = model.act(False, SEEN[0])[0] if algorithm == "ppo1" else model.step(SEEN[0], stochastic=False)[0][0]
    np.testing.assert_allclose(policy.predict(SEEN[0])[0], likeliest, rtol=1e-5)
    drawn = policy.predict(SEEN.repeat(100, axis=0), deterministic=False)[0]
    assert np.all((drawn > Levers().action_space.low) & (drawn < Levers().action_space.high) & (drawn.std(0) > 0.01))


@pytest.mark.parametrize(("kind", "name"), cases(CLASSES))
def test_every_class(kind, name):
    settings, kind = CLASSES[kind], getattr(baselines_repro, kind)
    model = kind("MlpPolicy", Levers([[0, 1], [2, 3]], [[4, 4], [4, 4]]), distribution=name, seed=0, **settings)
    model.learn(64).save("model.zip")
    loaded = kind.load("model.zip", distribution=name)
    assert loaded.distribution == name
    np.testing.assert_array_equal(*(own.predict(SEEN, deterministic=True)[0] for own in (model, loaded)))
    actions, _, _, neglogp = loaded.step(SEEN)
    np.testing.assert_allclose(model.action_probability(SEEN, actions=actions, logp=True)[:, 0], -neglogp, atol=1e-4)
    with pytest.raises(UsageError, match="weights are not for distribution=gaussian"):
        loaded.distribution = "gaussian"


@pytest.mark.parametrize("name", BOUNDED)
def test_a_dimension_with_equal_bounds_is_left_out(name):
    free, padded = Levers([0, 5], [1, 9]), Levers([2, 0, -1, 5], [2, 1, -1, 9])
    settings = {"distribution": name, "seed": 0, "n_steps": 16}
    task = gymnasium.wrappers.TransformAction(Levers([0, 5], [1, 9]), lambda own: own[1::2], padded.action_space)
    expected, found = (PPO2("MlpPolicy", env, **settings).learn(32).step(SEEN) for env in (free, task))
    assert found[0][:, ::2].tolist() == [[2, -1]] * 2
    np.testing.assert_allclose(found[0][:, 1::2], expected[0], rtol=1e-5)
    np.testing.assert_allclose(found[3], expected[3], rtol=1e-4)


@pytest.mark.parametrize("name", BOUNDED)
def test_a_recurrent_policy_with_code_of_the_users(name):
    own = {"n_lstm": 4, "act_fun": lambda x: x / 2}
    settings = {"n_steps": 8, "nminibatches": 2, "policy_kwargs": own | {"distribution": name}}
    model = PPO2("MlpLstmPolicy", batch_of(Levers, 2), **settings).learn(32)
    model.save("model.zip")
    actions = model.predict(SEEN, deterministic=True)[0]
    for loaded in (PPO2.load("model.zip"), PPO2.load("model.zip", policy_kwargs=own)):
        assert loaded.distribution == name
        np.testing.assert_allclose(loaded.predict(SEEN, deterministic=True)[0], actions, rtol=1e-5)
        chances = [each.action_probability(SEEN, actions=actions) for each in (model, loaded)]
        np.testing.assert_allclose(*chances, rtol=1e-4)


@pytest.mark.parametrize("name", BOUNDED)
def test_the_commands(name):
    task = ["--env", "tests.actions.tasks:Levers"]
    run.main([*task, "--distribution", name, "--num_timesteps=32", "--nsteps=16", "--log_path=log"])
    assert read_any("log/policy.zip")["acting"]["distribution"] == name
    likeliest, drawn = (evaluate.main(["log", *task, *flags])["returns"] for flags in ([], ["--stochastic"]))
    assert np.mean(drawn) < np.mean(likeliest)


@pytest.mark.parametrize("name", BOUNDED)
def test_compiled_updates_agree(name):
    found = []
    for compiled in (False, True):
        new_default_graph()
        model = learn("ppo2", Levers(), distribution=name, ent_coef=0.1, compile_updates=compiled)
        assert ("Updates are fused" in logger.Logger.CURRENT.output_formats[0].text) == compiled
        found.append(model.step(SEEN, stochastic=False)[0])
    np.testing.assert_allclose(*found, atol=1e-3)


def test_what_does_not_fit_is_refused():
    def build(low, high, name):
        env = Levers()
        env.action_space = spaces.Box(low, high, (1,))
        build_policy(env, "mlp", distribution=name)()

    for arguments, message in (
        ((0, np.inf, "beta"), "needs finite bounds"),
        ((1, 1, "real_nvp"), "room between them"),
        ((0, 1, "tan_normal"), "Did you mean tanh_normal"),
    ):
        with pytest.raises(UsageError, match=message):
            build(*arguments)
    with pytest.raises(UsageError, match=r"is for Box actions, but this task has Discrete\(5\)"):
        learn("acer", Doors(), distribution="beta")
    with pytest.raises(UsageError, match="Give it only once"):
        PPO2("MlpPolicy", Levers(), distribution="beta", policy_kwargs={"distribution": "real_nvp"})


class Closed(MlpPolicy):
    def __init__(self, *arguments, reuse=False):
        super().__init__(*arguments, reuse=reuse)


class Forgetful(MlpPolicy):
    def __init__(self, *arguments, reuse=False, **_):
        super().__init__(*arguments, reuse=reuse)


@pytest.mark.parametrize("policy", [Closed, Forgetful])
def test_a_policy_that_would_ignore_it_is_refused(policy):
    with pytest.raises(UsageError, match=f"{policy.__name__} does not use distribution=beta"):
        PPO2(policy, Levers(), distribution="beta")


@pytest.mark.parametrize("algorithm", ["sac", "td3", "ddpg", "bdq", "deepq"])
def test_off_policy_algorithms_refuse_it(algorithm):
    make, message = Doors if algorithm == "deepq" else Levers, "distribution is not a setting"
    with pytest.raises(UsageError, match=message):
        registry.algorithm_module(algorithm).learn(network="mlp", env=make(), total_timesteps=0, distribution="beta")
    if algorithm in registry.CLASSES:
        with pytest.raises(UsageError, match=message):
            kind = getattr(baselines_repro, registry.CLASSES[algorithm])
            kind("MlpPolicy", make(), policy_kwargs={"distribution": "beta"})
