"""The release that is offered, and the helpers of `mujoco_py.utils`."""

from pathlib import Path

import mujoco

__version__ = "2.0.2.13"


def get_version() -> str:
    return __version__


def discover_mujoco() -> tuple[str, str]:
    """MuJoCo's folder, and where its licence key would be if it still needed one."""
    folder = Path(mujoco.__file__).parent
    return str(folder), str(folder / "mjkey.txt")


def remove_empty_lines(string: str) -> str:
    return "\n".join(line for line in string.splitlines() if line.strip())
