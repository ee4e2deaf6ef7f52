"""The model and its data. They are MuJoCo's own classes, with mujoco-py's look-ups and its layout of the fields."""

import copy
import functools
import weakref
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, Self
from xml.etree.ElementTree import SubElement, fromstring, tostring

import mujoco
import numpy as np

from baselines_repro.legacy.mujoco_py.translation import compiled

# A kind of named thing -> the field that counts them.
COUNTS = {
    **{kind: f"n{kind}" for kind in ("body", "geom", "site", "light", "sensor", "tendon", "mesh", "numeric")},
    **{"joint": "njnt", "camera": "ncam", "actuator": "nu"},
}
# What `get_<kind>_<field>(name)` reads, and how the names of those arrays begin.
_PLACES = {
    "body": ("", ("xpos", "xquat", "xmat", "xipos", "ximat")),
    "joint": ("", ("xanchor", "xaxis")),
    "geom": ("geom_", ("xpos", "xmat")),
    "site": ("site_", ("xpos", "xmat")),
    "camera": ("cam_", ("xpos", "xmat")),
    "light": ("light_", ("xpos", "xdir")),
}
_RENAMED_IN_MODEL = {"tex_rgb": "tex_data", "nstack": "narena"}
_RENAMED_IN_DATA = {
    **{f"body_{field}": field for field in ("xpos", "xquat", "xmat")},
    **{"qfrc_unc": "qfrc_smooth", "qacc_unc": "qacc_smooth", "efc_diagApprox": "efc_diagA", "nstack": "narena"},
    **{"active_contacts_efc_pos": "efc_pos", "com_subtree": "subtree_com"},
}
# How many numbers a free joint and a ball joint have.
_WIDTHS = {"qpos": {0: 7, 1: 4}, "qvel": {0: 6, 1: 3}}
# A weld's seven numbers now follow an anchor, and a later one says that MuJoCo may compute them again.
_EQUALITY_WIDTH, _WELD_START, _WELD_IS_COMPUTED = 7, 3, 11


class Names(tuple):
    """Those of the things that have one. mujoco-py 0.5 found an id as `index(b"name")`, and counted the others too."""

    ids: dict[str, int]

    def index(self, name: Any, *bounds: Any) -> int:
        if isinstance(name, bytes) and name.decode() in self.ids:
            return self.ids[name.decode()]
        return super().index(name, *bounds)

    def __contains__(self, name: object) -> bool:
        return (name.decode() if isinstance(name, bytes) else name) in self.ids


class PyMjModel(mujoco.MjModel):
    userdata_names: tuple[str, ...] = ()
    _source: Callable[[], mujoco.MjSpec] | None = None  # What it was compiled from.
    _data: Callable[[], Any] = staticmethod(lambda: None)  # A weak reference to its latest data.
    _old_eq_data: np.ndarray | None = None
    _shares_eq_active = False

    @classmethod
    def of(cls, model: mujoco.MjModel, source: Callable[[], mujoco.MjSpec] | None = None) -> Self:
        made = cls.__new__(cls)
        mujoco.MjModel.__setstate__(made, mujoco.MjModel.__getstate__(model))
        made._source = source
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        self._apply_changes()
        return PyMjModel.of, (mujoco.MjModel.__copy__(self), self._source)

    def __deepcopy__(self, memo: object = None) -> "PyMjModel":
        self._apply_changes()
        return PyMjModel.of(self, self._source)

    __copy__ = __deepcopy__

    @property
    def ptr(self) -> Self:
        return self

    @property
    def data(self) -> "Columns":
        """As in mujoco-py 0.5."""
        if (data := self._data()) is None:
            raise AttributeError("This model has no data yet. MjSim(model) makes it.")
        return Columns(data)

    @property
    def eq_active(self) -> np.ndarray:
        self._shares_eq_active = True
        return self.eq_active0

    @property
    def eq_data(self) -> np.ndarray:
        if self._old_eq_data is None:
            self._old_eq_data = np.take_along_axis(super().eq_data, self._eq_columns, axis=1)
            self._eq_data_applied = self._old_eq_data.copy()
        return self._old_eq_data

    @functools.cached_property
    def _eq_columns(self) -> np.ndarray:
        is_weld = self.eq_type == int(mujoco.mjtEq.mjEQ_WELD)
        return _WELD_START * is_weld[:, None] + np.arange(_EQUALITY_WIDTH)

    def _apply_changes(self, data: mujoco.MjData | None = None) -> None:
        """Pass on what a script has written to the two fields that are no longer where MuJoCo reads them."""
        if self._shares_eq_active and data is not None:
            data.eq_active[:] = self.eq_active0
        if (wanted := self._old_eq_data) is not None and wanted.tobytes() != self._eq_data_applied.tobytes():
            for row in np.flatnonzero((wanted != self._eq_data_applied).any(axis=1)):
                super().eq_data[row, self._eq_columns[row]] = wanted[row]
                super().eq_data[row, _WELD_IS_COMPUTED : _WELD_IS_COMPUTED + 1] = 0
            self._eq_data_applied = wanted.copy()

    def _let_parts_move(self) -> None:
        """MuJoCo skips a pose that was the body's own when it was compiled, but scripts change it later."""
        self.geom_sameframe[:] = self.site_sameframe[:] = 0

    @property
    def mat_texid(self) -> np.ndarray:
        return super().mat_texid[:, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]

    @property
    def light_directional(self) -> np.ndarray:
        return self.light_type  # A spotlight is 0, and a directional light is 1.

    @functools.cached_property
    def _inertia_entries(self) -> tuple[list[int], list[int]]:
        """The rows and columns of `qM`: each degree of freedom, with itself and then with its ancestors."""
        rows, columns = [], []
        for row in range(self.nv):
            column = row
            while column >= 0:
                rows.append(row)
                columns.append(column)
                column = int(self.dof_parentid[column])
        return rows, columns

    def _joint_span(self, field: str, name: str) -> int | slice:
        joint = self.joint_name2id(name)
        start = int((self.jnt_qposadr if field == "qpos" else self.jnt_dofadr)[joint])
        width = _WIDTHS[field].get(self.jnt_type[joint])
        return slice(start, start + width) if width else start

    def get_joint_qpos_addr(self, name: str) -> int | tuple[int, int]:
        return span if isinstance(span := self._joint_span("qpos", name), int) else (span.start, span.stop)

    def get_joint_qvel_addr(self, name: str) -> int | tuple[int, int]:
        return span if isinstance(span := self._joint_span("qvel", name), int) else (span.start, span.stop)

    def set_userdata_names(self, userdata_names: list[str]) -> None:
        if len(userdata_names) > self.nuserdata:
            raise ValueError(f"The model has room for {self.nuserdata} names. Raise nuserdata in its <size>.")
        self.userdata_names = tuple(userdata_names)

    def userdata_name2id(self, name: str) -> int:
        return self.userdata_names.index(name)

    def userdata_id2name(self, id: int) -> str:
        return self.userdata_names[id]

    def get_xml(self) -> str:
        """In today's terms, with the numbers that the model has now."""
        if self._source is None:
            raise ValueError("This model was loaded from an MJB file, so it has no XML. Use get_mjb.")
        if not hasattr(mujoco.MjSpec, "copy_back"):
            raise ValueError("This MuJoCo cannot write a model back as XML. Use get_mjb, or: pip install -U mujoco")
        self._apply_changes()
        fresh = compiled(spec := self._source())
        for field in vars(mujoco.MjModel).values():
            if isinstance(field, property) and getattr(array := field.__get__(fresh), "dtype", None) in ("d", "f"):
                array[:] = field.__get__(self)
        for name in ("timestep", "gravity", "wind", "density", "viscosity"):
            setattr(fresh.opt, name, getattr(self.opt, name))
        spec.copy_back(fresh)
        root = fromstring(spec.to_xml())
        compiler = root.find("compiler")
        (SubElement(root, "compiler") if compiler is None else compiler).set("autolimits", "true")
        return tostring(root, "unicode")

    def get_mjb(self) -> bytes:
        self._apply_changes()
        mujoco.mj_saveModel(self, None, buffer := np.zeros(mujoco.mj_sizeModel(self), np.uint8))
        return buffer.tobytes()


class Contacts:
    """The array used to be longer than `ncon`, and scripts read past that."""

    def __init__(self, active: Any) -> None:
        self._active = active

    def __getattr__(self, name: str) -> Any:
        return getattr(self._active, name)

    def __len__(self) -> int:
        return len(self._active)

    def __iter__(self) -> Iterator[mujoco.MjContact]:
        return iter(self._active)

    def __getitem__(self, index: int | slice) -> Any:
        return self._active[index] if isinstance(index, slice) or index < len(self) else mujoco.MjContact()


class PyMjData(mujoco.MjData):
    def __init__(self, model: PyMjModel) -> None:
        super().__init__(model)
        self._model, self._ctrl, model._data = model, super().ctrl if model.nu else None, weakref.ref(self)

    @classmethod
    def of(cls, model: PyMjModel, data: mujoco.MjData) -> Self:
        made, whole = cls(model), mujoco.mjtState.mjSTATE_INTEGRATION
        if hasattr(mujoco, "mj_copyData"):
            mujoco.mj_copyData(made, model, data)
        else:  # An earlier MuJoCo
            mujoco.mj_getState(model, data, state := np.empty(mujoco.mj_stateSize(model, whole)), whole)
            mujoco.mj_setState(model, made, state, whole)
            mujoco.mj_forward(model, made)
            mujoco.mj_setState(model, made, state, whole)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return PyMjData.of, (self._model, mujoco.MjData.__copy__(self))

    def __copy__(self) -> "PyMjData":
        return PyMjData.of(self._model, self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "PyMjData":
        return PyMjData.of(copy.deepcopy(self._model, memo), self)

    @property
    def ptr(self) -> Self:
        return self

    @property
    def ctrl(self) -> Any:
        """None without actuators, which is how the Fetch tasks tell."""
        return self._ctrl

    @ctrl.setter
    def ctrl(self, value: Any) -> None:
        super().ctrl[:] = value

    @property
    def act(self) -> Any:
        return super().act if self._model.na else None

    @act.setter
    def act(self, value: Any) -> None:
        super().act[:] = value

    @property
    def contact(self) -> Contacts:
        return Contacts(super().contact)

    @property
    def solver_iter(self) -> int:
        return int(self.solver_niter.max())

    @property
    def qM(self) -> np.ndarray:
        mujoco.mj_fullM(self._model, self, dense := np.zeros((self._model.nv,) * 2))
        return dense[self._model._inertia_entries]

    @property
    def actuator_moment(self) -> np.ndarray:
        dense = np.zeros((self._model.nu, self._model.nv))
        mujoco.mju_sparse2dense(
            dense, super().actuator_moment, self.moment_rownnz, self.moment_rowadr, self.moment_colind
        )
        return dense

    @property
    def ten_J(self) -> np.ndarray:
        model, dense = self._model, np.zeros((self._model.ntendon, self._model.nv))
        mujoco.mju_sparse2dense(dense, super().ten_J, model.ten_J_rownnz, model.ten_J_rowadr, model.ten_J_colind)
        return dense

    def get_joint_qpos(self, name: str) -> Any:
        return self.qpos[self._model._joint_span("qpos", name)]

    def get_joint_qvel(self, name: str) -> Any:
        return self.qvel[self._model._joint_span("qvel", name)]

    def set_joint_qpos(self, name: str, value: Any) -> None:
        self.qpos[self._model._joint_span("qpos", name)] = np.squeeze(value)

    def set_joint_qvel(self, name: str, value: Any) -> None:
        self.qvel[self._model._joint_span("qvel", name)] = np.squeeze(value)

    def _mocap(self, name: str) -> int:
        if (index := self._model.body_mocapid[self._model.body_name2id(name)]) < 0:
            raise ValueError(f'The body {name!r} is not a mocap body. Give it mocap="true".')
        return index

    def get_mocap_pos(self, name: str) -> np.ndarray:
        return self.mocap_pos[self._mocap(name)]

    def get_mocap_quat(self, name: str) -> np.ndarray:
        return self.mocap_quat[self._mocap(name)]

    def set_mocap_pos(self, name: str, value: Any) -> None:
        self.mocap_pos[self._mocap(name)] = value

    def set_mocap_quat(self, name: str, value: Any) -> None:
        self.mocap_quat[self._mocap(name)] = value

    def get_sensor(self, name: str) -> Any:
        """A number, or an array for a sensor that gives several."""
        values = self.sensor(self._model.sensor_name2id(name)).data
        return values[0] if len(values) == 1 else values

    def get_userdata(self, name: str) -> float:
        return self.userdata[self._model.userdata_name2id(name)]


class Columns:
    """A model or its data as mujoco-py 0.5 showed it: an array is read as a copy with two axes, and assigned whole."""

    def __init__(self, struct: Any) -> None:
        vars(self).update(ptr=struct, obj=struct, _wrapped=SimpleNamespace(contents=struct))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if not isinstance(value := getattr(self.ptr, name), np.ndarray):
            return value
        return np.array(value[:, None] if value.ndim == 1 else value)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(array := getattr(self.ptr, name, None), np.ndarray):
            array[:] = np.reshape(value, array.shape)
        else:
            setattr(self.ptr, name, value)


def _add_names(kind: str, count: str) -> None:
    """`model.body_names`, `body_name2id`, `body_id2name` and the dictionaries behind them."""

    def by_id(model: PyMjModel) -> dict[int, str | None]:
        code = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
        return {index: mujoco.mj_id2name(model, code, index) or None for index in range(getattr(model, count))}

    def by_name(model: PyMjModel) -> dict[str, int]:
        return {name: index for index, name in by_id(model).items() if name}

    def names(model: PyMjModel) -> Names:
        made = Names(ids := by_name(model))
        made.ids = ids
        return made

    def look_up(table: str, model: PyMjModel, key: str | int) -> Any:
        try:
            return getattr(model, table)[key]
        except KeyError:
            raise ValueError(f"The model has no {kind} {key!r}. It has {names(model)}.") from None

    for name, build in {f"_{kind}_id2name": by_id, f"_{kind}_name2id": by_name, f"{kind}_names": names}.items():
        setattr(PyMjModel, name, cached := functools.cached_property(build))
        cached.__set_name__(PyMjModel, name)
    setattr(PyMjModel, f"{kind}_name2id", lambda model, name: look_up(f"_{kind}_name2id", model, name))
    setattr(PyMjModel, f"{kind}_id2name", lambda model, id: look_up(f"_{kind}_id2name", model, id))


def _add_place(kind: str, prefix: str, field: str) -> None:
    """`data.get_body_xpos(name)`."""

    def read(data: PyMjData, name: str) -> np.ndarray:
        row = getattr(data, prefix + field)[getattr(data._model, f"{kind}_name2id")(name)]
        return row.reshape(3, 3) if field.endswith("mat") else row

    setattr(PyMjData, f"get_{kind}_{field}", read)


def _add_motion(kind: str, part: str) -> None:
    """`data.get_site_jacp(name)` and `get_site_xvelp(name)`, and `site_jacp` and `site_xvelp` for all sites."""
    compute = getattr(mujoco, f"mj_jac{kind.title()}")

    def jacobian(data: PyMjData, index: int, flat: np.ndarray | None = None) -> np.ndarray:
        flat = np.zeros(3 * data._model.nv) if flat is None else flat
        rows = flat.reshape(3, -1)
        compute(data._model, data, *((rows, None) if part == "p" else (None, rows)), index)
        return flat

    def named(data: PyMjData, name: str, jacp: Any = None, jacr: Any = None) -> np.ndarray:
        return jacobian(data, getattr(data._model, f"{kind}_name2id")(name), jacr if jacp is None else jacp)

    def of_all(data: PyMjData) -> np.ndarray:
        flat = np.zeros((getattr(data._model, COUNTS[kind]), 3 * data._model.nv))
        for index, row in enumerate(flat):
            jacobian(data, index, row)
        return flat

    def velocity(data: PyMjData, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(*flat.shape[:-1], 3, data._model.nv) @ data.qvel

    setattr(PyMjData, f"get_{kind}_jac{part}", named)
    setattr(PyMjData, f"get_{kind}_xvel{part}", lambda data, name: velocity(data, named(data, name)))
    setattr(PyMjData, f"{kind}_jac{part}", property(of_all))
    setattr(PyMjData, f"{kind}_xvel{part}", property(lambda data: velocity(data, of_all(data))))


def _add_fields() -> None:
    for owner, renamed in ((PyMjModel, _RENAMED_IN_MODEL), (PyMjData, _RENAMED_IN_DATA)):
        for old, new in renamed.items():
            if hasattr(owner, new):
                setattr(owner, old, getattr(owner, new))
    # An earlier MuJoCo still has some of these fields as they were.
    if not hasattr(mujoco.MjModel, "light_type"):
        del PyMjModel.light_directional
    if not hasattr(mujoco.MjModel, "ten_J_rownnz"):
        del PyMjData.ten_J
    if hasattr(mujoco.MjData, "qM"):
        del PyMjData.qM
    for kind, count in COUNTS.items():
        _add_names(kind, count)
    for kind, (prefix, fields) in _PLACES.items():
        for field in fields:
            _add_place(kind, prefix, field)
    for kind in ("body", "geom", "site"):
        for part in "pr":
            _add_motion(kind, part)


_add_fields()
