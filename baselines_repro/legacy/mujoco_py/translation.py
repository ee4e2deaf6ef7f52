"""A model that was written for MuJoCo 1.31 to 2.1, in today's terms. No file is written."""

import collections
import copy
import re
import warnings
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

# (element, attribute) -> what it is called now. Those with no name had no effect on the physics, or sized its memory.
_ATTRIBUTES: dict[tuple[str, str], tuple[str, ...]] = {
    ("option", "mpr_iterations"): ("ccd_iterations",),
    ("option", "mpr_tolerance"): ("ccd_tolerance",),
    ("flag", "passive"): ("spring", "damper") if hasattr(mujoco.mjtDisableBit, "mjDSBL_SPRING") else ("passive",),
    **dict.fromkeys([("option", "apirate"), ("flag", "solverstat"), ("flag", "sensornoise")], ()),
    **dict.fromkeys([("quality", "numarrows"), ("size", "nstack"), ("size", "njmax"), ("size", "nconmax")], ()),
}
# Choices of MuJoCo 1.31, with the one that remains.
_ONLY_CHOICES = {"impedance": "sigmoid", "reference": "spring"}
_REMOVED = {
    ".//composite": "Write out its bodies and joints, or use <flexcomp>.",
    "equality/distance": "Use a <tendon> between two sites, with an equality on its length.",
}
_NUMERIC = frozenset(
    {"pos", "quat", "euler", "axisangle", "xyaxes", "zaxis", "axis", "dir", "fromto", "size", "scale", "rgba", "range"}
    | {"ctrlrange", "forcerange", "gear", "mass", "density", "diaginertia", "friction", "margin", "solref", "solimp"}
    | {"damping", "armature", "stiffness", "frictionloss", "ref", "springref", "kp", "kv", "gravity", "timestep"}
)
_WHOLE = frozenset({"contype", "conaffinity", "condim", "group", "iterations"})
_NUMBER, _WHOLE_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"), re.compile(r"[-+]?\d+")
_ORIENTATIONS = ("quat", "euler", "axisangle", "xyaxes", "zaxis")
# The sections whose children are of one kind, whatever their tags.
_SECTIONS = ("actuator", "sensor", "tendon", "equality")
_KINDS = {"freejoint": "joint"}
_USER_SIZES = {"joint": "jnt", "camera": "cam"}
_LIMITS = {"joints": ["limited"], "tendons": ["limited"], "actuators": ["ctrllimited", "forcelimited"]}
_MEMORY = 2**27  # Contacts and constraints share it now. Only what they use is touched.


def translated(root: Element, folder: Path) -> mujoco.MjSpec:
    """Relative paths start at `folder`. A model that mentions `autolimits` is one of today's, and keeps its meaning."""
    root = copy.deepcopy(root)
    compiler = {name: value for each in root.findall("compiler") for name, value in each.items()}
    folders = {name: folder / compiler.get(name, compiler.get("assetdir", "")) for name in ("meshdir", "texturedir")}
    SubElement(root, "compiler", {name: str(path.absolute()) for name, path in folders.items()})
    if "autolimits" in compiler:
        return _spec(root)
    _refuse_removed(root)
    collision = _take(root, "option", "collision")
    is_global = _take(root, "compiler", "coordinate") == "global"
    for element in root.iter():
        _mend_attributes(element)
    _name_top_default_main(root)
    _tell_apart_and_make_room(root)
    if collision == "dynamic":
        for section in root.findall("contact"):
            section[:] = [child for child in section if child.tag != "pair"]
    if is_global:
        _make_local(root)
    spec = _as_it_behaved(_spec(root))
    if collision == "predefined":
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
    return spec


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """A mesh with no volume used to count as a shell."""
    while True:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*is deprecated")
                return spec.compile()
        except ValueError as error:
            flat = re.search(r"mesh volume is (?:too small|negative).*?Element name '(.*?)'", str(error), re.DOTALL)
            if not flat or (mesh := spec.mesh(flat[1])).inertia == int(mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL):
                raise
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL


def _spec(root: Element) -> mujoco.MjSpec:
    return mujoco.MjSpec.from_string(tostring(root, "unicode"))


def _take(root: Element, path: str, attribute: str) -> str | None:
    """Remove an attribute, and give its last value."""
    values = [element.attrib.pop(attribute) for element in root.findall(f"{path}[@{attribute}]")]
    return values[-1] if values else None


def _refuse_removed(root: Element) -> None:
    for path, advice in _REMOVED.items():
        if (element := root.find(path)) is not None:
            raise ValueError(f"MuJoCo no longer has the element <{element.tag}>, and nothing corresponds. {advice}")
    for attribute, remaining in _ONLY_CHOICES.items():
        if (value := _take(root, "option", attribute)) not in (None, remaining):
            raise ValueError(f'MuJoCo no longer has <option {attribute}="{value}">. Use solref and solimp instead.')
    if root.find("option/flag[@sensornoise='enable']") is not None and root.find("sensor/*[@noise]") is not None:
        warnings.warn("MuJoCo no longer adds noise to sensors. Add it yourself, from model.sensor_noise.", stacklevel=2)


def _mend_attributes(element: Element) -> None:
    for name, value in list(element.items()):
        if (element.tag, name) in _ATTRIBUTES:
            del element.attrib[name]
            element.attrib |= dict.fromkeys(_ATTRIBUTES[element.tag, name], value)
        elif name in _NUMERIC or name in _WHOLE:
            element.set(name, _as_it_was_read(value, _WHOLE_NUMBER if name in _WHOLE else _NUMBER))


def _as_it_was_read(text: str, number: re.Pattern[str]) -> str:
    """Reading stopped at the first stray character, so that "0.13/2 0 0.1" meant "0.13 0 0"."""
    words = text.split()
    for index, word in enumerate(words):
        if (start := number.match(word)) and start[0] != word:
            return " ".join([*words[:index], start[0], *["0"] * (len(words) - index - 1)])
    return text


def _name_top_default_main(root: Element) -> None:
    for name in [default.attrib.pop("class") for default in root.findall("default[@class]")]:
        for element in root.iter():
            element.attrib |= {key: "main" for key in ("class", "childclass") if element.get(key) == name}


def _tell_apart_and_make_room(root: Element) -> None:
    """A repeated name stays with its first owner, and `nuser_geom` and its like grow to hold every `user`."""
    owners: collections.Counter[tuple[str, str]] = collections.Counter()
    for parent in root.iter():
        for element in parent:
            kind = parent.tag if parent.tag in _SECTIONS else _KINDS.get(element.tag, element.tag)
            if name := element.get("name"):
                owners[kind, name] += 1
                element.set("name", name if owners[kind, name] == 1 else f"{name} ({owners[kind, name]})")
            if "user" in element.attrib:
                for size in root.findall(f"size[@{(key := f'nuser_{_USER_SIZES.get(kind, kind)}')}]"):
                    size.set(key, str(max(int(size.attrib[key]), len(element.attrib["user"].split()))))


def _make_local(root: Element) -> None:
    """For `coordinate="global"`: each body's contents go into a frame that undoes the body's own pose.

    The poses come from compiling the model as it stands. A body with no position took that of its mass.
    """
    model = compiled(_as_it_behaved(_spec(root)))
    bodies = [body for world in root.findall("worldbody") for body in world.iter("body")]
    for index, body in enumerate(bodies, start=1):
        pos, quat = model.body_pos[index], model.body_quat[index]
        if "pos" not in body.attrib:
            pos, quat = model.body_ipos[index], model.body_iquat[index]
            body.attrib = {name: value for name, value in body.items() if name not in _ORIENTATIONS}
            body.attrib |= {"pos": _text(pos), "quat": _text(quat)}
        back, turn = np.zeros(3), np.zeros(4)
        mujoco.mju_negPose(back, turn, pos, quat)
        frame = Element("frame", pos=_text(back), quat=_text(turn))
        frame[:], body[:] = list(body), [frame]
        for connect in root.findall("equality/connect[@anchor]"):
            if connect.get("body1") == body.get("name"):
                anchor = np.zeros(3)
                mujoco.mju_trnVecPose(anchor, back, turn, np.array(connect.attrib["anchor"].split(), float))
                connect.set("anchor", _text(anchor))


def _text(numbers: np.ndarray) -> str:
    return " ".join(map(repr, numbers.tolist()))


def _as_it_behaved(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Undo the defaults and meanings that have changed."""
    for kind, switches in _LIMITS.items():  # A range was no limit until it was switched on.
        for element in getattr(spec, kind):
            for switch in switches:
                if getattr(element, switch) != int(mujoco.mjtLimited.mjLIMITED_TRUE):
                    setattr(element, switch, mujoco.mjtLimited.mjLIMITED_FALSE)
    for element in (*spec.geoms, *spec.pairs):  # The gap was a part of the margin.
        element.margin -= element.gap
    # Convex shapes touched at one point. And the midphase would not see a geom that a script has moved or resized.
    bits = mujoco.mjtDisableBit
    spec.option.disableflags |= int(getattr(bits, "mjDSBL_MULTICCD", 0)) | int(bits.mjDSBL_MIDPHASE)
    spec.memory = max(spec.memory, _MEMORY)
    return spec
