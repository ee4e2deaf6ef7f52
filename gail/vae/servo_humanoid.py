"""Internal: `humanoid_CMU` rebuilt so that a small computer can teach it to walk. Importing this registers its id."""

import math
import re
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro.core import settings as check
from gail.vae.humanoid import FORWARD_SPEED, HumanoidCMU, default_physics, import_suite

ENV_ID = "HumanoidCMU-v1"
_RADIANS_AN_ACTION = 0.07  # A policy begins with a deviation of 1, so this is also how far it explores.
_SOLE_WIDTH = 0.09  # between a foot's outer lines of contact, in metres. The stock body's is 0.03.
_PHYSICS_TIMESTEP = 0.01
_ANGLES, _ROOT_VELOCITY, _JOINT_VELOCITIES = 4, slice(FORWARD_SPEED - 2, FORWARD_SPEED + 4), FORWARD_SPEED + 4


class Servo(NamedTuple):
    stiffness: float  # N m per radian
    damping: float  # N m s per radian
    most_torque: float


# By a pattern of the joint's name. All other joints are locked.
_SERVOS = {
    "femur": Servo(450, 30, 200),
    "tibia": Servo(450, 25, 200),
    "foot": Servo(110, 6, 120),
    "lowerback": Servo(600, 37, 200),
    "humerusrx|radius": Servo(90, 10, 60),
}
# The angles at which joints rest or are locked, if not zero: knees bent, and arms by the sides.
_REST = {
    "lfemurrz": -0.35,
    "rfemurrz": 0.35,
    "femurrx": -0.2,
    "tibia": 0.6,
    "footrx": -0.15,
    "lhumerusrz": 1.4,
    "rhumerusrz": -1.4,
    "humerusrx": -0.55,
    "radius": 0.5,
}


def _entry_for(joint: str, table: dict[str, Any], default: Any = None) -> Any:
    return next((entry for pattern, entry in table.items() if re.search(pattern, joint)), default)


class ServoHumanoid(HumanoidCMU):
    """An action sets the target angles of 19 servos. States have the stock body's layout, with the others constant.

    An episode also ends when the pelvis leans by more than `most_tilt` degrees. Few falls are caught after that.
    """

    def __init__(
        self,
        control_timestep: float = 0.04,
        fall_height: float = 1.25,
        most_tilt: float = 20,
        render_mode: str | None = None,
    ) -> None:
        self._least_uprightness = math.cos(math.radians(check.number("most_tilt", most_tilt, 0, 180)))
        stock = default_physics().model
        joints = [stock.joint(index).name for index in range(1, stock.njnt)]
        servos = [_entry_for(joint, _SERVOS) for joint in joints]
        driven = np.flatnonzero([servo is not None for servo in servos])
        rest = np.array([_entry_for(joint, _REST, 0.0) for joint in joints])
        self._rest, self._lag = rest[driven], np.array([own.damping / own.stiffness for own in filter(None, servos)])
        self._in_motion = np.r_[:7, 7 + driven, stock.nq : stock.nq + 6, stock.nq + 6 + driven]
        self._in_state = np.r_[:_ANGLES, _ANGLES + driven, _ROOT_VELOCITY, _JOINT_VELOCITIES + driven]
        self._resting_state = np.concatenate([np.zeros(_ANGLES), rest, np.zeros(stock.nv)], dtype=np.float32)
        super().__init__(control_timestep, fall_height, render_mode)
        low, high = (self._model.jnt_range[1:].T - self._rest) / _RADIANS_AN_ACTION
        self.action_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        # What the discriminator sees. The joints' velocities mostly show the policy's exploration.
        self.compared_entries: list[int] = self._in_state[: -len(driven)].tolist()

    def _make_physics(self) -> Any:
        suite = import_suite()
        text, assets = suite.get_model_and_assets()
        return suite.Physics.from_xml_string(tostring(_rebuilt(fromstring(text))), assets)

    def _standing_angles(self) -> np.ndarray:
        return self._rest

    def start_from(self, motion: np.ndarray) -> np.ndarray:
        return super().start_from(motion[self._in_motion])

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        return super().step(self._rest + _RADIANS_AN_ACTION * action)

    def has_fallen(self) -> bool:
        w, x, y, z = self._data.qpos[3:7].tolist()
        return super().has_fallen() or 2 * (y * z + w * x) < self._least_uprightness  # The pelvis's y axis is its up.

    def _observe(self) -> np.ndarray:
        """As `states_of` would give it, without that function's work on whole clips."""
        position, velocity = self._data.qpos, self._data.qvel
        rotation, state = np.empty((3, 3)), self._resting_state.copy()
        self._mujoco.mju_quat2Mat(rotation.reshape(-1), position[3:7])
        parts = position[2:3], rotation[2], position[7:], velocity[:3] @ rotation, velocity[3:]
        state[self._in_state] = np.concatenate(parts)
        return state

    def as_observed(self, states: np.ndarray) -> np.ndarray:
        """The stock body's states, with the joints that are locked here at rest. [T, 122] -> [T, 122]."""
        observed = np.tile(self._resting_state, (len(states), 1))
        observed[:, self._in_state] = states[:, self._in_state]
        return observed

    def actions_towards(self, motion: np.ndarray) -> np.ndarray:
        """The actions under which joints with no load would pass through these rows of a clip. [T, 125] -> [T, 19]."""
        own, count = motion[:, self._in_motion], len(self._rest)
        targets = own[:, 7 : 7 + count] + self._lag * own[:, -count:]
        return ((targets - self._rest) / _RADIANS_AN_ACTION).astype(np.float32)


def _rebuilt(model: Element) -> Element:
    """The stock body's MJCF, with servos, locked joints and wider feet, of which only the feet touch anything."""
    for part in [*model.findall("actuator"), *model.findall("sensor"), *model.findall("contact")]:
        model.remove(part)
    SubElement(model, "option", timestep=str(_PHYSICS_TIMESTEP))
    actuators = SubElement(model, "actuator")
    for body in model.iter("body"):
        for joint in body.findall("joint"):
            name = joint.attrib["name"]
            if (servo := _entry_for(name, _SERVOS)) is None:
                _lock(body, joint, _entry_for(name, _REST, 0.0))
                continue
            joint.attrib |= {"stiffness": "0", "damping": str(servo.damping)}
            limits = {"forcerange": f"{-servo.most_torque} {servo.most_torque}", "ctrllimited": "false"}
            SubElement(actuators, "position", limits, joint=name, kp=str(servo.stiffness))
        for geom in body.findall("geom"):
            of_foot = re.fullmatch(r"([lr])(?:foot|toes)(\d)", geom.attrib["name"])
            geom.attrib |= {"conaffinity": "0", "contype": "1" if of_foot else "0", "friction": "1"}
            if of_foot:  # Three lie side by side, and are numbered from the inside.
                across = (int(of_foot[2]) - 1) * _SOLE_WIDTH / 2 * (1 if of_foot[1] == "l" else -1)
                geom.set("pos", " ".join([str(across), *geom.attrib["pos"].split()[1:]]))
    return model


def _lock(body: Element, joint: Element, angle: float) -> None:
    """Turn the body by that angle, and remove the joint, which must come before any that the body keeps."""
    import mujoco

    turn, turned = np.empty(4), np.empty(4)
    mujoco.mju_axisAngle2Quat(turn, np.array(joint.attrib["axis"].split(), float), angle)
    mujoco.mju_mulQuat(turned, np.array(body.get("quat", "1 0 0 0").split(), float), turn)
    body.set("quat", " ".join(map(str, turned.tolist())))
    body.remove(joint)


gymnasium.register(ENV_ID, f"{__name__}:ServoHumanoid", max_episode_steps=250)
