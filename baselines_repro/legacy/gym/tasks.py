"""The classes of classic control, Box2D and the text games."""

from typing import Any

import numpy as np
from gymnasium.envs.toy_text.utils import categorical_sample

from baselines_repro.legacy.gym import seeding, spaces
from baselines_repro.legacy.gym.core import Env, OldStep
from baselines_repro.legacy.gym.task import DoublePrecisionTask, Task, classes_on_demand
from baselines_repro.stable_api.common.aliases import alias


class _ObservedState(Task):
    state: Any

    def _as_it_was(self, observation: Any) -> Any:
        return np.array(self.state, np.float64)


class _CartPole(_ObservedState):
    # For subclasses whose constructor is a copy of the old one.
    _sutton_barto_reward, kinematics_integrator = False, "euler"
    screen, clock, screen_width, screen_height = None, None, 600, 400
    steps_beyond_terminated: int | None = None
    steps_beyond_done = alias("steps_beyond_terminated")


class _Grid(Task):
    """A game with a table of transitions, `P`, that is drawn in text."""

    def _finish_making(self: Any) -> None:
        self.nS, self.nA, self.isd = self.observation_space.n, self.action_space.n, self.initial_state_distrib
        self.s, self.lastaction = int(np.argmax(self.isd)), None  # These could be drawn before the first reset.

    def render(self, mode: str = "human", close: bool = False) -> Any:
        return print(self._draw("ansi"), end="") if mode == "human" and not close else super().render(mode, close)


class DiscreteEnv(Env):
    """A task given as a table: `P[state][action]` lists (probability, next state, reward, done)."""

    def __init__(self, nS: int, nA: int, P: Any, isd: Any) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.observation_space, self.action_space = spaces.Discrete(nS), spaces.Discrete(nA)
        self.lastaction = None
        self.seed()
        self.s = categorical_sample(isd, self.np_random)  # type: ignore[arg-type]

    def seed(self, seed: int | None = None) -> list:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self) -> Any:
        self.s, self.lastaction = categorical_sample(self.isd, self.np_random), None  # type: ignore[arg-type]
        return self.s

    def step(self, a: Any) -> OldStep:
        outcomes = self.P[self.s][a]
        chosen = categorical_sample([outcome[0] for outcome in outcomes], self.np_random)  # type: ignore[arg-type]
        (probability, self.s, reward, done), self.lastaction = outcomes[chosen], a
        return self.s, reward, done, {"prob": probability}


class _ContinuousLander(Task):
    def _finish_making(self) -> None:
        self.continuous, self.action_space = True, spaces.Box(-1, 1, (2,))


class _HardcoreWalker(DoublePrecisionTask):
    def _finish_making(self) -> None:
        self.hardcore = True


_CLASSIC, _BOX2D, _TEXT = (f"gymnasium.envs.{family}" for family in ("classic_control", "box2d", "toy_text"))

__getattr__ = classes_on_demand(
    __name__,
    {
        "CartPoleEnv": (_CartPole, f"{_CLASSIC}:CartPoleEnv"),
        "MountainCarEnv": (_ObservedState, f"{_CLASSIC}:MountainCarEnv"),
        "Continuous_MountainCarEnv": (_ObservedState, f"{_CLASSIC}:Continuous_MountainCarEnv"),
        "PendulumEnv": (DoublePrecisionTask, f"{_CLASSIC}:PendulumEnv"),
        "AcrobotEnv": (DoublePrecisionTask, f"{_CLASSIC}:AcrobotEnv"),
        "LunarLander": (Task, f"{_BOX2D}:LunarLander"),
        "LunarLanderContinuous": (_ContinuousLander, f"{_BOX2D}:LunarLander"),
        "BipedalWalker": (DoublePrecisionTask, f"{_BOX2D}:BipedalWalker"),
        "BipedalWalkerHardcore": (_HardcoreWalker, f"{_BOX2D}:BipedalWalker"),
        "CarRacing": (Task, f"{_BOX2D}:CarRacing"),
        "FrozenLakeEnv": (_Grid, f"{_TEXT}:FrozenLakeEnv"),
        "TaxiEnv": (_Grid, f"{_TEXT}:TaxiEnv"),
        "CliffWalkingEnv": (_Grid, f"{_TEXT}:CliffWalkingEnv"),
        "BlackjackEnv": (Task, f"{_TEXT}:BlackjackEnv"),
    },
)
