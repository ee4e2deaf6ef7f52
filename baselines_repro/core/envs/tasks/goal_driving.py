"""Driving to a spot in a yard: a goal task with a camera, a vector in the car's own frame and a sparse reward."""

import cmath
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check

# The yard reaches from -1 to 1 both ways, and a place in it is a complex number. Speeds are for one step.
_TOP_SPEED, _TURNING_RADIUS, _GOAL_RADIUS, _POST_RADIUS = 0.06, 0.12, 0.04, 0.06
_NEAREST_GOAL, _FARTHEST_GOAL, _CLEARANCE = 0.6, 0.8, 0.2
_PIXELS, _SIGHT, _PICTURE_PIXELS = 8, 0.48, 256


def _grid(pixels: int) -> np.ndarray:
    """The pixels' centres, in a square from -1 to 1 with the imaginary axis upwards."""
    along = (np.arange(pixels) + 0.5) * 2 / pixels - 1
    return along - 1j * along[:, None]


_VIEW = (_grid(_PIXELS) * -1j + 1) * _SIGHT / 2  # The ground ahead of a car that faces along the real axis.


class GoalDriving(gymnasium.Env):
    """Steer, and choose a speed forwards or back, to reach the goal, which random actions hardly ever do.

    That earns 1 and ends the episode; so does a crash, but for 0. Only the camera, which looks down on the ground
    ahead, shows the walls and the `posts`. It does not show the goal. `observation` is the speed, the heading's cosine
    and sine, and, ahead and to the left, the offset to the goal and its unit vector.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    saved_attributes = ("car", "goal", "post_places")

    def __init__(self, posts: int = 4, render_mode: str | None = None) -> None:
        self.posts, self.render_mode = check.count("posts", posts, least=0, most=100), render_mode
        self.observation_space = spaces.Dict(
            camera=spaces.Box(0, 255, (_PIXELS, _PIXELS, 1), np.uint8),
            observation=spaces.Box(-4, 4, (7,)),
            achieved_goal=spaces.Box(-2, 2, (2,)),
            desired_goal=spaces.Box(-2, 2, (2,)),
        )
        self.action_space = spaces.Box(-1, 1, (2,))
        self.car = np.zeros(4)  # x, y, heading and speed
        self.goal, self.post_places = np.zeros(2), np.zeros((0, 2))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        draw = self.np_random.uniform
        self.car = np.array([0, 0, draw(-np.pi, np.pi), 0])
        self.goal = _pair(cmath.rect(draw(_NEAREST_GOAL, _FARTHEST_GOAL), draw(-np.pi, np.pi)))
        places = draw(-0.8, 0.8, (2 * self.posts + 8, 2))
        room = np.minimum(np.linalg.norm(places, axis=1), np.linalg.norm(places - self.goal, axis=1))
        self.post_places = places[room > _CLEARANCE][: self.posts]
        return self._observe(), {}

    def step(self, action: np.ndarray) -> Any:
        steering, throttle = np.clip(action, -1, 1).tolist()
        x, y, heading, speed = self.car.tolist()
        speed = (speed + _TOP_SPEED * throttle) / 2
        heading += steering * speed / _TURNING_RADIUS
        place = complex(x, y) + cmath.rect(speed, heading)
        self.car = np.array([place.real, place.imag, heading, speed])
        observation = self._observe()
        reward = float(self.compute_reward(observation["achieved_goal"], observation["desired_goal"], None))
        crashed = bool(self._clearance(np.array(place)) < 0)
        return observation, reward, reward == 1 or crashed, False, {"is_success": reward == 1}

    def compute_reward(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, _info: object) -> Any:
        """For one pair of goals, or a batch."""
        return (np.square(np.subtract(achieved_goal, desired_goal)).sum(axis=-1) < _GOAL_RADIUS**2) * 1.0

    def relabel_observation(self, observation: dict[str, Any], goal: np.ndarray) -> dict[str, Any]:
        """The keys that depend on the goal, for this one."""
        speed, cosine, sine = observation["observation"][:3].tolist()
        offset = complex(*(goal - observation["achieved_goal"])) * complex(cosine, -sine)
        unit = offset / (abs(offset) or 1)
        return {"observation": np.array([speed, cosine, sine, offset.real, offset.imag, unit.real, unit.imag], "f")}

    def _observe(self) -> dict[str, Any]:
        x, y, heading, speed = self.car.tolist()
        facing = cmath.rect(1, heading)
        # Edges fade over a pixel, so that a post between two pixels is still seen.
        nearness = 0.5 - self._clearance(complex(x, y) + facing * _VIEW) * _PIXELS / _SIGHT
        observation = {
            "camera": (255 * nearness.clip(0, 1)).astype(np.uint8)[..., None],
            "observation": np.array([speed / _TOP_SPEED, facing.real, facing.imag]),
            "achieved_goal": np.array([x, y], np.float32),
            "desired_goal": self.goal.astype(np.float32),
        }
        return observation | self.relabel_observation(observation, observation["desired_goal"])

    def _clearance(self, places: np.ndarray) -> np.ndarray:
        """How far each is from the nearest wall or post; negative inside one."""
        posts = np.abs(places[..., None] - self.post_places @ [1, 1j]).min(axis=-1, initial=np.inf) - _POST_RADIUS
        return np.minimum(posts, 1 - np.maximum(np.abs(places.real), np.abs(places.imag)))

    def render(self) -> np.ndarray:
        """The yard from above, with the ground that the camera sees in a lighter grey."""
        ground = 1.04 * _grid(_PICTURE_PIXELS)
        own = (ground - complex(*self.car[:2])) * cmath.rect(1, -self.car[2])
        picture = np.full((*ground.shape, 3), 60, np.uint8)
        for where, colour in (
            ((abs(own.real - _SIGHT / 2) < _SIGHT / 2) & (abs(own.imag) < _SIGHT / 2), (85, 85, 85)),
            (self._clearance(ground) < 0, (230, 230, 230)),
            (abs(ground - complex(*self.goal)) < _GOAL_RADIUS, (60, 200, 90)),
            ((abs(own.real + 0.04) < 0.05) & (abs(own.imag) < 0.025), (240, 130, 40)),
        ):
            picture[where] = colour
        return picture


def _pair(place: complex) -> np.ndarray:
    return np.array([place.real, place.imag])
