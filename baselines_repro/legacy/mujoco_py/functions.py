"""MuJoCo's functions with their C signatures: matrices are flat, and sizes are arguments.

Those of mujoco-py 0.5 also took bytes, and pointers from `array.ctypes.data_as`.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco.introspect.functions import FUNCTIONS

from baselines_repro.legacy.mujoco_py.structs import Columns, PyMjData, PyMjModel

# The shapes of a function's matrices, in terms of its other arguments.
_MATRICES = {
    **{name: {"mat": "nr nc"} for name in ("mju_mulMatVec", "mju_mulMatTVec", "mju_printMat")},
    **{name: {"mat": "n n"} for name in ("mju_cholFactor", "mju_cholSolve", "mju_cholUpdate")},
    "mju_transpose": {"res": "nc nr", "mat": "nr nc"},
    "mju_mulMatMat": {"res": "r1 c2", "mat1": "r1 c1", "mat2": "c1 c2"},
    "mju_mulMatMatT": {"res": "r1 r2", "mat1": "r1 c1", "mat2": "r2 c1"},
    "mju_mulMatTMat": {"res": "c1 c2", "mat1": "r1 c1", "mat2": "r1 c2"},
    "mju_sqrMatTD": {"res": "nc nc", "mat": "nr nc"},
    "mj_solveM": {"x": "n -1", "y": "n -1"},
}
_JACOBIANS = ("jacp", "jacr", "jacPoint", "jacAxis")


def mj_fullM(m: PyMjModel, dst: np.ndarray, M: np.ndarray) -> None:
    m, dst, M = map(_unwrapped, (m, dst, M))
    dense, (rows, columns) = dst.reshape(m.nv, m.nv), m._inertia_entries
    dense[:] = 0
    dense[rows, columns] = dense[columns, rows] = np.ravel(M)


def mju_rotVecMat(res: np.ndarray, vec: np.ndarray, mat: np.ndarray) -> None:
    res[:] = np.reshape(mat, (3, 3)) @ vec


def mju_rotVecMatT(res: np.ndarray, vec: np.ndarray, mat: np.ndarray) -> None:
    res[:] = vec @ np.reshape(mat, (3, 3))


def mj_saveLastXML(filename: str, m: PyMjModel, error: object = None, error_sz: int = 0) -> int:
    """An error is raised, and not written to `error`."""
    Path(_unwrapped(filename)).write_text(_unwrapped(m).get_xml())
    return 1


def mj_activate(filename: str) -> int:
    """MuJoCo needs no licence key."""
    return 1


def _unwrapped(argument: Any) -> Any:
    if isinstance(argument, bytes):
        return argument.decode()
    return argument.ptr if isinstance(argument, Columns) else getattr(argument, "_arr", argument)


@functools.cache
def _with_c_signature(name: str) -> Callable[..., Any]:
    function, matrices = getattr(mujoco, name), _MATRICES.get(name, {})
    in_c = [parameter.name for parameter in FUNCTIONS[name].parameters]
    in_python = re.findall(r"(\w+): ", function.__doc__.partition("\n")[0])
    sizes = set(in_c) - set(in_python) if len(in_c) > len(in_python) else set()

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > len(in_c):
            raise TypeError(f"{name} takes the arguments {', '.join(in_c)}, but was given {len(args)}.")
        given = {key: _unwrapped(value) for key, value in (dict(zip(in_c, args, strict=False)) | kwargs).items()}
        for key, value in given.items():
            if isinstance(value, PyMjData):
                value._model._apply_changes(value)
            elif not isinstance(value, np.ndarray):
                continue
            elif key in matrices:
                given[key] = value.reshape([given.get(side, -1) for side in matrices[key].split()])
            else:
                given[key] = value.reshape(3, -1) if key in _JACOBIANS else value.reshape(-1)
                if "n" in sizes and not matrices:
                    given[key] = given[key][: given["n"]]
        return function(*(given[key] for key in in_c if key in given and key not in sizes))

    call.__name__ = name
    return call


def __getattr__(name: str) -> Callable[..., Any]:
    """`cymj` had them with an underscore in front."""
    name = name.removeprefix("_")
    if name.startswith("mj") and name in globals():
        return globals()[name]
    if name not in FUNCTIONS or not hasattr(mujoco, name):
        raise AttributeError(name)
    return _with_c_signature(name)


__all__ = sorted({name for name in (*globals(), *(FUNCTIONS.keys() & vars(mujoco))) if name.startswith("mj")})
