"""`MjSim`: a model with its data, and their state."""

import copy
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple, Self
from xml.etree.ElementTree import SubElement, fromstring, tostring

import mujoco
import numpy as np

from baselines_repro.legacy.mujoco_py import errors
from baselines_repro.legacy.mujoco_py.loading import load_model_from_xml
from baselines_repro.legacy.mujoco_py.rendering import MjRenderContext, MjRenderContextOffscreen, MjViewer
from baselines_repro.legacy.mujoco_py.structs import PyMjData, PyMjModel


class MjSimState(NamedTuple):
    time: float
    qpos: np.ndarray
    qvel: np.ndarray
    act: np.ndarray | None
    udd_state: dict[str, Any]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MjSimState):
            return NotImplemented
        return self.udd_state.keys() == other.udd_state.keys() and np.array_equal(self.flatten(), other.flatten())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def flatten(self) -> np.ndarray:
        own = [np.ravel(self.udd_state[key]) for key in sorted(self.udd_state)]
        return np.concatenate([[self.time], self.qpos, self.qvel, [] if self.act is None else self.act, *own])

    @staticmethod
    def from_flattened(array: np.ndarray, sim: "MjSim") -> "MjSimState":
        model, examples = sim.model, sorted(sim.udd_state.items())
        sizes = [1, model.nq, model.nv, model.na, *(np.size(example) for _, example in examples)]
        time, qpos, qvel, act, *own, _ = np.split(np.asarray(array), np.cumsum(sizes))
        udd_state = {
            key: part.reshape(np.shape(like)).copy()[()] for (key, like), part in zip(examples, own, strict=True)
        }
        return MjSimState(time.item(), qpos, qvel, act if model.na else None, udd_state)


class MjSim:
    """`udd_callback(sim)` is the user-defined dynamics. It runs before each step, and returns the next `udd_state`."""

    def __init__(
        self,
        model: PyMjModel,
        data: PyMjData | None = None,
        nsubsteps: int = 1,
        udd_callback: Callable[["MjSim"], dict[str, Any]] | None = None,
        substep_callback: object = None,
        userdata_names: list[str] | None = None,
        render_callback: Callable[["MjSim", MjRenderContext], object] | None = None,
    ) -> None:
        if not isinstance(model, PyMjModel):
            raise TypeError(f"MjSim takes what load_model_from_path returns, but this is a {type(model).__name__}.")
        self.model, self.data = model, PyMjData(model) if data is None else data
        self.nsubsteps, self.render_callback = nsubsteps, render_callback
        self.extras: dict[str, Any] = {}
        self.render_contexts: list[MjRenderContext] = []
        self.set_substep_callback(substep_callback, userdata_names)
        self._use_udd_callback(udd_callback)

    @property
    def udd_callback(self) -> Callable[["MjSim"], dict[str, Any]] | None:
        return self._udd_callback

    @udd_callback.setter
    def udd_callback(self, callback: Callable[["MjSim"], dict[str, Any]] | None) -> None:
        self._use_udd_callback(callback)

    def _use_udd_callback(self, callback: Callable[["MjSim"], dict[str, Any]] | None) -> None:
        self._udd_callback = callback
        self.udd_state: Any = None
        self.step_udd()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"render_contexts": []}

    def set_substep_callback(self, substep_callback: object, userdata_names: list[str] | None = None) -> None:
        if substep_callback:
            raise NotImplementedError(
                "A substep_callback is C for MuJoCo 2.0, which cannot be built. Use udd_callback, with nsubsteps=1."
            )
        if userdata_names is not None:
            self.model.set_userdata_names(userdata_names)

    def step_udd(self) -> None:
        before, self.udd_state = self.udd_state, self._udd_callback(self) if self._udd_callback else {}
        if self._udd_callback and before is not None and _shapes(before) != _shapes(self.udd_state):
            raise AssertionError(f"udd_state must keep its keys and shapes, but {before} became {self.udd_state}.")

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.udd_callback = self._udd_callback

    def forward(self) -> None:
        self._run(mujoco.mj_forward)

    def step(self, with_udd: bool = True) -> None:
        if with_udd and self._udd_callback:
            self.step_udd()
        self._run(mujoco.mj_step, self.nsubsteps)

    def set_constants(self) -> None:
        self.model._apply_changes(self.data)
        mujoco.mj_setConst(self.model, self.data)
        self.model._let_parts_move()

    def _compute(self, function: Callable[..., None], *arguments: int) -> None:
        """Until MuJoCo 2.0, a step also computed the forces on bodies (`cfrc_ext`) and the subtrees' velocities."""
        model, data = self.model, self.data
        model._apply_changes(data)
        function(model, data, *arguments)
        mujoco.mj_rnePostConstraint(model, data)
        mujoco.mj_subtreeVel(model, data)

    def _run(self, function: Callable[..., None], *arguments: int) -> None:
        """Compute, and report any new warning."""
        warnings = self.data.warning
        before = warnings.number.tolist()
        self._compute(function, *arguments)
        if (after := warnings.number.tolist()) != before:
            for kind in np.flatnonzero(np.greater(after, before)):
                errors.get_warning_callback()(mujoco.mju_warningText(kind, warnings.lastinfo[kind]).encode())

    def get_state(self) -> MjSimState:
        data, act = self.data, self.data.act.copy() if self.model.na else None
        return MjSimState(data.time, data.qpos.copy(), data.qvel.copy(), act, copy.deepcopy(self.udd_state))

    def set_state(self, value: MjSimState) -> None:
        self.data.time, self.data.qpos[:], self.data.qvel[:] = value.time, value.qpos, value.qvel
        if self.model.na:
            self.data.act[:] = value.act
        self.udd_state = copy.deepcopy(value.udd_state)

    def set_state_from_flattened(self, value: np.ndarray) -> None:
        self.set_state(MjSimState.from_flattened(value, self))

    def save(self, file: IO[Any], format: str = "xml", keep_inertials: bool = False) -> None:
        """Write the model, with the present state as a keyframe."""
        if format not in ("xml", "mjb"):
            raise ValueError(f"A simulation is saved as 'xml' or 'mjb', not as {format!r}.")
        root = fromstring(self.model.get_xml())
        state = {name: getattr(self.data, name) for name in ("time", "qpos", "qvel", "act")}
        key = {name: " ".join(map(str, np.ravel(value))) for name, value in state.items() if value is not None}
        SubElement(SubElement(root, "keyframe"), "key", key)
        for body in [] if keep_inertials else root.findall(".//body[geom][inertial]"):
            body[:] = [child for child in body if child.tag != "inertial"]
        text = tostring(root, "unicode")
        file.write(text if format == "xml" else load_model_from_xml(text).get_mjb())

    def ray(
        self, pnt: Any, vec: Any, include_static_geoms: bool = True, exclude_body: int = -1, group_filter: Any = None
    ) -> tuple[float, int]:
        """The distance to the first geom on a ray, and its id. Both are -1 if there is none."""
        geom, groups = np.zeros(1, np.int32), None
        if group_filter is not None:
            groups = np.pad(np.asarray(group_filter, np.uint8), (0, mujoco.mjNGROUP - len(group_filter)))
        distance = mujoco.mj_ray(self.model, self.data, pnt, vec, groups, include_static_geoms, exclude_body, geom)
        return distance, geom.item()

    def ray_fast_group(
        self, pnt: Any, vec: Any, geomgroup: Any, flg_static: int = 1, bodyexclude: int = -1
    ) -> tuple[float, int]:
        return self.ray(pnt, vec, bool(flg_static), bodyexclude, geomgroup)

    def ray_fast_nogroup(self, pnt: Any, vec: Any, flg_static: int = 1, bodyexclude: int = -1) -> tuple[float, int]:
        return self.ray(pnt, vec, bool(flg_static), bodyexclude)

    def add_render_context(self, render_context: MjRenderContext) -> None:
        if render_context not in self.render_contexts:
            self.render_contexts.append(render_context)

    @property
    def _render_context_offscreen(self) -> Any:
        return next((context for context in self.render_contexts if context.offscreen), None)

    @property
    def _render_context_window(self) -> Any:
        return next((context for context in self.render_contexts if not context.offscreen), None)

    def render(
        self,
        width: int | None = None,
        height: int | None = None,
        *,
        camera_name: str | None = None,
        depth: bool = False,
        segmentation: bool = False,
        mode: str = "offscreen",
        device_id: int = -1,
    ) -> Any:
        """The picture is upside down, as OpenGL gives it."""
        camera_id = None if camera_name is None else self.model.camera_name2id(camera_name)
        if mode == "window":
            return (self._render_context_window or MjViewer(self)).render()
        if mode != "offscreen":
            raise ValueError(f"The mode is 'window' or 'offscreen', not {mode!r}.")
        context = self._render_context_offscreen or MjRenderContextOffscreen(self, device_id)
        context.render(width, height, camera_id, segmentation)
        return context.read_pixels(width, height, depth, segmentation)


def _shapes(udd_state: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    return {key: np.shape(value) for key, value in udd_state.items()}


class MjSimPool:
    """Several simulations, of which each call takes the first `nsims`, one after another."""

    def __init__(self, sims: Sequence[MjSim], nsubsteps: int = 1) -> None:
        self.sims, self.nsubsteps = list(sims), nsubsteps

    @classmethod
    def create_from_sim(cls, sim: MjSim, nsims: int) -> Self:
        return cls([MjSim(sim.model, udd_callback=sim.udd_callback) for _ in range(nsims)], sim.nsubsteps)

    @property
    def nsims(self) -> int:
        return len(self.sims)

    def _first(self, nsims: int | None) -> list[MjSim]:
        if nsims is not None and nsims > self.nsims:
            raise ValueError(f"The pool has {self.nsims} simulations, so nsims cannot be {nsims}.")
        return self.sims[:nsims]

    def reset(self, nsims: int | None = None) -> None:
        for sim in self._first(nsims):
            sim.reset()

    def forward(self, nsims: int | None = None) -> None:
        for sim in self._first(nsims):
            sim.forward()

    def step(self, nsims: int | None = None, with_udd: bool = True) -> None:
        for sim in self._first(nsims):
            if with_udd:
                sim.step_udd()
            sim._run(mujoco.mj_step, self.nsubsteps)
