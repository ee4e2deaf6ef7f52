"""The model of mujoco-py 0.5, which held its own data and stepped itself."""

import os
from typing import Any, Self

import mujoco
import numpy as np

from baselines_repro.legacy.mujoco_py.loading import load_model_from_path
from baselines_repro.legacy.mujoco_py.sim import MjSim
from baselines_repro.legacy.mujoco_py.structs import COUNTS, Columns


def register_license(file_path: str) -> int:
    """MuJoCo needs no licence key."""
    return 1


class MjModel(Columns):
    """Its names are bytes. An unstable simulation warns and goes on."""

    def __init__(self, xml_path: str | bytes) -> None:
        self._wrap(MjSim(load_model_from_path(os.fsdecode(xml_path))))

    @classmethod
    def of(cls, sim: MjSim) -> Self:
        made = cls.__new__(cls)
        made._wrap(sim)
        return made

    def _wrap(self, sim: MjSim) -> None:
        super().__init__(sim.model)
        vars(self).update(_sim=sim, data=Columns(sim.data))
        for kind in COUNTS:
            names = getattr(sim.model, f"_{kind}_id2name").values()
            vars(self)[f"{kind}_names"] = [(name or "").encode() for name in names]
        self.forward()

    def forward(self) -> None:
        self._sim._compute(mujoco.mj_forward)

    def step(self) -> None:
        self._sim._compute(mujoco.mj_step)

    def _compute_subtree(self) -> np.ndarray:
        return self.data.subtree_linvel

    body_comvels = property(_compute_subtree)

    def joint_adr(self, joint_name: str | bytes) -> tuple[Any, Any, int]:
        """Where a joint begins in `qpos` and in `qvel`, and how many numbers it has in `qpos`."""
        joint = self.ptr.joint(os.fsdecode(joint_name))
        return joint.qposadr[0], joint.dofadr[0], len(joint.qpos0)
