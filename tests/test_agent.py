"""The agent that a user's loop drives."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import Agent, UsageError, evaluate
from baselines_repro.user_loop.steps import Step, as_arrays
from run_scripts.examples import tic_tac_toe
from tests.support import assert_all_equal, mean_return

VECTOR, THREE, SEEN = spaces.Box(-1, 1, (2,)), spaces.Discrete(3), np.array([0.5, -0.5], np.float32)


def weights(agent):
    return agent._frozen.variables if agent.frozen else agent._trainer.variables()


def reward_choosing(agent, best, episodes, mask=None):
    for _ in range(episodes):
        agent.observe(agent.act(SEEN, mask) == best, True)


def test_each_players_returns_come_from_its_own_steps():
    def step(player, value, reward, next_value):
        return Step(player, np.array([[value]]), np.array([0]), np.array([value]), np.zeros(1), reward, next_value)

    steps = [step("a", 1.0, 1, 2.0), step("b", 3.0, 10, 4.0), step("a", 2.0, 2, None), step("a", 5.0, 4, 6.0)]
    batch = as_arrays(steps, gamma=0.5, lam=1.0)
    assert batch["observations"].ravel().tolist() == batch["values"].tolist() == [1, 2, 5, 3]
    assert batch["returns"].tolist() == [1 + 0.5 * 2, 2, 4 + 0.5 * 6, 10 + 0.5 * 4]


def test_a_clone_trains_the_shared_weights_and_a_frozen_one_keeps_its_own():
    agent = Agent(VECTOR, THREE, seed=0, nsteps=32, lr=1e-2)
    best = (agent.act(SEEN, deterministic=True) + 1) % 3
    twin, frozen, before = agent.clone(), agent.clone(frozen=True), weights(agent)
    reward_choosing(frozen, best, 64)
    reward_choosing(frozen.clone(), best, 64)
    assert agent.steps == 0
    assert_all_equal(weights(agent), before)

    reward_choosing(twin, best, 128)
    assert agent.steps == 128 and agent.act(SEEN, deterministic=True) == best != frozen.act(SEEN, deterministic=True)
    frozen.save("frozen.zip")
    assert baselines_repro.load("frozen.zip").predict(SEEN)[0] != best
    agent.save("agent.zip")
    assert_all_equal(weights(Agent(VECTOR, THREE, load_path="agent.zip")), weights(agent))


def test_masks_hold_in_acting_in_the_loss_and_in_the_file():
    agent = Agent(VECTOR, spaces.Discrete(3, start=5), seed=0, nsteps=32, nminibatches=1, noptepochs=1)
    assert {int(agent.clone().act(SEEN, [True, False, True])) for _ in range(30)} == {5, 7}
    reward_choosing(agent, 7, 32, mask=[0, 1, 1])
    assert agent.stats["policy_entropy"] == pytest.approx(np.log(2), abs=1e-3) and agent.stats["approxkl"] < 1e-10
    agent.save("masked.zip")
    policy = baselines_repro.load("masked.zip")
    assert [policy.predict(SEEN, action_masks=mask)[0] for mask in np.eye(3)] == [5, 6, 7]
    with pytest.raises(UsageError, match="allows no action"):
        agent.act(SEEN, [0, 0, 0])
    with pytest.raises(UsageError, match="mask of 3 values"):
        agent.act(SEEN, [1, 1])


def test_a_dict_may_carry_the_mask_and_a_board_may_change_in_place():
    space = spaces.Dict({"board": VECTOR, "action_mask": spaces.MultiBinary(4)})
    agent, board = Agent(space, spaces.MultiDiscrete([2, 2])), np.zeros(2, np.float32)
    assert agent.act({"board": board, "action_mask": np.array([0, 1, 1, 0])}).tolist() == [1, 0]
    board += 1
    agent.observe(1)
    agent.observe(np.float32(2), np.True_)
    [step] = agent._trainer._closed
    assert step.reward == 3 and not step.observation["board"].any()
    with pytest.raises(UsageError, match="needs one"):
        agent.act({"board": board})


@pytest.mark.parametrize("distribution", ["gaussian", "real_nvp"])
def test_a_seed_decides_everything_and_leaves_the_global_generator_alone(distribution):
    def actions(seed):
        box = spaces.Box(-0.1, 0.1, (2,))
        agent = Agent(VECTOR, box, seed=seed, nsteps=8, nminibatches=1, noptepochs=1, distribution=distribution)
        taken = [(agent.act(SEEN), agent.observe(step))[0] for step in range(30)]
        assert all(box.contains(action) for action in taken) and agent.stats["approxkl"] < 1e-2
        return [*taken, agent.clone(frozen=True).act(SEEN, deterministic=True)]

    np.random.seed(0)
    assert np.array_equal(actions(1), actions(1))
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_mistakes_in_the_loop_are_named():
    agent = Agent(VECTOR, VECTOR)
    agent.observe(0, True)
    agent.act(SEEN, deterministic=True)
    for mistake, words in [
        (lambda: agent.observe(1), "no action to credit"),
        (lambda: agent.observe([1, 2], [False, False]), "its own clone"),
        (lambda: agent.observe(np.inf), "NaN or infinite"),
        (lambda: agent.act([SEEN, SEEN]), "not a batch"),
        (lambda: agent.act(SEEN * np.nan), "NaN"),
        (lambda: agent.act(SEEN, [1, 1]), "Discrete"),
        (lambda: [agent.act(SEEN), agent.act(SEEN)], "no observe between"),
        (lambda: Agent("CartPole-v1", THREE), "two spaces"),
        (lambda: Agent(VECTOR, THREE, n_steps=8), "nsteps"),
        (lambda: Agent(VECTOR, THREE, "lstm"), "recurrent"),
    ]:
        with pytest.raises(UsageError, match=words):
            mistake()


def test_the_example_plays_and_an_untrained_agent_fails_it():
    assert tic_tac_toe.main(games=4)["loses"] > 0.15
    square, _ = baselines_repro.load("tic_tac_toe.zip").predict(np.zeros(18), action_masks=np.arange(9) == 4)
    assert square == 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_self_play_seldom_loses_to_a_random_player(seed):
    assert tic_tac_toe.main(seed)["loses"] < 0.05


def test_the_defaults_learn_cartpole_and_evaluate_opens_the_file():
    env = gymnasium.make("CartPole-v1")
    agent, (observation, _) = Agent(env.observation_space, env.action_space, seed=0), env.reset(seed=0)
    for _ in range(30_000):
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        agent.observe(reward, terminated or truncated)
        if terminated or truncated:
            observation, _ = env.reset()
    assert mean_return(lambda seen, *_, **how: (agent.act(seen, **how), None), env, 5) > 200
    agent.save("cartpole.zip")
    assert evaluate.main(["cartpole.zip", "--env", "CartPole-v1", "--episodes=5"])["mean_return"] > 200
