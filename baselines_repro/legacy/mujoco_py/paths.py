"""Where each of mujoco-py's modules gets its names. `finder` explains the notation."""

_OWN = "baselines_repro.legacy.mujoco_py"

_ERRORS = f"{_OWN}.errors:MujocoException,ignore_mujoco_warnings"
_VERSION = f"{_OWN}.utils:__version__,get_version"
_VIEWERS = f"{_OWN}.rendering:MjViewer,MjViewerBasic"
_EARLIEST = f"{_OWN}.columns:MjModel,register_license"
_SIMULATION = [
    f"{_OWN}.loading:load_model_from_path,load_model_from_xml,load_model_from_mjb",
    f"{_OWN}.sim:MjSim,MjSimState,MjSimPool",
    f"{_OWN}.rendering:MjRenderContext,MjRenderContextOffscreen,MjRenderContextWindow,GlfwContext",
]
_STRUCTS = ("Contact", "Option", "vCamera", "vGeom", "vOption", "vPerturb", "vScene", "rContext", "rRect")
_CYMJ = [
    *_SIMULATION,
    f"{_OWN}.structs:PyMjModel,PyMjData",
    f"{_OWN}.errors:get_warning_callback,set_warning_callback",
    f"mujoco:{','.join(f'PyMj{name}=Mj{name}' for name in _STRUCTS)}",
    f"{_OWN}.functions",
]

PATHS = {
    "mujoco_py": [*_SIMULATION, _ERRORS, _VERSION, _VIEWERS, _EARLIEST],
    "mujoco_py.builder": [_ERRORS, f"{_OWN}.errors:user_warning_raise_exception,user_warning_ignore_exception"],
    **{f"mujoco_py.{path}": _CYMJ for path in ("cymj", "builder.cymj")},
    **{f"mujoco_py.{path}": [f"{_OWN}.functions"] for path in ("functions", "builder.functions", "mjlib.mjlib")},
    **{f"mujoco_py.{path}": [f"{_OWN}.const"] for path in ("const", "generated.const", "mjconstants")},
    "mujoco_py.mjviewer": [_VIEWERS],
    "mujoco_py.modder": [f"{_OWN}.modder"],
    "mujoco_py.utils": [f"{_OWN}.utils"],
    "mujoco_py.version": [_VERSION],
    "mujoco_py.mjcore": [_EARLIEST],
    "mujoco_py.mjtypes": ["ctypes"],
    "mujoco_py.glfw": ["glfw"],
}

LACKING = {
    **dict.fromkeys(
        ["mujoco_py.MjRenderPool", "mujoco_py.mjrenderpool", "mujoco_py.MjBatchRenderer"],
        "Call each simulation's render.",
    ),
    "mujoco_py.builder.build_callback_fn": "It compiled C against MuJoCo 2.0. Use udd_callback, with nsubsteps=1.",
}
