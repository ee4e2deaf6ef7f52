"""MuJoCo's constants as plain numbers: `OBJ_BODY`, which was `mjOBJ_BODY` in mujoco-py 0.5."""

import re

import mujoco

_ENUMS = [kind for kind in vars(mujoco).values() if hasattr(kind, "__members__")]
_NUMBERS = {name: int(member) for kind in _ENUMS for name, member in kind.__members__.items()}
_NUMBERS |= {name: value for name, value in vars(mujoco).items() if re.fullmatch("mj[A-Z_]+", name)}
if "mjDSBL_PASSIVE" not in _NUMBERS:
    _NUMBERS["mjDSBL_PASSIVE"] = _NUMBERS["mjDSBL_SPRING"] | _NUMBERS["mjDSBL_DAMPER"]

globals().update(_NUMBERS, **{name.removeprefix("mj"): value for name, value in _NUMBERS.items()})
