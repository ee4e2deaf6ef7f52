import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import UsageError, replay_actions
from tests.support import batch_of, python


class Walk(gymnasium.Env):
    """It ends at `goal`. No action may be repeated, and the first may not be 0."""

    observation_space = spaces.Dict(place=spaces.Box(0, 99, (1,)), action_mask=spaces.MultiBinary(3))
    action_space = spaces.Discrete(3)

    def __init__(self, goal):
        self.goal = goal

    def observe(self):
        return {"place": np.float32([self.place]), "action_mask": np.int8(np.arange(3) != self.last)}

    def reset(self, seed=None, options=None):
        self.place = self.last = 0
        return self.observe(), {}

    def step(self, action):
        assert action != self.last
        self.place, self.last = self.place + action, action
        return self.observe(), float(action), self.place >= self.goal, False, {"place": self.place}


def test_a_trajectory_stops_where_its_episode_does():
    found = replay_actions([Walk(3), gymnasium.wrappers.TimeLimit(Walk(9), 3), Walk(9)], [1, 2, 0, 1])
    assert found.observations["place"][..., 0].tolist() == [[0, 1, 3, 3, 3], [0, 1, 3, 3, 3], [0, 1, 3, 3, 4]]
    assert found.rewards.tolist() == [[1, 2, 0, 0], [1, 2, 0, 0], [1, 2, 0, 1]]
    assert (found.lengths.tolist(), found.returns.tolist()) == ([2, 3, 4], [3, 3, 4])
    assert (found.terminated.tolist(), found.truncated.tolist()) == ([True, False, False], [False, True, False])
    assert found.valid[0].tolist() == [True, True, False, False]
    assert found.infos[0] == [{"place": 1}, {"place": 3}]


def test_it_is_what_each_seeded_environment_does_alone():
    actions = np.linspace(-2, 2, 5, dtype=np.float32)
    found = replay_actions(batch_of("Pendulum-v1", 2), actions, seed=7)
    env = gymnasium.make("Pendulum-v1")
    expected = [env.reset(seed=8)[0], *(env.step(action[None])[0] for action in actions)]
    np.testing.assert_array_equal(found.observations[1], expected)


@pytest.mark.parametrize(
    ("actions", "message"),
    [([[1, 2]], "one Discrete"), ([1, 3], "Action 1 is 3"), ([0.5], "not one of"), ([1, 1], "environment 0 forbids")],
)
def test_bad_actions_are_refused(actions, message):
    with pytest.raises(UsageError, match=message):
        replay_actions(Walk(9), actions)


def test_it_needs_no_tensorflow():
    job = python("-c", "import sys; from baselines_repro import replay_actions; print('tensorflow' in sys.modules)")
    assert job.stdout == "False\n"
