"""What to install for a module or a task id that is not there."""

import re
import sys

from baselines_repro.core.errors import missing_extra

# Modules that one of our extras brings.
_EXTRAS = {
    **dict.fromkeys(("ale_py", "cv2"), "atari"),
    **dict.fromkeys(("imageio", "pygame"), "video"),
    **{"Box2D": "box2d", "dm_control": "dm_control", "gymnasium_robotics": "robotics", "optuna": "optuna"},
    "tensorboard": "tensorboard",
}
# What pip calls a module, where that is not its own name.
_PACKAGES = {
    "moviepy": '"moviepy<2"',
    "GPy": "GPy==1.14.2",  # The random restarts of 1.16 fail where a prior meets a bound.
    "tensorflow_probability": "tensorflow-probability tf-keras",
    "tfdeterminism": "tensorflow-determinism==0.3.0",
    "demjson": '"setuptools<58" wheel && pip install --no-build-isolation demjson',
    **dict.fromkeys(("pybullet_data", "pybullet_envs", "pybullet_utils"), "pybullet"),
    **{"attr": "attrs", "azure": "azure-storage==0.20.3", "bs4": "beautifulsoup4", "cleverhans": "cleverhans==3.0.1"},
    **{"cocos": "cocos2d", "dateutil": "python-dateutil", "git": "GitPython", "IPython": "ipython"},
    **{"OpenGL": "PyOpenGL", "PIL": "pillow", "pkg_resources": '"setuptools<81"', "progressbar": "progressbar2"},
    **{"psycopg2": "psycopg2-binary", "pyfly": "pyfly-fixed-wing", "pyglet": '"pyglet<2"', "retro": "stable-retro"},
    **{"ruamel": "ruamel.yaml", "serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn"},
    **{"skopt": "scikit-optimize", "skvideo": "scikit-video", "talib": "TA-Lib", "tree": "dm-tree", "zmq": "pyzmq"},
}
_NOT_FROM_PIP = {
    "roboschool": "It no longer builds. pybullet has its tasks, with ids such as HopperBulletEnv-v0.",
    "rvo2": "Build it from github.com/sybrenstuvel/Python-RVO2, with CMake and Cython.",
    **dict.fromkeys(("msvcrt", "win10toast", "win32api", "win32con", "win32gui", "winsound"), "It needs Windows."),
}
# A name that a library has removed -> a release that has it, and still installs.
_OLDER = {
    "seaborn.tsplot": "seaborn==0.9.0",
    "pyglet.window.get_platform": "pyglet==1.3.2",
    "pyglet": "pyglet<2",
    "moviepy.editor": "moviepy<2",
    "networkx": "networkx<2.4",
}
# The ids that a package registers when it is imported.
_REGISTERED_BY = {
    r".*Bullet\w*-v\d+": "pybullet_envs",
    r"MiniGrid-.*": "gym_minigrid",
    r"Roboschool.*": "roboschool",
    r"procgen-.*": "procgen",
    r"(forex|stocks)-v0": "gym_anytrading",
}


def for_module(module: str) -> str:
    top = module.partition(".")[0]
    if top in _NOT_FROM_PIP:
        return _NOT_FROM_PIP[top]
    if top in _EXTRAS:
        return str(missing_extra(_EXTRAS[top], "It"))
    if top in _PACKAGES:
        return f"Install it: pip install {_PACKAGES[top]}"
    if top in sys.stdlib_module_names:
        return "It is a part of Python that this installation lacks."
    return f"If it is a library, install it: pip install {top}. If it is the project's, fetch its submodules."


def for_name(path: str) -> str | None:
    releases = (release for name, release in _OLDER.items() if f"{path}.".startswith(f"{name}."))
    return next((f'An older release has it: pip install "{release}"' for release in releases), None)


def package_for_id(env_id: str) -> str | None:
    return next((package for ids, package in _REGISTERED_BY.items() if re.fullmatch(ids, env_id)), None)
