import inspect

import numpy as np
import pytest

import baselines_repro
from baselines_repro import UsageError
from baselines_repro.common.load_path import network_settings
from baselines_repro.common.vec_env import SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize
from baselines_repro.core import registry
from baselines_repro.core.agents import segments
from baselines_repro.core.algorithms import reinforce
from baselines_repro.run import get_learn_function
from gail import save_demonstrations
from tests.on_policy.support import WAYS, train, watch
from tests.on_policy.tasks import Clock
from tests.support import batch_of

ON = {"bootstrap_time_limits": True, "gamma": 0.5}


@pytest.mark.parametrize("way", WAYS)
def test_only_an_episode_that_is_cut_short_earns_its_last_value(way, monkeypatch):
    seen, kinds = watch(monkeypatch, change=None), iter([Clock(), Clock(ends=True)])
    model = train(way, batch_of(lambda: next(kinds), 2), 1, **ON)
    worth = 0.5 * model.value(np.float32([[3]]))[0]
    assert abs(worth) > 1e-3
    np.testing.assert_allclose(seen[0].returns[[2, 5, 10, 13]], [1 + worth, 1 + worth, 1, 1], atol=1e-6)


def test_the_last_observation_is_stacked_normalised_and_remembered_as_the_others_are(monkeypatch):
    seen, env = watch(monkeypatch, change=None), VecNormalize(VecFrameStack(SubprocVecEnv([Clock]), 2), freeze_after=0)
    env.ob_rms.var = np.full(2, 4.0)
    model, state = train("ppo2", env, 1, recurrent=True, **ON), None
    env.close()
    for stack in ([0, 0], [0, 1], [1, 2], [2, 3]):
        _, values, state, _ = model.step(np.float32([stack]) / 2, state, [False])
    np.testing.assert_allclose(seen[0].returns[2], 1 + 0.5 * values[0], atol=1e-6)


@pytest.mark.parametrize("alg", ["trpo_mpi", "ppo1", "gail"])
def test_those_that_learn_from_segments(alg, monkeypatch):
    added = []

    def learn_from(agent, rollout):
        paid = agent.discriminator.get_reward(rollout.observations, rollout.actions)[:, 0] if alg == "gail" else 1
        added.extend([rollout.rewards - paid, agent.collector._values_of(np.float32([[3]]), [False])[0]])
        return {}

    monkeypatch.setattr(segments.Agent, "learn_from", learn_from)
    save_demonstrations("expert.npz", [np.zeros((9, 1))], [np.arange(9) % 2])
    own = {"timesteps_per_actorbatch": 6, "optim_batchsize": 6} if alg == "ppo1" else {"timesteps_per_batch": 6}
    own |= {"expert_path": "expert.npz", "g_step": 1} if alg == "gail" else {}
    get_learn_function(alg)(network="mlp", env=batch_of(Clock), total_timesteps=6, seed=0, **own, **ON)
    assert abs(added[1]) > 1e-3
    np.testing.assert_allclose(added[0], [0, 0, 0.5 * added[1]] * 2, atol=1e-6)


def test_reinforce(monkeypatch):
    batches, learn = [], get_learn_function("reinforce")
    monkeypatch.setattr(reinforce.Model, "run", lambda _, batch, rate: batches.append(batch) or {})
    model = learn(network="mlp", env=batch_of(Clock), total_timesteps=3, episodes_per_update=1, baseline=True, **ON)
    np.testing.assert_allclose(batches[0]["returns"][2], 1 + 0.5 * model.value(np.float32([3]))[0], atol=1e-6)
    with pytest.raises(UsageError, match="baseline=True"):
        learn(network="mlp", env=batch_of(Clock), total_timesteps=3, baseline=False, **ON)


def test_a_wrapper_that_would_give_the_wrong_last_observation_is_refused():
    class Doubling(VecEnvWrapper):
        def reset(self):
            return 2 * self.venv.reset()

        def step_wait(self):
            observations, *others = self.venv.step_wait()
            return 2 * observations, *others

    with pytest.raises(UsageError, match="which Doubling does not keep"):
        train("ppo2", Doubling(batch_of(Clock)), 1, **ON)


def test_every_algorithm_that_ends_its_returns_has_the_switch():
    def has_it(name):
        module = registry.algorithm_module(name)
        settings = [*inspect.signature(module.learn).parameters, *(network_settings(module, "mlp") or ())]
        return "bootstrap_time_limits" in settings

    assert [name for name in registry.ALGORITHMS if not has_it(name)] == ["her"]
    for name in set(registry.CLASSES.values()) - {"HER", "GAIL"}:  # These pass their settings on.
        assert "bootstrap_time_limits" in inspect.signature(getattr(baselines_repro, name)).parameters, name
