import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError, evaluate, moac, modes, run
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core.algorithms.moac import Agent, values_on_arrival
from baselines_repro.core.checkpoints.archive import read_archive
from tests.moac.support import TASK, agreement, pushed
from tests.support import DATA, Rows, assert_all_equal, batch_of, mean_return, new_default_graph

REGIONS = "baselines_repro.moac:block_slide_regions"


class Corridor(gymnasium.Env):
    """Twelve steps through two rooms, whatever is done. The first pays for pushing left, and the second for right."""

    observation_space, action_space = spaces.Box(0, 12, (1,)), spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        reward, self.steps = float(action[0]) * (1 if self.steps >= 6 else -1), self.steps + 1
        return np.float32([self.steps]), reward, False, self.steps == 12, {}


def room(observation):
    return observation[0] >= 6


def train(iterations=1, env=None, **given):
    new_default_graph()
    settings = {"modes": room, "position": 0, "horizon": 12, "episodes_per_iteration": 4, "batch_size": 12}
    settings |= {"noptepochs": 2, "search_values": 3, "max_options": 4, "seed": 0}
    return moac.learn(env=env or batch_of(Corridor), total_timesteps=48 * iterations, **settings | given)


@pytest.fixture
def batches(monkeypatch):
    seen = []
    monkeypatch.setattr(Agent, "_learn", lambda agent, batch, options, _: seen.append((batch, options)) or {})
    monkeypatch.setattr(Agent, "_fill_idle_options", lambda *_: None)
    return seen


def test_each_option_learns_its_own_behaviour():
    rows = Rows()
    model = train(8, lr=0.1, gamma=0.0, num_layers=0)
    model.save("policy.zip")
    policy = baselines_repro.load("policy.zip")
    assert mean_return(policy.predict, Corridor(), 1) > 8
    assert model.hybrid_model.option_names() == ["0 to goal", "1 to goal", "0 to 1"]
    actions, options = policy.predict(np.float32([[2], [9]]))
    assert actions[0] < 0 < actions[1] and options[0] in (0, 2) and options[1] == 1
    assert rows.column("epsilon") == pytest.approx(0.5 * 0.99 ** np.arange(1, 9))
    assert rows.column("modes")[-1] == 2 and rows.column("total_timesteps")[-1] == 8 * 48

    variables = read_archive("policy.zip")["variables"]
    for head in ("pi/b", "q/b", "logstd"):  # No step is ever credited to "0 to goal".
        first, second, third, _ = variables[f"moac_model/{head}:0"]
        assert first == third != second


def test_an_option_with_too_few_steps_is_not_trained():
    train(batch_size=25).save("policy.zip")
    assert not read_archive("policy.zip")["variables"]["moac_model/q/b:0"].any()


def test_the_value_on_arrival():
    arrays = np.array([[-2, -4, 9]]), np.array([[True, True, False]]), np.array([[0.25, 0.25, 1]])
    assert values_on_arrival(*arrays).tolist() == [[-2.25, -3.75, -3]]


@pytest.mark.parametrize("bootstrap", [False, True])
def test_targets_follow_the_value_on_arrival_of_the_credited_option(batches, bootstrap):
    agent, [(batch, options)] = train(gamma=0.5, lam=0.0, bootstrap_time_limits=bootstrap)._agent, batches
    policy, states, steps = agent.snapshot(), np.arange(13.0)[:, None], np.arange(12)
    values = values_on_arrival(policy.values(states)[:, :3], *policy.model.interest_and_termination(states))
    rewards = batch["actions"][:, 0].clip(-1, 1).reshape(4, 12) * np.where(steps >= 6, 1, -1)
    scale = np.sqrt(np.mean(np.square(rewards @ np.tril(0.5 ** (steps[:, None] - steps)))))
    assert options[:12].tolist() == [2] * 6 + [1] * 6 and abs(values[12, 1]) > 1e-4
    expected = rewards[0] / scale + 0.5 * values[steps + 1, options[:12]] * (steps < 11 + bootstrap)
    np.testing.assert_allclose(batch["returns"][:12], expected, atol=1e-6)
    np.testing.assert_allclose(batch["values"][:12], values[steps, options[:12]], atol=1e-7)


def test_the_graph_and_the_snapshot_agree_so_ratios_start_at_one():
    rows = Rows()
    train(lr=0.05).save("first.zip")
    train(lr=0.0, load_path="first.zip")
    assert rows.column("approxkl")[0] > 1e-3 and rows.column("approxkl")[1] < 1e-10


def test_options_are_kept_until_they_end_and_chosen_epsilon_greedily(batches):
    model = train(epsilon=0.4, epsilon_decay=1)
    model.save("policy.zip")
    policy, start = baselines_repro.load("policy.zip", seed=0), np.zeros((500, 1))
    values = model._agent.snapshot().values(start)[0]
    best, other = sorted((0, 2), key=lambda option: -values[option])
    under_way = np.full((500, 1), other)
    assert (policy.predict(start)[1] == best).all()
    assert np.mean(policy.predict(start, deterministic=False)[1] == other) == pytest.approx(0.2, abs=0.06)
    assert (policy.predict(start, under_way, deterministic=False)[1] == other).all()
    assert (policy.predict(start, under_way, mask=np.ones(500))[1] == best).all()
    assert (policy.predict(start + 9, under_way)[1] == 1).all()

    agent = model._agent
    agent.epsilon = 0
    for starts, expected in ((False, other), (True, best)):  # Training acts by the same rule.
        agent.begin(1, 1)
        agent._option = other
        agent.act(start[:1], [starts])
        assert agent._option == expected

    model.load("policy.zip")
    model.save("again.zip")
    assert_all_equal(read_archive("again.zip")["variables"], read_archive("policy.zip")["variables"])
    with pytest.raises(UsageError, match="were supplied"):
        train(load_path="policy.zip", modes=None)
    with pytest.raises(UsageError, match="max_options=4"):
        train(load_path="policy.zip", max_options=5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modes": None}, "'contact_force' at every step.*--modes"),
        ({"modes": "regions"}, "module:function"),
        ({"position": (0, 1)}, "only 1 numbers"),
        ({"position": []}, "each once"),
        ({"position": -1}, "at least 0"),
        ({"network": "lstm"}, "own dense networks"),
        ({"batch_size": 49}, "an iteration has 48"),
        ({"max_options": 0}, "max_options must be"),
        ({"epsilon": 2}, "from 0 to 1"),
        ({"horizont": 3}, "Did you mean horizon"),
        ({"env": "CartPole-v1"}, "needs a Box action space"),
    ],
)
def test_what_it_cannot_take(settings, message):
    with pytest.raises(UsageError, match=message):
        train(**settings | ({"env": batch_of(settings["env"])} if "env" in settings else {}))


def test_observations_that_it_cannot_take():
    with pytest.raises(UsageError, match="VecNormalize would keep moving"):
        train(env=VecNormalize(batch_of(Corridor)))
    with pytest.raises(UsageError, match="one vector"):
        train(env=gymnasium.wrappers.ReshapeObservation(Corridor(), (1, 1)))


def test_training_without_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.svm", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[moac\]'"):
        train()


def test_the_command_draws_scores_records_and_refits(capsys):
    shutil.copy(DATA / "formats/1/moac.zip", "policy.zip")
    short = ["policy.zip", "--episodes=2", "--max_steps=60"]
    modes.main(["draw", *short, "--out=paths.svg"])
    assert "Option 0 to goal" in Path("paths.svg").read_text()
    modes.main(["record", *short])
    assert len(moac.Rollouts.load("recorded.npz").observations) == 120
    modes.main(["score", "policy.zip", "--rollouts", "recorded.npz"])
    assert "% of 118 states" in capsys.readouterr().out

    pushed(0)[0].save("pushed.npz")
    modes.main(["refit", "policy.zip", "--rollouts", "pushed.npz"])
    (rollouts, contacts), refitted = pushed(1), moac.load_model("refitted.zip")
    assert (refitted.knots != moac.load_model("policy.zip").knots).any()
    assert agreement(refitted.mode_of(rollouts.observations), contacts) > 0.9
    for words, message in {
        "record": "there already",
        "refit": "needs --rollouts",
        "draw --modes=a:b": "no effect",
    }.items():
        with pytest.raises(UsageError, match=message):
            modes.main([*words.split(), "policy.zip"])


def test_files_of_format_1_open_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.svm", None)
    scores = evaluate.main([str(DATA / "formats/1/moac.zip"), "--episodes=1"])
    assert scores["mean_return"] == pytest.approx(-97.3, abs=1) and scores["success_rate"] == 1
    rollouts = moac.Rollouts.load(DATA / "formats/1/rollouts.npz")
    assert rollouts.observations[0].tolist() == [0.5, 0.6, 0, 0] and rollouts.contact_forces.shape == (30, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "flags"), [(0, []), (1, []), (2, []), (0, ["--modes", REGIONS])])
def test_the_defaults_bring_the_block_to_the_corner(seed, flags):
    model = run.main(["--alg=moac", f"--env={TASK}", "--num_timesteps=5e5", f"--seed={seed}", "--log_path=log", *flags])
    assert evaluate.main(["log", "--episodes=1"])["mean_return"] > -400
    if not flags:
        rollouts, contacts = pushed(1)
        assert agreement(model.hybrid_model.mode_of(rollouts.observations), contacts) > 0.9
