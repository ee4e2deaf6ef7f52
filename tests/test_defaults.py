"""The right value is the default wherever the originals slipped, and one table brings their values back."""

import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import DQN, SAC, deepq, run
from baselines_repro.a2c import a2c
from baselines_repro.acer import acer
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core import originals
from baselines_repro.core.errors import UsageError
from baselines_repro.ddpg import ddpg
from baselines_repro.ppo2 import ppo2
from baselines_repro.reinforce import reinforce
from baselines_repro.trpo_mpi import trpo_mpi
from tests.support import ROOT, Rows, batch_of, new_default_graph, variables
from tests.tasks import Echo

LEARN = {
    "ppo2": functools.partial(ppo2.learn, nsteps=16, noptepochs=1),
    "a2c": a2c.learn,
    "acer": functools.partial(acer.learn, nsteps=8),
    "reinforce": functools.partial(reinforce.learn, episodes_per_update=1),
    "trpo": functools.partial(trpo_mpi.learn, timesteps_per_batch=16),
}


class Large(Echo):
    """Its observations are all far beyond the clip."""

    def __init__(self, dtype=np.float32):
        super().__init__()
        self.observation_space = spaces.Box(100, 200, (1,), dtype)

    def step(self, action):
        self.steps += 1
        return self._draw(), 1.0, self.steps == self.length, False, {}


def public_callables():
    for path in (*ROOT.glob("baselines_repro/**/*.py"), *ROOT.glob("deepq_branching/*.py")):
        if "__all__" in path.read_text() and not {"legacy", "core"} & set(path.relative_to(ROOT).parts):
            module = importlib.import_module(
                ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            )
            yield from (getattr(module, name) for name in module.__all__)


def test_no_signature_has_a_slip_as_its_default_and_each_follows_the_table():
    seen = set()
    for function in filter(callable, public_callables()):
        own = function.__init__ if inspect.isclass(function) else function
        if not inspect.isfunction(own):
            continue
        table = originals.values_in(own.__module__)
        for name in table.keys() & inspect.signature(own).parameters.keys():
            default = inspect.signature(own).parameters[name].default
            assert default != table[name], (function, name)
            assert default is inspect.Parameter.empty or hasattr(own, "__wrapped__"), (function, name)
            seen.add(name)
    assert seen == originals.VALUES.keys()


def test_the_manual_lists_every_value_of_the_table():
    listed = re.findall(r"`(\w+)=(False|1e8)`", (ROOT / "docs" / "differences.md").read_text())
    assert {name: float(value == "1e8") * 1e8 for name, value in listed}.items() >= originals.VALUES.items()


def test_the_table_gives_way_to_what_a_caller_passes():
    with originals.applied():
        left_out, given = (SAC("MlpPolicy", None, **own) for own in ({}, {"rowwise_value_loss": True}))
    assert (left_out.rowwise_value_loss, given.rowwise_value_loss) == (False, True)
    assert SAC("MlpPolicy", None).rowwise_value_loss


@pytest.mark.parametrize(("flags", "has_head"), [([], True), (["--original_values"], False)])
def test_runs_flag_applies_the_table_and_is_recorded(flags, has_head):
    run.main(["--env=CartPole-v1", "--num_timesteps=0", "--num_hidden=2", "--log_path=out", *flags])
    config = json.loads(Path("out/config.json").read_text())
    assert (config["original_values"], config["settings"]["always_add_head"]) == (not has_head, has_head)
    assert not originals.in_force()


@pytest.mark.parametrize(("algorithm", "dtype"), [*((name, np.float32) for name in LEARN), ("ppo2", np.int64)])
def test_normalize_observations_standardises_and_the_file_acts_alike(algorithm, dtype):
    env = batch_of(lambda: Large(dtype))
    model = LEARN[algorithm](network="mlp", env=env, total_timesteps=32, normalize_observations=True, seed=0)
    policy = getattr(model, "act_model", model)
    sums = [value for name, value in variables(policy.sess, trainable=False).items() if "statistics" in name][:3]
    assert 120 < sums[0] / sums[2] < 180
    assert sums[2] == pytest.approx(31, abs=1.1)
    seen = np.array([[110], [190]], dtype)
    heads = policy.sess.run(policy.pi, {policy.X: seen})
    assert not np.allclose(*heads)
    model.save("model")
    np.testing.assert_allclose(baselines_repro.load("model")._policy.evaluate(seen).head, heads, atol=1e-5)


def test_a_runner_counts_each_rollout_once_it_has_been_learnt_from():
    env = batch_of(Large)
    model = LEARN["ppo2"](network="mlp", env=env, total_timesteps=0, normalize_observations=True)
    runner = ppo2.Runner(env=env, model=model, nsteps=8, gamma=0.9, lam=0.9)
    for counted in (0, 8):
        runner.run()
        assert variables(model.sess, False)["ppo2_model/observation_statistics/0/count:0"] == counted + 0.01


def test_normalize_observations_is_refused_where_it_could_do_nothing():
    with pytest.raises(UsageError, match="nothing to normalise"):
        LEARN["ppo2"](network="mlp", env=batch_of(Echo), total_timesteps=0, normalize_observations=True)


def test_a_file_with_the_originals_values_acts_as_before_and_its_statistics_stay_neutral():
    settings = {"network": "mlp", "num_hidden": 3, "normalize_observations": True, "seed": 0}
    seen, learn = np.float32([[-2.0], [1.0], [150.0]]), functools.partial(LEARN["ppo2"], **settings)
    with originals.applied():
        old = learn(env=batch_of(Large), total_timesteps=32)
    old.save("old")
    expected = old.sess.run([old.act_model.pi, old.act_model.vf], {old.act_model.X: seen})
    new_default_graph()
    new = learn(env=batch_of(Large), total_timesteps=32, lr=0.0, load_path="old")
    found = new.sess.run([new.act_model.pi, new.act_model.vf], {new.act_model.X: seen})
    np.testing.assert_allclose(np.column_stack(found), np.column_stack(expected), atol=1e-6)


def test_statistics_in_a_file_are_not_dropped_by_a_model_that_only_clips():
    learn = functools.partial(LEARN["ppo2"], network="mlp", total_timesteps=0, normalize_observations=True)
    learn(env=batch_of(Large)).save("model")
    with pytest.raises(UsageError, match="observation_statistics"):
        learn(env=batch_of(Large), update_observation_statistics=False, load_path="model")


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_ppo2s_eval_env_sees_what_training_sees_and_scores_in_its_own_rewards(is_wrapped, monkeypatch):
    seen, step = [], ppo2.Model.step
    monkeypatch.setattr(ppo2.Model, "step", lambda self, obs, **state: seen.append(obs) or step(self, obs, **state))
    env, eval_env, rows = VecNormalize(batch_of(Large)), batch_of(Large), Rows()
    eval_env = VecNormalize(eval_env) if is_wrapped else eval_env
    LEARN["ppo2"](network="mlp", env=env, eval_env=eval_env, total_timesteps=32, log_interval=1)
    assert np.abs(seen[17:]).max() < 5
    assert rows.column("eval_eprewmean") == [10, 10]
    assert env.ob_rms.count == pytest.approx(33, abs=0.01)
    assert not is_wrapped or eval_env.ob_rms.count == env.ob_rms.count


def test_ddpg_normalises_returns_without_pop_art_and_counts_every_environments_steps():
    env, cycles = batch_of("Pendulum-v1", 2), {"nb_epoch_cycles": 1, "nb_rollout_steps": 10, "nb_train_steps": 2}
    model = ddpg.learn("mlp", env, total_timesteps=40, normalize_returns=True, batch_size=4, **cycles)
    assert model.memory.nb_entries == 40
    assert model.sess.run(model.ret_rms.mean) < -0.1
    with pytest.raises(UsageError, match="normalize_returns=True"):
        ddpg.learn("mlp", env, total_timesteps=0, popart=True)


def test_sacs_reg_weight_pulls_the_actor_towards_zero():
    def size_of_head(weight):
        settings = {"learning_starts": 8, "batch_size": 8, "learning_rate": 0.01, "seed": 0}
        model = SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"reg_weight": weight, "layers": [8]}, **settings)
        return np.abs(model.learn(120).policy_tf.proba_step(np.float32([[0, 1, 4], [1, 0, -4]]))[0]).sum()

    assert size_of_head(100.0) < size_of_head(0.0) / 2


def test_dqn_goes_on_with_its_replay():
    model = DQN("MlpPolicy", "CartPole-v1").learn(30).learn(10, reset_num_timesteps=False)
    assert len(model.replay_buffer) == 40


@pytest.mark.parametrize(("sign", "keeps_the_last"), [(1, True), (-1, False)])
def test_deepq_returns_and_writes_its_last_weights_unless_earlier_ones_scored_better(sign, keeps_the_last):
    class Drifting(gymnasium.Wrapper):
        count = 0

        def step(self, action):
            self.count += 1
            return self.env.step(action)[0], sign * self.count / 10, True, False, {}

    latest, settings = {}, {"checkpoint_freq": 110, "learning_starts": 10, "hiddens": [4], "checkpoint_path": "kept"}

    def remember(names, _):
        latest.update(q=names["debug"]["q_values"], values=names["debug"]["q_values"](np.zeros(1, int)))

    deepq.learn(Drifting(Echo()), "mlp", seed=0, total_timesteps=200, train_freq=4, callback=remember, **settings)
    returned = latest["q"](np.zeros(1, int))
    assert np.array_equal(returned, latest["values"]) == keeps_the_last
    np.testing.assert_allclose(
        baselines_repro.load("kept/model")._policy.evaluate(np.zeros(1, int)).head, returned, 1e-5
    )


def test_acer_replays_even_if_its_buffer_is_smaller_than_replay_start(monkeypatch):
    calls, train = [], acer.Model.train
    monkeypatch.setattr(acer.Model, "train", lambda *arguments: calls.append(1) or train(*arguments))
    LEARN["acer"](network="mlp", env=batch_of(Echo), total_timesteps=40, buffer_size=16, replay_start=32, seed=0)
    assert len(calls) > 5


@pytest.mark.parametrize(
    ("learn", "key", "space"),
    [
        (LEARN["trpo"], "EpRewMean", spaces.Discrete(3)),
        (LEARN["trpo"], "EpRewMean", spaces.Box(-1, 1, (1,))),  # This takes the fast rollout.
        (functools.partial(LEARN["acer"], log_interval=1), "mean_episode_reward", spaces.Discrete(3)),
        (
            functools.partial(ddpg.learn, nb_epoch_cycles=1, nb_rollout_steps=16),
            "rollout/return",
            spaces.Box(-1, 1, (1,)),
        ),
    ],
)
def test_logged_returns_are_the_tasks_own_behind_a_normaliser(learn, key, space):
    class Steady(Echo):
        def step(self, action):
            observation, _, *ending = super().step(action)
            return observation, 300.0, *ending

    for is_original in (False, True):
        new_default_graph()
        log, env = Rows(), VecNormalize(batch_of(lambda: Steady(space)), ob=isinstance(space, spaces.Box))
        with originals.applied(is_original):
            learn(network="mlp", env=env, total_timesteps=32, seed=0)
        assert (log.rows[-1][key] <= 100) if is_original else (log.rows[-1][key] == 3000)
