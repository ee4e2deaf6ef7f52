import csv
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
import deepq_branching
from baselines_repro import UsageError, evaluate, run
from baselines_repro.common import tf_util
from baselines_repro.core import originals
from baselines_repro.core.acting.choices import Bins
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from deepq_branching import learn_continuous_tasks
from deepq_branching.models import AGGREGATORS, mlp_branching
from tests.support import Rows, assert_all_close, mean_return, new_default_graph, variables
from tests.tasks import Echo

SMALL = {"hiddens_common": [32], "hiddens_actions": [16], "hiddens_value": [16]}
UNEVEN = spaces.Box(np.float32([-2, 10]), np.float32([3, 11]))


def network(branches=2):
    return mlp_branching(**SMALL, num_action_branches=branches)


class Aim(gymnasium.Env):
    """Worth minus the distance from (2, 10.25), within bounds that are not symmetric."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), UNEVEN

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), -float(np.abs((action - [2, 10.25]) * [1, 5]).sum()), True, False, {}


@pytest.mark.parametrize(
    "exploring",
    [{"initial_std": 1.0, "final_std": 1.0}, {"epsilon_greedy": True}],
)
def test_it_learns_in_the_tasks_own_units(exploring):
    for steps, learnt in ((0, False), (1200, True)):
        settings = {"num_actions_pad": 21, "lr": 1e-2, "learning_starts": 100, "eval_freq": None, "seed": 1}
        act = deepq_branching.learn(env=Aim(), total_timesteps=steps, **SMALL, **settings, **exploring)
        act.save("act")
        action = baselines_repro.load("act").predict(np.zeros(1))[0]
        assert np.allclose(action, [2, 10.25], atol=[0.26, 0.06]) == learnt
        np.testing.assert_allclose(UNEVEN.low + act(np.zeros((1, 1)), stochastic=False) * [0.25, 0.05], action)
        np.testing.assert_array_equal(act.step(np.zeros(1), stochastic=False)[0], [action])
    assert act(np.zeros((3, 1))).shape == pickle.loads(pickle.dumps(act))(np.zeros((3, 1))).shape == (3, 2)


@pytest.mark.parametrize("settings", [{}, {"aggregator": "reduceLocalMax", "losses_version": 3}])
def test_unequal_branches(settings):
    def score(steps):
        fast = {"gamma": 0, "lr": 5e-3, "learning_starts": 200, "eval_freq": None}
        deepq_branching.learn(env=make(), total_timesteps=steps, seed=0, **SMALL, **fast, **settings).save("act")
        return mean_return(baselines_repro.load("act").predict, make(), 10)

    def make():
        return Echo(spaces.MultiDiscrete([2, 5, 3], start=[0, -2, 1]))

    assert score(0) < 6 < 9.5 < score(1500)


def test_noise_stays_within_half_a_bin_of_the_bounds_however_large():
    space, generator = spaces.Box(np.float32([-2, 0, 5]), np.float32([3, 1e-6, 5])), np.random.default_rng(0)
    bins = Bins(space, 11)
    assert all(action in space for action in bins.blur(np.random.default_rng(0), np.tile([10, 0, 0], (50, 1)), 0.5))
    with originals.applied():
        actions = bins.blur(generator, np.tile([10, 0, 0], (4000, 1)), 0.5)
    assert ((actions >= space.low - bins.widths / 2 - 1e-9) & (actions <= space.high + bins.widths / 2 + 1e-9)).all()
    redrawn = generator.normal(3, 0.5, 8000)
    redrawn = redrawn[redrawn < 3.25]
    np.testing.assert_allclose([actions[:, 0].mean(), actions[:, 0].std()], [redrawn.mean(), redrawn.std()], atol=0.02)
    assert set(bins.nearest_indices(actions)[:, 1]) == set(range(11))


@pytest.mark.parametrize("single_stream", [False, True])
@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_every_aggregator(aggregator, single_stream):
    def q_values(scope, **settings):
        q_func = mlp_branching([4], [4], [], num_action_branches=3, distributed_single_stream=single_stream, **settings)
        return q_func(observations, 15, "q", reuse=scope != "first")

    session = new_default_graph()
    observations = tf_util.tf.constant(np.random.default_rng(0).normal(size=(6, 2)), "float32")
    q, naive, plain = (
        q_values("first", aggregator=aggregator),
        q_values("", aggregator="naive"),
        q_values("", dueling=False),
    )
    tf_util.initialize()
    found, table, naive, advantages = map(np.array, session.run([list(q), q.table, list(naive), list(plain)]))
    reduce, axis = np.mean if "Mean" in aggregator else np.max, 2 if "Local" in aggregator else 0
    expected = naive - (0 if aggregator == "naive" else reduce(advantages, axis, keepdims=True))
    np.testing.assert_allclose([found, table.swapaxes(0, 1)], [expected] * 2, atol=1e-6)


def test_own_state_values_trains_every_value_stream():
    def moved(**switch):
        settings = {"independent": True, "losses_version": 4, "target_version": "indep", "learning_starts": 5}
        found = []
        for steps in (0, 20):
            session = new_default_graph()
            deepq_branching.learn(
                env=Aim(), total_timesteps=steps, seed=0, eval_freq=None, **SMALL, **settings, **switch
            )
            found.append(variables(session)["deepq/q_func/state_value/fully_connected_3/biases:0"])
        return bool(found[0] != found[1])

    assert (moved(own_state_values=False), moved()) == (False, True)


def test_compiled_and_plain_steps_agree():
    found = []
    for compile_updates in (True, False):
        session = new_default_graph()
        settings = {"learning_starts": 20, "eval_freq": 2, "n_eval_episodes": 1, "compile_updates": compile_updates}
        deepq_branching.learn(env=Echo(UNEVEN), total_timesteps=60, seed=0, **SMALL, **settings)
        found.append(variables(session))
    assert_all_close(*found, atol=1e-5)


def rows(path):
    return [[float(cell) for cell in row] for row in csv.reader(Path(path).read_text().splitlines(), delimiter="\t")]


class Worsening(Echo):
    """Each episode of two steps is worth less than the one before, but for the ninth."""

    def __init__(self):
        super().__init__(UNEVEN, length=2)
        self.episodes = 0

    def reset(self, **kwargs):
        self.episodes += 1
        return super().reset(**kwargs)

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 3.25 if self.episodes == 9 else -float(self.episodes), *rest


class Snapshots(Hook):
    def on_start(self, loop):
        self.by_episode, self.prioritized = {}, loop.agent.config.prioritized_replay

    def on_update(self, loop, stats):
        if loop.agent.done:
            self.by_episode[loop.agent.episodes] = loop.agent.actor.q_values(UNEVEN.low)


@pytest.mark.parametrize(
    ("arguments", "stem", "returned", "prioritized"),
    [
        (("toy/a", "bdq", "out", "now", 8), "out/results/bdq_now_toy_a", 6, False),
        (("toy/a", "out", "now", 8), "out/results/now_toy_a", 8, False),
        (("toy/a", "now", 8, 5), "results/now_toy_a", 6, True),
    ],
)
def test_the_three_forms(arguments, stem, returned, prioritized):
    settings, snapshots = {"learning_starts": 2, "eval_freq": 3, "n_eval_episodes": 1, "lr": 1e-2}, Snapshots()
    outputs = {"model_file": "models/m", "log_index": 7, "log_prefix": "p"} if returned == 8 else {}
    Path(stem).parent.mkdir(parents=True)
    Path(f"{stem}.csv").write_text("earlier")
    with attached(snapshots):
        act = learn_continuous_tasks(Worsening(), network(), *arguments, **settings, **outputs)
    assert [row[:2] for row in rows(f"{stem}.csv")] == [[episode, 2 * episode - 1] for episode in range(1, 9)]
    assert rows(f"{stem}_eval.csv") == [[0, 0, -2], [3, 6, -10], [6, 12, 6.5], [8, 16, -24]]
    assert (Path(f"{stem}.csv.1").read_text(), snapshots.prioritized) == ("earlier", prioritized)
    np.testing.assert_array_equal(act._act.q_values(UNEVEN.low), snapshots.by_episode[returned])
    if outputs:
        assert sorted(path.name for path in Path("models").iterdir()) == ["m_0_-2", "m_6_6"]
        np.testing.assert_allclose(
            deepq_branching.load("models/m_6_6")._act.q_values(UNEVEN.low), snapshots.by_episode[6], atol=1e-5
        )
        assert np.shape(pickle.loads(Path("7q_stat_stds99_p.pkl").read_bytes())) == (8, 2, 33)
        assert pickle.loads(Path("7q_stat_scores99_p.pkl").read_bytes()) == pytest.approx([-2, -10, 6.5, -24])


@pytest.mark.parametrize(
    ("settings", "steps"),
    [({}, 12), ({"stop_at_max_timesteps": False}, 30), ({"callback": lambda names, _: names["t"] == 8}, 8)],
)
def test_what_ends_a_run(settings, steps):
    Rows()
    named = {"env_name": "toy", "time_stamp": 0, "total_num_episodes": 30, "max_timesteps": 12, "eval_freq": None}
    learn_continuous_tasks(Aim(), network(), **named, **settings)
    assert len(rows("results/0_toy.csv")) == steps


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn_continuous_tasks(Aim(), network(), "toy", "out", 0, 8), "more than one"),
        (lambda: learn_continuous_tasks(Aim(), network(), "toy", "now", 8, model_file="m"), "none of"),
        (lambda: learn_continuous_tasks(Aim(), network(), "toy", "now", 8, eval_frq=1), "Did you mean eval_freq"),
        (lambda: learn_continuous_tasks(Aim(), network(3), "toy", "now", 8), "num_action_branches"),
        (lambda: learn_continuous_tasks(Aim(), network(), "toy", "now", 8, independent=True), "losses_version=4"),
        (lambda: deepq_branching.learn(env=Echo(spaces.Box(0, np.inf, (2,))), total_timesteps=0), "finite bounds"),
        (lambda: deepq_branching.learn(env=Echo(), total_timesteps=0), "Box or MultiDiscrete.*--alg deepq"),
        (lambda: mlp_branching(num_action_branches=2, aggregator="localmean"), "reduceLocalMean"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(UsageError, match=message):
        call()
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("task", "length"),
    [("dm_control/reacher-easy-v0", 1000), ("Reacher3DOF-v0", 50)],
)
def test_from_the_command_through_a_pickle_to_evaluate(task, length):
    settings = [f"--{name}={value}" for name, value in SMALL.items()] + ["--learning_starts=900", "--n_eval_episodes=1"]
    act = run.main(
        ["--alg", "bdq", "--env", task, "--num_timesteps", "1010", "--log_path", "log", "--seed", "0", *settings]
    )
    with Path("act.pkl").open("wb") as file:
        pickle.dump(act, file)
    results = [evaluate.main([path, "--episodes", "1"]) for path in ("act.pkl", "log")]
    assert results[0] == results[1]
    assert (results[0]["env"], results[0]["lengths"]) == (task, [length])
    monitored = np.loadtxt("log/0.0.monitor.csv", delimiter=",", skiprows=2, ndmin=2)[:, 1].sum()
    assert 1010 - length < monitored <= 1010, "Evaluations are not training episodes."
